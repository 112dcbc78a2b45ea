//! Declared names: who sees them, and checking each the first time it is needed.

use super::Checker;
use crate::PRELUDE;
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{FRAME, IP, Id, LEVELS, MessageId, Op, Type};
use crate::program::Trait;
use crate::source::Span;
use crate::syntax::ast::{self, Declaration, Item, Name};
use crate::syntax::script::Atom;

/// What is in scope at one point.
#[derive(Clone, Default)]
pub struct Env<'a> {
    pub file: usize,
    pub locals: Vec<(std::borrow::Cow<'a, str>, Id)>,
    /// The message being declared, whose fields need no qualifier.
    pub this: Option<Id>,
    /// The event being judged, which gives state its time and direction.
    pub event: Option<Id>,
    /// The depth that the next variable gets.
    pub level: u8,
    /// The functions being expanded.
    pub calls: Vec<usize>,
}

impl Env<'_> {
    pub fn of_file(file: usize) -> Self {
        Self { file, ..Self::default() }
    }

    pub fn bind(&mut self, name: &Name, value: Id) {
        self.locals.push((name.text.clone().into(), value));
    }
}

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    Value(Id),
    Function,
    Message(MessageId),
    Table(usize),
    Machine(usize),
    Timer(usize),
    Trait(usize),
    /// A packet for examples, and the file it is written in.
    Packet(&'a ast::Expr, usize),
    Atom(&'a Atom, usize),
}

pub struct Declared<'a> {
    /// `None` for what is built in.
    pub written: Option<(usize, &'a Name, &'a Declaration)>,
    progress: Progress<'a>,
    pub used: bool,
}

enum Progress<'a> {
    Waiting,
    Checking,
    Done(Result<Symbol<'a>>),
}

impl<'a> Checker<'a> {
    pub(super) fn declare_built_ins(&mut self) {
        self.add_built_in_messages();
        let mut built_ins = vec![("frame", Symbol::Message(FRAME)), ("ip", Symbol::Message(IP))];
        built_ins.extend(["subjects", "local"].map(|name| (name, Symbol::Value(self.node_set(name)))));
        for (name, ty, value) in
            [("false", Type::Bool, 0), ("true", Type::Bool, 1), ("sender", Type::Side, 0), ("receiver", Type::Side, 1)]
        {
            built_ins.push((name, Symbol::Value(self.hir.constant(ty, value))));
        }
        for (name, symbol) in built_ins {
            self.by_name.insert((PRELUDE, name), vec![self.declared.len()]);
            self.declared.push(Declared { written: None, progress: Progress::Done(Ok(symbol)), used: true });
        }
    }

    pub(super) fn declare(&mut self, file: usize) -> Result<()> {
        let ast = &self.files[file];
        let mut result = Ok(());
        for index in 0..ast.items.len() {
            let Item::Declaration(name, declaration) = self.item((file, index)) else { continue };
            let namesakes = self.by_name.entry((&ast.protocol.text, &name.text)).or_default();
            let overloads = |other: &Declared<'_>| {
                matches!(
                    (declaration, other.written),
                    (Declaration::Function(_), Some((_, _, Declaration::Function(_))))
                )
            };
            if let Some(other) = namesakes.first().map(|&index| &self.declared[index]).filter(|other| !overloads(other))
            {
                let place = other.written.map_or("the language".into(), |(_, name, _)| self.sources.place(name.span));
                let message = format!("protocol `{}` already has a `{}`", ast.protocol.text, name.text);
                result =
                    Err(Diagnostic::at(name.span, message).help(format!("the other is in {place}; rename this one")));
                continue;
            }
            namesakes.push(self.declared.len());
            self.declared.push(Declared {
                written: Some((file, name, declaration)),
                progress: Progress::Waiting,
                used: false,
            });
        }
        let protocols = || self.files.iter().map(|file| file.protocol.text.as_str());
        match ast.uses.iter().find(|used| !protocols().any(|protocol| protocol == used.text)) {
            Some(unknown) => Err(Diagnostic::at(unknown.span, format!("there is no protocol `{}`", unknown.text))
                .help("`wirejudge rules list` shows them; add a file of your own with `--rules`")
                .suggest(&unknown.text, protocols())),
            None => result,
        }
    }

    pub(super) fn check_declared(&mut self, index: usize) -> Result<()> {
        let Some((file, name, declaration)) = self.declared[index].written else { return Ok(()) };
        self.symbol(index, name)?;
        match declaration {
            Declaration::Function(function) => self.check_function(file, index, function),
            _ => Ok(()),
        }
    }

    pub(super) fn define_messages(&mut self) {
        for index in 0..self.declared.len() {
            if let Some((_, _, Declaration::Message(_))) = self.declared[index].written {
                self.reset_budget();
                self.check_declared(index).expect("the files have been checked");
            }
        }
    }

    /// The declarations that nothing refers to.
    pub fn unused(&self) -> impl Iterator<Item = &'a Name> {
        self.declared.iter().filter(|declared| !declared.used).filter_map(|declared| match declared.written? {
            (_, _, Declaration::Message(_)) => None,
            (_, name, _) => Some(name),
        })
    }

    /// The qualified names of the parameters that take a value.
    pub fn parameters(&self) -> Vec<String> {
        let written = self.declared.iter().filter_map(|declared| declared.written);
        written
            .filter(|(_, _, declaration)| matches!(declaration, Declaration::Parameter(Some(_))))
            .map(|(file, name, _)| self.qualified(file, name))
            .collect()
    }

    pub fn qualified(&self, file: usize, name: &Name) -> String {
        format!("{}.{}", self.files[file].protocol.text, name.text)
    }

    pub(super) fn visible_protocols(&self, file: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let file = &self.files[file];
        std::iter::once(&file.protocol).chain(&file.uses).map(|name| name.text.as_str()).chain([PRELUDE])
    }

    /// The declarations with this name that a file sees, its own protocol's first.
    pub(super) fn namesakes(&self, file: usize, name: &str) -> Vec<usize> {
        let found = self.visible_protocols(file).filter_map(|protocol| self.by_name.get(&(protocol, name)));
        found.flatten().copied().collect()
    }

    /// The file and the text of the first declaration with this name that a file sees.
    pub fn declaration(&self, file: usize, name: &str) -> Option<(usize, &'a Name, &'a Declaration)> {
        self.declared[*self.namesakes(file, name).first()?].written
    }

    pub fn lookup(&mut self, file: usize, name: &Name) -> Result<Option<Symbol<'a>>> {
        let Some(&index) = self.namesakes(file, &name.text).first() else { return Ok(None) };
        self.declared[index].used = true;
        self.symbol(index, name).map(Some)
    }

    /// Whether a name stands for a message or a packet.
    pub fn names_packet(&mut self, file: usize, name: &Name) -> Result<bool> {
        Ok(matches!(self.lookup(file, name)?, Some(Symbol::Message(_) | Symbol::Packet(..))))
    }

    /// The file and the text of a message that is not built in.
    pub fn written_message(&self, message: MessageId) -> (usize, &'a ast::Message) {
        *self.written_messages.get(&message).expect("every message but `frame` and `ip` is declared")
    }

    pub fn message_named(&mut self, file: usize, name: &Name) -> Result<MessageId> {
        match self.lookup(file, name)? {
            Some(Symbol::Message(message)) => Ok(message),
            _ => Err(self.unknown(file, name, "message", [])),
        }
    }

    /// The error for a name that stands for no `what`.
    pub fn unknown<'b>(
        &'b self,
        file: usize,
        name: &Name,
        what: &str,
        others: impl IntoIterator<Item = &'b str>,
    ) -> Diagnostic {
        let error = Diagnostic::at(name.span, format!("there is no {what} called `{}` here", name.text));
        let visible = |protocol: &str| self.visible_protocols(file).any(|seen| seen == protocol);
        let elsewhere = self.by_name.keys().filter(|(protocol, other)| *other == name.text && !visible(protocol)).min();
        if let Some((protocol, _)) = elsewhere {
            return error
                .help(format!("protocol `{protocol}` has one: add `use {protocol}` below the `protocol` line"));
        }
        let declared = self.by_name.keys().filter(|(protocol, other)| *other != name.text && visible(protocol));
        error.suggest(&name.text, others.into_iter().chain(declared.map(|(_, name)| *name as &str)))
    }

    /// Makes a new variable in `env`.
    pub(super) fn variable(&mut self, env: &mut Env<'a>, ty: Type, span: Span) -> Result<Id> {
        if usize::from(env.level) == LEVELS {
            return Err(Diagnostic::at(span, format!("at most {LEVELS} messages and loop variables can be in scope")));
        }
        env.level += 1;
        Ok(self.hir.node(Op::Var(env.level - 1), ty, &[]))
    }

    fn symbol(&mut self, index: usize, reference: &Name) -> Result<Symbol<'a>> {
        match (&self.declared[index].progress, self.declared[index].written) {
            (Progress::Done(result), _) => result.clone(),
            (Progress::Waiting, Some((file, name, declaration))) => {
                self.declared[index].progress = Progress::Checking;
                let result = self.bounded(reference.span, |checker| checker.define(file, name, declaration));
                if let (Ok(Symbol::Message(id)), Declaration::Message(message)) = (&result, declaration) {
                    self.written_messages.insert(*id, (file, message));
                }
                self.declared[index].progress = Progress::Done(result.clone());
                result
            }
            _ => Err(Diagnostic::at(reference.span, format!("`{}` is defined in terms of itself", reference.text))),
        }
    }

    fn define(&mut self, file: usize, name: &Name, declaration: &'a Declaration) -> Result<Symbol<'a>> {
        let env = Env::of_file(file);
        Ok(match declaration {
            Declaration::Const(value) | Declaration::Parameter(Some(value)) if self.open_parameters => {
                Symbol::Value(self.open_constant(file, name, declaration, value)?)
            }
            Declaration::Const(value) | Declaration::Parameter(Some(value)) => {
                let (ty, mut words) = self.constant(&env, value)?;
                // A profile names only parameters, but a device under test also takes the place of the examples' cast.
                if let Some(given) = self.overrides.get(&self.qualified(file, name)) {
                    words = self.constant_of(&env, given, ty)?;
                }
                Symbol::Value(self.hir.node(Op::Const(words), ty, &[]))
            }
            Declaration::Parameter(None) => Symbol::Value(self.node_set(&name.text)),
            Declaration::Function(_) => Symbol::Function,
            Declaration::Packet(packet) => Symbol::Packet(packet, file),
            Declaration::Atom(atom) => Symbol::Atom(atom, file),
            Declaration::Message(message) => Symbol::Message(self.message(file, name, message)?),
            Declaration::State(state) => Symbol::Table(self.table(&env, name, state)?),
            Declaration::Machine(machine) => Symbol::Machine(self.machine(&env, name, machine)?),
            Declaration::Timer(keying) => Symbol::Timer(self.timer(&env, name, keying)?),
            Declaration::Trait { explanation, means_loss } => {
                let (name, explanation) = (name.text.clone(), explanation.clone());
                self.hir.traits.push(Trait { name, explanation, means_loss: *means_loss });
                Symbol::Trait(self.hir.traits.len() - 1)
            }
        })
    }

    fn node_set(&mut self, name: &str) -> Id {
        self.hir.node_sets.push(name.to_owned());
        self.hir.constant(Type::Nodes(self.hir.node_sets.len() - 1), 0)
    }
}
