//! The verdicts of an earlier run.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use wirejudge_model::TextFile;
use wirejudge_model::campaign::{Change, TestResult, TestVerdict};

/// By test, and by device where the report names one.
pub struct Baseline(HashMap<String, Vec<(Option<String>, TestVerdict)>>);

#[derive(Deserialize)]
#[serde(expecting = "a report")]
struct Report {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    id: String,
    device: Option<String>,
    verdict: String,
}

pub fn read(path: &Path) -> Result<Baseline> {
    let text = TextFile::BASELINE.read(path)?;
    let parse = || -> Result<Baseline> {
        let mut verdicts: HashMap<_, Vec<_>> = HashMap::new();
        for Test { id, device, verdict } in serde_json::from_str::<Report>(&text)?.tests {
            let verdict = verdict.parse().ok().with_context(|| format!("{verdict:.40?} is no verdict"))?;
            verdicts.entry(id).or_default().push((device, verdict));
        }
        Ok(Baseline(verdicts))
    };
    parse().with_context(|| {
        format!("cannot use {} as a baseline, which is the JSON report of `wirejudge test`", path.display())
    })
}

impl Baseline {
    /// A baseline of one device serves for any.
    pub fn change(&self, result: &TestResult) -> Option<Change> {
        let earlier = self.0.get(&result.id).map_or(&[][..], Vec::as_slice);
        let same = earlier.iter().find(|(device, _)| earlier.len() == 1 || device.as_ref() == Some(&result.device));
        let before = same.map(|&(_, verdict)| verdict);
        let change = || Change { id: result.id.clone(), device: result.device.clone(), before, now: result.verdict };
        (before != Some(result.verdict)).then(change)
    }
}
