//! Which fields conditions read, and the constants that they compare them with.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use foldhash::HashSet;
use wirejudge_wire::address;

use super::workshop::Workshop;
use crate::hir::{Id, MessageId, Op, Origin, Shape, Step, Type};
use crate::syntax::ast::Operator;

/// A protocol and a name. Several messages of a protocol may describe the same bytes, and then name them alike.
pub type FieldName<'a> = (&'a str, String);

/// The decoder's `ip` stands for the header of either version.
const NETWORK: [&str; 3] = ["core", "ipv4", "ipv6"];

#[derive(Clone, Default)]
pub struct Landmarks<'a> {
    fields: BTreeMap<FieldName<'a>, Marks>,
}

#[derive(Clone, Default)]
pub struct Marks {
    /// The numbers that a comparison tells from the one before them.
    pub cuts: BTreeSet<u64>,
    pub addresses: BTreeSet<IpAddr>,
    pub macs: BTreeSet<u64>,
}

/// Stands for the length of any bytes or list.
pub fn size() -> FieldName<'static> {
    ("", "size".into())
}

impl<'a> Landmarks<'a> {
    /// `None` for a field that is not read.
    pub fn of(&self, field: &FieldName<'a>) -> Option<&Marks> {
        self.fields.get(field)
    }

    /// Whether both read some field, besides the addresses that nearly every rule does.
    pub fn meet(&self, other: &Self) -> bool {
        let is_address = |(protocol, name): &FieldName<'a>| *protocol == NETWORK[0] && matches!(&**name, "src" | "dst");
        self.fields.keys().any(|field| !is_address(field) && other.fields.contains_key(field))
    }

    pub fn add(&mut self, other: &Self) {
        for (field, marks) in &other.fields {
            let own = self.fields.entry(field.clone()).or_default();
            own.cuts.extend(&marks.cuts);
            own.addresses.extend(&marks.addresses);
            own.macs.extend(&marks.macs);
        }
    }
}

impl Marks {
    /// Takes note of `field operator constant`, or of `constant operator field` if `reversed`.
    fn note(&mut self, operator: Operator, reversed: bool, ty: Type, [first, second, length]: [u64; 3]) {
        match (ty, operator) {
            (Type::Address, _) => drop(self.addresses.insert(address([first, second]))),
            (Type::Prefix, _) => drop(self.addresses.insert(address([first, second | u64::from(length < 128)]))),
            (Type::Mac, _) => drop(self.macs.insert(first)),
            (_, Operator::Equal | Operator::NotEqual) => self.cuts.extend([first, first.wrapping_add(1)]),
            _ => {
                let is_last_below = matches!(operator, Operator::AtMost | Operator::Greater) != reversed;
                self.cuts.insert(first.wrapping_add(is_last_below.into()));
            }
        }
    }
}

impl<'a> Workshop<'a> {
    pub fn field_name(&self, message: MessageId, name: &str) -> FieldName<'a> {
        let protocol = self.protocols[message];
        (if NETWORK.contains(&protocol) { NETWORK[0] } else { protocol }, name.to_owned())
    }

    /// Those of every rule and declaration.
    pub fn all_landmarks(&self) -> Landmarks<'a> {
        let hir = self.hir();
        let mut all = Vec::new();
        for rule in &hir.rules {
            Step::walk(&rule.steps, &mut |step| all.extend(step.expressions(&hir.sites)));
        }
        all.extend(hir.messages.iter().filter_map(|message| message.when));
        self.landmarks_of(&all)
    }

    pub fn landmarks_of(&self, conditions: &[Id]) -> Landmarks<'a> {
        let (hir, mut landmarks) = (self.hir(), Landmarks::default());
        let (mut waiting, mut seen) = (conditions.to_vec(), HashSet::default());
        while let Some(id) = waiting.pop() {
            if !seen.insert(id) {
                continue;
            }
            waiting.extend(&hir[id].args);
            if let Op::Holds(inner) = hir[id].op {
                waiting.extend(hir.messages[inner].when);
            }
            match hir.field_read(id).map(|(_, field)| field.origin) {
                Some(Origin::Derived(value)) => waiting.push(value),
                Some(Origin::Wire(wire)) if let Shape::Run { size, .. } = wire.shape => waiting.extend(size),
                _ => {}
            }
            if let Some(field) = self.read_by(id) {
                landmarks.fields.entry(field).or_default();
            }
            let (Op::Binary(operator), Type::Bool, &[left, right]) = (hir[id].op, hir[id].ty, &hir[id].args[..]) else {
                continue;
            };
            for (read, constant, reversed) in [(left, right, false), (right, left, true)] {
                if let (Some(field), Op::Const(words)) = (self.read_by(read), hir[constant].op) {
                    landmarks.fields.entry(field).or_default().note(operator, reversed, hir[constant].ty, words);
                }
            }
        }
        landmarks
    }

    fn read_by(&self, id: Id) -> Option<FieldName<'a>> {
        if matches!(self.hir()[id].op, Op::Size | Op::Whole) {
            return Some(size());
        }
        let (message, field) = self.hir().field_read(id)?;
        // What the decoder says of checksums, it has from the field of that name.
        let is_checksum = field.name.contains("checksum");
        Some(if is_checksum { checksum() } else { self.field_name(message, &field.name) })
    }
}

pub fn checksum() -> FieldName<'static> {
    ("", "checksum".into())
}
