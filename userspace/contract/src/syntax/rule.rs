//! Parses requirements, their examples, and handlers.

use wirejudge_model::Level;

use super::ast::{
    Case, Clause, Ensure, Example, ExampleStep, Handler, Moment, Obligation, Operator, Pattern, Requirement, Statement,
    Trigger,
};
use super::parser::Parser;
use super::token::Kind;
use crate::diagnostic::{Diagnostic, Result};
use crate::program::{Scope, Stance};

impl Parser<'_> {
    pub fn requirement(&mut self, level: Level) -> Result<Requirement> {
        let start = self.advance().span;
        let id = self.label("the requirement's id")?;
        let rfc = self.after("rfc", |parser| parser.word("the RFC's number"))?;
        let cited = self.eat("§") || self.eat("section");
        let section = if cited { self.label("a section, as in §4.3")?.text } else { String::new() };
        let (mut role, mut essential, mut subjects_only) = (None, false, false);
        while self.peek(0).kind != Kind::Text {
            if self.eat("by") {
                role = Some(self.name()?);
            } else if self.eat("essential") {
                essential = true;
            } else if self.eat("subjects") {
                self.expect("only")?;
                subjects_only = true;
            } else {
                let help = "a requirement starts like this: must hop-limit rfc 4861 §4.3 \"The hop limit is 255.\"";
                return Err(self.unexpected("the requirement's sentence in double quotes").help(help));
            }
        }
        let sentence = self.sentence("a sentence")?;
        let trigger = self.trigger()?;
        if essential && trigger.moment != Moment::On {
            let slip = Diagnostic::at(id.span, "`essential` has no effect here");
            self.slips.push(slip.help("start the requirement with `on`, or remove `essential`"));
        }
        let obligation = self.obligation()?;
        let ensures = self.ensures()?;
        let mut cases = Vec::new();
        while self.eat("case") {
            cases.push(self.case()?);
        }
        self.unique(cases.iter().map(|case| &case.name));
        if obligation.is_none() && ensures.is_empty() && cases.is_empty() {
            return Err(
                self.unexpected("`when`, `for`, `let`, `ensure`, `case`, `expect`, `forbid`, `allow` or `prompted`")
            );
        }
        let mut examples = Vec::new();
        while let Ok(outcome) = self.peek_text(0).parse() {
            let start = self.advance().span;
            let steps = self.separated(Self::example_step)?;
            examples.push(Example { span: self.since(start), outcome, steps });
        }
        Ok(Requirement {
            span: self.since(start),
            level,
            id,
            rfc,
            section,
            role,
            essential,
            subjects_only,
            sentence,
            trigger,
            obligation,
            ensures,
            cases,
            examples,
        })
    }

    fn trigger(&mut self) -> Result<Trigger> {
        let moments = [("on", Moment::On), ("after", Moment::After), ("always", Moment::Always)];
        let Some((_, moment)) = moments.into_iter().find(|(keyword, _)| self.eat(keyword)) else {
            return Err(self.unexpected("`on`, `after` or `always`"));
        };
        let sources = self.separated(Self::name)?;
        self.unique(&sources);
        if ["when", "ensure", "expect", "for", "{"].iter().any(|next| self.at(next)) {
            let help = format!("give the message a name: `on {} m`", sources[0].text);
            return Err(self.unexpected("a name").help(help));
        }
        let mut trigger = Trigger { moment, sources, variable: self.name()?, clauses: Vec::new() };
        loop {
            let clause = if self.eat("when") {
                Clause::When(self.expression()?)
            } else if self.eat("let") {
                Clause::Let(self.name()?, self.value()?)
            } else if self.eat("for") {
                Clause::For(self.binder()?)
            } else {
                return Ok(trigger);
            };
            if trigger.clauses.len() == 32 {
                return Err(Diagnostic::at(self.peek(0).span, "a rule has at most 32 `when`, `let` and `for` clauses"));
            }
            trigger.clauses.push(clause);
        }
    }

    fn obligation(&mut self) -> Result<Option<Obligation>> {
        let stance = match self.peek_text(0).parse() {
            Ok(Stance::Timer) | Err(_) => return Ok(None),
            Ok(stance) => stance,
        };
        let span = self.advance().span;
        let mut reaction = (stance != Stance::Prompted).then(|| self.pattern()).transpose()?;
        let (mut scope, mut anywhere) = (None, false);
        let (mut from, mut after, mut within, mut times, mut description) = (None, None, None, None, None);
        loop {
            let options = [("from", &mut from), ("after", &mut after), ("within", &mut within), ("times", &mut times)];
            if let Some((_, option)) = options.into_iter().find(|(keyword, _)| self.eat(keyword)) {
                self.once(option, Self::expression)?;
            } else if self.eat("per") {
                self.once(&mut scope, Self::scope)?;
            } else if self.eat("anywhere") {
                anywhere = true;
            } else if self.eat("as") {
                self.once(&mut description, |parser| parser.quoted("a description"))?;
            } else if let Some(reaction @ Pattern { matching: None, .. }) = &mut reaction
                && self.eat("matching")
            {
                reaction.matching = Some(self.expression()?);
            } else {
                break;
            }
        }
        let within = within.ok_or_else(|| self.unexpected("`within` and a deadline"))?;
        let mut unless = Vec::new();
        while self.eat("unless") {
            unless.push(self.pattern()?);
        }
        Ok(Some(Obligation {
            span,
            stance,
            reaction,
            scope: scope.unwrap_or(Scope::Link),
            anywhere,
            from,
            after,
            within,
            times,
            description,
            unless,
        }))
    }

    fn pattern(&mut self) -> Result<Pattern> {
        Ok(Pattern {
            message: self.name()?,
            variable: self.name()?,
            matching: self.after("matching", Self::expression)?,
        })
    }

    fn ensures(&mut self) -> Result<Vec<Ensure>> {
        let mut ensures = Vec::new();
        while self.eat("ensure") {
            let condition = self.expression()?;
            ensures.push(Ensure { condition, detail: self.after("else", |parser| parser.quoted("what was seen"))? });
        }
        Ok(ensures)
    }

    fn case(&mut self) -> Result<Case> {
        let name = self.label("the name of the case")?;
        let when = self.after("when", Self::expression)?;
        if when.is_none() && !self.eat("otherwise") {
            return Err(self.unexpected("`when` or `otherwise`"));
        }
        Ok(Case { name, when, ensures: self.ensures()? })
    }

    fn example_step(&mut self) -> Result<ExampleStep> {
        Ok(if self.eat("subject") {
            ExampleStep::Subject(self.expression()?)
        } else if self.eat("given") {
            ExampleStep::Given(self.name()?, self.value()?)
        } else if self.eat("gap") {
            ExampleStep::Gap
        } else if self.at("noted") || self.at("not") {
            let seen = !self.eat("not");
            self.expect("noted")?;
            ExampleStep::Noted(self.name()?, seen)
        } else if self.eat("wait") {
            ExampleStep::Wait(self.expression()?)
        } else {
            ExampleStep::Send(self.postfixed()?)
        })
    }

    pub fn handler(&mut self) -> Result<Handler> {
        let trigger = self.trigger()?;
        if self.at("ensure") || self.at("expect") {
            return Err(self.unexpected("`{`").help("a requirement starts with `must`, its id and a sentence"));
        }
        Ok(Handler { trigger, body: self.braced(Self::statement)? })
    }

    fn statement(&mut self) -> Result<Statement> {
        Ok(if self.eat("let") {
            Statement::Let(self.name()?, self.value()?)
        } else if self.eat("if") {
            let (condition, then) = (self.expression()?, self.braced(Self::statement)?);
            let otherwise = self.after("else", |parser| {
                if parser.at("if") { Ok(vec![parser.nested(Self::statement)?]) } else { parser.braced(Self::statement) }
            })?;
            Statement::If(condition, then, otherwise.unwrap_or_default())
        } else if self.eat("for") {
            Statement::For(self.binder()?, self.braced(Self::statement)?)
        } else if self.eat("step") {
            let machine = self.postfixed()?;
            self.expect("by")?;
            Statement::Step(machine, self.name()?)
        } else if self.eat("forget") {
            Statement::Forget(self.postfixed()?)
        } else if self.eat("start") {
            let timer = self.postfixed()?;
            self.expect("for")?;
            Statement::Start(timer, self.expression()?)
        } else if self.eat("cancel") {
            Statement::Cancel(self.postfixed()?)
        } else if self.eat("note") {
            Statement::Note(self.name()?)
        } else {
            let target = self.postfixed()?;
            let operators = [("=", None), ("+=", Some(Operator::Add)), ("-=", Some(Operator::Subtract))];
            let Some((_, operator)) = operators.into_iter().find(|(symbol, _)| self.eat(symbol)) else {
                return Err(self.unexpected("`=`, `+=` or `-=`"));
            };
            Statement::Assign(target, operator, self.expression()?)
        })
    }
}
