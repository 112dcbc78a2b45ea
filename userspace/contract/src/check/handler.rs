//! Checks handlers: the rules that change state.

use super::requirement::looped;
use super::state::event;
use super::{Checker, Env, Symbol};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{Id, Op, Phase, Step, Type};
use crate::syntax::ast::{Expr, Handler, Operator, Statement};

impl<'a> Checker<'a> {
    pub(super) fn handler(&mut self, file: usize, ast: &Handler) -> Result<()> {
        self.rules(file, &ast.trigger, Phase::Handler, None, &mut |checker, env| checker.block(env.clone(), &ast.body))
    }

    /// A block's statements, then the invariants of the entries that they changed.
    fn block(&mut self, mut env: Env<'a>, statements: &[Statement]) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for statement in statements {
            steps.extend(self.statement(&mut env, statement)?);
        }
        let mut changed: Vec<Id> = Vec::new();
        for entry in
            steps.iter().filter(|step| !matches!(step, Step::Forget(_))).filter_map(|step| step.target(&self.hir))
        {
            changed.extend((!changed.contains(&entry)).then_some(entry));
        }
        for entry in changed {
            let Type::Entry(table) = self.hir[entry].ty else { continue };
            for written in self.invariants.get(&table).cloned().unwrap_or_default() {
                steps.extend(self.uphold(&env, written, entry)?);
            }
        }
        Ok(steps)
    }

    fn statement(&mut self, env: &mut Env<'a>, statement: &Statement) -> Result<Option<Step>> {
        Ok(Some(match statement {
            Statement::Let(name, value) => return self.bind_let(env, name, value, true),
            Statement::If(condition, then, otherwise) => {
                let condition = self.typed(env, condition, Type::Bool)?;
                Step::If(condition, self.block(env.clone(), then)?, self.block(env.clone(), otherwise)?)
            }
            Statement::For(binder, body) => {
                let mut env = env.clone();
                let each = self.binder(&mut env, binder)?;
                looped(&each, self.block(env, body)?, true)
            }
            Statement::Assign(target, operator, value) => self.assignment(env, target, *operator, value)?,
            Statement::Step(target, name) => {
                let stored = self.stored(env, target)?;
                let Type::States(machine) = self.hir[stored].ty else {
                    return Err(self.mismatch(target.span, "a machine", stored));
                };
                Step::Advance(stored, event(&self.hir.machines[machine], name)?)
            }
            Statement::Forget(target) => {
                let entry = self.expression(env, target)?;
                Step::Forget(if self.hir[entry].op == Op::Entry { entry } else { self.stored(env, target)? })
            }
            Statement::Start(timer, window) => {
                let (earliest, latest) = window.ends();
                let earliest = self.typed(env, earliest, Type::Duration)?;
                Step::Start(self.timer_instance(env, timer)?, earliest, self.typed(env, latest, Type::Duration)?)
            }
            Statement::Cancel(timer) => Step::Cancel(self.timer_instance(env, timer)?),
            Statement::Note(name) => match self.lookup(env.file, name)? {
                Some(Symbol::Trait(noted)) => Step::Note(noted),
                _ => return Err(self.unknown(env.file, name, "trait", [])),
            },
        }))
    }

    fn assignment(&mut self, env: &Env<'a>, target: &Expr, operator: Option<Operator>, value: &Expr) -> Result<Step> {
        let stored = self.stored(env, target)?;
        let ty = self.hir[stored].ty;
        Ok(match (operator, self.element_type(stored)) {
            (Some(Operator::Add), Some(element)) => Step::Insert(stored, self.typed(env, value, element)?),
            (Some(_), Some(element)) => Step::Remove(stored, self.typed(env, value, element)?),
            _ if !ty.is_plain() => {
                return Err(Diagnostic::at(target.span, format!("{} cannot be assigned", self.describe(ty)))
                    .help("change a set with `+=` and `-=`, and a machine with `step`"));
            }
            (None, _) => Step::Assign(stored, self.typed(env, value, ty)?),
            (Some(operator), _) => {
                let change = self.expression(env, value)?;
                let changed = self.apply(operator, stored, change, value.span)?;
                Step::Assign(stored, self.coerce(changed, ty, value.span)?)
            }
        })
    }

    fn stored(&mut self, env: &Env<'a>, target: &Expr) -> Result<Id> {
        let id = self.expression(env, target)?;
        match self.hir[id].op {
            Op::Stored(_) => Ok(id),
            _ => {
                Err(Diagnostic::at(target.span, "only a field of a table can be changed")
                    .help("write `table[key].field`"))
            }
        }
    }

    fn timer_instance(&mut self, env: &Env<'a>, timer: &Expr) -> Result<Id> {
        let id = self.expression(env, timer)?;
        if self.hir[id].op == Op::Timer { Ok(id) } else { Err(self.mismatch(timer.span, "a timer", id)) }
    }
}
