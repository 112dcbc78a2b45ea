//! Checked contracts. Names are resolved, functions are expanded, and equal expressions are one node.

mod declaration;
mod node;
mod rule;

pub use declaration::*;
pub use node::*;
pub use rule::*;

use crate::machine::Machine;
use crate::program::{Provision, Trait};
use crate::syntax::ast::Operator;
use crate::template::{Format, Piece, Template};

pub type MessageId = usize;

pub const FRAME: MessageId = 0;
pub const IP: MessageId = 1;

#[derive(Default)]
pub struct Hir {
    nodes: Vec<Node>,
    /// Finds a node by its operation, type and arguments.
    interned: hashbrown::HashTable<Id>,
    hasher: foldhash::fast::RandomState,
    pub messages: Vec<Message>,
    pub tables: Vec<Table>,
    pub machines: Vec<Machine>,
    pub sites: Vec<Site>,
    pub traits: Vec<Trait>,
    pub node_sets: Vec<String>,
    pub requirements: Vec<Provision>,
    pub rules: Vec<Rule>,
}

impl Hir {
    /// Growing to the size of the library would take a tenth of a short run.
    pub fn with_room_for(nodes: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(nodes),
            interned: hashbrown::HashTable::with_capacity(nodes),
            ..Self::default()
        }
    }

    /// A message and those it lies in, the nearest first.
    pub fn lineage(&self, message: MessageId) -> impl Iterator<Item = MessageId> {
        std::iter::successors(Some(message), |&message| self.messages[message].parent)
    }

    /// That of a site which is no timer.
    pub fn obligation(&self, site: usize) -> &Obligation {
        self.sites[site].obligation.as_ref().expect("a timer has no obligation")
    }

    pub fn keying(&self, store: Store) -> &Keying {
        match store {
            Store::Table(table) => &self.tables[table].keying,
            Store::Site(site) => &self.sites[site].keying,
        }
    }

    /// The parts of `a and b and c`.
    pub fn conjuncts(&self, condition: Id) -> Vec<Id> {
        match (self[condition].op, &self[condition].args[..]) {
            (Op::Binary(Operator::And), &[a, b]) => [self.conjuncts(a), self.conjuncts(b)].concat(),
            _ => vec![condition],
        }
    }

    /// The message and the field that a node reads.
    pub fn field_read(&self, id: Id) -> Option<(MessageId, &Field)> {
        match (self[id].op, self[*self[id].args.first()?].ty) {
            (Op::Field(index), Type::Message(message)) => Some((message, &self.messages[message].fields[index])),
            _ => None,
        }
    }

    /// The parts of `field == constant`.
    pub fn equation(&self, condition: Id) -> Option<(MessageId, &str, Words)> {
        let (Op::Binary(Operator::Equal), &[left, right]) = (self[condition].op, &self[condition].args[..]) else {
            return None;
        };
        let Op::Const(value) = self[right].op else { return None };
        match (self[left].op, self[*self[left].args.first()?].ty) {
            (Op::Kind, Type::Message(message)) => Some((message, "kind", value)),
            _ => self.field_read(left).map(|(message, field)| (message, field.name.as_str(), value)),
        }
    }

    pub fn template(&self, text: &Text) -> Template {
        let format = |id: Id| match (self[id].op, self[id].ty) {
            (Op::Hex, _) => Format::Hex,
            (_, Type::Bool) => Format::Bool,
            (_, Type::Wide) => Format::Unsigned,
            (_, Type::Address) => Format::Address,
            (_, Type::Prefix) => Format::Prefix,
            (_, Type::Mac) => Format::Mac,
            (_, Type::Duration) => Format::Duration,
            (_, Type::Time) => Format::Time,
            (_, Type::States(machine)) => Format::States(self.machines[machine].states.clone()),
            _ => Format::Signed,
        };
        let piece = |piece: &Piece<Id>| match piece {
            Piece::Text(text) => Piece::Text(text.clone()),
            Piece::Hole(id) => Piece::Hole(format(*id)),
        };
        Template(text.iter().map(piece).collect())
    }

    /// Calls `visit` on a node and, where it returns true, on what the node is made of.
    pub fn walk(&self, id: Id, visit: &mut impl FnMut(Id) -> bool) {
        if visit(id) {
            self[id].args.iter().for_each(|&argument| self.walk(argument, visit));
        }
    }
}
