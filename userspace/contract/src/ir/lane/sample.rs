//! Records a run of a routine, and tells whether a lane can take its path.

use crate::ir::{Expr, Operand, Routine, Stmt};
use crate::program::Call;

const MOST_VALUES: usize = 4096;

/// When a lane can make a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// It only computes.
    Anytime,
    /// The whole routine can make it again to the same end, as long as nothing has been changed.
    Repeatable,
    /// It gives no answer, so it can wait for the leaf.
    Last,
    /// The same, but it changes what is open at a site.
    LastOfSite,
    Never,
}

impl Timing {
    pub fn of(call: &Call) -> Self {
        match call {
            Call::Digest | Call::AllZero | Call::Listed(_) => Self::Anytime,
            Call::Select(_) | Call::SelectKeyless(_) | Call::Glance(_) | Call::First { .. } => Self::Repeatable,
            Call::Enter(_) | Call::Doubt(_) | Call::Blind(_) | Call::Note(_) => Self::Last,
            Call::Open(_) | Call::Cancel(_) | Call::Matched => Self::LastOfSite,
            _ => Self::Never,
        }
    }
}

/// The values that one run read and computed, in order.
#[derive(Clone, Debug, Default)]
pub struct Sample(Vec<u64>);

impl Sample {
    /// A register stands for the value with its number.
    pub(super) fn value(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Reg(number) => self.0[number.0 as usize],
            Operand::Const(value) => value,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Recorder {
    sample: Sample,
    /// The tables with keys that it has selected from.
    selected: Vec<usize>,
    changed: bool,
    changed_site: bool,
    spoilt: bool,
}

impl Recorder {
    /// Takes a statement that has just been run.
    pub fn note(&mut self, routine: &Routine, statement: &Stmt, registers: &[u64]) {
        match *statement {
            _ if self.spoilt => {}
            Stmt::Set(_, Expr::Copy(_)) => {}
            Stmt::Set(register, expr) => {
                self.sample.0.push(registers[register.0 as usize]);
                let watching =
                    matches!(expr, Expr::Slot(slot) if (routine.watching[0]..routine.watching[1]).contains(&slot));
                self.spoilt = watching && self.changed_site || self.sample.0.len() > MOST_VALUES;
            }
            Stmt::Store(slot, _) => self.changed |= slot < routine.arguments,
            // A second entry would put back the first, which the whole routine expects to find as it was.
            Stmt::Call(call) if let Call::Select(table) = routine.calls[call as usize] => {
                self.spoilt = self.changed || self.selected.contains(&table);
                self.selected.push(table);
            }
            Stmt::Call(call) => match Timing::of(&routine.calls[call as usize]) {
                Timing::Anytime => {}
                Timing::Repeatable => self.spoilt = self.changed,
                Timing::Last => self.changed = true,
                Timing::LastOfSite => (self.changed, self.changed_site) = (true, true),
                Timing::Never => self.spoilt = true,
            },
            _ => {}
        }
    }

    pub fn finish(self) -> Option<Sample> {
        (!self.spoilt).then_some(self.sample)
    }
}
