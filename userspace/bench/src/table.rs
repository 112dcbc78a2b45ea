//! Prints results as the Markdown tables of the manual.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

static BROKEN: AtomicBool = AtomicBool::new(false);

/// What stands where a peer is not installed or not asked for, or a row has no target.
pub const NONE: &str = "–";

/// The cells of a row after its name. A cell may hold several, with ` | ` between them.
pub type Cells = Vec<String>;

/// Starts a table. `columns` has ` | ` between its titles.
pub fn heading(title: &str, columns: &str) {
    println!("\n## {title}\n\n| {columns} |\n|{}", " --- |".repeat(columns.split('|').count()));
}

/// A measurement that went wrong takes only its own row with it.
pub fn row(name: impl Display, cells: Result<Cells>) {
    match cells {
        Ok(cells) => println!("| {name} | {} |", cells.join(" | ")),
        Err(error) => {
            println!("| {name} | failed |");
            eprintln!("error: {name}: {error:#}");
            BROKEN.store(true, Ordering::Relaxed);
        }
    }
}

pub fn has_failed_rows() -> bool {
    BROKEN.load(Ordering::Relaxed)
}

/// The two cells of a target. `met` is `None` if what it is measured against did not run.
pub fn target(wording: &str, met: Option<bool>) -> String {
    format!("{wording} | {}", met.map_or(NONE, |met| if met { "yes" } else { "**no**" }))
}

pub fn no_target() -> String {
    target(NONE, None)
}

pub fn figure(value: impl Into<Option<f64>>, decimals: usize) -> String {
    value.into().map_or_else(|| NONE.into(), |value| format!("{value:.decimals$}"))
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn megabytes(bytes: u64) -> String {
    figure(bytes as f64 / 1e6, 0)
}
