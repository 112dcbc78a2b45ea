//! Lowers opening an obligation, and matching a packet against those that are open.

use super::Lowerer;
use super::rule::Occasion;
use super::value::{Value, ZERO};
use crate::hir::{Obligation, Rule};
use crate::ir::Operand;
use crate::program::{Basis, Call, Stance};

impl<'a> Lowerer<'a> {
    pub(super) fn open(&mut self, site: usize, rule: &Rule) {
        let Some(obligation) = &self.hir.sites[site].obligation else { return };
        let from = self.evaluate(obligation.from);
        let [high, low] = [0, 1].map(|half| self.b.select(from.doubt, 0, from.words[half]));
        let keys = obligation.watches.iter().flat_map(|watch| &watch.keys).map(|&(kept, _)| kept);
        let (window_and_keys, doubt) = self.key([obligation.after, obligation.within].into_iter().chain(keys));
        let mut words = [vec![doubt, high, low], window_and_keys].concat();
        for &kept in &obligation.captures {
            words.extend(self.evaluate(kept).flattened(self.type_of(kept).words()));
        }
        self.fill(&rule.summary, &mut words);
        self.fill(&obligation.description, &mut words);
        self.call(Call::Open(site), &words);
    }

    pub(super) fn try_candidate(&mut self, obligation: &'a Obligation, index: usize, doubt: Operand) {
        let found = self.result(0);
        let exhausted = self.b.not(found);
        self.leave_if(exhausted);
        let untimely = self.result(1);
        let doubt = self.b.or(doubt, untimely);

        let outer = self.pinned.clone();
        let mut slots = self.program.captures as u32..;
        for &kept in &obligation.captures {
            let mut words: Vec<Operand> =
                slots.by_ref().take(self.type_of(kept).words() + 1).map(|slot| self.b.load(slot)).collect();
            let doubt = words.pop().unwrap_or(ZERO);
            self.pinned.insert(kept, Value::new(&words, doubt));
        }
        let watch = &obligation.watches[index];
        let rest = self.evaluate(watch.residue);
        let possible = self.may_be_true(&rest);
        self.when(possible, |this| {
            let doubt = this.b.or(doubt, rest.doubt);
            if index == 0 && obligation.stance != Stance::Forbid {
                let occasion =
                    Occasion { summary: &watch.summary, basis: Basis::State, essential: false, reaction: true };
                this.unless(doubt, |this| this.judge(&obligation.judgement, occasion));
            }
            this.call(Call::Matched, &[doubt]);
            let settled = this.result(0);
            this.leave_if(settled);
        });
        self.pinned = outer;
        self.call(Call::Next, &[]);
    }
}
