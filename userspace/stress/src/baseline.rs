//! Compares figures with those of an earlier report.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use wirejudge_model::TextFile;
use wirejudge_model::stress::{Change, Comparison, Limit, Measurement, SizeResult, Stress, Unit};

use crate::procedure::Repeat;
use crate::traffic::Traffic;

pub struct Baseline {
    run: Stress,
    results: Vec<Earlier>,
    tolerance: f64,
}

#[derive(Deserialize)]
struct Report {
    stress: Vec<Earlier>,
    stress_run: Stress,
}

/// The parts of a [`SizeResult`] that are compared. Its trials are skipped, and take no memory.
#[derive(Deserialize)]
struct Earlier {
    size: u32,
    imix: bool,
    limited_by: Limit,
    figure: Option<f64>,
    repeats: Vec<f64>,
    inconclusive: Option<String>,
}

impl Baseline {
    /// `tolerance` is the share by which a figure may be worse.
    pub fn load(path: &Path, tolerance: Option<f64>) -> Result<Self> {
        Self::parse(&TextFile::BASELINE.read(path)?, tolerance)
            .with_context(|| format!("{} is no JSON report of `wirejudge stress`", path.display()))
    }

    pub fn parse(json: &str, tolerance: Option<f64>) -> Result<Self> {
        let report: Report = serde_json::from_str(json)?;
        // Times vary far more between runs than rates do.
        let usual = if report.stress_run.measurement.figure().1 == Unit::FramesPerSecond { 0.05 } else { 0.25 };
        Ok(Self { run: report.stress_run, results: report.stress, tolerance: tolerance.unwrap_or(usual) })
    }

    /// Refuses a run that is unlike the earlier one in its set-up, or has a size that it lacks.
    pub fn admit(&self, run: &Stress, traffic: &[Traffic]) -> Result<()> {
        let differs = |(name, value): (&String, &String)| {
            let earlier = self.run.setup.get(name).map_or("not recorded", String::as_str);
            (earlier != value).then(|| format!("`{name}` was {earlier} and is now {value}"))
        };
        let differences: Vec<_> = run.setup.iter().filter_map(differs).collect();
        ensure!(
            differences.is_empty(),
            "the baseline's set-up is unlike this one: {}; use the same options, or record a new baseline",
            differences.join("; ")
        );
        for wanted in traffic.iter().map(Traffic::blank_result) {
            if self.earlier(&wanted).is_none() {
                bail!(
                    "the baseline has no sound figure for the size {}; leave it out, or record a new baseline",
                    wanted.name()
                );
            }
        }
        Ok(())
    }

    pub(crate) fn compare(&self, result: &SizeResult, repeats: &[Repeat]) -> Option<Comparison> {
        let (figure, (earlier, earlier_figure)) = (result.figure?, self.earlier(result)?);
        let measurement = self.run.measurement;
        // With this sign, more is better.
        let sign = if measurement.figure().1.more_is_better() { 1.0 } else { -1.0 };
        let margin = self.tolerance * earlier_figure + slack(measurement);
        let spread = || earlier.repeats.iter().chain([&earlier_figure]).map(|figure| sign * figure);
        let (worst, best) = (spread().fold(f64::MAX, f64::min) - margin, spread().fold(f64::MIN, f64::max) + margin);
        let proven =
            repeats.iter().filter(|repeat| repeat.at_best.is_some_and(|at_best| sign * at_best < worst)).count();
        let change = if sign * figure > best && earlier.limited_by == Limit::Device {
            Change::Improved
        } else if sign * figure >= worst {
            Change::Unchanged
        } else if proven >= 2 && proven * 2 > repeats.len() {
            Change::Regressed
        } else {
            Change::Inconclusive
        };
        Some(Comparison { figure: earlier_figure, tolerance: self.tolerance, change })
    }

    fn earlier(&self, result: &SizeResult) -> Option<(&Earlier, f64)> {
        let earlier = self.results.iter().find(|earlier| (earlier.size, earlier.imix) == (result.size, result.imix))?;
        Some((earlier, earlier.figure.filter(|_| earlier.inconclusive.is_none())?))
    }
}

/// A difference too small to be measured, which matters where the figure is near zero.
fn slack(measurement: Measurement) -> f64 {
    match measurement {
        Measurement::Throughput | Measurement::Loss => 0.0,
        Measurement::Burst => 1.0,
        Measurement::Latency => 2e-6,
        Measurement::Recovery | Measurement::Reset => 5e-3,
        Measurement::Soak => 1e-6,
    }
}
