//! A body that is a walk: the walker chooses the stimuli, and this performs them and tells it what came of each.

use wirejudge_generate::walk::{MAX_STIMULI, Move, Options, Sighting, Walker};
use wirejudge_model::campaign::{self, Passage};

use super::perform::{Halt, Outcome, Performer, Strand, quote};
use crate::check::{Binding, ScopeId};
use crate::diagnostic::Diagnostic;
use crate::hir::Type;
use crate::syntax::ast::ExprKind;
use crate::syntax::script::{Step, Stimulus, Walk};

const MOST_TIMES: u64 = 1000;

/// A stimulus, with a value for each of its variables.
struct Instance<'a> {
    name: String,
    scope: ScopeId,
    stimulus: &'a Stimulus,
}

impl<'a> Performer<'_, 'a> {
    /// A walk that is left unfinished is no fault of the device's.
    pub async fn walk(&self, strand: &mut Strand, walk: &'a Walk) -> Outcome {
        let scope = strand.scope;
        let (instances, options) = (self.instances(scope, walk)?, self.options(scope, walk)?);
        self.stage().look_out(None);
        self.restart(strand, walk).await?;
        if self.rehearsing {
            for instance in &instances {
                self.apply(strand, instance, walk).await?;
            }
            return self.sighting(scope, walk, &instances).await.map(drop);
        }
        let names = instances.iter().map(|instance| instance.name.clone()).collect();
        let start = self.sighting(scope, walk, &instances).await?;
        self.walker.replace(Some(Walker::new(names, start, options)));
        let cause = loop {
            if self.time_left().is_zero() {
                break "ran out of time".to_owned();
            }
            let Some(next) = self.with_walker(Walker::next_move) else { break "found no way back".into() };
            let words = self.with_walker(|walker| walker.current_move());
            self.stage().note(words.unwrap_or_default());
            match next {
                Move::Reset => self.restart(strand, walk).await?,
                Move::Apply(number) => self.apply(strand, &instances[usize::from(number)], walk).await?,
            }
            let sighting = self.sighting(scope, walk, &instances).await?;
            if let Err(limit) = self.with_walker(|walker| walker.see(sighting)) {
                break format!("met {limit}");
            }
        };
        let Some(untried) = self.with_walker(|walker| walker.chart().shortfall()) else { return Ok(()) };
        self.settle().await;
        Err(Halt::Trouble(format!("the walk {cause}, and has not tried {untried}")))
    }

    fn with_walker<T>(&self, ask: impl FnOnce(&mut Walker) -> T) -> T {
        ask(self.walker.borrow_mut().as_mut().expect("the walk has begun"))
    }

    fn options(&self, scope: ScopeId, walk: &Walk) -> Outcome<Options> {
        let mut options = Options { can_reset: walk.reset.is_some(), seed: self.random.borrow_mut().u64(..), times: 1 };
        if let Some(times) = &walk.times {
            options.times = match self.checker().value_of(scope, times, Type::Int)? {
                [times @ 1..=MOST_TIMES, ..] => times as u32,
                _ => return Err(Diagnostic::at(times.span, "this must be from 1 to 1,000").into()),
            };
        }
        Ok(options)
    }

    fn instances(&self, scope: ScopeId, walk: &'a Walk) -> Outcome<Vec<Instance<'a>>> {
        let mut instances = Vec::new();
        for stimulus in &walk.stimuli {
            let mut combinations = vec![(scope, Vec::new())];
            for (variable, values) in &stimulus.iterators {
                for (outer, given) in std::mem::take(&mut combinations) {
                    for (position, binding) in self.choices(outer, values)?.into_iter().enumerate() {
                        let mut checker = self.checker();
                        let value = match (&*values.kind, &binding) {
                            (ExprKind::List(items), _) => quote(&checker, items[position].span),
                            (_, &Binding::Value(ty, words)) => checker.show(ty, words),
                            _ => unreachable!("a range has plain values"),
                        };
                        let given = [&given[..], &[format!("{}: {value}", variable.text)]].concat();
                        combinations.push((checker.bind(outer, variable, binding), given));
                    }
                    if instances.len() + combinations.len() > MAX_STIMULI {
                        return Err(Diagnostic::at(values.span, "a walk has 1,000 stimuli at most").into());
                    }
                }
            }
            instances.extend(combinations.into_iter().map(|(scope, given)| {
                let values = if given.is_empty() { String::new() } else { format!("({})", given.join(", ")) };
                Instance { name: format!("{}{values}", stimulus.name.text), scope, stimulus }
            }));
            if instances.len() > MAX_STIMULI {
                return Err(Diagnostic::at(stimulus.name.span, "a walk has 1,000 stimuli at most").into());
            }
        }
        Ok(instances)
    }

    /// Like a preamble, a reset only prepares the device.
    async fn restart(&self, strand: &mut Strand, walk: &'a Walk) -> Outcome {
        let outcome = self.part(strand, strand.scope, walk.reset.as_deref().unwrap_or_default()).await;
        self.awaited.take();
        outcome.map_err(|halt| match halt {
            Halt::False(why) => Halt::Trouble(format!("in the walk's reset, {why}")),
            halt => halt,
        })
    }

    async fn apply(&self, strand: &mut Strand, instance: &Instance<'a>, walk: &'a Walk) -> Outcome {
        self.part(strand, instance.scope, &instance.stimulus.steps).await?;
        self.part(strand, strand.scope, &walk.then).await
    }

    /// Each part has the whole limit of a phase, so that the walk's own end cuts none short.
    async fn part(&self, strand: &mut Strand, scope: ScopeId, steps: &'a [Step]) -> Outcome {
        self.limited(self.test.id.span, self.phase_limit()?, self.block(strand, scope, steps)).await
    }

    async fn sighting(&self, scope: ScopeId, walk: &Walk, instances: &[Instance<'a>]) -> Outcome<Sighting> {
        let (mut parts, mut enabled) = (Vec::new(), Vec::new());
        self.set_clocks();
        for (name, value) in &walk.state {
            parts.push(format!("{}: {}", name.text, self.shown(scope, value).await?));
        }
        for Instance { scope, stimulus, .. } in instances {
            enabled.push(match &stimulus.when {
                Some(condition) => self.holds(*scope, condition).await?,
                None => true,
            });
        }
        Ok(Sighting { output: self.awaited.take().join(", "), state: parts.join(", "), enabled })
    }
}

/// What reports tell of a walk.
pub fn account(walker: &Walker) -> campaign::Walk {
    let chart = walker.chart();
    let machine = &chart.machine;
    let passages = machine.transitions.iter().zip(&chart.taken).map(|(transition, &taken)| Passage {
        from: transition.from,
        stimulus: machine.inputs[usize::from(transition.input)].clone(),
        output: machine.outputs[transition.output].clone(),
        to: transition.to,
        taken,
    });
    campaign::Walk {
        transitions: passages.collect(),
        steps: chart.moves.len(),
        untried: chart.untried.len(),
        drawing: chart.to_dot(),
        stopped_in: walker.current_move(),
        states: chart.machine.states,
        too_coarse: chart.coarseness,
        choices: chart.choices,
    }
}
