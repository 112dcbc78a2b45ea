//! Lowers expressions, each once for as long as its value holds.

use wirejudge_model::Reason;
use wirejudge_wire::Packet;

use super::value::{Value, ZERO};
use super::{CacheKey, Lowerer, MAX_WORK};
use crate::facts::{Fact, Place, place};
use crate::hir::{Id, Op, Text, Type, uses};
use crate::ir::{BinOp, Operand, low_bits};
use crate::program::{Call, slot};
use crate::template::Piece;

impl Lowerer<'_> {
    pub(super) fn evaluate(&mut self, id: Id) -> Value {
        let node = &self.hir[id];
        match node.op {
            Op::Const(words) => return Value::new(&words.map(Operand::Const), 0),
            Op::Var(level) => {
                let bound = &self.bindings[self.variables[usize::from(level)] as usize];
                return self.pinned.get(&id).unwrap_or(bound).clone();
            }
            _ => {}
        }
        if let Some(value) = self.at_hand(id) {
            return value.clone();
        }
        self.work += 1;
        if self.work > MAX_WORK {
            return Value::absent();
        }
        let value = self.compute(id);
        self.remember(id, value.clone());
        value
    }

    fn cache_key(&self, id: Id) -> CacheKey {
        let node = &self.hir[id];
        let variables =
            std::array::from_fn(|level| if node.free >> level & 1 == 0 { 0 } else { self.variables[level] });
        (id, variables, if node.uses & uses::STATE == 0 { 0 } else { self.epoch })
    }

    fn at_hand(&self, id: Id) -> Option<&Value> {
        self.pinned.get(&id).or_else(|| self.cache.get(&self.cache_key(id)))
    }

    pub(super) fn remember(&mut self, id: Id, value: Value) {
        let key = self.cache_key(id);
        self.cache.insert(key, value);
        self.scope().cached.push(key);
    }

    /// Whether evaluating an expression here takes no loop and no call.
    pub(super) fn is_effortless(&self, id: Id) -> bool {
        let node = &self.hir[id];
        match node.op {
            _ if node.uses & uses::EFFORT == 0 || self.at_hand(id).is_some() => true,
            Op::Listed(set) => self.selection.is_empty(set),
            Op::Not | Op::Binary(_) => node.args.iter().all(|&argument| self.is_effortless(argument)),
            _ => false,
        }
    }

    fn compute(&mut self, id: Id) -> Value {
        let node = &self.hir[id];
        let args = &node.args[..];
        match node.op {
            Op::Now => Value::word(self.b.load(slot::NOW), 0),
            Op::Binary(operator) => self.binary(operator, args[0], args[1], node.ty),
            Op::Quantified(..) | Op::WellFormed => self.survey(args[0], &[id]).remove(0),
            Op::Listed(set) if self.selection.is_empty(set) => Value::word(0, 0),
            Op::If if let Some(chosen) = self.settled_choice(args) => {
                let value = self.evaluate(chosen);
                Value::new(&value.words[..node.ty.words()], value.doubt)
            }
            Op::Longest(table) => self.longest_prefix(table, &args[2..]),
            Op::Stored(_) => self.read_stored(id),
            Op::Allows(event) => self.allows(args[0], event),
            Op::Running | Op::Due => self.inspect_timer(args[0], node.op == Op::Due),
            _ => {
                let values: Vec<Value> = args.iter().map(|&argument| self.evaluate(argument)).collect();
                self.apply(id, &values)
            }
        }
    }

    /// The side of an `if` that is taken here for certain. One that reads state is evaluated even if it is not taken.
    fn settled_choice(&mut self, args: &[Id]) -> Option<Id> {
        let condition = self.evaluate(args[0]);
        let [Operand::Const(holds), ZERO] = [condition.first(), condition.doubt].map(|word| self.b.resolve(word))
        else {
            return None;
        };
        let (chosen, other) = if holds == 0 { (args[2], args[1]) } else { (args[1], args[2]) };
        (self.hir[other].uses & uses::STATE == 0).then_some(chosen)
    }

    /// The operations that need only their operands' values.
    fn apply(&mut self, id: Id, values: &[Value]) -> Value {
        let node = &self.hir[id];
        let operand = node.args.first().map(|&first| self.type_of(first));
        match (node.op, operand, node.ty, values) {
            (Op::Field(index), Some(Type::Message(message)), _, [view]) => self.field(view, message, index),
            (Op::Field(key), Some(Type::Expiry(site)), _, [expiry]) => {
                let skipped: usize = self.hir.sites[site].keying.keys[..key].iter().map(|(_, ty)| ty.words()).sum();
                Value::new(&expiry.words[skipped..][..node.ty.words()], 0)
            }
            (Op::Kind, _, _, [element]) => Value::word(element.kind(), element.doubt),
            (Op::Position, _, _, [element]) => Value::word(element.position(), element.doubt),
            (Op::Parent, _, _, [view]) => view.parent.as_deref().cloned().unwrap_or_else(Value::absent),
            (Op::Holds(inner), _, _, [outer]) => self.inner_message(outer, inner).1,
            (Op::Narrow, _, Type::Message(inner), [outer]) => {
                let (view, holds) = self.inner_message(outer, inner);
                let missing = self.is_false(&holds);
                let missing = self.doubt_if(missing, Reason::Absent);
                let doubt = self.b.or(missing, holds.doubt);
                self.doubted(view, doubt)
            }
            (Op::Cast, _, Type::Message(message), [bytes]) => self.view(bytes, message),
            (Op::Whole, Some(Type::Message(message)), _, [view]) => self.whole(view, message),
            (Op::Size, _, _, [run]) => {
                let region = run.region();
                Value::word(self.b.binary(BinOp::Sub, region.end, region.start), self.b.or(run.doubt, region.open))
            }
            (Op::Offset, _, _, [element, list]) => {
                let before = self.b.binary(BinOp::Sub, element.region().start, list.region().start);
                Value::word(before, self.b.or(element.doubt, list.doubt))
            }
            (Op::Byte, _, _, [bytes, offset]) => self.byte(bytes, offset),
            (Op::Slice, _, _, [bytes, first, last]) => self.slice(bytes, first, last),
            (Op::Digest, _, _, [bytes]) => self.scan(bytes, Call::Digest),
            (Op::AllZero, _, _, [bytes]) => self.scan(bytes, Call::AllZero),
            (Op::Not, _, _, [condition]) => self.negate(condition),
            (Op::If, _, ty, [condition, then, otherwise]) => {
                let pairs = then.flattened(ty.words()).zip(otherwise.flattened(ty.words()));
                let mut words: Vec<Operand> = pairs.map(|(a, b)| self.b.select(condition.first(), a, b)).collect();
                let doubt = words.pop().unwrap_or(ZERO);
                Value::new(&words, self.b.or(doubt, condition.doubt))
            }
            (Op::Known, _, _, [value]) => Value::word(self.b.not(value.doubt), 0),
            (Op::Convert(from), _, ty, [value]) => {
                let mut value = Value::new(&value.words[from..][..ty.words()], value.doubt);
                value.words[0] = self.wrap(value.first(), ty);
                value
            }
            (Op::Hex | Op::Frozen(_), _, _, [value]) => value.clone(),
            (Op::MakeAddress, _, _, [high, low]) => {
                Value::new(&[high.first(), low.first()], self.b.or(high.doubt, low.doubt))
            }
            (Op::MakePrefix, _, _, [address, length]) => self.prefix(address, length),
            (Op::InStates(states), _, _, [machine]) => {
                let (inside, outside) = (self.b.and(machine.first(), states), self.b.and(machine.first(), !states));
                let unsure = self.b.select(inside, outside, 0);
                let unsure = self.doubt_if(unsure, Reason::UnknownState);
                Value::word(self.b.not(outside), self.b.or(machine.doubt, unsure))
            }
            (Op::Probe(decision), _, _, [_, conditions @ ..]) => self.probe(decision, conditions),
            (Op::Listed(set), ..) => self.listed(set, operand, values.first()),
            _ => unreachable!("the checker lets no {node:?} be evaluated"),
        }
    }

    /// Brings a word into the range of its type.
    pub(super) fn wrap(&mut self, word: Operand, ty: Type) -> Operand {
        match ty {
            Type::Serial(bits) => self.b.and(word, low_bits(bits)),
            Type::Mac => self.b.and(word, low_bits(48)),
            _ => word,
        }
    }

    fn listed(&mut self, set: usize, ty: Option<Type>, member: Option<&Value>) -> Value {
        let words = member.map_or(&[][..], |member| &member.words[..ty.map_or(0, Type::words)]);
        let (contained, given) = if let Some(slot) = self.listing_of(words).filter(|_| set < u64::BITS as usize) {
            let [contained, given] = [slot, slot::GIVEN].map(|slot| self.b.load(slot));
            (self.b.bits(contained, set as u32, 1), self.b.bits(given, set as u32, 1))
        } else {
            let no_mac = Operand::Const(Packet::NO_MAC);
            let arguments = match *words {
                [high, low] => [high, low, no_mac],
                [mac] => [ZERO, ZERO, mac],
                _ => [ZERO, ZERO, no_mac],
            };
            self.call(Call::Listed(set), &arguments);
            (self.result(0), self.result(1))
        };
        member.map_or(Value::word(given, 0), |member| Value::word(contained, self.b.select(given, member.doubt, 0)))
    }

    /// The slot that tells which sets hold this address, if it is one of the packet's own. With none, any slot will do.
    fn listing_of(&mut self, address: &[Operand]) -> Option<u32> {
        let own = [Fact::Address(place!(src)), Fact::Address(place!(dst))]
            .into_iter()
            .chain([Fact::Mac(place!(src_mac)), Fact::Mac(place!(dst_mac))]);
        self.has_listings.then_some(())?;
        let mut slots = own.zip(slot::LISTINGS..);
        slots.find(|&(fact, _)| address.is_empty() || self.fact(fact).words[..] == *address).map(|(_, slot)| slot)
    }

    /// Appends the words that fill a text's holes.
    pub(super) fn fill(&mut self, text: &Text, words: &mut Vec<Operand>) {
        for piece in text {
            if let Piece::Hole(id) = *piece {
                words.extend(self.evaluate(id).flattened(self.type_of(id).words()));
            }
        }
    }

    /// The words of some values that make a key, and the doubt about any of them.
    pub(super) fn key(&mut self, parts: impl IntoIterator<Item = Id>) -> (Vec<Operand>, Operand) {
        let (mut words, mut doubt) = (Vec::new(), ZERO);
        for part in parts {
            let value = self.evaluate(part);
            words.extend(&value.words[..self.type_of(part).words()]);
            doubt = self.b.or(doubt, value.doubt);
        }
        (words, doubt)
    }
}
