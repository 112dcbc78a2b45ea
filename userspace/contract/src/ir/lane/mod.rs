//! A lane is a routine cut down to the few paths that most packets take.
//!
//! It is a tree of tests, with all effects at its leaves. Along one path loops are unrolled, a test that an earlier one
//! settles is left out, and tests of the bits of one word become one. A packet that reaches no leaf has changed nothing,
//! so the whole routine can judge it from the start.

mod bits;
mod path;
mod reasoning;
mod sample;

use std::sync::Arc;

use path::{Effect, Path};
use reasoning::Test;
use sample::Timing;
pub use sample::{Recorder, Sample};

use super::{Block, Builder, Routine, Stmt};

const MOST_LEAVES: usize = 24;
/// Each test nests what follows it.
const MOST_TESTS: usize = 300;

pub struct Lane {
    /// It ends in a break if it has judged the packet.
    pub routine: Arc<Routine>,
    /// For each of its counters, those of the whole routine that it stands for.
    pub counters: Vec<Vec<u32>>,
}

impl Lane {
    /// Takes the paths of these runs of the routine.
    pub fn new(whole: &Routine, samples: &[Sample]) -> Self {
        let mut paver = Paver { whole, b: Builder::default(), counters: Vec::new(), leaves: 1 };
        paver.pave(Path::new(whole, samples));
        let (calls, counters) = (whole.calls.clone(), vec![Vec::new(); paver.counters.len()]);
        let routine = paver.b.finish(Routine { calls, counters, body: Block::new(), ..*whole });
        Self { routine: Arc::new(Routine { captured: whole.captured, ..routine }), counters: paver.counters }
    }
}

struct Paver<'a> {
    whole: &'a Routine,
    b: Builder,
    counters: Vec<Vec<u32>>,
    leaves: usize,
}

impl<'a> Paver<'a> {
    /// Follows a path to its leaves.
    fn pave(&mut self, mut path: Path<'a>) {
        while let Some(statement) = path.statement() {
            if path.tests > MOST_TESTS {
                return;
            }
            match *statement {
                Stmt::Set(register, expr) => path.set(register, expr, &mut self.b),
                Stmt::Store(slot, value) => path.store(slot, value),
                Stmt::Count(counter) => path.counted.push(counter),
                Stmt::Call(call) => match Timing::of(&self.whole.calls[call as usize]) {
                    Timing::Anytime => self.ask(&mut path, call),
                    Timing::Repeatable => {
                        path.tests += 1;
                        return self.guarded(path, true, |this, mut path| {
                            this.ask(&mut path, call);
                            path.forget_slots();
                            path.advance();
                            this.pave(path);
                        });
                    }
                    _ => path.effects.push(Effect::Call(call)),
                },
                Stmt::If { condition, ref blocks, .. } => {
                    let condition = path.value(condition);
                    match self.decide(&mut path, condition) {
                        Ok(holds) => path.enter(&blocks[usize::from(!holds)], false),
                        Err(test) => {
                            let (yes, no): (Vec<_>, _) = path.samples.iter().partition(|run| test.holds_in(run));
                            if !yes.is_empty() && !no.is_empty() && self.leaves < MOST_LEAVES {
                                self.leaves += 1;
                                return self.guarded(path, false, |this, path| this.fork(path, test, [yes, no]));
                            }
                            let holds = yes.len() > no.len();
                            path.samples = if holds { yes } else { no };
                            self.learn(&mut path, test, holds, false);
                        }
                    }
                    continue;
                }
                Stmt::Loop(ref body) => {
                    path.enter(body, true);
                    continue;
                }
                Stmt::Break => {
                    path.leave_loop();
                    continue;
                }
            }
            path.advance();
        }
        self.guarded(path, true, Self::leaf);
    }

    /// Makes a call now, since the path needs its answer.
    fn ask(&mut self, path: &mut Path<'a>, call: u32) {
        for effect in path.take_arguments(self.whole.arguments) {
            self.perform(path, effect);
        }
        self.b.push(Stmt::Call(call));
    }

    fn fork(&mut self, mut path: Path<'a>, test: Test, sides: [Vec<&'a Sample>; 2]) {
        let (condition, mut holds) = (self.condition(&mut path, test), false);
        let blocks = sides.map(|samples| {
            holds = !holds;
            let mut path = Path { samples, ..path.clone() };
            self.b.open_block();
            self.learn(&mut path, test, holds, true);
            self.pave(path);
            self.b.close_block()
        });
        self.b.push_if(condition, blocks, false);
    }

    /// Goes on behind the tests that the path has so far taken for granted. Those of bits may wait to be joined by more.
    fn guarded(&mut self, mut path: Path<'a>, with_bits: bool, then: impl FnOnce(&mut Self, Path<'a>)) {
        let mut guards = if with_bits { path.bits.take_tests(&mut self.b) } else { Vec::new() };
        guards.append(&mut path.guards);
        for _ in &guards {
            self.b.open_block();
        }
        then(self, path);
        for guard in guards.into_iter().rev() {
            let block = self.b.close_block();
            self.b.push_if(guard, [block, Block::new()], false);
        }
    }

    fn leaf(&mut self, mut path: Path<'a>) {
        for effect in std::mem::take(&mut path.effects) {
            self.perform(&mut path, effect);
        }
        self.b.push(Stmt::Count(self.counters.len() as u32));
        self.counters.push(path.counted);
        self.b.push(Stmt::Break);
    }

    fn perform(&mut self, path: &mut Path<'a>, effect: Effect) {
        let statement = match effect {
            Effect::Store(slot, value) => Stmt::Store(slot, self.translate(path, value)),
            Effect::Call(call) => Stmt::Call(call),
        };
        self.b.push(statement);
    }
}
