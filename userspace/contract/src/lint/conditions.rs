//! Finds conditions that never hold, requirements that never fail, and cases that overlap or leave a hole.

use crate::diagnostic::Diagnostic;
use crate::hir::{Hir, Id, Judgement, Op, Phase, Rule, Step, Type};
use crate::logic::{Bit, Reasoner, TermId};
use crate::source::Span;
use crate::syntax::ast::{Case, Clause, Item, Operator, Statement};

/// Examines the rules that one requirement or handler has become, one for each message that it names.
pub fn warnings(hir: &Hir, item: &Item, rules: &[&Rule]) -> Vec<Diagnostic> {
    let mut found = rules.iter().map(|rule| Examiner::new(hir, item, rule).run());
    // A condition may well be there to tell those messages apart.
    let mut common = found.next().unwrap_or_default();
    for others in found {
        common.retain(|warning| {
            others.iter().any(|other| (other.span, &other.message) == (warning.span, &warning.message))
        });
    }
    common
}

struct Examiner<'a> {
    hir: &'a Hir,
    rule: &'a Rule,
    /// The requirement's id and cases.
    id: Span,
    cases: &'a [Case],
    /// Where the conditions that are still to come are written.
    spans: std::vec::IntoIter<Span>,
    reasoner: Reasoner,
    /// The conditions that hold at this point of a requirement.
    context: Vec<TermId>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Examiner<'a> {
    fn new(hir: &'a Hir, item: &'a Item, rule: &'a Rule) -> Self {
        let (clauses, body, cases, id) = match item {
            Item::Requirement(ast) => (&ast.trigger.clauses[..], &[][..], &ast.cases[..], ast.id.span),
            Item::Handler(ast) => (&ast.trigger.clauses[..], &ast.body[..], &[][..], rule.span),
            Item::Declaration(..) => unreachable!("a declaration becomes no rule"),
        };
        let mut spans: Vec<Span> = clauses.iter().filter_map(clause_span).collect();
        add_statement_spans(body, &mut spans);
        let mut reasoner = Reasoner::new();
        let context = reasoner.enter(hir, rule);
        Self { hir, rule, id, cases, spans: spans.into_iter(), reasoner, context, warnings: Vec::new() }
    }

    fn run(mut self) -> Vec<Diagnostic> {
        let reached = self.reasoner.all_hold(self.hir, &self.context);
        if self.reasoner.impossible(&[reached]) {
            let help = "its condition contradicts itself, or that of a message around it";
            return vec![Diagnostic::at(self.rule.span, "no packet can be this message").help(help)];
        }
        self.steps(&self.rule.steps, reached);
        self.warnings
    }

    fn warn(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.warnings.push(Diagnostic::at(span, message).help(help));
    }

    fn steps(&mut self, steps: &'a [Step], reached: Bit) {
        let (hir, in_handler) = (self.hir, self.rule.phase == Phase::Handler);
        for step in steps {
            match step {
                // These are an invariant's, and other handlers may well break it.
                Step::When(..) | Step::Judge(_) if in_handler => {}
                // The last one is not written: it is that some case applies.
                Step::When(_, body) if self.spans.len() == 0 => self.steps(body, reached),
                Step::When(condition, body) => {
                    let holds = self.reasoner.condition(hir, *condition).holds;
                    if self.can_hold(reached, holds) {
                        self.assume(*condition);
                        let reached = self.reasoner.circuit.and(reached, holds);
                        self.steps(body, reached);
                    }
                }
                Step::If(condition, then, otherwise) => {
                    let truth = self.reasoner.condition(hir, *condition);
                    self.can_hold(reached, truth.holds);
                    for (excluded, body) in [(truth.fails, then), (truth.holds, otherwise)] {
                        let reached = self.reasoner.circuit.and(reached, !excluded);
                        self.steps(body, reached);
                    }
                }
                Step::For(_, _, body) => {
                    if in_handler {
                        self.reasoner.terms.change_state();
                    }
                    self.steps(body, reached);
                }
                Step::Freeze(frozen) => self.reasoner.terms.freeze(hir, *frozen),
                Step::Judge(judgement) => self.judgement(judgement, reached),
                Step::Open(site) => self.obligation(*site, reached),
                &Step::Start(_, earliest, latest) => {
                    self.window([earliest, latest], reached);
                    self.reasoner.terms.change_state();
                }
                _ => self.reasoner.terms.change_state(),
            }
        }
    }

    fn assume(&mut self, condition: Id) {
        let parts = self.hir.conjuncts(condition).into_iter();
        self.context.extend(parts.map(|part| self.reasoner.terms.of(self.hir, part)));
    }

    /// Takes the next written condition, and warns if it cannot hold where it stands.
    fn can_hold(&mut self, reached: Bit, holds: Bit) -> bool {
        let span = self.spans.next().unwrap_or(self.rule.span);
        let never = self.reasoner.impossible(&[reached, holds]);
        if never && !self.reasoner.impossible(&[reached]) {
            let help = if self.reasoner.impossible(&[holds]) {
                "it contradicts itself, or asks for a value that a field is too narrow for"
            } else {
                "it contradicts the message's own condition, or an earlier one of this rule"
            };
            self.warn(span, "this condition never holds", help);
        }
        !never
    }

    fn window(&mut self, ends: [Id; 2], reached: Bit) {
        let ends = ends.map(|end| self.reasoner.terms.of(self.hir, end));
        let in_order = self.reasoner.terms.make(Op::Binary(Operator::AtMost), Type::Bool, &ends);
        let in_order = self.reasoner.truth(self.hir, in_order).holds;
        if self.reasoner.impossible(&[reached, in_order]) && !self.reasoner.impossible(&[reached]) {
            self.warn(self.id, "a window of this rule ends before it begins", "both of its ends count from the packet");
        }
    }

    fn obligation(&mut self, site: usize, reached: Bit) {
        let hir = self.hir;
        let Some(obligation) = &hir.sites[site].obligation else { return };
        self.window([obligation.after, obligation.within], reached);
        for (index, watch) in obligation.watches.iter().enumerate() {
            let conditions = self.reasoner.matching(hir, obligation.level, watch);
            let matches = self.reasoner.all_hold(hir, &conditions);
            if self.reasoner.impossible(&[reached, matches]) {
                let message = format!("no `{}` can match what this requirement says", hir.messages[watch.message].name);
                self.warn(
                    self.id,
                    message,
                    "its `matching` contradicts itself, the message's own condition or a `when`",
                );
            } else if index == 0 {
                self.context.extend(conditions);
                let reached = self.reasoner.circuit.and(reached, matches);
                self.cases(&obligation.judgement, reached);
            }
        }
    }

    fn judgement(&mut self, judgement: &Judgement, reached: Bit) {
        let fails = self.reasoner.verdict(self.hir, judgement).fails;
        if self.reasoner.impossible(&[reached, fails]) {
            self.warn(self.id, "this requirement can never fail", "ensure something that its conditions leave open");
        }
        self.cases(judgement, reached);
    }

    fn cases(&mut self, judgement: &Judgement, reached: Bit) {
        let hir = self.hir;
        let terms: Vec<TermId> = judgement.cases.iter().map(|(when, _)| self.reasoner.terms.of(hir, *when)).collect();
        let mut untaken = reached;
        for (index, (case, &term)) in self.cases.iter().zip(&terms).enumerate() {
            let (truth, name) = (self.reasoner.truth(hir, term), &case.name.text);
            if self.reasoner.impossible(&[untaken, truth.holds]) {
                let help = if self.reasoner.impossible(&[reached, truth.holds]) {
                    "its condition never holds here"
                } else {
                    "the first case that holds applies, and those before it leave it nothing"
                };
                self.warn(case.name.span, format!("the case `{name}` is never reached"), help);
            } else if case.when.is_some() {
                self.overlaps(&terms, index);
            }
            untaken = self.reasoner.circuit.and(untaken, truth.fails);
        }
        if let Some(last) = self.cases.last()
            && let Some(values) = self.reasoner.witness(hir, &self.context, &terms, untaken)
        {
            let help = format!("none applies when {values}; add a case with `otherwise`, or narrow the `when`");
            self.warn(last.name.span, "the cases leave a hole", help);
        }
    }

    /// Warns of the first earlier case that takes packets from this one.
    fn overlaps(&mut self, terms: &[TermId], later: usize) {
        let found = (0..later).find_map(|earlier| {
            let pair = [terms[earlier], terms[later]];
            let both = self.reasoner.all_hold(self.hir, &pair);
            Some((&self.cases[earlier].name.text, self.reasoner.witness(self.hir, &self.context, &pair, both)?))
        });
        if let Some((earlier, values)) = found {
            let name = &self.cases[later].name;
            let help = format!("both hold when {values}, and then `{}` does not apply", name.text);
            self.warn(name.span, format!("the cases `{earlier}` and `{}` overlap", name.text), help);
        }
    }
}

/// A loop over one kind of element has a condition too.
fn clause_span(clause: &Clause) -> Option<Span> {
    match clause {
        Clause::When(condition) => Some(condition.span),
        Clause::For(binder) => Some(binder.message.as_ref()?.span),
        Clause::Let(..) => None,
    }
}

fn add_statement_spans(statements: &[Statement], spans: &mut Vec<Span>) {
    for statement in statements {
        match statement {
            Statement::If(condition, then, otherwise) => {
                spans.push(condition.span);
                for block in [then, otherwise] {
                    add_statement_spans(block, spans);
                }
            }
            Statement::For(binder, body) => {
                spans.extend(binder.message.as_ref().map(|name| name.span));
                add_statement_spans(body, spans);
            }
            _ => {}
        }
    }
}
