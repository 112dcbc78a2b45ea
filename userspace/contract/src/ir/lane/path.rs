//! One path through a routine, as the list of values that it computes.

use foldhash::HashMap;

use super::Sample;
use super::bits::KnownBits;
use crate::ir::{Builder, Expr, Operand, Reg, Routine, Stmt};
use crate::program::slot;

#[derive(Clone, Copy)]
pub enum Effect {
    Store(u32, Operand),
    Call(u32),
}

/// What is left of a block, and all of it if it repeats.
pub type Place<'a> = (&'a [Stmt], Option<&'a [Stmt]>);

/// In its operands, a register stands for the one of `values` with its number.
#[derive(Clone, Default)]
pub struct Path<'a> {
    pub places: Vec<Place<'a>>,
    /// The runs that came this way.
    pub samples: Vec<&'a Sample>,
    /// A copy is of an operand of the lane, which was read from a slot.
    pub values: Vec<Expr>,
    /// What each register of the routine now holds, and some of the slots.
    pub registers: Vec<Operand>,
    pub slots: HashMap<u32, Operand>,
    pub effects: Vec<Effect>,
    pub counted: Vec<u32>,

    /// The lane's operands for values, until more is learnt.
    pub translated: HashMap<Reg, Operand>,
    pub decided: HashMap<(Reg, u64), bool>,
    pub bits: KnownBits,
    /// Conditions of the lane that must hold, and are yet to be tested.
    pub guards: Vec<Operand>,
    pub tests: usize,
}

impl<'a> Path<'a> {
    pub fn new(routine: &'a Routine, samples: &'a [Sample]) -> Self {
        let (places, registers) = (vec![(&routine.body[..], None)], vec![0.into(); routine.registers as usize]);
        Self { places, registers, samples: samples.iter().collect(), ..Self::default() }
    }

    pub fn statement(&mut self) -> Option<&'a Stmt> {
        loop {
            match self.places.last_mut()? {
                ([next, ..], _) => return Some(next),
                (rest, Some(whole)) => *rest = whole,
                (_, None) => drop(self.places.pop()),
            }
        }
    }

    pub fn advance(&mut self) {
        self.places.last_mut().and_then(|(rest, _)| rest.split_off_first());
    }

    pub fn enter(&mut self, block: &'a [Stmt], repeats: bool) {
        self.advance();
        self.places.push((block, repeats.then_some(block)));
    }

    pub fn leave_loop(&mut self) {
        while let Some((_, None)) = self.places.pop() {}
    }

    /// What an operand of the routine now is.
    pub fn value(&self, operand: Operand) -> Operand {
        if let Operand::Reg(register) = operand { self.registers[register.0 as usize] } else { operand }
    }

    pub fn set(&mut self, register: Reg, expr: Expr, b: &mut Builder) {
        let (mut held, of) = (Reg(self.values.len() as u32).into(), |operand| self.value(operand));
        let value = match expr {
            Expr::Copy(value) => return self.registers[register.0 as usize] = of(value),
            Expr::Binary(op, a, b) => Expr::Binary(op, of(a), of(b)),
            Expr::Select(choice, a, b) => Expr::Select(of(choice), of(a), of(b)),
            Expr::Read { at, span, offset, size } => Expr::Read { at: of(at), span, offset, size },
            Expr::Fact { .. } | Expr::Captured => expr,
            Expr::Slot(slot) if let Some(&known) = self.slots.get(&slot) => {
                held = known;
                expr
            }
            Expr::Slot(slot) => {
                self.slots.insert(slot, held);
                Expr::Copy(b.load(slot))
            }
        };
        self.values.push(value);
        self.registers[register.0 as usize] = held;
    }

    pub fn store(&mut self, slot: u32, value: Operand) {
        let value = self.value(value);
        self.slots.insert(slot, value);
        let mut unread = self.effects.iter_mut().rev().take_while(|effect| matches!(effect, Effect::Store(..)));
        match unread.find(|effect| matches!(effect, Effect::Store(earlier, _) if *earlier == slot)) {
            Some(effect) => *effect = Effect::Store(slot, value),
            None => self.effects.push(Effect::Store(slot, value)),
        }
    }

    /// The stores that the next call needs. Its results will be new.
    pub fn take_arguments(&mut self, first: u32) -> Vec<Effect> {
        self.slots.retain(|&slot, _| ![slot::RESULT, slot::RESULT + 1].contains(&slot));
        let since = self.effects.iter().rposition(|effect| matches!(effect, Effect::Call(_))).map_or(0, |at| at + 1);
        self.effects.extract_if(since.., |effect| matches!(*effect, Effect::Store(slot, _) if slot >= first)).collect()
    }

    /// After a call that may have changed any slot but the first few.
    pub fn forget_slots(&mut self) {
        self.slots.retain(|&slot, _| slot < slot::FIRST_FREE);
    }
}
