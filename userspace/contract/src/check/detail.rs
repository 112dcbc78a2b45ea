//! The words of a finding: what was expected, and what was seen.

use super::{Checker, Env};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{Assertion, Id, Op, Text, Type};
use crate::source::Span;
use crate::syntax::ast::{Ensure, Operator};
use crate::syntax::parse_expression;
use crate::template::Piece::{self, Hole};

/// How many values a detail shows when the contract gives no words for it.
const MOST_SHOWN: usize = 6;

fn words(text: impl Into<String>) -> Piece<Id> {
    Piece::Text(text.into())
}

fn spoken(name: &str) -> String {
    name.replace('_', " ")
}

impl<'a> Checker<'a> {
    /// Checks a quoted text with `{expression}` holes.
    pub(super) fn text(&mut self, env: &Env<'a>, mut rest: Span) -> Result<Text> {
        let mut text = Vec::new();
        loop {
            let source = self.sources.text(rest);
            let open = source.find('{').unwrap_or(source.len());
            let lines: Vec<&str> = source[..open].split('\n').collect();
            let last = lines.len() - 1;
            let line = |(index, line): (usize, &&'a str)| {
                let line = if index > 0 { line.trim_start() } else { *line };
                if index < last { line.trim_end() } else { line }
            };
            text.push(words(lines.iter().enumerate().map(line).collect::<Vec<_>>().join(" ")));
            if open == source.len() {
                return Ok(text);
            }
            rest.start += open as u32;
            let length =
                source[open..].find('}').ok_or_else(|| Diagnostic::at(rest, "this `{` is never closed"))? as u32;
            let hole =
                parse_expression(self.sources, Span { start: rest.start + 1, end: rest.start + length, ..rest })?;
            let value = self.expression(env, &hole)?;
            if !self.hir[value].ty.is_plain() && !matches!(self.hir[value].ty, Type::States(_)) {
                return Err(self.mismatch(hole.span, "something that can be shown, such as a number", value));
            }
            text.push(Hole(value));
            rest.start += length + 1;
        }
    }

    /// As in "solicitation, target 2001:db8::2".
    pub(super) fn summary(&mut self, event: Id) -> Text {
        let message = match self.hir[event].ty {
            Type::Message(message) => message,
            Type::Expiry(site) => return vec![words(format!("started the timer {}", self.hir.sites[site].name))],
            _ => return Vec::new(),
        };
        let mut text = vec![words(spoken(&self.hir.messages[message].name))];
        let mut layers: Vec<_> = self.hir.lineage(message).collect();
        layers.reverse();
        let fields = layers.into_iter().flat_map(|layer| &self.hir.messages[layer].fields);
        for name in fields.filter(|field| field.shown).map(|field| field.name.clone()).collect::<Vec<_>>() {
            text.push(words(format!(", {} ", spoken(&name))));
            text.extend(self.inherited_field(event, &name).map(Hole));
        }
        text
    }

    /// Without words of its own, an `ensure` is split at each `and`, so that a finding names the part that failed.
    pub(super) fn assertions(&mut self, env: &Env<'a>, ensures: &[Ensure]) -> Result<Vec<Assertion>> {
        let mut assertions = Vec::new();
        for ensure in ensures {
            let condition = self.decision(env, &ensure.condition)?;
            match ensure.detail {
                Some(detail) => assertions.push(Assertion { condition, detail: self.text(env, detail)? }),
                None => assertions.extend(self.hir.conjuncts(condition).into_iter().map(|condition| {
                    Assertion {
                        condition,
                        detail: self
                            .contrast(condition)
                            .unwrap_or_else(|| self.quotation(env, condition, ensure.condition.span)),
                    }
                })),
            }
        }
        Ok(assertions)
    }

    /// As in "hop limit is 64, not 255".
    fn contrast(&self, condition: Id) -> Option<Text> {
        let node = &self.hir[condition];
        let (operator, seen, wanted) = match (node.op, &node.args[..]) {
            (Op::Binary(operator), &[seen, wanted]) => (operator, seen, wanted),
            (Op::Not, &[flag]) => return Some(vec![words(format!("{} is set", self.label(flag)?))]),
            _ => return Some(vec![words(format!("{} is not set", self.label(condition)?))]),
        };
        let relation = match operator {
            Operator::Equal => ", not ",
            Operator::NotEqual => return Some(vec![words(format!("{} is ", self.label(seen)?)), Hole(seen)]),
            Operator::Less => ", not less than ",
            Operator::AtMost => ", more than ",
            Operator::Greater => ", not more than ",
            Operator::AtLeast => ", less than ",
            Operator::In => ", not in ",
            _ => return None,
        };
        Some(vec![words(format!("{} is ", self.label(seen)?)), Hole(seen), words(relation), Hole(wanted)])
    }

    /// The condition as it is written, with the fields that it reads.
    fn quotation(&self, env: &Env<'a>, condition: Id, span: Span) -> Text {
        let source = self.sources.words(span);
        let mut text = vec![words(format!("`{source}` does not hold"))];
        let mut shown = Vec::new();
        self.hir.walk(condition, &mut |id| {
            let in_scope = u32::from(self.hir[id].free) >> env.level == 0;
            let Some(label) = self.label(id).filter(|_| in_scope && self.hir[id].ty.is_plain()) else {
                return !matches!(self.hir[id].op, Op::Quantified(..));
            };
            if shown.len() < MOST_SHOWN && !shown.contains(&id) {
                text.extend([words(format!("{} {label} is ", if shown.is_empty() { ":" } else { "," })), Hole(id)]);
                shown.push(id);
            }
            false
        });
        text
    }

    /// What a person calls this value, if it has a name.
    fn label(&self, id: Id) -> Option<String> {
        let node = &self.hir[id];
        let owner = *node.args.first()?;
        match (node.op, self.hir[owner].ty) {
            (Op::Stored(column), Type::Entry(table)) => Some(spoken(&self.hir.tables[table].columns[column].name)),
            (Op::Size, Type::Message(_)) => Some("size".into()),
            (Op::Size, _) => Some(format!("size of {}", self.label(owner)?)),
            (Op::Hex, _) => self.label(owner),
            (Op::Frozen(_), _) => Some(format!("earlier {}", self.label(owner)?)),
            _ => self.hir.field_read(id).map(|(_, field)| spoken(&field.name)),
        }
    }
}
