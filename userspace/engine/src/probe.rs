//! Counts coverage. Only a shadow engine's program has probes.
//!
//! A probe evaluates conditions that a verdict would skip, and so reads more state. That is why it runs in a second
//! engine, whose verdicts are thrown away: measuring cannot change those that are reported.

use crate::hearing::Hearing;

impl Hearing<'_> {
    #[cold]
    pub fn count_decision(&mut self, decision: usize, slots: &[u64]) {
        let program = &self.rulebook.program;
        if let Some(probes) = &program.probes
            && (self.is_judged() || self.owned && probes.is_on_stimulus(decision))
        {
            probes.count_decision(decision, &slots[program.arguments..], &mut self.court.clerk.tally.probes);
        }
    }

    /// `words` are the machine's, before an event that certainly happened.
    pub fn count_step(&mut self, machine: usize, words: &[u64], event: usize) {
        if let Some(probes) = self.rulebook.program.probes.as_ref().filter(|_| self.owned) {
            probes.count_step(machine, words, self.now, event, &mut self.court.clerk.tally.probes);
        }
    }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;
    use wirejudge_contract::{Choice, Sources, compile, examples};
    use wirejudge_model::{DecisionKind, Profile, Summary};

    use crate::Compile;
    use crate::example::{Rulebooks, everyone};

    #[test]
    fn probes_change_no_verdict_on_any_example_and_agree_on_its_cases() {
        let sources = &Sources::built_in();
        let examples = examples(sources).unwrap();
        let everyone = everyone(&examples);
        let [plain, probed] = [false, true].map(|coverage| {
            Rulebooks::new(&everyone, Compile::Never, move |profile: &Profile| {
                compile(sources, profile, &Choice { coverage, ..Choice::default() }).map_err(|error| error.to_string())
            })
        });
        examples.par_iter().for_each(|example| {
            let [plain, mut probed] = [&plain, &probed].map(|rulebooks| rulebooks.judge(example).unwrap());
            let (coverage, place) = (probed.coverage.take().unwrap(), sources.place(example.span));
            assert_eq!(verdicts(&probed), verdicts(&plain), "{place}");
            for (standing, decisions) in plain.requirements.iter().zip(coverage.decisions) {
                for decision in decisions.into_iter().filter(|decision| decision.kind == DecisionKind::Case) {
                    let chosen = (decision.case.unwrap(), decision.outcomes.held);
                    assert!(standing.cases.contains(&chosen), "{place}: {chosen:?} in {standing:?}");
                }
            }
        });
    }

    fn verdicts(summary: &Summary) -> Vec<String> {
        let judged = summary.requirements.iter().filter(|one| one.pass + one.fail > 0 || !one.inconclusive.is_empty());
        judged.map(|one| format!("{one:?}")).collect()
    }
}
