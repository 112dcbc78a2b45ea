//! Typed expressions.

use std::hash::BuildHasher;
use std::ops::Index;

use smallvec::SmallVec;

use super::{Hir, MessageId};
use crate::program::Scope;
use crate::syntax::ast::{Operator, Quantifier};

/// How many variables can be in scope at once.
pub const LEVELS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(u32);

pub type Args = SmallVec<[Id; 4]>;

/// The widest constant is a prefix: an address and a length.
pub type Words = [u64; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    /// Signed, 64 bits.
    Int,
    /// Unsigned, 64 bits.
    Wide,
    /// Wraps at this many bits, and is ordered as sequence numbers are.
    Serial(u32),
    Address,
    Prefix,
    Mac,
    Duration,
    Time,
    Bytes,
    Message(MessageId),
    List(MessageId),
    Entry(usize),
    /// A table and its field.
    Set(usize, usize),
    States(usize),
    Timer(usize),
    /// The event of a timer running out.
    Expiry(usize),
    Nodes(usize),
    Side,
}

impl Type {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Wide | Self::Serial(_))
    }

    /// Whether a value stands by itself, so that it can be stored, compared and shown.
    pub fn is_plain(self) -> bool {
        self.is_number()
            || matches!(self, Self::Bool | Self::Address | Self::Prefix | Self::Mac | Self::Duration | Self::Time)
    }

    /// The words of a plain value.
    pub fn words(self) -> usize {
        match self {
            Self::Prefix => 3,
            Self::Address => 2,
            _ => 1,
        }
    }
}

/// The operands of each operation are given in brackets. `at` is the event whose time and direction apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(Words),
    /// The variable bound at this depth.
    Var(u8),
    /// (at)
    Now,
    /// (message), or (expiry) for a timer's key.
    Field(usize),
    /// (element): its type, as the element before it gave it.
    Kind,
    /// (element): how many came before it.
    Position,
    /// (message)
    Parent,
    /// (message): the message inside it.
    Narrow,
    /// (message): whether this message is inside it.
    Holds(MessageId),
    /// (bytes): read as a message.
    Cast,
    /// (message): whether it is long enough for its fixed fields.
    Whole,
    /// (message, bytes or list)
    Size,
    /// (element, list): how many bytes of the list come before it.
    Offset,
    /// (bytes, offset)
    Byte,
    /// (bytes, start, end)
    Slice,
    /// (bytes)
    Digest,
    /// (bytes)
    AllZero,
    /// (list)
    WellFormed,
    Not,
    Binary(Operator),
    /// (condition, then, otherwise)
    If,
    /// (collection, body), with the variable at this depth.
    Quantified(Quantifier, u8),
    Known,
    /// (value): from this word on, as another type.
    Convert(usize),
    /// (number): the same, shown in hexadecimal.
    Hex,
    /// (high, low)
    MakeAddress,
    /// (address, length)
    MakePrefix,
    /// (at, side, keys...)
    Entry,
    /// (at, side, keys...), the last key an address: the longest prefix around it that this table has an entry for.
    Longest(usize),
    /// (entry)
    Stored(usize),
    /// (stored machine)
    Allows(usize),
    /// (stored machine)
    InStates(u64),
    /// (at, keys...)
    Timer,
    /// (timer)
    Running,
    /// (timer)
    Due,
    /// (address or MAC), or nothing to ask whether the set was given.
    Listed(usize),
    /// (value): taken at an earlier point of the rule. The number keeps it apart from other such values.
    Frozen(u32),
    /// (at, conditions...): counts their values for the coverage of this decision, and is true.
    Probe(usize),
}

/// What an expression depends on.
pub mod uses {
    pub const STATE: u8 = 1;
    /// State of a pair or a flow, which only one worker has.
    pub const LOCAL_STATE: u8 = 2;
    /// Having seen every packet of the node.
    pub const COMPLETENESS: u8 = 4;
    /// A loop or a call, so it is worth skipping.
    pub const EFFORT: u8 = 8;
}

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub args: Args,
    /// A bit for each variable it mentions.
    pub free: u8,
    pub uses: u8,
    /// How deep evaluating it recurses.
    pub height: u32,
    /// Its nodes, with shared ones counted each time.
    pub size: u32,
}

impl Node {
    fn key(&self) -> (Op, Type, &[Id]) {
        (self.op, self.ty, &self.args)
    }
}

impl Index<Id> for Hir {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Hir {
    pub fn node(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        let hash = self.hasher.hash_one((op, ty, args));
        if let Some(&id) = self.interned.find(hash, |&id| self[id].key() == (op, ty, args)) {
            return id;
        }
        let mut node =
            Node { op, ty, args: Args::from_slice(args), free: 0, uses: self.own_uses(op, ty), height: 0, size: 1 };
        for (position, argument) in args.iter().map(|&id| &self[id]).enumerate() {
            let bound = if let (Op::Quantified(_, level), 1) = (op, position) { 1 << level } else { 0 };
            node.free |= argument.free & !bound;
            node.uses |= argument.uses;
            node.height = node.height.max(argument.height + 1).max(self.declared_height(argument.ty));
            node.size = node.size.saturating_add(argument.size);
        }
        node.height =
            node.height.max(self.declared_height(if let Op::Holds(inner) = op { Type::Message(inner) } else { ty }));
        if let Op::Var(level) = op {
            node.free = 1 << level;
        }
        let id = Id(self.nodes.len() as u32);
        self.nodes.push(node);
        self.interned.insert_unique(hash, id, |id| self.hasher.hash_one(self.nodes[id.0 as usize].key()));
        id
    }

    pub fn constant(&mut self, ty: Type, value: u64) -> Id {
        self.node(Op::Const([value, 0, 0]), ty, &[])
    }

    pub fn logic(&mut self, operator: Operator, a: Id, b: Id) -> Id {
        self.node(Op::Binary(operator), Type::Bool, &[a, b])
    }

    /// Joins conditions with `and` or `or`, as a balanced tree so that long lists stay shallow.
    pub fn join(&mut self, operator: Operator, conditions: &[Id]) -> Id {
        match conditions {
            [] => self.constant(Type::Bool, u64::from(operator == Operator::And)),
            [only] => *only,
            _ => {
                let (left, right) = conditions.split_at(conditions.len() / 2);
                let (left, right) = (self.join(operator, left), self.join(operator, right));
                self.logic(operator, left, right)
            }
        }
    }

    fn own_uses(&self, op: Op, ty: Type) -> u8 {
        let state = |scope| uses::STATE | if scope == Scope::Link { 0 } else { uses::LOCAL_STATE };
        match (op, ty) {
            (Op::Entry, Type::Entry(table)) | (Op::Longest(table), _) => {
                let keying = &self.tables[table].keying;
                state(keying.scope) | if keying.keys.is_empty() { 0 } else { uses::EFFORT }
            }
            (Op::Timer, Type::Timer(site)) => state(self.sites[site].keying.scope) | uses::EFFORT,
            (Op::Allows(_) | Op::InStates(_), _) => uses::COMPLETENESS | uses::EFFORT,
            (Op::Quantified(..) | Op::WellFormed | Op::Digest | Op::AllZero | Op::Listed(_), _) => uses::EFFORT,
            _ => 0,
        }
    }

    /// Reading a message evaluates the expressions of its declaration.
    fn declared_height(&self, ty: Type) -> u32 {
        if let Type::Message(message) | Type::List(message) = ty { self.messages[message].height } else { 0 }
    }
}
