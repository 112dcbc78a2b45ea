//! `rules lint`.

use anyhow::Result;
use wirejudge_contract::{Diagnostic, Review, Sources, Span, review};
use wirejudge_engine::{Compile, run_examples};

use crate::console;
use crate::status::Status;

/// Each takes as long to show as its file takes to read.
const MOST_SHOWN: usize = 100;

pub fn run(sources: &Sources, only_users: bool) -> Result<Status> {
    // Some mistakes show only when the contracts are compiled in full.
    let provisions = super::provisions(sources, &[])?;
    let Review { mut examples, mut warnings } = review(sources)?;
    wirejudge_tester::rehearse(sources)?;
    let concerns = |span: Span| !(only_users && sources.is_built_in(span));
    examples.retain(|example| concerns(example.span));
    warnings.retain(|warning| warning.span.is_none_or(concerns));

    show(sources, &warnings, "warnings");
    let wrong = run_examples(sources, &examples, Compile::Never).into_iter();
    let wrong: Vec<_> = wrong.map(|(example, outcome)| Diagnostic::at(example.span, outcome)).collect();
    show(sources, &wrong, "failed examples");

    let requirements = provisions.iter().filter(|provision| concerns(provision.span)).count();
    let (examples, failed, warnings) = (examples.len(), wrong.len(), warnings.len());
    console::print(&format!(
        "requirements: {requirements}, examples: {examples}, failed: {failed}, warnings: {warnings}\n"
    ))?;
    Ok(if failed == 0 { Status::Pass } else { Status::Fail })
}

fn show(sources: &Sources, diagnostics: &[Diagnostic], what: &str) {
    for diagnostic in diagnostics.iter().take(MOST_SHOWN) {
        console::say(&(console::escape_lines(&diagnostic.render(sources)) + "\n"));
    }
    if diagnostics.len() > MOST_SHOWN {
        console::say(&format!("and {} more {what}\n", diagnostics.len() - MOST_SHOWN));
    }
}
