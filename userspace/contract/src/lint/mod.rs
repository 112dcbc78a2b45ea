//! Finds what is legal in a contract but probably a mistake.

mod conditions;

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::Sources;
use crate::check::{Checker, Parameters};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::Rule;
use crate::place::{Place, items, places};
use crate::program::Stance;
use crate::syntax::ast::{File, Item, Outcome, Requirement};

pub fn warnings(checker: &Checker<'_>, files: &[File]) -> Result<Vec<Diagnostic>> {
    // Built-in declarations are there for users' contracts too.
    let unused = checker.unused().filter(|name| !checker.sources.is_built_in(name.span));
    let mut warnings: Vec<Diagnostic> =
        unused.map(|name| Diagnostic::at(name.span, format!("`{}` is never used", name.text))).collect();
    warnings.extend(files.iter().flat_map(|file| &file.slips).chain(checker.slips.values()).cloned());
    for item in files.iter().flat_map(|file| &file.items) {
        if let Item::Requirement(requirement) = item {
            warnings.extend(missing_examples(requirement));
        }
    }
    warnings.extend(faulty_conditions(checker.sources, files)?);
    Ok(warnings.into_iter().map(Diagnostic::warning).collect())
}

/// What is said of a condition must be true under every profile, so the rules are checked again with open parameters.
fn faulty_conditions(sources: &Sources, files: &[File]) -> Result<Vec<Diagnostic>> {
    let rules = items(files).filter(|(_, item)| !matches!(item, Item::Declaration(..))).map(|(place, _)| place);
    let hir = Checker::run_part(sources, files, None, Parameters::Open, rules)?.hir;
    let (places, mut written) = (places(files), BTreeMap::<Place, Vec<&Rule>>::new());
    for rule in &hir.rules {
        written.entry(places[&rule.span]).or_default().push(rule);
    }
    let examine =
        |((file, item), rules): (Place, Vec<&Rule>)| conditions::warnings(&hir, &files[file].items[item], &rules);
    Ok(written.into_par_iter().flat_map_iter(examine).collect())
}

fn missing_examples(requirement: &Requirement) -> impl Iterator<Item = Diagnostic> {
    let merely_permits = requirement.obligation.as_ref().is_some_and(|obligation| obligation.stance == Stance::Allow)
        && requirement.ensures.is_empty()
        && requirement.cases.is_empty();
    let wanted = [Outcome::Passes, Outcome::Fails].into_iter().take(if merely_permits { 1 } else { 2 });
    wanted.filter(|outcome| !requirement.examples.iter().any(|example| example.outcome == *outcome)).map(|outcome| {
        Diagnostic::at(requirement.id.span, format!("this requirement has no example that {outcome} it"))
            .help(format!("add a line such as `{outcome} message(field: value)`"))
    })
}
