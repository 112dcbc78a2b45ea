//! The value of an expression over packets that are at hand, for scenarios.

use std::hash::BuildHasher;

use wirejudge_wire::{Packet, outermost};

use super::Lowerer;
use super::value::Value;
use crate::hir::{Hir, Id, Op, Type, Words};
use crate::ir::{Host, Memory, Operand, Routine, Stmt, Usage, interpret};
use crate::program::{Call, Program, slot};

/// Where the value's words go, and then its doubt.
const VALUE: usize = slot::FIRST_FREE as usize;
const ARGUMENTS: usize = VALUE + 4;

/// The expression needs two packets at once, as a comparison of their lists would.
pub struct Entangled;

/// Variable `n` is the Ethernet frame `frames[n]`. Bytes are given as their two offsets. `None` is unknown.
pub fn observe(hir: &Hir, id: Id, frames: &[&[u8]]) -> Result<Option<Words>, Entangled> {
    let all = ((1u16 << frames.len()) - 1) as u8;
    let mut candidates = (0..frames.len()).filter(|level| hir[id].free >> level & 1 != 0 || hir[id].free == 0);
    let (level, parts) =
        candidates.find_map(|level| Some((level, foreign_parts(hir, id, all & !(1 << level))?))).ok_or(Entangled)?;

    let program = Program { arguments: ARGUMENTS, ..Program::default() };
    let mut lowerer = Lowerer::new(hir, &program);
    for part in parts {
        let known = |words: Words| Value::new(&words.map(Operand::Const), 0);
        lowerer.pinned.insert(part, observe(hir, part, frames)?.map_or_else(Value::absent, known));
    }
    let frame = lowerer.frame();
    let value = lowerer.with_variable(level as u8, &frame, |lowerer| lowerer.evaluate(id));
    let words = if hir[id].ty == Type::Bytes { 2 } else { hir[id].ty.words() };
    for (slot, word) in (VALUE..).zip(&value.words[..words]).chain([(VALUE + 3, &value.doubt)]) {
        lowerer.b.push(Stmt::Store(slot as u32, *word));
    }
    let routine = lowerer.b.finish(lowerer.routine);

    let slots = run(&routine, frames[level], ARGUMENTS);
    Ok((slots[VALUE + 3] == 0).then(|| [slots[VALUE], slots[VALUE + 1], slots[VALUE + 2]]))
}

/// Numbers and conditions over the frame that is variable 0, lowered once to be read on many frames.
pub struct Gauge {
    routine: Routine,
    values: usize,
}

impl Gauge {
    pub fn new(hir: &Hir, ids: &[Id]) -> Self {
        let program = Program { arguments: VALUE + 2 * ids.len(), ..Program::default() };
        let mut lowerer = Lowerer::new(hir, &program);
        let frame = lowerer.frame();
        for (slot, &id) in (VALUE as u32..).step_by(2).zip(ids) {
            let value = lowerer.with_variable(0, &frame, |lowerer| lowerer.evaluate(id));
            lowerer.b.push(Stmt::Store(slot, value.first()));
            lowerer.b.push(Stmt::Store(slot + 1, value.doubt));
        }
        Self { routine: lowerer.b.finish(lowerer.routine), values: ids.len() }
    }

    /// `None` is unknown.
    pub fn read(&self, frame: &[u8]) -> Vec<Option<u64>> {
        let slots = run(&self.routine, frame, VALUE + 2 * self.values);
        slots[VALUE..].chunks(2).take(self.values).map(|pair| (pair[1] == 0).then_some(pair[0])).collect()
    }
}

/// The slots after a routine has run on a frame. Those of its calls' arguments start at `arguments`.
fn run(routine: &Routine, data: &[u8], arguments: usize) -> Vec<u64> {
    let mut specimen = Specimen { data, packet: &outermost(data), arguments };
    let (mut slots, mut registers) = (vec![0; routine.slots], vec![0; routine.registers as usize]);
    let memory = Memory { slots: &mut slots, counters: &mut [], registers: &mut registers };
    let _ = interpret(routine, &routine.body, memory, &mut specimen, &mut Usage::of(routine));
    slots
}

/// The largest plain parts that depend on nothing but one of the `others`, if they are all that does.
fn foreign_parts(hir: &Hir, id: Id, others: u8) -> Option<Vec<Id>> {
    let (mut parts, mut possible) = (Vec::new(), true);
    hir.walk(id, &mut |id| {
        let node = &hir[id];
        if node.free & others == 0 {
            return false;
        }
        if node.free.is_power_of_two() && node.ty.is_plain() {
            parts.push(id);
            return false;
        }
        possible &= !matches!(node.op, Op::Var(_));
        true
    });
    possible.then_some(parts)
}

struct Specimen<'a> {
    data: &'a [u8],
    packet: &'a Packet,
    arguments: usize,
}

impl<'a> Host<'a> for Specimen<'a> {
    fn event(&self) -> (&'a [u8], &'a Packet) {
        (self.data, self.packet)
    }

    /// With no state and no sets of nodes, only these two are left.
    fn call(&mut self, call: &Call, slots: &mut [u64]) {
        let bytes =
            self.data.get(slots[self.arguments] as usize..slots[self.arguments + 1] as usize).unwrap_or_default();
        slots[slot::RESULT as usize] = match call {
            Call::AllZero => bytes.iter().all(|&byte| byte == 0).into(),
            _ => foldhash::quality::FixedState::default().hash_one(bytes),
        };
    }

    fn select_keyless(&mut self, _: usize, _: &mut [u64]) {}
}
