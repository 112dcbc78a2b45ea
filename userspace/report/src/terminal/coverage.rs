//! The sections that `--coverage` adds.

use wirejudge_model::{Condition, Coverage, Decision, MachineCoverage, Standing, Summary, Truths, Wording};

use crate::coverage::{Share, by_protocol};
use crate::run;
use crate::words::grouped;

const MISSING_SHOWN: usize = 30;

/// A table of the protocols that were exercised, the names of the others, and the machines that moved.
pub fn overview(summary: &Summary) -> Vec<String> {
    let Some(coverage) = &summary.coverage else { return Vec::new() };
    let (exercised, idle): (Vec<_>, Vec<_>) =
        by_protocol(summary, coverage).into_iter().partition(|(_, shares)| shares.requirements.covered > 0);
    let width = exercised.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let row = |name: &str, [requirements, cases, conditions]: [String; 3]| {
        format!("{name:width$}  {requirements:>12}  {cases:>10}  {conditions:>16}")
    };
    let mut lines = Vec::new();
    if !exercised.is_empty() {
        lines.push(row("", ["requirements", "cases", "MC/DC conditions"].map(String::from)));
    }
    for (name, shares) in exercised {
        lines.push(row(name, [shares.requirements, shares.cases, shares.conditions].map(fraction)));
    }
    if !idle.is_empty() {
        let names: Vec<_> = idle.into_iter().map(|(name, _)| name).collect();
        lines.push(format!("not exercised: {}", names.join(", ")));
    }
    lines.extend(moved(coverage).map(|machine| {
        let states = fraction(Share::of(machine.states.iter().map(|&(_, count)| count > 0)));
        let transitions = fraction(Share::of(machine.transitions.iter().map(|transition| transition.taken > 0)));
        format!("machine {}: {states} states and {transitions} transitions, counting only the certain", machine.name)
    }));
    lines
}

/// What the traffic has yet to show of the machines that moved and the requirements that were exercised.
pub fn missing(summary: &Summary) -> Vec<String> {
    let Some(coverage) = &summary.coverage else { return Vec::new() };
    let machines = moved(coverage).map(|machine| (&machine.name, missing_of_machine(machine)));
    let requirements = summary.requirements.iter().zip(&coverage.decisions).filter(|(one, _)| run::is_exercised(one));
    let requirements =
        requirements.map(|(one, decisions)| (&one.requirement.id, missing_of_requirement(one, decisions)));

    let (mut lines, mut hidden) = (Vec::new(), 0);
    for (name, gaps) in machines.chain(requirements) {
        let room = MISSING_SHOWN.saturating_sub(lines.len());
        hidden += gaps.len().saturating_sub(room);
        if room > 0 && !gaps.is_empty() {
            lines.push(name.clone());
            lines.extend(gaps.iter().take(room).map(|gap| format!("  {gap}")));
        }
    }
    if hidden > 0 {
        lines.push(format!("and {} more; narrow them with --only, or see --report FILE.json", grouped(hidden as u64)));
    }
    lines
}

fn fraction(Share { covered, total }: Share) -> String {
    format!("{} of {}", grouped(covered), grouped(total))
}

fn moved(coverage: &Coverage) -> impl Iterator<Item = &MachineCoverage> {
    coverage.machines.iter().filter(|machine| machine.events.iter().any(|&(_, count)| count > 0))
}

fn missing_of_machine(machine: &MachineCoverage) -> Vec<String> {
    never("never certainly in", &machine.states).into_iter().chain(never("never stepped by", &machine.events)).collect()
}

fn missing_of_requirement(standing: &Standing, decisions: &[Decision]) -> Vec<String> {
    let conditions = decisions.iter().flat_map(|decision| &decision.conditions).filter_map(|condition| {
        let Wording { text, file, line } = &condition.wording;
        Some(format!("{}: {text} ({file}:{line})", lack(condition)?))
    });
    never("never reached: case", &standing.cases).into_iter().chain(conditions).collect()
}

fn never(words: &str, counts: &[(String, u64)]) -> Option<String> {
    let names: Vec<_> = counts.iter().filter(|&&(_, count)| count == 0).map(|(name, _)| name.as_str()).collect();
    (!names.is_empty()).then(|| format!("{words} {}", names.join(", ")))
}

fn lack(condition: &Condition) -> Option<&'static str> {
    Some(match (condition.values, condition.decisive) {
        (Truths { held: 0, failed: 0 }, _) => "never true or false",
        (Truths { held: 0, .. }, _) => "never true",
        (Truths { failed: 0, .. }, _) => "never false",
        (_, Truths { held: 0, failed: 0 }) => "never decisive",
        (_, Truths { held: 0, .. }) => "never decisive when true",
        (_, Truths { failed: 0, .. }) => "never decisive when false",
        _ => return None,
    })
}
