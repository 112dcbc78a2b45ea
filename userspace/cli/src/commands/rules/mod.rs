//! `wirejudge rules`: inspects contracts.

mod example;
mod lint;
mod list;
mod mutate;
mod reached;
mod reference;
mod trace;

use std::path::PathBuf;

use anyhow::Result;
use wirejudge_contract::program::Provision;
use wirejudge_contract::{Choice, Diagnostic, Outcome, Refusal, Sources, compile};
use wirejudge_model::Profile;

use crate::session::paths::{self, Output};
use crate::status::Status;
use crate::{console, contracts};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,

    /// Load this contract, or folder of contracts, as well as the built-in ones; may be repeated
    #[arg(long, value_name = "PATH", global = true)]
    rules: Vec<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the requirements
    List {
        /// Only those whose ids start like this, as in `nd.solicitation`
        #[arg(value_name = "PATTERN")]
        patterns: Vec<String>,

        /// Print an array of {id, rfc, section, level}
        #[arg(long)]
        json: bool,

        /// Print a reference in Markdown
        #[arg(long, conflicts_with = "json")]
        markdown: bool,

        /// Write the reference into this folder: an index, and a page for each protocol
        #[arg(long, value_name = "DIR", requires = "markdown")]
        write: Option<PathBuf>,
    },
    /// Show one requirement and its source
    Show {
        id: String,

        /// Also print the RFC's sentences, from this folder of files like rfc4861.txt
        #[arg(long, value_name = "DIR")]
        rfc_dir: Option<PathBuf>,
    },
    /// Map the normative sentences of the RFCs to requirements, and find those that nothing accounts for
    Trace(trace::Arguments),
    /// Check contracts for mistakes, and run their examples
    Lint {
        /// Contracts, or folders of them [default: the built-in ones]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Change contracts in one place at a time, and list the changes that no example notices
    Mutate(mutate::Arguments),
    /// List the cases that no run reached, from the runs' JSON reports
    Reached(reached::Arguments),
    /// Write a requirement's example as a capture
    Example {
        id: String,

        /// The pcapng file to write
        #[arg(long, value_name = "FILE")]
        write: PathBuf,

        /// Take the example that fails the requirement, not the one that passes it
        #[arg(long)]
        failing: bool,
    },
}

pub fn run(Arguments { action, rules }: &Arguments) -> Result<Status> {
    match action {
        Action::List { patterns, json, markdown, write } => {
            let provisions = provisions(&contracts::load(rules)?, patterns)?;
            if *markdown { reference::run(&provisions, write.as_deref()) } else { list::all(&provisions, *json) }?;
        }
        Action::Show { id, rfc_dir } => {
            let sources = contracts::load(rules)?;
            let provision = find(&sources, id)?;
            let quotes = rfc_dir.as_ref().map(|folder| trace::quote(&sources, &provision, folder)).transpose()?;
            list::one(&sources, &provision)?;
            console::print(&quotes.unwrap_or_default())?;
        }
        Action::Trace(arguments) => return trace::run(&contracts::load(rules)?, arguments),
        Action::Lint { paths } => {
            let only_users = !(rules.is_empty() && paths.is_empty());
            return lint::run(&contracts::load(rules.iter().chain(paths))?, only_users);
        }
        Action::Mutate(arguments) => return mutate::run(&contracts::load(rules)?, rules.is_empty(), arguments),
        Action::Reached(arguments) => {
            return reached::run(&provisions(&contracts::load(rules)?, &arguments.only)?, arguments);
        }
        Action::Example { id, write, failing } => {
            paths::verify(&[Output { option: "--write", path: write.clone(), rotates: false }], rules)?;
            let sources = contracts::load(rules)?;
            let outcome = if *failing { Outcome::Fails } else { Outcome::Passes };
            example::export(&sources, &find(&sources, id)?.requirement.id, outcome, write, rules)?;
        }
    }
    Ok(Status::Pass)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a number from 0 to 100")
}

fn provisions(sources: &Sources, patterns: &[String]) -> Result<Vec<Provision>, Refusal> {
    let choice = Choice { only: patterns.to_vec(), ..Choice::default() };
    Ok(compile(sources, &Profile::default(), &choice)?.requirements)
}

fn find(sources: &Sources, id: &str) -> Result<Provision, Refusal> {
    let all = provisions(sources, &[])?;
    all.iter().find(|provision| provision.requirement.id == id).cloned().ok_or_else(|| {
        let ids = all.iter().map(|provision| provision.requirement.id.as_str());
        let unknown = Diagnostic::unplaced(format!("no requirement is called `{id}`"));
        let start = format!("{id}.");
        let unknown = if ids.clone().any(|known| known.starts_with(&start)) {
            unknown.help(format!("`wirejudge rules list {id}` shows those that start like this"))
        } else {
            unknown.help("`wirejudge rules list` shows them all").suggest(id, ids)
        };
        Refusal::new(sources, &[unknown])
    })
}
