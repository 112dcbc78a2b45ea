//! Parses expressions.

use super::ast::{Argument, Binder, Expr, ExprKind, Label, Literal, Operator, Quantifier};
use super::literal;
use super::parser::Parser;
use super::token::Kind;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;

const MAX_HEIGHT: u32 = 128;

// How tightly operators bind. Arithmetic lies above these.
const NOT: u8 = 4;
const COMPARISON: u8 = 5;
const RANGE: u8 = 6;
const NEGATION: u8 = 13;

fn binding_power(operator: Operator) -> u8 {
    use Operator::*;
    match operator {
        Implies => 1,
        Or => 2,
        And => 3,
        In | Equal | NotEqual | Less | AtMost | Greater | AtLeast => COMPARISON,
        BitOr => 7,
        BitXor => 8,
        BitAnd => 9,
        ShiftLeft | ShiftRight => 10,
        Add | Subtract => 11,
        Multiply | Divide | Remainder => 12,
    }
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.above(0)
    }

    /// An expression whose operators all bind tighter than `floor`.
    fn above(&mut self, floor: u8) -> Result<Expr> {
        self.nested(|parser| parser.operators_above(floor))
    }

    fn operators_above(&mut self, floor: u8) -> Result<Expr> {
        let start = self.peek(0).span;
        let mut left = self.prefixed()?;
        // A word before a colon names the next field of a message; it is no operator.
        while self.peek(0).kind != Kind::Word || self.peek_text(1) != ":" {
            let kind = match self.peek_text(0).parse().ok() {
                Some(operator) if binding_power(operator) > floor => {
                    self.advance();
                    let right = self.above(binding_power(operator) - u8::from(operator == Operator::Implies))?;
                    ExprKind::Binary(operator, left, right)
                }
                None if floor < RANGE && self.eat("..") => ExprKind::Range(left, self.above(RANGE)?),
                None if floor < COMPARISON && self.eat("is") => ExprKind::Is(left, self.name()?),
                None if floor < COMPARISON && self.eat("not") => {
                    self.expect("in")?;
                    let inside = ExprKind::Binary(Operator::In, left, self.above(COMPARISON)?);
                    ExprKind::Not(self.node(start, inside)?)
                }
                _ => break,
            };
            left = self.node(start, kind)?;
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let start = self.peek(0).span;
        let kind = if self.eat("not") {
            ExprKind::Not(self.above(NOT)?)
        } else if self.eat("-") {
            let zero = self.node(start, ExprKind::Literal(Literal::Int(0)))?;
            ExprKind::Binary(Operator::Subtract, zero, self.above(NEGATION)?)
        } else if self.eat("if") {
            let condition = self.expression()?;
            self.expect("then")?;
            let then = self.expression()?;
            self.expect("else")?;
            ExprKind::If(condition, then, self.expression()?)
        } else if let Some(quantifier) = self.quantifier() {
            self.advance();
            let binder = self.binder()?;
            self.expect(":")?;
            ExprKind::Quantified(quantifier, Box::new(binder), self.expression()?)
        } else {
            return self.postfixed();
        };
        self.node(start, kind)
    }

    /// `count` may also be a field, so a quantifier is known by the `in` that follows it.
    fn quantifier(&self) -> Option<Quantifier> {
        let binds = |names: usize| {
            (1..=names)
                .all(|ahead| self.peek(ahead).kind == Kind::Word && self.peek_text(ahead).parse::<Operator>().is_err())
                && self.peek_text(names + 1) == "in"
        };
        self.peek_text(0).parse().ok().filter(|_| binds(1) || binds(2))
    }

    pub fn binder(&mut self) -> Result<Binder> {
        let first = self.name()?;
        let (message, variable) = if self.at("in") { (None, first) } else { (Some(first), self.name()?) };
        self.expect("in")?;
        Ok(Binder { message, variable, collection: self.postfixed()? })
    }

    pub fn postfixed(&mut self) -> Result<Expr> {
        let start = self.peek(0).span;
        let mut value = self.primary()?;
        loop {
            let kind = if self.eat(".") {
                ExprKind::Field(value, self.name()?)
            } else if self.eat("[") {
                ExprKind::Index(value, self.listed("]", Self::expression)?)
            } else {
                return Ok(value);
            };
            value = self.node(start, kind)?;
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.peek(0).span;
        let kind = match self.peek(0).kind {
            Kind::Address(address) => {
                self.advance();
                ExprKind::Literal(address)
            }
            Kind::Number => {
                let number = literal::number(self.peek_text(0)).ok_or_else(|| {
                    Diagnostic::at(start, "this is no number, duration or address")
                        .help("write 1280, 0x86dd, 192.0.2.1, or a duration in ns, us, ms, s, min, h or d")
                })?;
                self.advance();
                ExprKind::Literal(number)
            }
            Kind::Text => ExprKind::Text(self.sentence("a text")?),
            Kind::Word => {
                let name = self.name()?;
                match self.after("(", |parser| parser.listed(")", Self::argument))? {
                    Some(arguments) => ExprKind::Call(name, arguments),
                    None => ExprKind::Name(name),
                }
            }
            _ if self.eat("[") => ExprKind::List(self.listed("]", Self::expression)?),
            _ if self.eat("(") => match <[Expr; 1]>::try_from(self.listed(")", Self::expression)?) {
                Ok([inner]) => *inner.kind,
                Err(items) => ExprKind::List(items),
            },
            _ => return Err(self.unexpected("an expression")),
        };
        self.node(start, kind)
    }

    fn argument(&mut self) -> Result<Argument> {
        let qualified = self.peek_text(1) == "." && self.peek_text(3) == ":";
        let mut label = None;
        if qualified || self.peek_text(1) == ":" {
            let message = qualified.then(|| self.name()).transpose()?;
            self.eat(".");
            label = Some(Label { message, field: self.name()? });
            self.expect(":")?;
        }
        Ok(Argument { label, value: self.expression()? })
    }

    fn node(&self, start: Span, kind: ExprKind) -> Result<Expr> {
        let tallest = |items: &[Expr]| items.iter().map(|item| item.height).max().unwrap_or(0);
        let below = match &kind {
            ExprKind::Literal(_) | ExprKind::Text(_) | ExprKind::Name(_) => 0,
            ExprKind::Field(a, _) | ExprKind::Not(a) | ExprKind::Is(a, _) => a.height,
            ExprKind::Binary(_, a, b) | ExprKind::Range(a, b) => a.height.max(b.height),
            ExprKind::Quantified(_, binder, body) => binder.collection.height.max(body.height),
            ExprKind::If(a, b, c) => a.height.max(b.height).max(c.height),
            ExprKind::Index(a, items) => a.height.max(tallest(items)),
            ExprKind::List(items) => tallest(items),
            ExprKind::Call(_, arguments) => arguments.iter().map(|argument| argument.value.height).max().unwrap_or(0),
        };
        let span = self.since(start);
        if below == MAX_HEIGHT {
            return Err(Diagnostic::at(span, format!("this expression has more than {MAX_HEIGHT} levels"))
                .help("split it, or write a long `or` as `x in (a, b, c)`"));
        }
        Ok(Expr { kind: Box::new(kind), span, height: below + 1 })
    }
}
