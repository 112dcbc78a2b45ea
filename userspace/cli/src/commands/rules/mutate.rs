//! `rules mutate`.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use indicatif::ProgressBar;
use serde_json::{Value, json};
use wirejudge_contract::mutate::Library;
use wirejudge_contract::{Sources, examples};
use wirejudge_engine::{Fate, Trial, try_mutants};
use wirejudge_report::escape;

use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these protocols, or the requirements whose ids start like this and what they use
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// Fail if a smaller share of the mutants is killed
    #[arg(long, value_name = "PERCENT", default_value = "95", value_parser = super::percentage)]
    threshold: f64,

    /// Print the survivors and the counts as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default)]
struct Score {
    mutants: usize,
    killed: usize,
    /// These are not among the `mutants`.
    equivalent: usize,
}

impl Score {
    fn count(&mut self, trial: &Trial<'_>) {
        self.mutants += usize::from(trial.fate != Fate::Equivalent);
        self.killed += usize::from(trial.fate == Fate::Killed);
        self.equivalent += usize::from(trial.fate == Fate::Equivalent);
    }

    /// Rounded down, so that a share just under the threshold is not shown as reaching it.
    fn percent(self) -> Option<f64> {
        (self.killed * 1000).checked_div(self.mutants).map(|permille| permille as f64 / 10.0)
    }
}

pub fn run(sources: &Sources, built_in: bool, arguments: &Arguments) -> Result<Status> {
    let library = Library::new(sources)?;
    let targets = library.targets(&arguments.patterns, built_in)?;
    let examples = examples(sources)?;
    let bar = ProgressBar::new(targets.iter().map(|target| target.mutants.len() as u64).sum());
    let (trials, wrong) = try_mutants(&library, &targets, &examples, |target| bar.inc(target.mutants.len() as u64));
    bar.finish_and_clear();
    for example in wrong {
        let place = sources.place(example.span);
        console::warn(&format!("the example at {place} does not hold, so it kills nothing; `rules lint` says why"));
    }

    let (mut total, mut protocols) = (Score::default(), BTreeMap::<&str, Score>::new());
    for trial in &trials {
        total.count(trial);
        protocols.entry(&trial.target.protocol).or_default().count(trial);
    }
    let survivors = trials.iter().filter(|trial| trial.fate == Fate::Survived);
    if arguments.json {
        let counts = |score: Score| {
            let Score { mutants, killed, equivalent } = score;
            json!({"mutants": mutants, "killed": killed, "percent": score.percent(), "equivalent": equivalent})
        };
        let mut report = counts(total);
        report["protocols"] = protocols.iter().map(|(&protocol, &score)| (protocol, counts(score))).collect();
        report["survivors"] = survivors.map(|trial| survivor_json(sources, trial)).collect();
        console::print(&format!("{report:#}\n"))?;
    } else if total.mutants == 0 {
        console::print("there is nothing to mutate\n")?;
    } else {
        let survivors: String = survivors.map(|trial| survivor_text(sources, trial)).collect();
        console::print(&(survivors + &table(protocols.into_iter().chain([("in all", total)]).collect())))?;
    }
    Ok(match total {
        Score { mutants: 0, .. } => Status::Inconclusive,
        Score { mutants, killed, .. } if (killed * 100) as f64 >= arguments.threshold * mutants as f64 => Status::Pass,
        _ => Status::Fail,
    })
}

fn survivor_text(sources: &Sources, trial: &Trial<'_>) -> String {
    let [from, to] = trial.mutant.change(sources, trial.replacement);
    let to = if to.is_empty() { "nothing".to_owned() } else { format!("`{to}`") };
    let line = format!("{}: {}: `{from}` → {to}", sources.place(trial.mutant.span), trial.target.name);
    escape(&line).into_owned() + "\n"
}

fn survivor_json(sources: &Sources, trial: &Trial<'_>) -> Value {
    let ((file, line), [from, to]) =
        (sources.file_and_line(trial.mutant.span), trial.mutant.change(sources, trial.replacement));
    let (protocol, name, fault) = (&trial.target.protocol, &trial.target.name, trial.mutant.fault.to_string());
    json!({"file": file, "line": line, "protocol": protocol, "in": name, "fault": fault, "from": from, "to": to})
}

fn table(rows: Vec<(&str, Score)>) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0).max("protocol".len());
    let mut table = format!("\n{:width$}  mutants  killed   share  not counted\n", "protocol");
    for (name, score) in rows {
        let (Score { mutants, killed, equivalent }, percent) = (score, score.percent().unwrap_or_default());
        let _ = writeln!(table, "{name:width$}  {mutants:7}  {killed:6}  {percent:5.1}%  {equivalent:11}");
    }
    table
}
