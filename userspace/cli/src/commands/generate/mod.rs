//! `wirejudge gen`: generates tests from models.

mod cover;
mod data;
mod device;
mod fsm;
mod machine;
mod reach;
mod scenario;
mod stimuli;
mod walk;

use std::path::Path;

use anyhow::Result;
use wirejudge_generate::MAX_TEXT;
use wirejudge_model::{TextError, TextFile};
use wirejudge_report::escape;

use crate::console;
use crate::status::Status;

const MODEL: TextFile = TextFile { name: "model", mebibytes: MAX_TEXT as u64 >> 20 };

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a covering array, as TSV with a header row
    Cover(cover::Arguments),
    /// Print test sequences for a Mealy machine: one a line, each to be run from reset
    Fsm(fsm::Arguments),
    /// Find the unreachable states and the deadlocks of a Mealy machine
    Reach(reach::Arguments),
    /// Run the walker on a Mealy machine, and print the inputs that it tries
    Walk(walk::Arguments),
    /// Print scenarios that reach the cases of contracts, and list the cases that none was found for
    Stimuli(stimuli::Arguments),
    /// Print packets from a message's declaration: classes, boundaries, lists, combinations, flaws and random values
    Data(data::Arguments),
}

pub fn run(Arguments { action }: &Arguments) -> Result<Status> {
    let (model, status) = match action {
        Action::Cover(arguments) => (&arguments.model, cover::run(arguments)),
        Action::Fsm(arguments) => (&arguments.source.model, fsm::run(arguments)),
        Action::Reach(arguments) => (&arguments.source.model, reach::run(arguments)),
        Action::Walk(arguments) => (&arguments.source.model, walk::run(arguments)),
        Action::Stimuli(arguments) => return stimuli::run(arguments),
        Action::Data(arguments) => return data::run(arguments),
    };
    status.map_err(|error| if error.is::<TextError>() { error } else { error.context(model.display().to_string()) })
}

/// `-` is standard input.
fn read(path: &Path) -> Result<String> {
    Ok(MODEL.read(if path == "-" { TextFile::STANDARD_INPUT.as_ref() } else { path })?)
}

/// Prints a line for each row, with tabs between its fields.
fn print_rows<'a>(rows: impl Iterator<Item = impl IntoIterator<Item = &'a str>>) -> Result<()> {
    let mut text = String::new();
    for row in rows {
        text += &row.into_iter().map(escape).collect::<Vec<_>>().join("\t");
        text.push('\n');
        if text.len() > 1 << 16 {
            console::print(&std::mem::take(&mut text))?;
        }
    }
    console::print(&text)
}
