//! The contract language: parsing, checking and lowering to a small IR.
//!
//! Text becomes a syntax tree (`syntax`), then typed expressions and rules (`check`, `hir`), then routines (`lower`,
//! [`ir`]) inside a [`Program`]. `docs/language.md` is the manual.

// The tables of operators and types read best with their names bare.
#![allow(clippy::enum_glob_use)]

mod bundle;
mod check;
mod coverage;
mod diagnostic;
mod example;
mod facts;
mod fingerprint;
mod hir;
pub mod ir;
mod lint;
mod logic;
mod lower;
mod machine;
mod mealy;
pub mod mutate;
mod place;
pub mod program;
pub mod scenario;
mod selection;
mod source;
pub mod stimulus;
mod syntax;
mod template;
mod traffic;

use std::sync::Arc;

use foldhash::HashMap;
use wirejudge_model::Profile;

use check::Checker;
use coverage::Decisions;
pub use coverage::Probes;
pub use diagnostic::Diagnostic;
pub use example::Example;
pub use example::stream::{FieldRange, Stream, StreamOrder};
use fingerprint::Digests;
pub use fingerprint::Fingerprints;
pub use machine::Machine;
pub use program::Program;
use selection::Selection;
pub use selection::names;
pub use source::{Sources, Span};
use syntax::ast;
pub use syntax::ast::Outcome;
pub use template::{Nanoseconds, Template};
pub use traffic::Traffic;

/// The protocol that every file uses without saying so.
const PRELUDE: &str = "core";

/// Which requirements to judge by: ids, or their beginnings up to a dot.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// Empty for all.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    /// Whether to measure the coverage of their conditions, and of machines.
    pub coverage: bool,
}

/// Why contracts could not be used, ready to print.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

impl Refusal {
    pub fn new(sources: &Sources, errors: &[Diagnostic]) -> Self {
        Self(errors.iter().map(|error| error.render(sources)).collect::<Vec<_>>().join("\n\n"))
    }
}

/// The examples in some contracts, and warnings about the user's own files.
#[derive(Debug)]
pub struct Review {
    pub examples: Vec<Example>,
    pub warnings: Vec<Diagnostic>,
}

/// Compiles contracts with a profile's parameters, and checks that all the profile names exists.
pub fn compile(sources: &Sources, profile: &Profile, choice: &Choice) -> Result<Program, Refusal> {
    let mut sources = sources.clone();
    let contracts = sources.files.len();
    let overrides = overrides(&mut sources, profile);
    let compiled = || -> Result<Program, Vec<Diagnostic>> {
        let files = parse_some(&sources, contracts, false)?;
        let overrides = overrides.map_err(|error| vec![error])?;
        let build = |decisions| -> Result<Program, Vec<Diagnostic>> {
            let checker = Checker::run_probed(&sources, &files, &overrides, decisions)?;
            verify_names(&checker, profile).map_err(|error| vec![error])?;
            assemble(checker, profile, choice).map_err(|error| vec![error])
        };
        let program = build(None)?;
        let shadow = choice.coverage.then(|| build(Some(Decisions::find(&sources, &files)))).transpose()?;
        Ok(Program { shadow: shadow.map(Arc::new), digests: Digests::new(&sources, &files, profile), ..program })
    };
    compiled().map_err(|errors| Refusal::new(&sources, &errors))
}

fn assemble(checker: Checker<'_>, profile: &Profile, choice: &Choice) -> diagnostic::Result<Program> {
    let Checker { hir, sources, decisions, .. } = checker;
    let selection = Selection::new(&hir, choice, Some(profile))?;
    let probes = decisions.map(|decisions| Arc::new(Probes::new(decisions, &hir.machines, &selection)));
    Ok(Program { probes, ..lower::lower(hir, selection, sources)? })
}

/// Lends `then` a function that builds streams, with a profile's parameters.
pub fn with_streams<T>(
    sources: &Sources,
    profile: &Profile,
    then: impl FnOnce(&mut dyn FnMut(&StreamOrder<'_>) -> Result<Stream, Refusal>) -> T,
) -> Result<T, Refusal> {
    let (mut sources, contracts) = (sources.clone(), sources.files.len());
    let overrides = overrides(&mut sources, profile);
    let refuse = |errors: Vec<Diagnostic>| Refusal::new(&sources, &errors);
    let overrides = overrides.map_err(|error| refuse(vec![error]))?;
    let files = parse_some(&sources, contracts, true).map_err(refuse)?;
    let mut checker = Checker::run(&sources, &files, &overrides).map_err(refuse)?;
    Ok(then(&mut |order| example::stream::build(&mut checker, &files, order).map_err(|error| refuse(vec![error]))))
}

pub fn examples(sources: &Sources) -> Result<Vec<Example>, Refusal> {
    with_examples(sources, |examples, _, _| Ok(examples))
}

/// Builds the examples, and looks for what is legal but probably a mistake.
pub fn review(sources: &Sources) -> Result<Review, Refusal> {
    with_examples(sources, |examples, checker, files| {
        Ok(Review { examples, warnings: lint::warnings(checker, files)? })
    })
}

fn with_examples<T>(
    sources: &Sources,
    then: impl FnOnce(Vec<Example>, &Checker<'_>, &[ast::File]) -> diagnostic::Result<T>,
) -> Result<T, Refusal> {
    let refuse = |errors: Vec<Diagnostic>| Refusal::new(sources, &errors);
    let files = parse(sources).map_err(refuse)?;
    let overrides = HashMap::default();
    let mut checker = Checker::run(sources, &files, &overrides).map_err(refuse)?;
    let examples = all_or_errors(example::build_all(&mut checker, &files)).map_err(refuse)?;
    then(examples, &checker, &files).map_err(|error| refuse(vec![error]))
}

/// Parses the values that a profile gives to parameters, and adds their texts to the sources.
fn overrides(sources: &mut Sources, profile: &Profile) -> diagnostic::Result<HashMap<String, ast::Expr>> {
    let parsed = |(name, value): (&String, &String)| {
        let span = sources.add_snippet(format!("the profile's {name}"), value);
        Ok((name.clone(), syntax::parse_expression(sources, span)?))
    };
    profile.parameters.iter().map(parsed).collect()
}

fn parse(sources: &Sources) -> Result<Vec<ast::File>, Vec<Diagnostic>> {
    parse_some(sources, sources.files.len(), true)
}

fn parse_some(sources: &Sources, files: usize, examples: bool) -> Result<Vec<ast::File>, Vec<Diagnostic>> {
    all_or_errors((0..files).map(|file| syntax::parse_file(sources, file, examples)).collect())
}

fn all_or_errors<T>(results: Vec<diagnostic::Result<T>>) -> Result<Vec<T>, Vec<Diagnostic>> {
    let mut errors: Vec<Diagnostic> =
        results.iter().filter_map(|result| result.as_ref().err().cloned()).take(20).collect();
    errors.dedup();
    if errors.is_empty() { Ok(results.into_iter().flatten().collect()) } else { Err(errors) }
}

fn verify_names(checker: &Checker<'_>, profile: &Profile) -> diagnostic::Result<()> {
    let (parameters, sets) = (checker.parameters(), &checker.hir.node_sets[2..]);
    let given = profile.parameters.keys().map(|name| (name, "parameter", &parameters[..]));
    for (name, what, known) in given.chain(profile.policy.keys().map(|name| (name, "policy", sets))) {
        if let Some(rfc) = name.strip_prefix(Profile::EDITION).filter(|_| !known.contains(name)) {
            let editions: Vec<_> = known.iter().filter_map(|name| name.strip_prefix(Profile::EDITION)).collect();
            return Err(Diagnostic::unplaced(format!(
                "the profile claims RFC {rfc}, which is no earlier edition of a standard here"
            ))
            .help(format!("`editions` takes {}; the current ones need no claim", editions.join(", "))));
        }
        if !known.contains(name) {
            return Err(Diagnostic::unplaced(format!("the profile sets the {what} `{name}`, which no contract has"))
                .help(format!("the contracts have {}", known.join(", ")))
                .suggest(name, known.iter().map(String::as_str)));
        }
    }
    profile.waivers.iter().try_for_each(|waiver| {
        selection::verify(&waiver.requirement, &checker.hir.requirements).map_err(|error| {
            Diagnostic::unplaced(format!("a waiver in the profile is void: {}", error.message))
                .help(error.help.unwrap_or_default())
        })
    })
}
