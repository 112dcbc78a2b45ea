//! Parses a walk.

use super::parser::Parser;
use super::script::{Stimulus, Walk};
use crate::diagnostic::{Diagnostic, Result};

impl Parser<'_> {
    pub fn walk(&mut self) -> Result<Walk> {
        let open = self.peek(0).span;
        let mut walk = Walk::default();
        self.braced(|parser| parser.walk_clause(&mut walk))?;
        let lacks = |what: &str, example: &str| {
            Err(Diagnostic::at(open, format!("this walk has no {what}")).help(format!("add one, as in `{example}`")))
        };
        match (&walk.state[..], &walk.stimuli[..]) {
            ([], _) => lacks("`state`", "state at = neighbours[bob_mac, alice].mac"),
            (_, []) => lacks("`stimulus`", "stimulus ask for n in 1..2 { send ping(sequence: n) }"),
            _ => Ok(walk),
        }
    }

    fn walk_clause(&mut self, walk: &mut Walk) -> Result<()> {
        let keyword = self.peek(0).span;
        let is_second = if self.eat("state") {
            let part = (self.name()?, self.value()?);
            walk.state.push(part);
            false
        } else if self.eat("stimulus") {
            let stimulus = self.stimulus()?;
            let is_second = walk.stimuli.iter().any(|other| other.name.text == stimulus.name.text);
            walk.stimuli.push(stimulus);
            is_second
        } else if self.eat("then") {
            !std::mem::replace(&mut walk.then, self.steps()?).is_empty()
        } else if self.eat("reset") {
            walk.reset.replace(self.steps()?).is_some()
        } else if self.eat("times") {
            walk.times.replace(self.expression()?).is_some()
        } else {
            return Err(self.unexpected("`state`, `stimulus`, `then`, `reset` or `times`"));
        };
        if is_second { Err(Diagnostic::at(keyword, "the walk has this already")) } else { Ok(()) }
    }

    fn stimulus(&mut self) -> Result<Stimulus> {
        let (name, mut iterators) = (self.name()?, Vec::new());
        while self.eat("for") {
            iterators.push((self.name()?, self.expect("in").and_then(|()| self.expression())?));
        }
        Ok(Stimulus { name, iterators, when: self.after("when", Self::expression)?, steps: self.steps()? })
    }
}
