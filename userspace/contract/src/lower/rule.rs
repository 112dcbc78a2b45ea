//! Lowers the steps of requirements and handlers.

use super::Lowerer;
use super::value::ZERO;
use crate::hir::{Assertion, Id, Judgement, Phase, Rule, Source, Step, Text, uses};
use crate::ir::{Operand, Stmt};
use crate::program::{Basis, Call, Check, Tallied, slot};

/// What a judgement's findings are about.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub summary: &'a Text,
    pub basis: Basis,
    pub essential: bool,
    pub reaction: bool,
}

impl<'a> Lowerer<'a> {
    pub(super) fn rule(&mut self, rule: &'a Rule) {
        self.steps(rule, &rule.steps);
    }

    pub(super) fn freeze(&mut self, frozen: Id) {
        let value = self.evaluate(self.hir[frozen].args[0]);
        self.pinned.insert(frozen, value);
    }

    pub(super) fn steps(&mut self, rule: &'a Rule, steps: &'a [Step]) {
        for step in steps {
            self.step(rule, step);
        }
    }

    fn step(&mut self, rule: &'a Rule, step: &'a Step) {
        match *step {
            Step::When(condition, ref body) => {
                self.given(&self.hir.conjuncts(condition), &mut |this| this.steps(rule, body));
            }
            Step::If(condition, ref then, ref otherwise) if otherwise.is_empty() => {
                self.possibly(&self.hir.conjuncts(condition), &mut |this| this.sure_or_not(rule, then));
            }
            Step::If(condition, ref then, ref otherwise) => {
                let condition = self.evaluate(condition);
                let (holds, fails) = (self.is_true(&condition), self.is_false(&condition));
                if self.uncertainty != ZERO {
                    // Each side once: lowering both again for an unknown condition would double at every level.
                    for (excluded, body) in [(fails, then), (holds, otherwise)] {
                        self.unless(excluded, |this| this.steps(rule, body));
                    }
                    return;
                }
                let unless_it_holds = |this: &mut Self| {
                    let unknown = this.b.not(fails);
                    let either =
                        |this: &mut Self| this.unsure(|this| [then, otherwise].map(|body| this.steps(rule, body)));
                    this.branch(unknown, true, either, |this| this.steps(rule, otherwise));
                };
                self.branch(holds, false, |this| this.steps(rule, then), unless_it_holds);
            }
            Step::For(level, collection, ref body) => {
                self.iterate(collection, &mut |this, element| {
                    // An earlier turn of the loop may have changed what was read before it.
                    this.epoch += u32::from(rule.phase == Phase::Handler);
                    this.with_variable(level, element, |this| this.steps(rule, body));
                });
            }
            Step::Freeze(frozen) => self.freeze(frozen),
            Step::Judge(ref judgement) => {
                let basis = match rule.source {
                    _ if rule.uses & uses::COMPLETENESS != 0 => Basis::Absence,
                    Source::Timer(_) => Basis::Absence,
                    Source::Message(_) if rule.stateful => Basis::State,
                    Source::Message(_) => Basis::Packet,
                };
                let occasion = Occasion {
                    summary: &rule.summary,
                    basis,
                    essential: rule.phase == Phase::Essential,
                    reaction: false,
                };
                self.unless(self.uncertainty, |this| this.judge(judgement, occasion));
            }
            Step::Open(site) => self.open(site, rule),
            Step::Assign(stored, value) => self.assign(stored, value),
            Step::Insert(set, value) => self.insert(set, value),
            Step::Remove(set, value) => self.remove(set, value),
            Step::Advance(stored, event) => self.advance(stored, event),
            Step::Forget(target) => self.forget(target),
            Step::Start(timer, earliest, latest) => self.start_timer(timer, earliest, latest),
            Step::Cancel(timer) => self.cancel_timer(timer),
            Step::Note(noted) => self.unless(self.uncertainty, |this| this.call(Call::Note(noted), &[])),
        }
    }

    /// Runs `body` if all the conditions are known to hold.
    pub(super) fn given(&mut self, conditions: &[Id], body: &mut dyn FnMut(&mut Self)) {
        let Some((first, rest)) = self.first_and_rest(conditions) else { return body(self) };
        let holds = self.is_true(&first);
        self.when(holds, |this| this.given(rest, body));
    }

    /// Runs `body` unless one of the conditions is known not to hold.
    fn possibly(&mut self, conditions: &[Id], body: &mut dyn FnMut(&mut Self)) {
        let Some((first, rest)) = self.first_and_rest(conditions) else { return body(self) };
        self.unless_false(&first, |this| this.possibly(rest, body));
    }

    /// Each condition gets a branch of its own, but a very long list is cut down first, to bound the nesting.
    fn first_and_rest<'c>(&mut self, conditions: &'c [Id]) -> Option<(super::Value, &'c [Id])> {
        let (&first, rest) = conditions.split_first()?;
        let (merged, rest) = rest.split_at(rest.len().saturating_sub(8));
        let first = merged.iter().fold(self.evaluate(first), |all, &next| {
            let next = self.evaluate(next);
            self.both(&all, &next)
        });
        Some((first, rest))
    }

    fn unless_false(&mut self, condition: &super::Value, body: impl FnOnce(&mut Self)) {
        let possible = self.may_be_true(condition);
        self.when(possible, |this| {
            let holds = this.is_true(condition);
            let unknown = this.b.not(holds);
            let uncertainty = this.b.either(this.uncertainty, unknown);
            this.with_uncertainty(uncertainty, body);
        });
    }

    /// Lowers a handler's steps twice, so that where it is certain that they run, they need not ask.
    fn sure_or_not(&mut self, rule: &'a Rule, steps: &'a [Step]) {
        let sure = |this: &mut Self| this.with_uncertainty(ZERO, |this| this.steps(rule, steps));
        self.branch(self.uncertainty, true, |this| this.unsure(|this| this.steps(rule, steps)), sure);
    }

    fn unsure<T>(&mut self, body: impl FnOnce(&mut Self) -> T) {
        self.with_uncertainty(Operand::Const(1), |this| drop(body(this)));
    }

    fn with_uncertainty(&mut self, uncertainty: Operand, body: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.uncertainty, uncertainty);
        body(self);
        self.uncertainty = outer;
    }

    pub(super) fn judge(&mut self, judgement: &'a Judgement, occasion: Occasion<'a>) {
        let Some(requirement) = self.selection.number(judgement.requirement) else {
            if occasion.essential {
                self.screen(judgement);
            }
            return;
        };
        let occasion = Occasion { basis: occasion.basis.max(judgement.basis), ..occasion };
        let tallied = Tallied { requirement, case: None };
        self.count(tallied);
        // Most requirements have one postcondition, and then one branch takes a packet that passes past all the rest.
        if let ([only], []) = (&judgement.assertions[..], &judgement.cases[..]) {
            let holds = self.evaluate(only.condition);
            let passes = self.is_true(&holds);
            let troubled = self.b.not(passes);
            return self.rarely(troubled, |this| this.weigh(judgement, tallied, occasion));
        }
        self.weigh(judgement, tallied, occasion);
    }

    /// Marks a packet as broken for an essential requirement that was not chosen.
    fn screen(&mut self, judgement: &Judgement) {
        let any_false = |this: &mut Self, assertions: &[Assertion]| {
            assertions.iter().fold(ZERO, |any, assertion| {
                let holds = this.evaluate(assertion.condition);
                let fails = this.is_false(&holds);
                this.b.either(any, fails)
            })
        };
        let in_case = judgement.cases.iter().rev().fold(ZERO, |in_later, (when, assertions)| {
            let (when, fails) = (self.evaluate(*when), any_false(self, assertions));
            let fails = self.b.select(when.first(), fails, in_later);
            self.b.select(when.doubt, 0, fails)
        });
        let in_general = any_false(self, &judgement.assertions);
        let broken = self.b.either(in_general, in_case);
        self.rarely(broken, |this| this.b.push(Stmt::Store(slot::BROKEN, Operand::Const(1))));
    }

    fn weigh(&mut self, judgement: &'a Judgement, tallied: Tallied, occasion: Occasion<'a>) {
        self.assert(&judgement.assertions, tallied, occasion, ZERO, &mut |this, doubt| {
            this.choose_case(&judgement.cases, Tallied { case: Some(0), ..tallied }, occasion, doubt);
        });
    }

    /// Fails at the first assertion that is false. If none is, goes on with the doubt about them all.
    fn assert(
        &mut self,
        assertions: &'a [Assertion],
        tallied: Tallied,
        occasion: Occasion<'a>,
        doubt: Operand,
        then: &mut dyn FnMut(&mut Self, Operand),
    ) {
        let Some((first, rest)) = assertions.split_first() else { return then(self, doubt) };
        let holds = self.evaluate(first.condition);
        let (broken, doubt) = (self.is_false(&holds), self.b.or(doubt, holds.doubt));
        self.branch(
            broken,
            true,
            |this| this.fail(first, tallied, occasion),
            |this| this.assert(rest, tallied, occasion, doubt, then),
        );
    }

    fn choose_case(
        &mut self,
        cases: &'a [(Id, Vec<Assertion>)],
        tallied: Tallied,
        occasion: Occasion<'a>,
        doubt: Operand,
    ) {
        let conclude = |this: &mut Self, doubt: Operand| {
            this.rarely(doubt, |this| this.call(Call::Doubt(tallied.requirement), &[doubt]));
        };
        let Some(((when, assertions), rest)) = cases.split_first() else { return conclude(self, doubt) };
        let when = self.evaluate(*when);
        let taken = |this: &mut Self| {
            this.count(tallied);
            this.assert(assertions, tallied, occasion, doubt, &mut |this, doubt| conclude(this, doubt));
        };
        let next = Tallied { case: tallied.case.map(|case| case + 1), ..tallied };
        self.branch(
            when.doubt,
            true,
            |this| conclude(this, when.doubt),
            |this| this.branch(when.first(), false, taken, |this| this.choose_case(rest, next, occasion, doubt)),
        );
    }

    fn fail(&mut self, assertion: &Assertion, Tallied { requirement, case }: Tallied, occasion: Occasion<'_>) {
        let mut words = Vec::new();
        self.fill(occasion.summary, &mut words);
        self.fill(&assertion.detail, &mut words);
        let Occasion { basis, essential, reaction, .. } = occasion;
        let (summary, detail) = (self.hir.template(occasion.summary), self.hir.template(&assertion.detail));
        let check = Check { requirement, case, basis, essential, reaction, summary, detail };
        self.call(Call::Fail(Box::new(check)), &words);
    }
}
