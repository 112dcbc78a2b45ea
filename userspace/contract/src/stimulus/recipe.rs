//! A written packet as data, which can be changed field by field, built, and printed.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::hir::{Hir, MessageId};
use crate::source::Span;
use crate::syntax::ast::{Argument, Expr, ExprKind, Label, Literal, Name};

/// What is made here stands in no file.
const NOWHERE: Span = Span { file: 0, start: 0, end: 0 };
/// This many zeros are written as `zeros(n)`.
const LONG_RUN: usize = 3;

/// A layer, counted from the innermost, and the name of one of its fields.
pub type Key = (usize, String);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// The innermost first, as the packet builder has them.
    pub layers: Vec<MessageId>,
    /// The fields that do not have their defaults.
    pub fields: BTreeMap<Key, Content>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Number(u64),
    Flag(bool),
    Address(IpAddr),
    Mac(u64),
    Bytes(Vec<u8>),
    List(Vec<Recipe>),
}

/// Where a field lies: in the recipe itself, or in an element of a list, and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub within: Vec<(Key, usize)>,
    pub key: Key,
}

impl Recipe {
    pub fn get(&self, place: &Place) -> Option<&Content> {
        let owner = place.within.iter().try_fold(self, |owner, (key, index)| match owner.fields.get(key)? {
            Content::List(elements) => elements.get(*index),
            _ => None,
        });
        owner?.fields.get(&place.key)
    }

    /// The same with one field changed; `None` gives it its default. An element that is gone takes no change.
    pub fn with(&self, place: &Place, content: Option<Content>) -> Self {
        let mut changed = self.clone();
        let owner =
            place.within.iter().try_fold(&mut changed, |owner, (key, index)| match owner.fields.get_mut(key)? {
                Content::List(elements) => elements.get_mut(*index),
                _ => None,
            });
        match (owner, content) {
            (Some(owner), Some(content)) => drop(owner.fields.insert(place.key.clone(), content)),
            (Some(owner), None) => drop(owner.fields.remove(&place.key)),
            (None, _) => {}
        }
        changed
    }

    /// The fields that are given, each list before those of its elements.
    pub fn given(&self) -> Vec<(Place, &Content)> {
        let mut given = Vec::new();
        for (key, content) in &self.fields {
            given.push((Place { within: Vec::new(), key: key.clone() }, content));
            for (index, element) in content.elements().iter().enumerate() {
                for (mut place, content) in element.given() {
                    place.within.insert(0, (key.clone(), index));
                    given.push((place, content));
                }
            }
        }
        given
    }

    /// The messages that its text names.
    pub fn messages(&self) -> Vec<MessageId> {
        let elements = self.fields.values().flat_map(Content::elements);
        elements.flat_map(Self::messages).chain([self.layers[0]]).collect()
    }

    pub fn expression(&self, hir: &Hir) -> Expr {
        let argument = |((depth, field), content): (&Key, &Content)| {
            let is_hidden = self.layers[..*depth].iter().any(|&inner| hir.messages[inner].field(field).is_some());
            let message = is_hidden.then(|| name(&hir.messages[self.layers[*depth]].name));
            Argument { label: Some(Label { message, field: name(field) }), value: content.expression(hir) }
        };
        expr(ExprKind::Call(name(&hir.messages[self.layers[0]].name), self.fields.iter().map(argument).collect()))
    }
}

impl Content {
    pub fn elements(&self) -> &[Recipe] {
        if let Self::List(elements) = self { elements } else { &[] }
    }

    fn expression(&self, hir: &Hir) -> Expr {
        expr(match self {
            Self::Number(number) => ExprKind::Literal(Literal::Int(*number)),
            Self::Flag(flag) => ExprKind::Name(name(&flag.to_string())),
            Self::Address(address) => ExprKind::Literal(Literal::Address(*address)),
            Self::Mac(mac) => ExprKind::Literal(Literal::Mac(*mac)),
            Self::Bytes(bytes) => return bytes_expression(bytes),
            Self::List(elements) => ExprKind::List(elements.iter().map(|element| element.expression(hir)).collect()),
        })
    }
}

fn bytes_expression(bytes: &[u8]) -> Expr {
    if !bytes.is_empty() && bytes.iter().all(u8::is_ascii_alphanumeric) {
        return expr(ExprKind::Text(String::from_utf8_lossy(bytes).into()));
    }
    let number = |number: usize| expr(ExprKind::Literal(Literal::Int(number as u64)));
    let mut items = Vec::new();
    for run in bytes.chunk_by(|a, b| a == b) {
        if run[0] != 0 || run.len() < LONG_RUN {
            items.extend(run.iter().map(|&byte| number(byte.into())));
            continue;
        }
        let zeros = expr(ExprKind::Call(name("zeros"), vec![Argument { label: None, value: number(run.len()) }]));
        if run.len() == bytes.len() {
            return zeros;
        }
        items.push(zeros);
    }
    expr(ExprKind::List(items))
}

/// The text of what [`Recipe::expression`] gave. `cast` has names for some addresses.
pub fn print(expr: &Expr, cast: &[(Literal, String)]) -> String {
    match &*expr.kind {
        ExprKind::Literal(literal) if let Some((_, name)) = cast.iter().find(|(own, _)| own == literal) => name.clone(),
        ExprKind::Literal(Literal::Int(number)) => number.to_string(),
        ExprKind::Literal(Literal::Address(address)) => address.to_string(),
        ExprKind::Literal(Literal::Mac(mac)) => wirejudge_model::Mac(*mac).to_string(),
        ExprKind::Text(text) => format!("\"{text}\""),
        ExprKind::Name(name) => name.text.clone(),
        ExprKind::List(items) => {
            format!("[{}]", items.iter().map(|item| print(item, cast)).collect::<Vec<_>>().join(", "))
        }
        ExprKind::Call(name, arguments) if arguments.is_empty() => name.text.clone(),
        ExprKind::Call(name, arguments) => {
            let argument = |Argument { label, value }: &Argument| match label {
                Some(Label { message: Some(layer), field }) => {
                    format!("{}.{}: {}", layer.text, field.text, print(value, cast))
                }
                Some(Label { field, .. }) => format!("{}: {}", field.text, print(value, cast)),
                None => print(value, cast),
            };
            format!("{}({})", name.text, arguments.iter().map(argument).collect::<Vec<_>>().join(", "))
        }
        other => unreachable!("no recipe has {other:?}"),
    }
}

pub fn name(text: &str) -> Name {
    Name { text: text.to_owned(), span: NOWHERE }
}

fn expr(kind: ExprKind) -> Expr {
    Expr { kind: Box::new(kind), span: NOWHERE, height: 0 }
}
