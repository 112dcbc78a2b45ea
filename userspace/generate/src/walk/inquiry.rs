//! Why does a stimulus have two outcomes in one state? If the steps before it decide, the state hides something that
//! matters. If the same steps give now one outcome and now the other, the device has a choice.

use super::journal::{Cause, Journal};

/// How often each of two histories must give its own outcome. A tossed coin does so once in 1,024 times.
const REPEATS: usize = 6;
/// After so many pairs of histories that did not decide when they were replayed, the device is taken to have a choice.
const MOST_PAIRS: u32 = 4;
const LONGEST_HISTORY: usize = 12;
const LONGEST_RUN_UP: usize = 12;
const MOST_ATTEMPTS: usize = 24;

#[derive(Clone, Copy)]
pub enum Explanation {
    /// So many steps before each of these two in the journal decide its outcome.
    History {
        witnesses: [usize; 2],
        length: usize,
    },
    Choice,
    Unknown,
}

pub enum Progress {
    Explained(Explanation),
    /// These moves are to be made once more.
    Wants(Vec<Cause>),
}

pub struct Inquiry {
    pub fork: Cause,
    /// Two steps of the journal in which it had different outcomes.
    witnesses: [usize; 2],
    pairs: u32,
    /// How often each has been replayed, and which is to be next.
    attempts: [usize; 2],
    next: usize,
}

impl Inquiry {
    pub fn new(journal: &Journal, fork: Cause) -> Self {
        let steps = &journal.steps;
        let mut occurrences = (0..steps.len()).rev().filter(|&index| steps[index].cause == fork);
        let last = occurrences.next().expect("a fork has been taken");
        let other = occurrences.find(|&index| steps[index] != steps[last]).expect("a fork has two outcomes");
        Self { fork, witnesses: [other, last], pairs: 1, attempts: [0; 2], next: 0 }
    }

    /// Counts a replay, and says whether it is still worth making.
    pub fn attempt(&mut self) -> bool {
        self.attempts[self.next] += 1;
        self.attempts[self.next] <= MOST_ATTEMPTS
    }

    pub fn progress(&mut self, journal: &Journal) -> Progress {
        let (steps, fork) = (&journal.steps, self.fork);
        while let Some(length) = self.divergence(journal).filter(|_| self.pairs <= MOST_PAIRS) {
            let history = move |index: usize| &steps[index - length..index];
            let repeats = |witness: usize| {
                (length..steps.len())
                    .filter(move |&index| steps[index].cause == fork && history(index) == history(witness))
            };
            let refutation = |witness| Some([witness, repeats(witness).find(|&index| steps[index] != steps[witness])?]);
            if let Some(witnesses) = self.witnesses.into_iter().find_map(refutation) {
                self.pairs += u32::from(self.attempts != [0; 2]);
                (self.witnesses, self.attempts) = (witnesses, [0; 2]);
                continue;
            }
            let counts = self.witnesses.map(|witness| repeats(witness).count());
            self.next = usize::from(counts[1] < counts[0]);
            let (count, rarer) = (counts[self.next], self.witnesses[self.next]);
            if count >= REPEATS {
                return Progress::Explained(Explanation::History { witnesses: self.witnesses, length });
            }
            // A history may itself rest on what the state hides, so each replay that misses it starts further back.
            let run_up = (self.attempts[self.next] + 1).saturating_sub(count) % LONGEST_RUN_UP;
            let first = (rarer - length).saturating_sub(run_up).max(1).min(rarer - length);
            return Progress::Wants(steps[first..=rarer].iter().map(|step| step.cause).collect());
        }
        Progress::Explained(Explanation::Choice)
    }

    /// How many steps back the witnesses' histories first differ, unless they are the same since a reset.
    fn divergence(&self, journal: &Journal) -> Option<usize> {
        let [one, other] = self.witnesses.map(|witness| journal.steps[..witness].iter().rev());
        let mut pairs = (1..=LONGEST_HISTORY).zip(one.zip(other));
        let (length, (one, other)) = pairs.find(|(_, (one, other))| one != other || one.cause == Cause::Reset)?;
        (one != other).then_some(length)
    }
}
