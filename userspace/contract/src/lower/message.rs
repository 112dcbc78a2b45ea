//! Lowers reading a message. What lies past its end is malformed; what was not captured is unknown.

use std::rc::Rc;

use wirejudge_ipsec::{Annex, Part};
use wirejudge_model::Reason;
use wirejudge_wire::{Checksum, Packet, flag};

use super::Lowerer;
use super::operator::MAPPED;
use super::value::{Region, Value, ZERO, because};
use crate::facts::{Fact, Place, place};
use crate::hir::{Id, MessageId, Origin, Shape, Type, Wire};
use crate::ir::{BinOp, Expr, Operand};
use crate::program::Call;

impl Lowerer<'_> {
    pub(super) fn frame(&mut self) -> Value {
        let region = Region { start: ZERO, end: self.fact_word(place!(end)), open: ZERO };
        Value::message(region, [ZERO; 2], ZERO, ZERO)
    }

    /// Some bytes, read as a message.
    pub(super) fn view(&mut self, bytes: &Value, message: MessageId) -> Value {
        let region = bytes.region();
        let header = self.unreadable(region, region.start, self.hir.messages[message].fixed.into());
        Value::message(region, [ZERO; 2], header, bytes.doubt)
    }

    /// A message in the payload of another, and whether that really is what the payload holds.
    pub(super) fn inner_message(&mut self, outer: &Value, inner: MessageId) -> (Value, Value) {
        let message = &self.hir.messages[inner];
        let parent = message.parent.expect("an inner message has a parent");
        let payload = self.field(outer, parent, self.hir.messages[parent].payload().expect("a parent has a payload"));
        let view = Value { parent: Some(Rc::new(outer.clone())), ..self.view(&payload, inner) };
        let absent = self.b.and(payload.doubt, because(Reason::Absent));
        let present = Value::word(self.b.not(absent), self.b.and(payload.doubt, !because(Reason::Absent)));
        let present = if parent == crate::hir::IP && outer.doubt == ZERO {
            Value::word(self.flag(flag::UPPER_LAYER), 0)
        } else {
            present
        };
        let holds = match message.when {
            Some(when) => {
                let holds = self.declared(&view, when);
                self.both(&holds, &present)
            }
            None => present,
        };
        (view, holds)
    }

    pub(super) fn whole(&mut self, view: &Value, message: MessageId) -> Value {
        let region = view.region();
        let needed = self.b.add(region.start, u64::from(self.hir.messages[message].fixed));
        let whole = self.b.binary(BinOp::Le, needed, region.end);
        let unsure = self.b.select(whole, 0, region.open);
        Value::word(whole, self.b.or(view.doubt, unsure))
    }

    /// Evaluates an expression of a message's declaration.
    pub(super) fn declared(&mut self, view: &Value, id: Id) -> Value {
        // The same expression may be pinned for another packet: the stimulus of an obligation.
        let pinned = std::mem::take(&mut self.pinned);
        let value = self.with_variable(0, view, |this| this.evaluate(id));
        self.pinned = pinned;
        value
    }

    pub(super) fn field(&mut self, view: &Value, message: MessageId, index: usize) -> Value {
        let field = &self.hir.messages[message].fields[index];
        let wire = match field.origin {
            Origin::Wire(wire) => wire,
            Origin::Derived(id) => return self.declared(view, id),
            Origin::Fact(fact) => {
                let value = self.fact(fact);
                return self.doubted(value, view.doubt);
            }
        };
        let (base, mut doubt) = self.base(view, message, wire.anchor);
        let at = self.b.add(base, u64::from(wire.offset / 8));
        if let Some(when) = wire.when {
            let present = self.declared(view, when);
            let absent = self.b.select(present.first(), 0, because(Reason::Absent));
            let absent = self.b.first_of(present.doubt, absent);
            doubt = self.b.first_of(doubt, absent);
        }
        let value = match wire.shape {
            Shape::Bits { .. } if wire.anchor.is_none() && wire.when.is_none() => {
                self.bits(base, self.hir.messages[message].fixed, wire.offset, wire.shape, field.ty)
            }
            Shape::Bits { width, .. } => {
                let span = (wire.offset % 8 + width).div_ceil(8);
                let unreadable = self.unreadable(view.region(), at, span.into());
                Value { doubt: unreadable, ..self.bits(at, span as u16, wire.offset % 8, wire.shape, field.ty) }
            }
            Shape::Run { size, link } => {
                let size = size.map(|size| self.declared(view, size));
                let kind = link.map_or(ZERO, |(own, _)| self.field(view, message, own).first());
                let (region, doubt) = self.part(view.region(), at, wire.anchor.is_none(), size.as_ref());
                Value::run(region, kind, doubt)
            }
        };
        Value { doubt: self.b.first_of(doubt, value.doubt), ..value }
    }

    /// Where the fields after an anchor are counted from, and the doubt about that.
    fn base(&mut self, view: &Value, message: MessageId, anchor: Option<usize>) -> (Operand, Operand) {
        let Some(Origin::Wire(Wire { anchor, offset, shape, when })) =
            anchor.map(|index| self.hir.messages[message].fields[index].origin)
        else {
            return (view.region().start, self.b.first_of(view.doubt, view.header()));
        };
        let (base, doubt) = self.base(view, message, anchor);
        let mut length = match shape {
            Shape::Bits { width, .. } => Value::word(u64::from(width / 8), 0),
            Shape::Run { size, .. } => {
                let size = self.declared(view, size.expect("a field that others follow has a size"));
                let absurd = self.b.binary(BinOp::Lt, u64::from(u32::MAX), size.first());
                let absurd = self.doubt_if(absurd, Reason::Malformed);
                self.doubted(size, absurd)
            }
        };
        if let Some(when) = when {
            let present = self.declared(view, when);
            let doubt = self.b.select(present.first(), length.doubt, 0);
            length = Value::word(self.b.select(present.first(), length.first(), 0), self.b.or(doubt, present.doubt));
        }
        let start = self.b.add(base, u64::from(offset / 8));
        (self.b.add(start, length.first()), self.b.first_of(doubt, length.doubt))
    }

    /// The bytes of a region from `start` on, or `size` of them. `inside` says that `start` is known to be in it.
    fn part(&mut self, region: Region, start: Operand, inside: bool, size: Option<&Value>) -> (Region, Operand) {
        let beyond = if inside { ZERO } else { self.b.binary(BinOp::Lt, region.end, start) };
        let past_end = self.past_end(region);
        let doubt = self.b.select(beyond, past_end, 0);
        let Some(size) = size else { return (Region { start, ..region }, doubt) };
        let available = self.b.binary(BinOp::Sub, region.end, start);
        let fits = self.b.binary(BinOp::Le, size.first(), available);
        let end = self.b.add(start, size.first());
        let part =
            Region { start, end: self.b.select(fits, end, region.end), open: self.b.select(fits, 0, region.open) };
        let (negative, closed) = (self.b.binary(BinOp::LtSigned, size.first(), 0), self.b.not(region.open));
        let hopeless = self.b.or(negative, closed);
        let overrun = self.b.select(fits, 0, hopeless);
        let overrun = self.doubt_if(overrun, Reason::Malformed);
        let sized = self.b.first_of(size.doubt, overrun);
        (part, self.b.first_of(doubt, sized))
    }

    fn bits(&mut self, at: Operand, span: u16, offset: u32, shape: Shape, ty: Type) -> Value {
        let Shape::Bits { width, little_endian } = shape else { return Value::absent() };
        let (byte, bytes) = ((offset / 8) as u16, (offset % 8 + width).div_ceil(8) as u16);
        if width == 128 {
            return Value::new(&[self.b.read(at, span, byte, 8), self.b.read(at, span, byte + 8, 8)], 0);
        }
        if little_endian {
            let shifted = (0..bytes).map(|index| {
                let byte = self.b.read(at, span, byte + index, 1);
                self.b.binary(BinOp::Shl, byte, u64::from(index) * 8)
            });
            let shifted: Vec<Operand> = shifted.collect();
            return Value::word(self.any_of(shifted), 0);
        }
        let mut word = self.b.read(at, span, byte, bytes);
        if width != u32::from(bytes) * 8 {
            word = self.b.bits(word, u32::from(bytes) * 8 - offset % 8 - width, width);
        }
        if ty == Type::Address { Value::new(&[ZERO, self.b.or(word, MAPPED)], 0) } else { Value::word(word, 0) }
    }

    /// Whether `size` bytes at `at` lie in the region and were captured.
    pub(super) fn readable(&mut self, region: Region, at: Operand, size: u64) -> Operand {
        if size == 0 {
            return Operand::Const(1);
        }
        let captured = self.b.pure(Expr::Captured);
        let cut = self.b.binary(BinOp::Lt, captured, region.end);
        let needed = self.b.add(at, size);
        let inside = self.b.binary(BinOp::Le, needed, region.end);
        let kept = if cut == ZERO { inside } else { self.b.binary(BinOp::Le, needed, captured) };
        self.b.both(inside, kept)
    }

    /// The doubt about `size` bytes at `at`.
    pub(super) fn unreadable(&mut self, region: Region, at: Operand, size: u64) -> Operand {
        let (readable, needed, past_end) =
            (self.readable(region, at, size), self.b.add(at, size), self.past_end(region));
        let beyond = self.b.binary(BinOp::Lt, region.end, needed);
        let doubt = self.b.select(beyond, past_end, because(Reason::SnapLength));
        self.b.select(readable, 0, doubt)
    }

    pub(super) fn past_end(&mut self, region: Region) -> Operand {
        self.b.first_of(region.open, because(Reason::Malformed))
    }

    pub(super) fn byte(&mut self, bytes: &Value, offset: &Value) -> Value {
        let byte = self.slice(bytes, offset, offset);
        let at = byte.region().start;
        let unreadable = self.unreadable(byte.region(), at, 1);
        Value::word(self.b.read(at, 1, 0, 1), self.b.first_of(byte.doubt, unreadable))
    }

    pub(super) fn slice(&mut self, bytes: &Value, first: &Value, last: &Value) -> Value {
        let (end, start) = (self.b.add(last.first(), 1), self.b.add(bytes.region().start, first.first()));
        let size = Value::word(self.b.binary(BinOp::Sub, end, first.first()), last.doubt);
        let (region, doubt) = self.part(bytes.region(), start, false, Some(&size));
        let negative = self.b.binary(BinOp::LtSigned, first.first(), 0);
        let negative = self.doubt_if(negative, Reason::Malformed);
        Value::run(region, ZERO, self.any_of([bytes.doubt, first.doubt, negative, doubt]))
    }

    /// Has the engine go through some bytes, all of which must be there.
    pub(super) fn scan(&mut self, bytes: &Value, call: Call) -> Value {
        let region = bytes.region();
        let captured = self.b.pure(Expr::Captured);
        let cut = self.b.binary(BinOp::Lt, captured, region.end);
        let cut = self.doubt_if(cut, Reason::SnapLength);
        let result = self.call_once(call, [region.start, region.end]);
        Value::word(result, self.any_of([bytes.doubt, region.open, cut]))
    }

    /// Has the engine go through some bytes, unless it has already.
    fn call_once(&mut self, call: Call, bounds: [Operand; 2]) -> Operand {
        let scan = (std::mem::discriminant(&call), bounds.map(|bound| self.b.resolve(bound)));
        let mut earlier = self.scopes.iter().flat_map(|scope| &scope.scanned);
        if let Some(&(_, result)) = earlier.find(|(earlier, _)| *earlier == scan) {
            return result;
        }
        self.call(call, &scan.1);
        let result = self.result(0);
        self.scope().scanned.push((scan, result));
        result
    }

    pub(super) fn fact(&mut self, fact: Fact) -> Value {
        let between = |this: &mut Self, start: Place, end: Place, open: Operand, doubt: Operand| {
            Value::run(Region { start: this.fact_word(start), end: this.fact_word(end), open }, ZERO, doubt)
        };
        match fact {
            Fact::Number(place) => Value::word(self.fact_word(place), 0),
            Fact::Flag(flag) => Value::word(self.flag(flag), 0),
            Fact::Address(high) => {
                Value::new(&[self.fact_word(high), self.fact_word(Place { offset: high.offset + 8, ..high })], 0)
            }
            Fact::Mac(place) => {
                let mac = self.fact_word(place);
                let missing = self.b.binary(BinOp::Eq, mac, Packet::NO_MAC);
                Value::word(mac, if self.shortest.is_some() { ZERO } else { self.doubt_if(missing, Reason::Absent) })
            }
            Fact::ChecksumIs(status) => Value::word(self.checksum_is(place!(checksum), status), 0),
            Fact::Verified(place) => {
                // A table of doubts in one word, a byte for each status.
                let doubts = [
                    (Checksum::Absent, Reason::Absent),
                    (Checksum::Offloaded, Reason::Offload),
                    (Checksum::Cut, Reason::SnapLength),
                    (Checksum::Fragment, Reason::Fragment),
                    (Checksum::Unverifiable, Reason::Malformed),
                ];
                let table: u64 =
                    doubts.into_iter().map(|(status, reason)| because(reason) << (8 * status as u32)).sum();
                let status = self.fact_word(place);
                let shift = self.b.binary(BinOp::Shl, status, 3);
                let doubt = self.b.binary(BinOp::Shr, table, shift);
                Value::word(self.checksum_is(place, Checksum::Correct), self.b.and(doubt, 0xff))
            }
            Fact::Bytes(start, end) => between(self, start, end, ZERO, ZERO),
            Fact::UpperLayer => {
                let (fragment, found) = (self.flag(flag::FRAGMENT), self.flag(flag::UPPER_LAYER));
                let (open, doubt) =
                    (self.doubt_if(fragment, Reason::Fragment), self.b.select(found, 0, because(Reason::Absent)));
                between(self, place!(payload), place!(ip_end), open, doubt)
            }
            Fact::QuotedUpperLayer => {
                let start = self.fact_word(place!(quote_payload));
                let doubt = self.b.select(start, 0, because(Reason::Absent));
                between(self, place!(quote_payload), place!(ip_end), because(Reason::Absent).into(), doubt)
            }
            Fact::Opened(part) => self.opened(part),
            Fact::Contents => {
                let (inner, outer) = (self.opened(Part::Contents), self.fact(Fact::UpperLayer));
                let words = inner.words.iter().zip(&outer.words);
                let words: Vec<_> = words.map(|(&then, &other)| self.b.select(inner.doubt, other, then)).collect();
                Value::new(&words, outer.doubt)
            }
        }
    }

    fn opened(&mut self, part: Part) -> Value {
        let captured = self.b.pure(Expr::Captured);
        let annex = self.b.binary(BinOp::Sub, captured, u64::from(Annex::SIZE));
        let opened = self.flag(flag::OPENED);
        let annex = self.b.select(opened, annex, 0);
        let [start, end] = [0, 4].map(|offset| {
            let bound = self.b.read(annex, Annex::SIZE, part.offset() + offset, 4);
            self.b.select(opened, bound, 0)
        });
        let mut missing = Operand::from(because(Reason::NoKey));
        for (obstacle, reason) in
            [(flag::COALESCED, Reason::Offload), (flag::CUT, Reason::SnapLength), (flag::FRAGMENT, Reason::Fragment)]
        {
            let obstacle = self.flag(obstacle);
            missing = self.b.select(obstacle, because(reason), missing);
        }
        Value::run(Region { start, end, open: ZERO }, ZERO, self.b.select(end, 0, missing))
    }

    pub(super) fn fact_word(&mut self, Place { offset, size }: Place) -> Operand {
        self.b.pure(Expr::Fact { offset, size })
    }

    fn flag(&mut self, flag: u32) -> Operand {
        if let Some(shortest) = self.shortest.filter(|_| flag & wirejudge_wire::Shape::VARYING_FLAGS == 0) {
            return Operand::Const(shortest.has(flag).into());
        }
        let flags = self.fact_word(place!(flags));
        self.b.bits(flags, flag.trailing_zeros(), 1)
    }

    fn checksum_is(&mut self, place: Place, status: Checksum) -> Operand {
        let found = self.fact_word(place);
        self.b.binary(BinOp::Eq, found, status as u64)
    }
}
