//! The variables of scenarios, and the values of expressions that mention them.

use std::sync::Arc;
use std::time::Duration;

use wirejudge_model::{Mac, NodePattern};
use wirejudge_wire::address;

use super::{Checker, Env, Symbol};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{FRAME, Id, MessageId, Op, Type, Words};
use crate::lower::observe;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Name};

/// The number of a file, for all that the file sees, or past those of a variable and the scope that it was added to.
pub type ScopeId = usize;

#[derive(Clone)]
pub enum Binding<'a> {
    Value(Type, Words),
    /// A packet or bytes, which are built wherever they are used.
    Written(&'a Expr, ScopeId),
    /// A frame that came, read as this message.
    Seen(MessageId, Arc<[u8]>),
}

pub struct Variable<'a> {
    name: &'a str,
    pub binding: Binding<'a>,
    outer: ScopeId,
    file: usize,
}

#[derive(Default)]
pub struct Scopes<'a> {
    variables: Vec<Variable<'a>>,
    /// Durations that every scope has, by name.
    pub clocks: Vec<(&'static str, u64)>,
    /// No packet has really come, so an unknown value counts as zero.
    pub rehearsing: bool,
}

/// An expression's scope, with a variable for each frame that it mentions.
struct View<'a> {
    env: Env<'a>,
    frames: Vec<Arc<[u8]>>,
}

impl<'a> Checker<'a> {
    pub fn file_of(&self, scope: ScopeId) -> usize {
        scope.checked_sub(self.files.len()).map_or(scope, |variable| self.scopes.variables[variable].file)
    }

    /// A scope with one more variable.
    pub fn bind(&mut self, outer: ScopeId, name: &'a Name, binding: Binding<'a>) -> ScopeId {
        let variable = Variable { name: &name.text, binding, outer, file: self.file_of(outer) };
        self.scopes.variables.push(variable);
        self.files.len() + self.scopes.variables.len() - 1
    }

    /// The innermost first.
    fn variables_of(&self, scope: ScopeId) -> impl Iterator<Item = usize> {
        let variable = |scope: ScopeId| scope.checked_sub(self.files.len());
        std::iter::successors(variable(scope), move |&index| variable(self.scopes.variables[index].outer))
    }

    pub fn binding(&mut self, scope: ScopeId, name: &str) -> Option<&mut Binding<'a>> {
        let index = self.variables_of(scope).find(|&index| self.scopes.variables[index].name == name)?;
        Some(&mut self.scopes.variables[index].binding)
    }

    /// Whether an expression is a packet or bytes that the builder must make.
    pub fn is_built(&mut self, scope: ScopeId, expr: &Expr) -> Result<bool> {
        match &*expr.kind {
            ExprKind::Text(_) | ExprKind::List(_) => Ok(true),
            ExprKind::Call(name, _) if matches!(&*name.text, "zeros" | "take" | "skip") => Ok(true),
            ExprKind::Call(name, _) | ExprKind::Name(name) => match self.binding(scope, &name.text) {
                Some(binding) => Ok(matches!(binding, Binding::Written(..))),
                None => self.names_packet(self.file_of(scope), name),
            },
            _ => Ok(false),
        }
    }

    pub fn value(&mut self, scope: ScopeId, expr: &Expr) -> Result<(Type, Words)> {
        let View { env, frames } = self.view(scope, expr.span)?;
        if frames.is_empty() {
            return self.constant(&env, expr);
        }
        let id = self.plain(&env, expr)?;
        let unknown = || Diagnostic::at(expr.span, "the packet that came has no such value");
        Ok((self.hir[id].ty, self.observed(id, &frames, expr.span)?.ok_or_else(unknown)?))
    }

    pub fn value_of(&mut self, scope: ScopeId, expr: &Expr, ty: Type) -> Result<Words> {
        let (found, words) = self.value(scope, expr)?;
        let id = self.hir.node(Op::Const(words), found, &[]);
        self.coerce(id, ty, expr.span)?;
        Ok(words)
    }

    /// The node or nodes that an example or a test names.
    pub fn node_pattern(&mut self, scope: ScopeId, expr: &Expr) -> Result<NodePattern> {
        match self.value(scope, expr)? {
            (Type::Address, [high, low, _]) => Ok(NodePattern::Prefix(address([high, low]).into())),
            (Type::Mac, [mac, ..]) => Ok(NodePattern::Mac(Mac(mac))),
            (Type::Prefix, words) if let Ok(prefix) = self.show(Type::Prefix, words).parse() => Ok(prefix),
            _ => Err(Diagnostic::at(expr.span, "expected an address, a prefix or a MAC address")),
        }
    }

    /// The parameter `reaction_time`, as a file sees it.
    pub fn reaction_time(&mut self, file: usize) -> Option<Duration> {
        let name = Name { text: "reaction_time".into(), span: self.files[file].protocol.span };
        let Ok(Some(Symbol::Value(id))) = self.lookup(file, &name) else { return None };
        if let Op::Const([time, ..]) = self.hir[id].op { Some(Duration::from_nanos(time)) } else { None }
    }

    /// Whether a condition is known to hold.
    pub fn holds(&mut self, scope: ScopeId, condition: &Expr) -> Result<bool> {
        let View { env, frames } = self.view(scope, condition.span)?;
        if frames.is_empty() {
            return Ok(self.constant_of(&env, condition, Type::Bool)?[0] != 0);
        }
        let id = self.typed(&env, condition, Type::Bool)?;
        Ok(self.observed(id, &frames, condition.span)?.is_some_and(|[truth, ..]| truth != 0))
    }

    /// An expression that only an engine can evaluate, as it reads the state or the time. `None` for any other.
    pub fn inquiry(&mut self, scope: ScopeId, expr: &Expr, ty: Option<Type>) -> Result<Option<Id>> {
        let View { mut env, frames } = self.view(scope, expr.span)?;
        let event = self.variable(&mut env, Type::Message(FRAME), expr.span)?;
        env.event = Some(event);
        let id = self.expression(&env, expr)?;
        if self.hir[id].free & self.hir[event].free == 0 {
            return Ok(None);
        } else if !frames.is_empty() {
            let error = Diagnostic::at(expr.span, "this needs the state and a packet at once");
            return Err(error.help("take the packet's value in a `let` first"));
        }
        match (ty, self.hir[id].ty) {
            (Some(ty), _) => self.coerce(id, ty, expr.span).map(Some),
            (None, Type::States(_)) => Ok(Some(id)),
            (None, Type::Time) => Err(Diagnostic::at(expr.span, "a time would make a new state of every step")
                .help("compare it with `now`, or ask whether it is `known`")),
            (None, _) => self.plain(&env, expr).map(Some),
        }
    }

    pub fn is_message(&mut self, frame: &Arc<[u8]>, message: MessageId) -> bool {
        let whole = self.hir.node(Op::Var(0), Type::Message(FRAME), &[]);
        let related = self.related(whole, message);
        related.is_some_and(|(_, holds)| matches!(observe(&self.hir, holds, &[frame]), Ok(Some([1, ..]))))
    }

    /// As in "solicitation, target 2001:db8::2".
    pub fn summary_of(&mut self, frame: &[u8], message: MessageId) -> String {
        let whole = self.hir.node(Op::Var(0), Type::Message(FRAME), &[]);
        let text = self.related(whole, message).map(|(inner, _)| self.summary(inner)).unwrap_or_default();
        let mut words = Vec::new();
        for piece in &text {
            if let crate::template::Piece::Hole(id) = *piece {
                let value = observe(&self.hir, id, &[frame]).ok().flatten();
                words.extend(&value.unwrap_or_default()[..self.hir[id].ty.words()]);
                words.push(value.is_none().into());
            }
        }
        self.hir.template(&text).render(&words)
    }

    /// A value as a person writes it.
    pub fn show(&mut self, ty: Type, words: Words) -> String {
        let text = vec![crate::template::Piece::Hole(self.hir.node(Op::Const(words), ty, &[]))];
        self.hir.template(&text).render(&[&words[..ty.words()], &[0]].concat())
    }

    /// The bytes of a packet that came, without its frame, or of one of its fields. `None` for any other expression.
    pub fn seen_bytes(&mut self, scope: ScopeId, expr: &Expr) -> Result<Option<Vec<u8>>> {
        let View { env, frames } = self.view(scope, expr.span)?;
        if frames.is_empty() {
            return Ok(None);
        }
        let mut id = self.expression(&env, expr)?;
        if let Some((ip, _)) = self.related(id, crate::hir::IP) {
            id = self.inherited_field(ip, "packet").unwrap_or(id);
        }
        if self.hir[id].ty != Type::Bytes {
            return Ok(None);
        }
        let [start, end, _] = self.observed(id, &frames, expr.span)?.unwrap_or_default();
        let frame = &frames[(self.hir[id].free.trailing_zeros() as usize).min(frames.len() - 1)];
        Ok(Some(frame.get(start as usize..end as usize).unwrap_or_default().to_vec()))
    }

    fn view(&mut self, scope: ScopeId, span: Span) -> Result<View<'a>> {
        let mut view = View { env: Env::of_file(self.file_of(scope)), frames: Vec::new() };
        let text = self.sources.text(span);
        let is_mentioned = |name: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        for (name, time) in self.scopes.clocks.clone().into_iter().filter(|(name, _)| is_mentioned(name)) {
            view.env.locals.push((name.into(), self.hir.constant(Type::Duration, time)));
        }
        let mut names = Vec::new();
        for index in self.variables_of(scope).collect::<Vec<_>>() {
            let Variable { name, binding, .. } = &self.scopes.variables[index];
            let (name, binding) = (*name, binding.clone());
            if !is_mentioned(name) || names.contains(&name) {
                continue;
            }
            names.push(name);
            let value = match binding {
                Binding::Value(ty, words) => self.hir.node(Op::Const(words), ty, &[]),
                Binding::Written(..) => continue,
                Binding::Seen(message, frame) => {
                    view.frames.push(frame);
                    let whole = self.variable(&mut view.env, Type::Message(FRAME), span)?;
                    self.related(whole, message).map_or(whole, |(inner, _)| inner)
                }
            };
            view.env.locals.push((name.into(), value));
        }
        Ok(view)
    }

    fn observed(&self, id: Id, frames: &[Arc<[u8]>], span: Span) -> Result<Option<Words>> {
        let mut reads_sets = false;
        self.hir.walk(id, &mut |id| {
            reads_sets |= matches!(self.hir[id].op, Op::Listed(_));
            !reads_sets
        });
        if reads_sets {
            return Err(Diagnostic::at(span, "a scenario cannot read a set of nodes").help("compare with an address"));
        }
        let frames: Vec<&[u8]> = frames.iter().map(|frame| &**frame).collect();
        let value = observe(&self.hir, id, &frames).map_err(|_| {
            Diagnostic::at(span, "this needs the lists of two packets at once")
                .help("take one's value in a `let` first")
        })?;
        Ok(value.or(self.scopes.rehearsing.then_some([0; 3])))
    }
}
