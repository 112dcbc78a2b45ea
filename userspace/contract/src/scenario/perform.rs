//! Runs the phases of a test. Each step is a future, so that parallel ones take turns on one thread.

use std::cell::{Cell, RefCell, RefMut};
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use wirejudge_generate::walk::Walker;
use wirejudge_model::campaign::Walk;

use super::{Patience, Phase, Stage, Suite, walk};
use crate::check::{Checker, ScopeId};
use crate::diagnostic::Diagnostic;
use crate::hir::Type;
use crate::source::Span;
use crate::syntax::ast::Expr;
use crate::syntax::script::{Step, Test};

/// For each phase of a test that says nothing else.
const USUAL_LIMIT: Duration = Duration::from_mins(1);
pub(super) const LONGEST: Duration = Duration::from_hours(1);
const MOST_STEPS: u32 = 100_000;
/// Each level takes some of the stack.
const MOST_DEPTH: u32 = 100;
/// A stimulus is followed for this long at least, which is longer than the engine doubts the order of two packets.
pub(super) const MOMENT: Duration = Duration::from_millis(30);

/// Why a step is not true.
#[derive(Clone, Debug)]
pub enum Halt {
    False(String),
    /// The tester or its equipment could not do its part.
    Trouble(String),
    Mistake(Diagnostic),
}

impl From<Diagnostic> for Halt {
    fn from(mistake: Diagnostic) -> Self {
        Self::Mistake(mistake)
    }
}

pub(super) type Outcome<T = ()> = Result<T, Halt>;

#[derive(Clone, Debug, Default)]
pub struct Performance {
    /// The phases that ended early. After a preamble that did, the body is left out.
    pub halts: Vec<(Phase, Halt)>,
    pub walk: Option<Walk>,
}

/// One sequence of steps.
#[derive(Clone, Default)]
pub(super) struct Strand {
    pub scope: ScopeId,
    /// How much had been heard before its last stimulus.
    pub since: usize,
    /// Of what came later, what it has awaited.
    pub taken: Vec<usize>,
    /// How many blocks and atoms it is inside.
    pub depth: u32,
}

pub(super) struct Performer<'p, 'a> {
    pub suite: &'p Suite,
    pub file: usize,
    pub test: &'a Test,
    checker: RefCell<&'p mut Checker<'a>>,
    stage: RefCell<&'p mut dyn Stage>,
    pub rehearsing: bool,
    pub reaction_time: Duration,
    pub random: RefCell<fastrand::Rng>,
    /// When the last awaited packet came.
    pub arrival: Cell<Duration>,
    /// The messages that were awaited since a walk last looked.
    pub awaited: RefCell<Vec<&'a str>>,
    /// It is kept here so that what it has found outlives a walk that is broken off.
    pub walker: RefCell<Option<Walker>>,
    phase: Cell<Phase>,
    phase_ends: Cell<Duration>,
    wake_at: Cell<Duration>,
    steps: Cell<u32>,
}

pub(super) fn test<'a>(
    suite: &'a Suite,
    checker: &mut Checker<'a>,
    file: usize,
    test: &'a Test,
    seed: u64,
    stage: &mut dyn Stage,
) -> Performance {
    let performer = Performer {
        suite,
        file,
        test,
        rehearsing: checker.scopes.rehearsing,
        reaction_time: reaction_time(checker, file),
        checker: checker.into(),
        stage: RefCell::new(stage),
        random: fastrand::Rng::with_seed(seed).into(),
        arrival: Cell::default(),
        awaited: RefCell::default(),
        walker: RefCell::default(),
        phase: Phase::Preamble.into(),
        phase_ends: Cell::default(),
        wake_at: Cell::default(),
        steps: Cell::default(),
    };
    let (mut strand, mut halts) = (Strand { scope: file, ..Strand::default() }, Vec::new());
    for (phase, shared, own) in [
        (Phase::Preamble, &suite.files[file].preamble[..], &test.preamble),
        (Phase::Body, &[], &test.body),
        (Phase::Postamble, &[], &test.postamble),
    ] {
        if phase != Phase::Body || halts.is_empty() {
            let outcome = performer.drive(performer.phase(&mut strand, phase, shared.iter().chain(own)));
            halts.extend(outcome.err().map(|halt| (phase, halt)));
        }
        // Later phases may use what this one would have named.
        if performer.rehearsing && !halts.is_empty() {
            break;
        }
    }
    let checker = performer.checker();
    for (_, halt) in halts.iter_mut().filter(|_| !performer.rehearsing) {
        // The rehearsal found all but those that depend on what came.
        if let Halt::Mistake(Diagnostic { message, span: Some(span), .. }) = halt {
            *halt = Halt::Trouble(format!("{}: `{}`: {message}", checker.sources.place(*span), quote(&checker, *span)));
        }
    }
    Performance { halts, walk: performer.walker.take().as_ref().map(walk::account) }
}

pub(super) fn reaction_time(checker: &mut Checker<'_>, file: usize) -> Duration {
    checker.reaction_time(file).unwrap_or(MOMENT)
}

/// A stretch of source as one line.
pub(super) fn quote(checker: &Checker<'_>, span: Span) -> String {
    let line = checker.sources.words(span);
    if line.chars().count() > 160 { format!("{line:.160}…") } else { line }
}

impl<'p, 'a> Performer<'p, 'a> {
    pub fn checker(&self) -> RefMut<'_, &'p mut Checker<'a>> {
        let mut checker = self.checker.borrow_mut();
        checker.reset_budget();
        checker
    }

    pub fn stage(&self) -> RefMut<'_, &'p mut dyn Stage> {
        self.stage.borrow_mut()
    }

    pub fn now(&self) -> Duration {
        self.stage().now()
    }

    fn drive(&self, future: impl Future<Output = Outcome>) -> Outcome {
        let mut future = pin!(future);
        loop {
            self.wake_at.set(Duration::MAX);
            if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return outcome;
            }
            self.stage().pass_time(self.wake_at.get());
            if let Some(trouble) = self.stage().trouble().filter(|_| self.phase.get() != Phase::Postamble) {
                return Err(Halt::Trouble(trouble));
            }
        }
    }

    /// Waits until `ready` gives something, or gives `None` at the deadline.
    pub async fn until<T>(&self, deadline: Duration, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
        poll_fn(|_| match ready() {
            None if !self.rehearsing && self.now() < deadline => {
                self.wake_at.set(self.wake_at.get().min(deadline));
                Poll::Pending
            }
            found => Poll::Ready(found),
        })
        .await
    }

    pub async fn sleep(&self, time: Duration) {
        self.until(self.now() + time, || None::<()>).await;
    }

    pub fn falsehood(&self, span: Span, seen: &str) -> Halt {
        let checker = self.checker();
        Halt::False(format!("{}: `{}`: {seen}", checker.sources.place(span), quote(&checker, span)))
    }

    pub fn duration(&self, scope: ScopeId, expr: &Expr) -> Outcome<Duration> {
        let time =
            Duration::from_nanos((self.checker().value_of(scope, expr, Type::Duration)?[0] as i64).max(0) as u64);
        if time > LONGEST {
            Err(Diagnostic::at(expr.span, "a test waits for an hour at most").into())
        } else {
            Ok(time)
        }
    }

    pub fn phase_limit(&self) -> Outcome<Duration> {
        self.test.within.as_ref().map_or(Ok(USUAL_LIMIT), |limit| self.duration(self.file, limit))
    }

    pub fn time_left(&self) -> Duration {
        self.phase_ends.get().saturating_sub(self.now())
    }

    async fn phase(&self, strand: &mut Strand, phase: Phase, steps: impl Iterator<Item = &'a Step>) -> Outcome {
        let limit = self.phase_limit()?;
        self.phase.set(phase);
        self.phase_ends.set(self.now() + limit);
        self.stage().begin(phase);
        if phase == Phase::Postamble {
            // It must run even if the body has used up the steps.
            self.steps.set(0);
        }
        match self.test.walk.as_ref().filter(|_| phase == Phase::Body) {
            Some(walk) => self.walk(strand, walk).await?,
            None => self.limited(self.test.id.span, limit, self.steps(strand, steps)).await?,
        }
        if phase == Phase::Body {
            self.settle().await;
        }
        Ok(())
    }

    pub async fn limited(&self, span: Span, limit: Duration, future: impl Future<Output = Outcome>) -> Outcome {
        let mut future = pin!(future);
        let ready = || match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending => None,
        };
        let outcome = self.until(self.now() + limit, ready).await;
        outcome.unwrap_or_else(|| Err(self.falsehood(span, &format!("its limit of {limit:?} passed"))))
    }

    /// Waits for the verdicts on all that is open now: on the purposes, and on whatever else is soon due.
    pub async fn settle(&self) {
        let (now, end) = (self.now() + MOMENT, self.phase_ends.get());
        let deadlines = (end, now + self.reaction_time * 2);
        let patience = Patience { opened: (Duration::ZERO, now), prohibitions: true, deadlines };
        let latest = deadlines.0.max(deadlines.1) + MOMENT * 2;
        self.until(latest, || self.stage().is_stationary(now, patience).then_some(())).await;
    }

    /// Follows a stimulus until no reaction to it is outstanding, or the reaction time is over.
    pub async fn collect_reactions(&self, stimulus: Duration) {
        let now = self.now();
        let deadlines = (Duration::MAX, Duration::MAX);
        let patience = Patience { opened: (stimulus, Duration::MAX), prohibitions: false, deadlines };
        let is_over = || self.stage().is_stationary(now + MOMENT, patience).then_some(());
        self.until(now + self.reaction_time + MOMENT, is_over).await;
    }

    pub async fn steps(&self, strand: &mut Strand, steps: impl IntoIterator<Item = &'a Step>) -> Outcome {
        for step in steps {
            self.steps.set(self.steps.get() + 1);
            if self.steps.get() > MOST_STEPS {
                return Err(Diagnostic::at(step.span, "a test takes 100,000 steps at most").into());
            }
            if strand.depth > MOST_DEPTH {
                let error =
                    Diagnostic::at(step.span, format!("this lies more than {MOST_DEPTH} blocks and atoms deep"));
                return Err(error.help("if atoms call one another without end, use `while`").into());
            }
            self.set_clocks();
            Box::pin(self.step(strand, step)).await?;
            if self.phase.get() != Phase::Postamble && self.stage().has_failed() {
                return Err(self.falsehood(step.span, "a requirement failed"));
            }
        }
        Ok(())
    }

    pub fn set_clocks(&self) {
        let clocks = [("elapsed", self.now()), ("arrival", self.arrival.get())];
        self.checker().scopes.clocks = clocks.map(|(name, time)| (name, time.as_nanos() as u64)).into();
    }
}
