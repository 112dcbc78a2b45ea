//! The report for a person: failures first, then what limited the judging, then the verdict.

pub mod campaign;
mod coverage;
mod failure;
mod notes;
pub mod stress;

use anstyle::{AnsiColor, Style};
use wirejudge_model::Verdict;

pub use failure::failure;

use crate::words::outline;
use crate::{Run, escape};

const INDENT: &str = "      ";
pub const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// The whole report, in colour. Print it through `anstream`, which drops the colour where it is not wanted.
pub fn terminal(run: &Run) -> String {
    if let Some(campaign) = &run.summary.campaign {
        return campaign::report(run, campaign);
    }
    let mut paragraphs: Vec<String> = run.failed().into_iter().map(|standing| failure(run, standing)).collect();
    paragraphs.extend(notes::sections(run));
    paragraphs.extend(run.summary.stress.iter().flat_map(stress::sections));
    paragraphs.push(verdict_line(run));
    paragraphs.join("\n")
}

/// The report's last line.
pub fn verdict_line(run: &Run) -> String {
    last_line(run, &outline(run))
}

fn last_line(run: &Run, outline: &str) -> String {
    let (style, word) = (colour(run.verdict()), run.verdict().to_string().to_uppercase());
    format!("{style}{word}{style:#}  {}\n", escape(outline))
}

fn colour(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => GREEN,
        Verdict::Fail => RED,
        Verdict::Inconclusive => YELLOW,
    }
}
