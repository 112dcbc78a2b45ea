//! Parses tests, atoms and their steps.

use super::ast::{Declaration, Expr, ExprKind, Name, Pattern};
use super::parser::Parser;
use super::script::{Action, Atom, Instruction, Lookout, Review, Source, Step, Test};
use super::token::Kind;
use crate::diagnostic::{Diagnostic, Result};

const HEADINGS: &str =
    "`for`, `when`, `tags`, `purpose`, `level`, `subject`, `given`, `within`, `about`, `preamble`, `body` or `walk`";
/// The purpose of a test whose steps say all that it expects.
const OWN_STEPS: &str = "steps";
pub const STEPS: [&str; 18] = [
    "send", "inject", "await", "never", "wait", "settle", "ensure", "let", "do", "call", "play", "mute", "limit",
    "parallel", "if", "try", "while", "for",
];

impl Parser<'_> {
    pub fn test(&mut self) -> Result<Test> {
        let id = self.label("the test's id")?;
        let sentence = self.sentence("what the test shows")?;
        let (mut role, mut within, mut level, mut about) = (None, None, None, None);
        let (mut tags, mut when, mut purposes, mut subjects, mut given) = Default::default();
        while !["preamble", "body", "walk"].iter().any(|phase| self.at(phase)) {
            if self.eat("for") {
                self.once(&mut role, |parser| parser.word("`host` or `router`"))?;
            } else if self.eat("level") {
                self.once(&mut level, |parser| parser.word("`must`, `should` or `may`"))?;
            } else if self.eat("when") {
                Vec::push(&mut when, self.expression()?);
            } else if self.eat("tags") {
                Vec::extend(&mut tags, self.separated(|parser| parser.label("a tag"))?);
            } else if self.eat("purpose") {
                Vec::extend(&mut purposes, self.separated(Self::purpose)?);
            } else if self.eat("subject") {
                Vec::extend(&mut subjects, self.separated(Self::expression)?);
            } else if self.eat("given") {
                Vec::extend(&mut given, self.separated(|parser| Ok((parser.name()?, parser.value()?)))?);
            } else if self.eat("within") {
                self.once(&mut within, Self::expression)?;
            } else if self.eat("about") {
                self.once(&mut about, Self::postfixed)?;
            } else {
                return Err(self.unexpected(HEADINGS));
            }
        }
        if Vec::is_empty(&purposes) {
            return Err(Diagnostic::at(id.span, "this test has no purpose")
                .help("name the requirements that it must reach, as in `purpose icmpv6.echo.answered`"));
        }
        purposes.retain(|(requirement, case): &(Name, Option<Name>)| requirement.text != OWN_STEPS || case.is_some());
        let preamble = self.after("preamble", Self::steps)?.unwrap_or_default();
        let walk = self.after("walk", Self::walk)?;
        let body = if walk.is_some() { Vec::new() } else { self.expect("body").and_then(|()| self.steps())? };
        let postamble = self.after("postamble", Self::steps)?.unwrap_or_default();
        Ok(Test {
            id,
            sentence,
            role,
            tags,
            when,
            purposes,
            level,
            subjects,
            given,
            within,
            about,
            preamble,
            walk,
            body,
            postamble,
        })
    }

    fn purpose(&mut self) -> Result<(Name, Option<Name>)> {
        Ok((self.label("a requirement's id")?, self.after("case", |parser| parser.label("the name of a case"))?))
    }

    pub fn review(&mut self) -> Result<Review> {
        let (id, sentence) = (self.label("the review's id")?, self.sentence("what a device must claim")?);
        self.expect("ensure")?;
        Ok(Review { id, sentence, condition: self.expression()? })
    }

    pub fn atom(&mut self) -> Result<Declaration> {
        Ok(Declaration::Atom(Atom {
            parameters: self.after("(", |parser| parser.listed(")", Self::name))?.unwrap_or_default(),
            when: self.after("when", Self::expression)?,
            within: self.after("within", Self::expression)?,
            body: self.steps()?,
        }))
    }

    pub fn steps(&mut self) -> Result<Vec<Step>> {
        self.braced(Self::step)
    }

    fn step(&mut self) -> Result<Step> {
        let start = self.peek(0).span;
        let action = if self.at("{") { Action::Sequence { limit: None, steps: self.steps()? } } else { self.action()? };
        Ok(Step { span: self.since(start), action })
    }

    fn action(&mut self) -> Result<Action> {
        if self.peek(0).kind != Kind::Word {
            return Err(self.unexpected("a step, such as `send`, `await` or `wait`"));
        }
        let word = self.name()?;
        if self.eat("=") {
            return Ok(Action::Assign(word, self.source()?));
        }
        Ok(match word.text.to_ascii_lowercase().as_str() {
            verb @ ("send" | "inject") => {
                Action::Send { packets: self.packets()?, side: self.side()?, waits: verb == "send" }
            }
            "await" => Action::Await(self.lookout()?),
            "never" => Action::Never(self.lookout()?),
            "wait" => Action::Wait(self.expression()?),
            "settle" => Action::Settle,
            "ensure" => Action::Ensure(self.expression()?),
            "let" => Action::Let(self.name()?, self.expect("=").and_then(|()| self.source())?),
            "do" => Action::Do(self.instruction()?),
            "call" => Action::Call(self.postfixed()?),
            "play" => Action::Play {
                address: self.expression()?,
                mac: self.after("at", Self::expression)?,
                router: self.after("as", |parser| parser.expect("router"))?.is_some(),
                side: self.side()?,
            },
            "mute" => Action::Mute { address: self.expression()?, side: self.side()? },
            "limit" => Action::Sequence { limit: Some(self.expression()?), steps: self.steps()? },
            "parallel" => Action::Parallel(self.steps()?),
            "if" => Action::If(self.expression()?, self.steps()?, self.otherwise()?),
            "try" => Action::Try(self.steps()?, self.otherwise()?),
            "while" => Action::While(self.expression()?, self.steps()?),
            "for" => Action::For(self.name()?, self.expect("in").and_then(|()| self.expression())?, self.steps()?),
            _ => {
                Action::Atom(word, self.after("(", |parser| parser.listed(")", Self::expression))?.unwrap_or_default())
            }
        })
    }

    /// A comma may also come before the next step.
    fn packets(&mut self) -> Result<Vec<Expr>> {
        let mut packets = vec![self.postfixed()?];
        while !STEPS.contains(&self.peek_text(1)) && self.eat(",") {
            packets.push(self.postfixed()?);
        }
        Ok(packets)
    }

    fn otherwise(&mut self) -> Result<Vec<Step>> {
        let steps =
            |parser: &mut Self| if parser.at("{") { parser.steps() } else { Ok(vec![parser.nested(Self::step)?]) };
        Ok(self.after("else", steps)?.unwrap_or_default())
    }

    fn side(&mut self) -> Result<Option<usize>> {
        self.after("on", |parser| {
            let side = ["left", "right"].into_iter().position(|side| parser.eat(side));
            side.ok_or_else(|| parser.unexpected("`left` or `right`"))
        })
    }

    fn lookout(&mut self) -> Result<Lookout> {
        let message = self.name()?;
        if STEPS.iter().chain(&["matching", "within", "on", "}"]).any(|next| self.at(next)) {
            return Err(self.unexpected("a name").help(format!("give the message a name: `{} m`", message.text)));
        }
        let pattern = Pattern { message, variable: self.name()?, matching: None };
        let mut lookout = Lookout { pattern, side: None, within: None };
        loop {
            if self.eat("matching") {
                self.once(&mut lookout.pattern.matching, Self::expression)?;
            } else if self.eat("within") {
                self.once(&mut lookout.within, Self::expression)?;
            } else if self.at("on") {
                lookout.side = self.side()?;
            } else {
                return Ok(lookout);
            }
        }
    }

    fn source(&mut self) -> Result<Source> {
        if self.eat("do") {
            self.instruction().map(Source::Read)
        } else if self.eat("pick") {
            self.expression().map(Source::Picked)
        } else {
            self.expression().map(Source::Written)
        }
    }

    fn instruction(&mut self) -> Result<Instruction> {
        let help = "name a kind of equipment and an operation, as in `do device.reset`";
        let kind = self.name()?;
        self.expect(".").map_err(|error| error.help(help))?;
        let Expr { kind: call, span, .. } = self.postfixed()?;
        match *call {
            ExprKind::Name(operation) => Ok(Instruction { kind, operation, arguments: Vec::new() }),
            ExprKind::Call(operation, arguments) => Ok(Instruction { kind, operation, arguments }),
            _ => Err(Diagnostic::at(span, "expected an operation").help(help)),
        }
    }
}
