//! Makes sequences into tests, each with a preamble and a postamble.

use super::table::Table;
use super::{Input, Machine, Word};
use crate::Result;

/// An input, and the output that it must give.
pub type Exchange = (Input, usize);

#[derive(Debug, PartialEq, Eq)]
pub struct Script {
    /// From reset, what earlier tests have checked. So one fault fails one test, and those behind it cannot tell.
    pub preamble: Vec<Exchange>,
    pub body: Vec<Exchange>,
    /// A shortest way back to the start, unless only a reset leads there.
    pub postamble: Option<Word>,
}

impl Machine {
    /// A test for each sequence that the others do not repeat.
    pub fn scripts(&self, sequences: &[Word]) -> Result<Vec<Script>> {
        let table = Table::new(self)?;
        let ways_home = table.postambles();
        let mut sequences: Vec<&Word> = sequences.iter().collect();
        sequences.sort_unstable();
        let (mut scripts, mut previous) = (Vec::new(), &[][..]);
        for sequence in sequences {
            let steps: Vec<_> = table.run(table.start, sequence).collect();
            let mut preamble: Vec<_> = sequence.iter().zip(&steps).map(|(&input, step)| (input, step.output)).collect();
            let checked = sequence.iter().zip(previous).take_while(|(one, other)| one == other).count();
            if let Some(last) = steps.last().filter(|_| checked < steps.len()) {
                let body = preamble.split_off(checked);
                scripts.push(Script { preamble, body, postamble: ways_home[last.to].clone() });
            }
            previous = sequence;
        }
        Ok(scripts)
    }
}
