//! Compares the requirements of a run with those of an earlier JSON report.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use wirejudge_model::stress::Unit;
use wirejudge_model::{Difference, Differences, Shift, Standing, Summary, TextError, TextFile};

use crate::words::{grouped, quantity};

/// Reactions are slower if, among enough of them, the median has doubled and grown by more than a scheduler's noise.
const ENOUGH_REACTIONS: u64 = 20;
const NOISE_SECONDS: f64 = 1e-3;

pub struct Baseline {
    name: String,
    requirements: BTreeMap<String, Outcome>,
}

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error(transparent)]
    Unreadable(#[from] TextError),
    #[error("cannot use {name} as a baseline: {cause}; give a file that --report FILE.json wrote")]
    NoReport { name: String, cause: String },
}

/// The parts of a report that are compared. The others are skipped, and take no memory.
#[derive(Deserialize)]
#[serde(expecting = "a report")]
struct Report {
    format: u64,
    requirements: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: String,
    pass: u64,
    fail: u64,
    waived: Option<u64>,
    reaction_seconds: Option<Reactions>,
}

#[derive(Deserialize)]
struct Reactions {
    count: u64,
    p50: f64,
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    pass: u64,
    fail: u64,
    waived: u64,
    /// In seconds.
    median_reaction: Option<f64>,
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self, BaselineError> {
        let name = path.display().to_string();
        let refuse = |cause: &dyn ToString| BaselineError::NoReport { name: name.clone(), cause: cause.to_string() };
        let report: Report = serde_json::from_str(&TextFile::BASELINE.read(path)?).map_err(|error| refuse(&error))?;
        if report.format != 1 {
            return Err(refuse(&"it is no report of format 1"));
        }
        Ok(Self { requirements: report.requirements.into_iter().map(Outcome::read).collect(), name })
    }

    pub fn compare(&self, summary: &Summary) -> Differences {
        let mut outcomes: BTreeMap<_, _> =
            self.requirements.iter().map(|(id, &before)| (id, (before, Outcome::default()))).collect();
        for standing in &summary.requirements {
            outcomes.entry(&standing.requirement.id).or_default().1 = Outcome::of(standing);
        }
        let difference = |(id, (before, now)): (&String, (Outcome, Outcome))| {
            let shift = shift(before, now)?;
            Some(Difference { shift, id: id.clone(), before: before.words(shift), now: now.words(shift) })
        };
        let mut requirements: Vec<_> = outcomes.into_iter().filter_map(difference).collect();
        requirements.sort();
        Differences { baseline: self.name.clone(), requirements }
    }
}

fn shift(before: Outcome, now: Outcome) -> Option<Shift> {
    let medians = before.median_reaction.zip(now.median_reaction);
    Some(match (before.is_exercised(), now.is_exercised()) {
        _ if before.fail == 0 && now.fail > 0 => Shift::NewlyFailing,
        (true, false) => Shift::NoLongerExercised,
        (false, true) => Shift::NewlyExercised,
        _ if before.fail > 0 && now.fail + now.waived == 0 => Shift::Fixed,
        _ if medians.is_some_and(|(before, now)| now > 2.0 * before && now > before + NOISE_SECONDS) => Shift::Slower,
        _ => return None,
    })
}

impl Outcome {
    fn read(Entry { id, pass, fail, waived, reaction_seconds }: Entry) -> (String, Self) {
        let median_reaction = reaction_seconds.filter(|times| times.count >= ENOUGH_REACTIONS).map(|times| times.p50);
        (id, Self { pass, fail, waived: waived.unwrap_or(0), median_reaction })
    }

    fn of(&Standing { pass, fail, waived, ref reactions, .. }: &Standing) -> Self {
        let reactions = reactions.as_ref().filter(|times| times.len() >= ENOUGH_REACTIONS);
        Self { pass, fail, waived, median_reaction: reactions.map(|times| times.value_at_quantile(0.5) as f64 / 1e9) }
    }

    fn is_exercised(self) -> bool {
        self.pass > 0 || self.fail > 0 || self.waived > 0
    }

    fn words(self, shift: Shift) -> String {
        match self.median_reaction {
            Some(median) if shift == Shift::Slower => format!("a median of {}", quantity(median, Unit::Seconds)),
            _ if !self.is_exercised() => "no verdict".to_owned(),
            _ => format!("{} failed, {} passed", grouped(self.fail), grouped(self.pass)),
        }
    }
}
