//! Checks tables, machines and timers.

use super::message::sized_number;
use super::{Checker, Env, Symbol};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{Cell, Column, Keying, Packed, Site, Storage, Table, Type};
use crate::machine::{MAX_TIMEOUTS, Machine, MachineEvent, Timeout};
use crate::program::Scope;
use crate::syntax::ast::{self, Cause, Name};

pub const DEFAULT_CAPACITY: usize = 1 << 16;
const MAX_CAPACITY: u64 = 1 << 24;
const MAX_ENTRY_WORDS: usize = 128;
const MAX_KEYS: usize = 8;
const DEFAULT_MEMBERS: u64 = 4;
const MAX_MEMBERS: u64 = 16;

/// The type of a plain value, and how many bits each of its words needs.
pub fn plain_type(name: &Name) -> Result<(Type, Vec<u32>)> {
    Ok(match name.text.as_str() {
        "bool" => (Type::Bool, vec![1]),
        "int" => (Type::Int, vec![64]),
        "address" => (Type::Address, vec![64, 64]),
        "prefix" => (Type::Prefix, vec![64, 64, 8]),
        "mac" => (Type::Mac, vec![48]),
        "duration" => (Type::Duration, vec![64]),
        "time" => (Type::Time, vec![63]),
        other => sized_number(other).map(|(ty, width)| (ty, vec![width])).ok_or_else(|| {
            Diagnostic::at(name.span, format!("`{other}` is no type of value"))
                .help("use bool, int, u1 to u64, serial32, address, prefix, mac, duration or time")
        })?,
    })
}

/// Fits values into the words of an entry. It holds how many bits of each are taken.
#[derive(Default)]
struct Packer(Vec<u32>);

impl Packer {
    fn cell(&mut self, width: u32) -> Cell {
        let word = self.0.iter().position(|taken| taken + width <= 64).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] += width;
        Cell { word: word as u32, shift: self.0[word] - width, width }
    }

    fn value(&mut self, widths: &[u32]) -> Packed {
        Packed { words: widths.iter().map(|&width| self.cell(width)).collect(), known: self.cell(1) }
    }

    fn whole_words(&mut self, count: usize) -> u32 {
        self.0.resize(self.0.len() + count, 64);
        (self.0.len() - count) as u32
    }
}

impl<'a> Checker<'a> {
    pub(super) fn table(&mut self, env: &Env<'a>, name: &Name, ast: &ast::State) -> Result<usize> {
        let keying = self.keying(env, name, &ast.keying)?;
        let [lifetime, ..] = self.constant_of(env, &ast.lifetime, Type::Duration)?;
        let mut packer = Packer::default();
        let mut columns: Vec<Column> = Vec::new();
        for (field, ty) in &ast.fields {
            if columns.iter().any(|column| column.name == field.text)
                || keying.keys.iter().any(|(key, _)| *key == field.text)
            {
                return Err(Diagnostic::at(field.span, "the table already has a key or a field of this name"));
            }
            let (ty, storage) = self.storage(env, ty, columns.len(), &mut packer)?;
            columns.push(Column { name: field.text.clone(), ty, storage });
            if packer.0.len() > MAX_ENTRY_WORDS {
                return Err(Diagnostic::at(field.span, format!("an entry has at most {} bytes", MAX_ENTRY_WORDS * 8)));
            }
        }
        let (name, sided, words) = (self.qualified(env.file, name), ast.keying.sided, packer.0.len() as u32);
        self.hir.tables.push(Table { name, keying, sided, lifetime, columns, words });
        Ok(self.hir.tables.len() - 1)
    }

    fn storage(
        &mut self,
        env: &Env<'a>,
        ty: &ast::TypeName,
        column: usize,
        packer: &mut Packer,
    ) -> Result<(Type, Storage)> {
        if let ("set", Some(element)) = (ty.name.text.as_str(), &ty.element) {
            let (element, widths) = plain_type(element)?;
            let capacity =
                ty.capacity.as_ref().map_or(Ok(DEFAULT_MEMBERS), |capacity| self.amount(env, capacity, MAX_MEMBERS))?;
            let members = (0..capacity).map(|_| packer.value(&widths)).collect();
            let storage = Storage::Set { element, members, overflowed: packer.value(&[1]) };
            return Ok((Type::Set(self.hir.tables.len(), column), storage));
        }
        if let Some(element) = &ty.element {
            self.slip(element.span, "this type has no effect", "in a table, only a `set` has elements");
        }
        match plain_type(&ty.name) {
            Ok((ty, widths)) => Ok((ty, Storage::Plain(packer.value(&widths)))),
            Err(error) => match self.lookup(env.file, &ty.name)? {
                Some(Symbol::Machine(machine)) => Ok((
                    Type::States(machine),
                    Storage::Machine(packer.whole_words(self.hir.machines[machine].words())),
                )),
                _ => Err(error),
            },
        }
    }

    pub(super) fn timer(&mut self, env: &Env<'a>, name: &Name, ast: &ast::Keying) -> Result<usize> {
        if ast.sided {
            return Err(Diagnostic::at(name.span, "a timer has no sides").help("make the address one of its keys"));
        }
        let keying = self.keying(env, name, ast)?;
        self.hir.sites.push(Site { name: self.qualified(env.file, name), keying, obligation: None });
        Ok(self.hir.sites.len() - 1)
    }

    fn keying(&mut self, env: &Env<'a>, name: &Name, ast: &ast::Keying) -> Result<Keying> {
        if ast.sided && ast.scope == Scope::Link {
            return Err(Diagnostic::at(name.span, "a link has no sides").help("make it `per pair` or `per flow`"));
        }
        if ast.keys.len() > MAX_KEYS {
            return Err(Diagnostic::at(name.span, format!("there can be at most {MAX_KEYS} keys")));
        }
        let keys = ast.keys.iter().map(|(key, ty)| Ok((key.text.clone(), plain_type(ty)?.0))).collect::<Result<_>>()?;
        let capacity = ast.capacity.as_ref().map(|capacity| self.amount(env, capacity, MAX_CAPACITY)).transpose()?;
        Ok(Keying { scope: ast.scope, keys, capacity: capacity.map_or(DEFAULT_CAPACITY, |capacity| capacity as usize) })
    }

    pub(super) fn machine(&mut self, env: &Env<'a>, name: &Name, ast: &ast::Machine) -> Result<usize> {
        if ast.states.len() > 64 {
            return Err(Diagnostic::at(name.span, "a machine has at most 64 states"));
        }
        let states: Vec<String> = ast.states.iter().map(|state| state.text.clone()).collect();
        let all = u64::MAX >> (64 - states.len());
        let name = self.qualified(env.file, name);
        let mut machine = Machine { name, hidden: vec![0; states.len()], states, ..Machine::default() };
        for transition in &ast.transitions {
            let from = if transition.from.is_empty() { all } else { state_set(&machine, &transition.from)? };
            let to = state_set(&machine, &transition.to)?;
            let sources = (0..ast.states.len()).filter(|state| from >> state & 1 != 0);
            match &transition.cause {
                Cause::Hidden(None) => sources.for_each(|state| machine.hidden[state] |= to),
                Cause::Hidden(Some(window)) => {
                    let (earliest, latest) = window.ends();
                    let [earliest, ..] = self.constant_of(env, earliest, Type::Duration)?;
                    let [latest, ..] = self.constant_of(env, latest, Type::Duration)?;
                    machine.timed.extend(sources.map(|from| Timeout { from, to, earliest, latest }));
                    if machine.timed.len() > MAX_TIMEOUTS || earliest > latest {
                        let message =
                            format!("a machine has at most {MAX_TIMEOUTS} timeouts, each with its earlier end first");
                        return Err(Diagnostic::at(window.span, message));
                    }
                }
                Cause::Input(name) | Cause::Output(name) => {
                    let is_output = matches!(transition.cause, Cause::Output(_));
                    let index = machine.events.iter().position(|event| event.name == name.text).unwrap_or_else(|| {
                        machine.events.push(MachineEvent {
                            name: name.text.clone(),
                            next: vec![0; ast.states.len()],
                            is_output,
                            ignored: if is_output { 0 } else { all },
                        });
                        machine.events.len() - 1
                    });
                    if machine.events[index].is_output != is_output {
                        self.slip(name.span, "this event is both an input and an output", "give them different names");
                    }
                    machine.events[index].ignored &= !from;
                    sources.for_each(|state| machine.events[index].next[state] |= to);
                }
            }
        }
        self.hir.machines.push(machine);
        Ok(self.hir.machines.len() - 1)
    }
}

pub fn state_set<'n>(machine: &Machine, names: impl IntoIterator<Item = &'n Name>) -> Result<u64> {
    names.into_iter().try_fold(0, |set, name| Ok(set | 1 << position(name, "state", machine.states.iter())?))
}

pub fn event(machine: &Machine, name: &Name) -> Result<usize> {
    position(name, "event", machine.events.iter().map(|event| &event.name))
}

fn position<'n>(name: &Name, what: &str, names: impl Iterator<Item = &'n String>) -> Result<usize> {
    let names: Vec<&str> = names.map(String::as_str).collect();
    names.iter().position(|other| *other == name.text).ok_or_else(|| {
        Diagnostic::at(name.span, format!("the machine has no {what} `{}`", name.text))
            .help(format!("it has {}", names.join(", ")))
            .suggest(&name.text, names.iter().copied())
    })
}
