//! Keeps a real device alive from one test to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use wirejudge_contract::scenario::{Instruction, Scenario};
use wirejudge_model::campaign::TestVerdict;

use crate::candidate::Candidate;
use crate::examiner::{BOOT_TIME, Examination, Examiner};
use crate::stand::{DEVICE, RESET};
use crate::transcript::Disturbance;
use crate::{News, Wiring, guard};

/// What brings a dead device back, in the order that it is tried.
const REMEDIES: [(&str, &str); 2] = [(DEVICE, RESET), ("power", "cycle")];

impl Examiner<'_> {
    /// A real device is reset after each test if it can be, and must then answer.
    pub(crate) fn examine_real(
        &self,
        candidate: &Candidate,
        scenario: &Scenario,
        seed: u64,
    ) -> (Examination, Option<News>) {
        let mut examination = self.examine(candidate, scenario, seed);
        let name = &candidate.device().name;
        if let Some(Disturbance::Final(why)) = examination.disturbance.clone() {
            return (examination, Some(News::Stopped(why)));
        }
        let answers = self.revive(candidate, REMEDIES[0]).unwrap_or_else(|| self.answers(candidate, guard::PATIENCE));
        if answers || (self.should_stop)() {
            return (examination, None);
        }
        let death = format!("{name} stopped answering in or after {}", scenario.id);
        // What a dead device left undone is no verdict on any requirement.
        examination.summary = None;
        examination.result.findings.clear();
        (examination.result.verdict, examination.result.reason) = (TestVerdict::Inconclusive, Some(death.clone()));
        let remedy = REMEDIES.into_iter().rev().find(|&remedy| self.revive(candidate, remedy) == Some(true));
        let news = match remedy {
            Some((kind, operation)) => News::Problem(format!("{death}; `{kind}.{operation}` brought it back")),
            None => News::Stopped(format!("{death}, and no equipment brought it back")),
        };
        (examination, Some(news))
    }

    /// Whether the device answers after an operation. `None` if no equipment has that.
    fn revive(&self, candidate: &Candidate, (kind, operation): (&str, &str)) -> Option<bool> {
        let instruction = Instruction { kind: kind.into(), operation: operation.into(), arguments: BTreeMap::new() };
        let device = candidate.device();
        let revive = || self.pool.carry_out(device, &instruction).is_ok() && self.answers(candidate, BOOT_TIME);
        self.pool.offers(device, kind, operation).then(revive)
    }

    fn answers(&self, candidate: &Candidate, patience: Duration) -> bool {
        let Ok(mut wiring) = Wiring::open(candidate.device()) else { return false };
        let mut seconds = (0..patience.as_secs()).take_while(|_| !(self.should_stop)());
        seconds.any(|_| guard::check_wiring(candidate.device(), &mut wiring, Duration::from_secs(1)).is_ok())
    }
}
