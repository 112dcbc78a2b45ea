//! A walk in which a machine stands in for the device.

use fastrand::Rng;

use super::{Chart, MAX_STIMULI, Move, Options, Sighting, Walker};
use crate::error::at_most;
use crate::fsm::{Machine, State};
use crate::{Result, below};

impl Machine {
    /// The walker knows each state by its name in `abstraction`. Where the machine has a choice, the seed makes it.
    pub fn walk(&self, abstraction: &[String], options: Options) -> Result<Chart> {
        at_most(self.inputs.len(), MAX_STIMULI, "inputs")?;
        let mut exits = vec![Vec::new(); self.states.len()];
        for transition in &self.transitions {
            exits[transition.from].push(transition);
        }
        let sight = |state: State, output: &str| {
            let mut enabled = vec![false; self.inputs.len()];
            for exit in &exits[state] {
                enabled[usize::from(exit.input)] = true;
            }
            Sighting { output: output.to_owned(), state: abstraction[state].clone(), enabled }
        };
        let (mut state, mut rng) = (self.start, Rng::with_seed(!options.seed));
        let mut walker = Walker::new(self.inputs.clone(), sight(state, ""), options);
        while let Some(next) = walker.next_move() {
            let output;
            (state, output) = match next {
                Move::Reset => (self.start, ""),
                Move::Apply(input) => {
                    let choices: Vec<_> = exits[state].iter().filter(|exit| exit.input == input).collect();
                    let chosen = choices[below(&mut rng, choices.len())];
                    (chosen.to, &*self.outputs[chosen.output])
                }
            };
            walker.see(sight(state, output))?;
        }
        Ok(walker.chart())
    }
}
