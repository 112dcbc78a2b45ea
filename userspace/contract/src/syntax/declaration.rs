//! Parses a file and the things it declares.

use super::ast::{
    Cause, Declaration, Expr, Field, File, Function, Item, Keying, Machine, Message, State, Transition, TypeName,
};
use super::parser::Parser;
use crate::diagnostic::{Diagnostic, Result};
use crate::program::Scope;

const ITEMS: &str = "`must`, `should`, `may`, `on`, `message`, `fn`, `const`, `param`, `state`, `machine`, `timer`, \
                     `trait` or `packet`";
const CLAUSES: [&str; 12] =
    ["when", "ensure", "expect", "forbid", "allow", "within", "matching", "unless", "case", "passes", "fails", "and"];

/// Each name is looked for in all the protocols that its file uses.
pub const MAX_USES: usize = 64;

impl Parser<'_> {
    pub fn file(&mut self, is_scenario: bool) -> Result<File> {
        self.expect("protocol").map_err(|error| error.help("a contract starts with a line such as `protocol ping`"))?;
        let mut file = File {
            protocol: self.name()?,
            uses: Vec::new(),
            items: Vec::new(),
            extents: Vec::new(),
            preamble: Vec::new(),
            tests: Vec::new(),
            reviews: Vec::new(),
            slips: Vec::new(),
        };
        while self.eat("use") {
            file.uses.extend(self.separated(Self::name)?);
        }
        if let Some(excess) = file.uses.get(MAX_USES) {
            return Err(Diagnostic::at(excess.span, format!("a file uses at most {MAX_USES} protocols")));
        }
        if is_scenario && self.eat("preamble") {
            file.preamble = self.steps()?;
        }
        while !self.at_end() {
            let start = self.peek(0).span;
            if !is_scenario || ["packet", "const", "fn"].iter().any(|word| self.at(word)) {
                file.items.push(self.item()?);
                file.extents.push(self.since(start));
            } else if self.eat("atom") {
                file.items.push(Item::Declaration(self.name()?, self.atom()?));
                file.extents.push(self.since(start));
            } else if self.eat("test") {
                file.tests.push(self.test()?);
            } else if self.eat("review") {
                file.reviews.push(self.review()?);
            } else {
                return Err(self.unexpected("`test`, `atom`, `packet`, `const`, `fn` or `review`"));
            }
        }
        Ok(File { slips: std::mem::take(&mut self.slips), ..file })
    }

    pub fn item(&mut self) -> Result<Item> {
        if let Ok(level) = self.peek_text(0).parse() {
            return Ok(Item::Requirement(Box::new(self.requirement(level)?)));
        }
        let parse: fn(&mut Self) -> Result<Declaration> = match self.peek_text(0).to_ascii_lowercase().as_str() {
            "on" => return Ok(Item::Handler(self.handler()?)),
            "const" => |parser| parser.value().map(Declaration::Const),
            "packet" => |parser| parser.value().map(Declaration::Packet),
            "param" => Self::parameter,
            "fn" => Self::function,
            "message" => Self::message,
            "state" => Self::state,
            "machine" => Self::machine,
            "timer" => |parser| parser.keying().map(Declaration::Timer),
            "trait" => Self::capture_trait,
            "test" | "atom" => {
                return Err(self.unexpected(ITEMS).help("this belongs in a file whose name ends in `.scenario`"));
            }
            found => {
                return Err(self.unexpected(ITEMS).suggest(found, CLAUSES.into_iter().filter(|word| *word != found)));
            }
        };
        self.advance();
        Ok(Item::Declaration(self.name()?, parse(self)?))
    }

    pub fn value(&mut self) -> Result<Expr> {
        self.expect("=")?;
        self.expression()
    }

    fn parameter(&mut self) -> Result<Declaration> {
        if self.eat(":") {
            self.expect("nodes").map_err(|error| error.help("write `param name = default`, or `param name: nodes`"))?;
            return Ok(Declaration::Parameter(None));
        }
        Ok(Declaration::Parameter(Some(self.value()?)))
    }

    fn function(&mut self) -> Result<Declaration> {
        self.expect("(")?;
        let parameters = self.listed(")", |parser| Ok((parser.name()?, parser.after(":", Self::name)?)))?;
        Ok(Declaration::Function(Function { parameters, body: self.value()? }))
    }

    fn message(&mut self) -> Result<Declaration> {
        let mut message = Message {
            parent: self.after("in", Self::name)?,
            when: self.after("when", Self::expression)?,
            size: self.after("size", Self::expression)?,
            fields: self.braced(Self::field)?,
        };
        super::lengths::imply(&mut message);
        Ok(Declaration::Message(message))
    }

    fn field(&mut self) -> Result<Field> {
        let derived = self.peek_text(1) != ":" && self.eat("let");
        let name = self.name()?;
        let mut field = Field { name, ty: None, size: None, when: None, linked_by: None, shown: false, value: None };
        if derived {
            field.value = Some(self.value()?);
        } else {
            self.expect(":")?;
            field.ty = Some(self.type_name()?);
        }
        while self.peek_text(1) != ":" {
            if self.eat("size") {
                self.once(&mut field.size, Self::expression)?;
            } else if self.eat("when") {
                self.once(&mut field.when, Self::expression)?;
            } else if self.eat("linked") {
                self.once(&mut field.linked_by, |parser| parser.expect("by").and_then(|()| parser.name()))?;
            } else if self.eat("shown") {
                field.shown = true;
            } else if self.eat("=") {
                self.once(&mut field.value, Self::expression)?;
            } else {
                break;
            }
        }
        Ok(field)
    }

    fn type_name(&mut self) -> Result<TypeName> {
        let mut ty = TypeName { name: self.name()?, element: None, capacity: None };
        if self.eat("<") {
            ty.element = Some(self.name()?);
            ty.capacity = self.after(",", Self::postfixed)?;
            self.expect(">")?;
        }
        Ok(ty)
    }

    pub fn scope(&mut self) -> Result<Scope> {
        self.word("`link`, `pair` or `flow`")
    }

    fn keying(&mut self) -> Result<Keying> {
        self.expect("per")
            .map_err(|error| error.help("say what it belongs to: `per link`, `per pair` or `per flow`"))?;
        let mut keying = Keying { scope: self.scope()?, sided: false, keys: Vec::new(), capacity: None };
        if self.eat("[") {
            if self.peek_text(1) == "]" && self.eat("side") {
                keying.sided = true;
            }
            keying.keys = self.listed("]", |parser| {
                let name = parser.name()?;
                parser.expect(":")?;
                Ok((name, parser.name()?))
            })?;
        }
        self.unique(keying.keys.iter().map(|(key, _)| key));
        keying.capacity = self.after("capacity", Self::expression)?;
        Ok(keying)
    }

    fn state(&mut self) -> Result<Declaration> {
        let keying = self.keying()?;
        self.expect("forget").map_err(|error| error.help("say how long an entry is trusted: `forget after 30s`"))?;
        self.expect("after")?;
        let lifetime = self.expression()?;
        let fields = self.braced(|parser| {
            let name = parser.name()?;
            parser.expect(":")?;
            Ok((name, parser.type_name()?))
        })?;
        Ok(Declaration::State(State { keying, lifetime, fields }))
    }

    fn machine(&mut self) -> Result<Declaration> {
        let start = self.peek(0).span;
        let mut states = Vec::new();
        let lines = self.braced(|parser| {
            if !parser.eat("states") {
                return parser.transition().map(Some);
            }
            states.extend(parser.separated(Self::name)?);
            Ok(None)
        })?;
        if states.is_empty() {
            return Err(Diagnostic::at(start, "this machine has no states").help("list them: `states idle, busy`"));
        }
        self.unique(&states);
        Ok(Declaration::Machine(Machine { states, transitions: lines.into_iter().flatten().collect() }))
    }

    fn transition(&mut self) -> Result<Transition> {
        let mut cause = if self.eat("input") {
            Cause::Input(self.name()?)
        } else if self.eat("output") {
            Cause::Output(self.name()?)
        } else if self.eat("hidden") {
            Cause::Hidden(None)
        } else {
            return Err(self.unexpected("`states`, `input`, `output` or `hidden`"));
        };
        self.expect(":")?;
        let from = if self.eat("any") { Vec::new() } else { self.separated(Self::name)? };
        self.expect("->")?;
        let to = self.separated(Self::name)?;
        if let Cause::Hidden(window) = &mut cause {
            *window = self.after("after", Self::expression)?;
        }
        Ok(Transition { cause, from, to })
    }

    fn capture_trait(&mut self) -> Result<Declaration> {
        let means_loss = self.after("means", |parser| parser.expect("loss"))?.is_some();
        Ok(Declaration::Trait { explanation: self.sentence("an explanation")?, means_loss })
    }
}
