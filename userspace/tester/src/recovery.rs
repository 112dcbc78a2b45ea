//! Keeps a real device alive from one test to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use wirejudge_contract::scenario::Instruction;
use wirejudge_model::Device;
use wirejudge_model::campaign::TestVerdict;

use crate::examiner::{BOOT_TIME, Examination, Examiner};
use crate::stand::{DEVICE, RESET};
use crate::transcript::Disturbance;
use crate::{News, Wiring, guard};

/// What brings a dead device back, in the order that it is tried.
const REMEDIES: [(&str, &str); 2] = [("power", "cycle"), (DEVICE, RESET)];

impl Examiner<'_> {
    /// Resets a device after a test if it can be. It must then answer.
    pub(crate) fn recover(&self, device: &Device, examination: &mut Examination) -> Option<News> {
        if let Some(Disturbance::Final(why)) = &examination.disturbance {
            return Some(News::Stopped(why.clone()));
        }
        let (name, test) = (&device.name, &examination.result.id);
        let death =
            match self.revive(device, (DEVICE, RESET)).unwrap_or_else(|| Ok(self.answers(device, guard::PATIENCE))) {
                Ok(true) => return None,
                _ if (self.should_stop)() => return None,
                Ok(false) => format!("{name} stopped answering in or after {test}"),
                Err(error) => format!("{name} could not be reset after {test} ({error:#})"),
            };
        // What a dead device left undone is no verdict on any requirement.
        examination.summary = None;
        examination.result.findings.clear();
        (examination.result.verdict, examination.result.reason) = (TestVerdict::Inconclusive, Some(death.clone()));
        Some(match REMEDIES.into_iter().find(|&remedy| matches!(self.revive(device, remedy), Some(Ok(true)))) {
            Some((kind, operation)) => News::Problem(format!("{death}; `{kind}.{operation}` brought it back")),
            None => News::Stopped(format!("{death}, and no equipment brought it back")),
        })
    }

    /// Whether the device answers after an operation. `None` if no equipment has that.
    fn revive(&self, device: &Device, (kind, operation): (&str, &str)) -> Option<Result<bool>> {
        let instruction = Instruction { kind: kind.into(), operation: operation.into(), arguments: BTreeMap::new() };
        let revive = || self.pool.carry_out(device, &instruction).map(|_| self.answers(device, BOOT_TIME));
        self.pool.offers(device, kind, operation).then(revive)
    }

    fn answers(&self, device: &Device, patience: Duration) -> bool {
        let Ok(mut wiring) = Wiring::open(device) else { return false };
        let mut seconds = (0..patience.as_secs()).take_while(|_| !(self.should_stop)());
        seconds.any(|_| guard::check_wiring(device, &mut wiring, Duration::from_secs(1)).is_ok())
    }
}
