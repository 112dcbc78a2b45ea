//! `gen stimuli`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wirejudge_contract::names;
use wirejudge_contract::stimulus::{Draft, Target};
use wirejudge_report::escape;
use wirejudge_tester::GENERATED;

use super::device;
use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// The requirements whose ids start like this [default: those of --rules, or else all that `test` takes]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// Only the cases that no written test has for its purpose
    #[arg(long)]
    uncovered: bool,

    /// Give each test only its first stimulus
    #[arg(long)]
    first: bool,

    /// Write a scenario file for each protocol into this folder, and print none
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,

    #[command(flatten)]
    device: device::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (sources, candidate) = arguments.device.load()?;
    let is_named = |target: &Target, pattern: &String| names(pattern, &target.purpose.requirement.id);
    let mut targets = if arguments.patterns.is_empty() { candidate.usual_targets() } else { candidate.targets() };
    for pattern in &arguments.patterns {
        ensure!(
            targets.iter().any(|target| is_named(target, pattern)),
            "no requirement for this kind of device is called `{pattern}` or starts with `{pattern}.`; `wirejudge rules list` shows them all"
        );
    }
    let has_own = targets.iter().any(|target| !target.built_in);
    targets.retain(|target| match &arguments.patterns[..] {
        _ if arguments.uncovered && candidate.has_written_test(target) => false,
        [] => !(has_own && target.built_in),
        patterns => patterns.iter().any(|pattern| is_named(target, pattern)),
    });

    let generation = candidate.generate(&sources, &targets, (!arguments.first).then_some(arguments.device.seed))?;
    let files = Draft::files(generation.drafts.values().map(|draft| (draft, GENERATED)));
    match &arguments.write {
        Some(folder) => {
            fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
            for (protocol, text) in files {
                let path = folder.join(format!("{protocol}.{GENERATED}.scenario"));
                fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        None => console::print(
            &files.values().map(|text| console::escape_lines(text) + "\n").collect::<Vec<_>>().join("\n"),
        )?,
    }
    for (target, hindrance) in &generation.unreached {
        console::say(&escape(&format!("not reached  {}: {hindrance}", target.purpose)));
    }
    console::say(&format!("{} of {} cases have a generated test", generation.drafts.len(), targets.len()));
    Ok(if generation.drafts.is_empty() { Status::Inconclusive } else { Status::Pass })
}
