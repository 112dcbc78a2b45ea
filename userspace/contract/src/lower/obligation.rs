//! Lowers opening an obligation, and matching a packet against those that are open.

use super::Lowerer;
use super::rule::Occasion;
use super::value::{Value, ZERO};
use crate::hir::{Id, Obligation, Rule};
use crate::ir::Operand;
use crate::program::{Basis, Call, Stance};

impl<'a> Lowerer<'a> {
    pub(super) fn open(&mut self, site: usize, rule: &Rule) {
        if !self.join_bundle(site) {
            let captures = self.hir.obligation(site).captures.iter().flat_map(|&kept| self.capture(kept)).collect();
            self.open_with(site, rule, captures);
        }
    }

    pub(super) fn capture(&mut self, kept: Id) -> Vec<Operand> {
        self.evaluate(kept).flattened(self.type_of(kept).words()).collect()
    }

    pub(super) fn open_with(&mut self, site: usize, rule: &Rule, captures: Vec<Operand>) {
        let obligation = self.hir.obligation(site);
        let from = self.evaluate(obligation.from);
        let [high, low] = [0, 1].map(|half| self.b.select(from.doubt, 0, from.words[half]));
        let keys = obligation.watches.iter().flat_map(|watch| &watch.keys).map(|&(kept, _)| kept);
        let (window_and_keys, doubt) = self.key([obligation.after, obligation.within].into_iter().chain(keys));
        let mut words = [vec![doubt, high, low], window_and_keys, captures].concat();
        self.fill(&rule.summary, &mut words);
        self.fill(&obligation.description, &mut words);
        self.call(Call::Open(site), &words);
    }

    /// Tries a packet against what a watch finds under the key of the last glance.
    pub(super) fn try_candidates(&mut self, site: usize, watch: usize, doubt: Operand) {
        let (obligation, bundle) = (self.hir.obligation(site), self.selection.bundle(site).map(|(bundle, _)| bundle));
        let settled = self.b.variable(0);
        self.call(Call::First { site, watch }, &[]);
        self.repeat(|this| {
            let found = this.result(0);
            let exhausted = this.b.not(found);
            this.leave_if(exhausted);
            let untimely = this.result(1);
            let doubt = this.b.or(doubt, untimely);

            let outer = this.pinned.clone();
            let captures = bundle.map_or(&obligation.captures, |bundle| &bundle.captures);
            this.pin_captures(captures, this.program.captures + usize::from(bundle.is_some()));
            match bundle {
                Some(bundle) if watch == 0 => this.try_bundle(bundle, settled, doubt),
                _ => this.try_candidate(obligation, watch, doubt),
            }
            this.pinned = outer;
            this.call(Call::Next, &[]);
        });
    }

    fn pin_captures(&mut self, captures: &[Id], first_slot: usize) {
        let mut slots = first_slot as u32..;
        for &kept in captures {
            let mut words: Vec<Operand> =
                slots.by_ref().take(self.type_of(kept).words() + 1).map(|slot| self.b.load(slot)).collect();
            let doubt = words.pop().unwrap_or(ZERO);
            self.pinned.insert(kept, Value::new(&words, doubt));
        }
    }

    /// A reaction that surely matches ends the search. An event that cancels goes on to all.
    fn try_candidate(&mut self, obligation: &'a Obligation, watch: usize, doubt: Operand) {
        let rest = self.evaluate(obligation.watches[watch].residue);
        let possible = self.may_be_true(&rest);
        self.when(possible, |this| {
            let doubt = this.b.or(doubt, rest.doubt);
            if watch == 0 && obligation.stance != Stance::Forbid {
                this.unless(doubt, |this| this.judge_reaction(obligation));
            }
            this.call(Call::Matched, &[doubt]);
            if watch == 0 {
                let sure = this.b.not(doubt);
                this.leave_if(sure);
            }
        });
    }

    pub(super) fn judge_reaction(&mut self, obligation: &'a Obligation) {
        let summary = &obligation.watches[0].summary;
        self.judge(&obligation.judgement, Occasion { summary, basis: Basis::State, essential: false, reaction: true });
    }
}
