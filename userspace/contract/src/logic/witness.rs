//! Finds values of fields that make conditions hold, where a packet can really have them.

use std::collections::BTreeSet;

use wirejudge_wire::address;

use super::circuit::Bit;
use super::meaning::{Reasoner, is_always_there};
use super::term::TermId;
use crate::facts::Fact;
use crate::hir::{FRAME, Hir, Op, Origin, Type};
use crate::lower::MAPPED;

/// How an input bears on the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Freedom {
    /// A field that the sender sets as it likes.
    Free,
    /// Not ours to choose, and tied to no free field but its own operands.
    Apart,
    /// It may read the same bytes as a free field.
    Tangled,
}

impl Reasoner {
    /// Values for all that `conditions` read, as in "type is 1, code is 0", with which `goal` and the `context` hold.
    /// `None` unless there are some and nothing that the circuit leaves out could rule them out.
    pub fn witness(&mut self, hir: &Hir, context: &[TermId], conditions: &[TermId], goal: Bit) -> Option<String> {
        let in_context = self.all_hold(hir, context);
        let shown = self.inputs_of(conditions);
        if shown.is_empty() || !self.is_independent(hir, context, shown.clone()) {
            return None;
        }
        let inputs = self.inputs_of(&[context, conditions].concat());
        for version in [6, 4] {
            let sound = self.of_version(hir, &inputs, version);
            if self.circuit.possible(&[in_context, goal, sound])? {
                let values: Option<Vec<String>> = shown.iter().map(|&input| self.describe(hir, input)).collect();
                return Some(values?.join(", "));
            }
        }
        None
    }

    fn inputs_of(&self, terms: &[TermId]) -> BTreeSet<TermId> {
        let (mut seen, mut waiting) = (BTreeSet::new(), terms.to_vec());
        while let Some(term) = waiting.pop() {
            if seen.insert(term) {
                waiting.extend(&self.terms[term].args);
            }
        }
        // The insides of a loop get no values, but the loop is tangled anyway.
        seen.retain(|&term| self.terms[term].ty.is_plain() && (self.inputs.contains(&term) || self.is_field(term)));
        seen
    }

    fn is_field(&self, term: TermId) -> bool {
        matches!(self.terms[term].op, Op::Field(_))
    }

    /// Whether these inputs are free, and the context constrains them only in ways that the circuit has exactly.
    fn is_independent(&self, hir: &Hir, context: &[TermId], mut linked: BTreeSet<TermId>) -> bool {
        let worst = |inputs: &BTreeSet<TermId>| inputs.iter().map(|&input| self.freedom(hir, input)).max();
        let mut others: Vec<BTreeSet<TermId>> = context.iter().map(|&part| self.inputs_of(&[part])).collect();
        while let Some(position) = others.iter().position(|other| !other.is_disjoint(&linked)) {
            linked.extend(others.swap_remove(position));
        }
        // The decoder's facts come from the fields of the network header, and from checksums.
        let decoded = linked.iter().filter_map(|&input| self.field(hir, &self.terms[input])).any(|(message, field)| {
            matches!(field.origin, Origin::Wire(_)) && hir.messages[message].parent == Some(FRAME)
                || field.name.contains("checksum")
        });
        let bearable = if decoded { Freedom::Free } else { Freedom::Apart };
        worst(&linked) == Some(Freedom::Free) && others.iter().all(|other| worst(other) <= Some(bearable))
    }

    fn freedom(&self, hir: &Hir, input: TermId) -> Freedom {
        let term = &self.terms[input];
        let Some((_, field)) = self.field(hir, term) else {
            return match term.op {
                Op::Field(_) => Freedom::Free,
                Op::Stored(_) | Op::Listed(_) | Op::Frozen(_) | Op::Now | Op::WellFormed => Freedom::Apart,
                _ => Freedom::Tangled,
            };
        };
        // A message that is reached sideways shares its bytes with one of those around the event.
        let mut views = std::iter::successors(term.args.first(), |&&view| self.terms[view].args.first());
        match field.origin {
            _ if !views.all(|&view| matches!(self.terms[view].op, Op::Var(_) | Op::Parent)) => Freedom::Tangled,
            Origin::Fact(Fact::Address(_) | Fact::Mac(_)) => Freedom::Free,
            Origin::Fact(_) if matches!(&*field.name, "hop_limit" | "ethertype") => Freedom::Free,
            Origin::Fact(_) => Freedom::Apart,
            origin if is_always_there(origin) => Freedom::Free,
            _ => Freedom::Tangled,
        }
    }

    /// That what the decoder says of the IP header fits one version.
    fn of_version(&mut self, hir: &Hir, inputs: &BTreeSet<TermId>, version: u64) -> Bit {
        let mut fits = Vec::new();
        for &input in inputs {
            let Some((_, field)) = self.field(hir, &self.terms[input]) else { continue };
            let (bits, circuit) = (self.value(hir, input).bits, &mut self.circuit);
            match field.origin {
                Origin::Fact(Fact::Address(_)) => {
                    let mapped = [&circuit.word(0)[..], &circuit.word(MAPPED)[32..]].concat();
                    let ipv4 = circuit.equal(&[&bits[..64], &bits[96..]].concat(), &mapped);
                    fits.push(if version == 4 { ipv4 } else { !ipv4 });
                }
                Origin::Fact(_) if field.name == "ip_version" => {
                    fits.push(circuit.equal(&bits, &circuit.word(version)));
                }
                _ => {}
            }
        }
        self.circuit.all(fits)
    }

    fn describe(&mut self, hir: &Hir, input: TermId) -> Option<String> {
        let (_, field) = self.field(hir, &self.terms[input])?;
        let bits = self.value(hir, input).bits;
        let word = self.circuit.read(&bits[..64]);
        let value = match field.ty {
            Type::Bool => (word != 0).to_string(),
            Type::Address => address([word, self.circuit.read(&bits[64..])]).to_string(),
            Type::Mac => wirejudge_model::Mac(word).to_string(),
            _ => word.to_string(),
        };
        Some(format!("`{}` is {value}", field.name))
    }
}
