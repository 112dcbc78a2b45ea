//! Lowers an expression about the state, for an engine that runs other code of the same contracts.

use super::Lowerer;
use crate::hir::{Hir, Id};
use crate::ir::{Routine, Stmt};
use crate::program::{Call, Program, Stance};

/// The routine leaves the value's doubt, and then its words, in the slots of the arguments.
///
/// `hir` numbers its tables and the like in its own way, so each is looked up by name in the `running` program.
pub fn inquiry(hir: &Hir, id: Id, running: &Program) -> Routine {
    let found = |position: Option<usize>| position.expect("the engine has the same contracts");
    let table = |own: usize| found(running.tables.iter().position(|table| table.name == hir.tables[own].name));
    let machine = |own: usize| found(running.machines.iter().position(|other| other.name == hir.machines[own].name));
    let set = |own: usize| found(running.node_sets.iter().position(|name| *name == hir.node_sets[own]));
    let timer = |own: usize| {
        found(running.sites.iter().position(|site| site.stance == Stance::Timer && site.name == hir.sites[own].name))
    };
    let layout = Program {
        arguments: running.arguments,
        captures: running.captures,
        tables: (0..hir.tables.len()).map(|own| running.tables[table(own)].clone()).collect(),
        sites: (0..hir.sites.len()).map(|own| running.sites[timer(own)].clone()).collect(),
        ..Program::default()
    };
    let mut lowerer = Lowerer::new(hir, &layout);
    let value = lowerer.evaluate(id);
    let words = [&[value.doubt], &value.words[..hir[id].ty.words()]].concat();
    for (slot, &word) in (running.arguments as u32..).zip(&words) {
        lowerer.b.push(Stmt::Store(slot, word));
    }
    let mut routine = lowerer.b.finish(lowerer.routine);
    routine.slots = routine.slots.max(running.arguments + words.len());
    for call in &mut routine.calls {
        match call {
            Call::Select(own) | Call::SelectKeyless(own) | Call::Longest(own) => *own = table(*own),
            Call::Machine { machine: own, .. } => *own = machine(*own),
            Call::Inspect(own) => *own = timer(*own),
            Call::Listed(own) => *own = set(*own),
            _ => {}
        }
    }
    routine
}
