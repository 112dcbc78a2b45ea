//! The decisions of requirements, and what is counted of each.

use foldhash::HashMap;
use wirejudge_model::{Condition, Decision, DecisionKind, Truths, Wording};

use super::formula::{Formula, UNKNOWN};
use crate::source::{Sources, Span, one_line};
use crate::syntax::ast::{self, Clause, Expr, Item, Name};

/// The counters of a decision's outcome: false, then true.
const OF_OUTCOME: usize = 2;
/// The counters of a condition: false and true, then the same for when it was decisive.
const OF_CONDITION: usize = 4;

/// Every decision in some contracts.
#[derive(Default)]
pub struct Decisions {
    pub(super) probes: Vec<Probe>,
    numbers: HashMap<Span, usize>,
}

pub struct Probe {
    pub(super) requirement: usize,
    pub(super) on_stimulus: bool,
    kind: DecisionKind,
    case: Option<String>,
    wording: Wording,
    formula: Formula,
    /// Each with whether traffic can change it, as it cannot a parameter.
    conditions: Vec<(Wording, bool)>,
}

impl Decisions {
    pub fn find(sources: &Sources, files: &[ast::File]) -> Self {
        let (mut found, mut requirement) = (Self::default(), 0);
        for ast in files {
            for item in &ast.items {
                let Item::Requirement(written) = item else { continue };
                for (kind, case, expr) in decisions_of(written) {
                    let mut conditions = Vec::new();
                    found.numbers.insert(expr.span, found.probes.len());
                    found.probes.push(Probe {
                        requirement,
                        on_stimulus: kind == DecisionKind::Precondition && written.obligation.is_some(),
                        kind,
                        case: case.map(|case| case.text.clone()),
                        wording: wording(sources, expr),
                        formula: Formula::read(expr, &mut conditions),
                        conditions: conditions.iter().map(|condition| (wording(sources, condition), false)).collect(),
                    });
                }
                requirement += 1;
            }
        }
        found
    }

    /// `None` for what is no decision of a requirement, such as a handler's `when`.
    pub fn number(&self, expr: &Expr) -> Option<usize> {
        self.numbers.get(&expr.span).copied()
    }

    pub fn depends_on_traffic(&mut self, decision: usize, condition: usize) {
        self.probes[decision].conditions[condition].1 = true;
    }
}

/// The words of an expression, without comments and line breaks.
fn wording(sources: &Sources, expr: &Expr) -> Wording {
    let uncommented = sources.text(expr.span).lines().filter_map(|line| line.split('#').next()?.split("//").next());
    let (file, line) = sources.file_and_line(expr.span);
    Wording { text: one_line(&uncommented.collect::<Vec<_>>().join(" ")), file: file.to_owned(), line }
}

/// Each with its case, in the order written.
fn decisions_of(requirement: &ast::Requirement) -> Vec<(DecisionKind, Option<&Name>, &Expr)> {
    let mut decisions = Vec::new();
    for clause in &requirement.trigger.clauses {
        if let Clause::When(condition) = clause {
            decisions.push((DecisionKind::Precondition, None, condition));
        }
    }
    let cases = requirement.cases.iter().map(|case| (Some(&case.name), case.when.as_ref(), &case.ensures));
    for (case, when, ensures) in [(None, None, &requirement.ensures)].into_iter().chain(cases) {
        decisions.extend(when.map(|when| (DecisionKind::Case, case, when)));
        decisions.extend(ensures.iter().map(|ensure| (DecisionKind::Postcondition, case, &ensure.condition)));
    }
    decisions
}

impl Probe {
    pub(super) fn counters(&self) -> usize {
        OF_OUTCOME + OF_CONDITION * self.conditions.len()
    }

    pub(super) fn count(&self, values: &[u64], counters: &mut [u64]) {
        let values = &values[..self.conditions.len()];
        let counter = |condition: usize| OF_OUTCOME + OF_CONDITION * condition + values[condition] as usize;
        for condition in (0..values.len()).filter(|&condition| values[condition] != UNKNOWN) {
            counters[counter(condition)] += 1;
        }
        if let Some(outcome) = self.formula.outcome(values) {
            counters[usize::from(outcome)] += 1;
            self.formula.decisive(values, &mut |condition| counters[counter(condition) + 2] += 1);
        }
    }

    /// Leaves out what no traffic can change.
    pub(super) fn coverage(&self, counters: &[u64]) -> Option<Decision> {
        let truths = |counters: &[u64]| Truths { failed: counters[0], held: counters[1] };
        let conditions = self.conditions.iter().zip(counters[OF_OUTCOME..].chunks(OF_CONDITION));
        let conditions: Vec<_> = conditions
            .filter(|((_, varies), _)| *varies)
            .map(|((wording, _), counters)| Condition {
                wording: wording.clone(),
                values: truths(counters),
                decisive: truths(&counters[2..]),
            })
            .collect();
        (!conditions.is_empty()).then(|| Decision {
            kind: self.kind,
            case: self.case.clone(),
            wording: self.wording.clone(),
            outcomes: truths(counters),
            conditions,
        })
    }
}
