//! What each kind of step does, and how steps are put together.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use super::perform::{Halt, LONGEST, Outcome, Performer, Strand, quote};
use crate::check::{Binding, ScopeId, Symbol};
use crate::diagnostic::Diagnostic;
use crate::hir::Type;
use crate::syntax::STEPS;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::syntax::script::{Action, Source, Step};

/// A strand inside a block. It comes out when this is dropped, so also if a limit or trouble breaks the block off.
struct Inside<'s> {
    strand: &'s mut Strand,
    outer: ScopeId,
}

impl<'s> Inside<'s> {
    fn enter(strand: &'s mut Strand, scope: ScopeId) -> Self {
        strand.depth += 1;
        Self { outer: std::mem::replace(&mut strand.scope, scope), strand }
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        self.strand.depth -= 1;
        self.strand.scope = self.outer;
    }
}

impl<'a> Performer<'_, 'a> {
    /// Steps whose names end with them.
    pub async fn block(&self, strand: &mut Strand, inner: ScopeId, steps: &'a [Step]) -> Outcome {
        let inside = Inside::enter(strand, inner);
        self.steps(inside.strand, steps).await
    }

    pub async fn step(&self, strand: &mut Strand, step: &'a Step) -> Outcome {
        let (scope, span) = (strand.scope, step.span);
        match &step.action {
            Action::Send { packets, side, waits } => self.send(strand, packets, *side, *waits).await?,
            Action::Await(lookout) => self.await_packet(strand, lookout, span).await?,
            Action::Never(lookout) => self.rule_out_packet(strand, lookout, span).await?,
            Action::Wait(time) => self.sleep(self.duration(scope, time)?).await,
            Action::Settle => self.settle().await,
            Action::Ensure(condition) => self.ensure(scope, condition).await?,
            Action::Let(name, source) => {
                let binding = self.source(strand, source).await?;
                strand.scope = self.checker().bind(scope, name, binding);
            }
            Action::Assign(name, source) => self.assign(scope, name, self.source(strand, source).await?)?,
            Action::Do(instruction) => drop(self.instruct(strand, instruction).await?),
            Action::Call(call) => self.call(strand, call).await?,
            Action::Play { address, mac, router, side } => self.play(scope, address, mac.as_ref(), *router, *side)?,
            Action::Mute { address, side } => self.mute(scope, address, *side)?,
            Action::Sequence { limit: None, steps } => self.block(strand, scope, steps).await?,
            Action::Sequence { limit: Some(limit), steps } => {
                self.limited(limit.span, self.duration(scope, limit)?, self.block(strand, scope, steps)).await?;
            }
            Action::Parallel(branches) => self.parallel(strand, branches).await?,
            Action::If(condition, then, otherwise) => {
                let holds = self.holds(scope, condition).await?;
                // A host must not be held to need what only a router's branch uses.
                let is_role = matches!(&*condition.kind, ExprKind::Name(name) if name.text == "bob_is_router");
                let both = self.rehearsing && !is_role;
                for (steps, _) in [(then, holds), (otherwise, !holds)].into_iter().filter(|&(_, taken)| taken || both) {
                    self.block(strand, scope, steps).await?;
                }
            }
            Action::Try(steps, otherwise) => match self.block(strand, scope, steps).await {
                Ok(()) if !self.rehearsing => {}
                Ok(()) | Err(Halt::False(_)) => self.block(strand, scope, otherwise).await?,
                Err(halt) => return Err(halt),
            },
            Action::While(condition, steps) => self.repeat(strand, condition, steps).await?,
            Action::For(name, values, steps) => {
                for binding in self.choices(scope, values)? {
                    let inner = self.checker().bind(scope, name, binding);
                    self.block(strand, inner, steps).await?;
                }
            }
            Action::Atom(name, arguments) => self.atom(strand, name, arguments).await?,
        }
        Ok(())
    }

    async fn repeat(&self, strand: &mut Strand, condition: &Expr, steps: &'a [Step]) -> Outcome {
        loop {
            self.set_clocks();
            let holds = self.holds(strand.scope, condition).await?;
            if holds || self.rehearsing {
                self.block(strand, strand.scope, steps).await?;
            }
            if !holds || self.rehearsing {
                return Ok(());
            }
            // A round with no step that waits must not keep the limit from passing.
            self.sleep(Duration::from_millis(1)).await;
        }
    }

    async fn parallel(&self, strand: &Strand, branches: &'a [Step]) -> Outcome {
        let start = |branch: &'a Step| -> Pin<Box<dyn Future<Output = Outcome> + '_>> {
            let (scope, mut strand) = (strand.scope, strand.clone());
            Box::pin(async move { self.block(&mut strand, scope, std::slice::from_ref(branch)).await })
        };
        let mut running: Vec<_> = branches.iter().map(start).collect();
        poll_fn(|context| {
            let mut outcome = Ok(());
            running.retain_mut(|branch| match branch.as_mut().poll(context) {
                Poll::Ready(ended) => {
                    outcome = std::mem::replace(&mut outcome, Ok(())).and(ended);
                    false
                }
                Poll::Pending => true,
            });
            if outcome.is_err() || running.is_empty() { Poll::Ready(outcome) } else { Poll::Pending }
        })
        .await
    }

    async fn atom(&self, strand: &mut Strand, name: &Name, arguments: &'a [Expr]) -> Outcome {
        let outer = strand.scope;
        let file = self.checker().file_of(outer);
        let Some(Symbol::Atom(atom, mut inner)) = self.checker().lookup(file, name)? else {
            return Err(self.checker().unknown(file, name, "step or atom", STEPS).into());
        };
        if arguments.len() != atom.parameters.len() {
            let message = format!("`{}` takes {} values, not {}", name.text, atom.parameters.len(), arguments.len());
            return Err(Diagnostic::at(name.span, message).into());
        }
        for (parameter, argument) in atom.parameters.iter().zip(arguments) {
            let binding = self.written(outer, argument)?;
            inner = self.checker().bind(inner, parameter, binding);
        }
        if let Some(condition) = &atom.when {
            self.ensure(inner, condition).await?;
        }
        let limit = atom.within.as_ref().map_or(Ok(LONGEST), |limit| self.duration(inner, limit))?;
        let outcome = self.limited(name.span, limit, self.block(strand, inner, &atom.body)).await;
        outcome.map_err(|halt| match halt {
            Halt::Mistake(mistake) => mistake.called_at(name.span).into(),
            halt => halt,
        })
    }

    async fn ensure(&self, scope: ScopeId, condition: &Expr) -> Outcome {
        if self.holds(scope, condition).await? || self.rehearsing {
            return Ok(());
        }
        let seen = match &*condition.kind {
            ExprKind::Binary(_, left, _) => {
                let mut checker = self.checker();
                let value = checker.value(scope, left).ok().filter(|(ty, _)| *ty != Type::Bool);
                value.map(|(ty, words)| format!("{} is {}", quote(&checker, left.span), checker.show(ty, words)))
            }
            _ => None,
        };
        Err(self.falsehood(condition.span, seen.as_deref().unwrap_or("it does not hold")))
    }

    async fn source(&self, strand: &mut Strand, source: &'a Source) -> Outcome<Binding<'a>> {
        match source {
            Source::Written(expr) => self.written(strand.scope, expr),
            Source::Picked(values) => self.pick(strand.scope, values),
            Source::Read(instruction) => self
                .instruct(strand, instruction)
                .await?
                .ok_or_else(|| Diagnostic::at(instruction.operation.span, "this operation returns nothing").into()),
        }
    }
}
