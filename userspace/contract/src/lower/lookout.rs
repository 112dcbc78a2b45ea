//! Gathers the watches that look for the same packets under the same key, and offers a packet to each such group once.

use foldhash::HashMap;

use super::Lowerer;
use super::value::{Value, ZERO};
use crate::fingerprint::hash;
use crate::hir::{Hir, Id, LEVELS, MessageId, Obligation};
use crate::ir::Operand;
use crate::program::{Call, Lookout, Site, Stance, Watch};
use crate::selection::Selection;

/// Also tells each site of its lookouts. On each message, those of reactions come before those that cancel.
pub fn gather(hir: &Hir, selection: &Selection, sites: &mut [Site]) -> Vec<Lookout> {
    let mut lookouts = Vec::<Lookout>::new();
    for message in 0..hir.messages.len() {
        let mut watches = selection.watches(message).to_vec();
        watches.sort_by_key(|&(_, watch)| watch > 0);
        let mut latest = HashMap::default();
        for (number, index) in watches {
            let (site, obligation) = (&mut sites[number], obligation(hir, number));
            let watch = &obligation.watches[index];
            let seen: Vec<Id> = watch.keys.iter().map(|&(_, seen)| seen).collect();
            let alike = (obligation.level, watch.filter, seen, site.scope as u8, index > 0);
            let joined = latest.entry(alike).or_insert(lookouts.len());
            if lookouts.get(*joined).is_none_or(|lookout| lookout.members.len() == u64::BITS as usize) {
                *joined = lookouts.len();
                let (scope, key_words) = (site.scope, site.watches[index].key_words);
                lookouts.push(Lookout { message, scope, key_words, members: Vec::new(), explaining: 0, salt: 0 });
            }
            let lookout = &mut lookouts[*joined];
            let bit = 1 << lookout.members.len();
            lookout.members.push((number, index));
            lookout.explaining |= if matches!(site.stance, Stance::Expect | Stance::Allow) { bit } else { 0 };
            lookout.salt = hash((lookout.salt, site.salt, index));
            site.watches[index] = Watch { key_words: lookout.key_words, idle: false, lookout: *joined, bit };
        }
    }
    lookouts
}

fn obligation(hir: &Hir, site: usize) -> &Obligation {
    hir.sites[site].obligation.as_ref().expect("only an obligation watches")
}

impl Lowerer<'_> {
    /// Offers a packet to the obligations that watch for its message.
    pub(super) fn watch(&mut self, message: MessageId, view: &Value) {
        // The stimulus is another packet: all that is left of it are the captures.
        let own = std::mem::replace(&mut self.variables, [0; LEVELS]);
        for (number, lookout) in self.program.lookouts.iter().enumerate().filter(|(_, it)| it.message == message) {
            let (site, index) = lookout.members[0];
            let (obligation, mut watching) = (obligation(self.hir, site), ZERO);
            for &(site, _) in &lookout.members {
                let own = self.watching(site);
                watching = self.b.or(watching, own);
            }
            self.with_variable(obligation.level, view, |this| {
                this.when(watching, |this| {
                    let filter = this.evaluate(obligation.watches[index].filter);
                    let possible = this.may_be_true(&filter);
                    this.when(possible, |this| {
                        let (key, doubt) = this.key(obligation.watches[index].keys.iter().map(|&(_, seen)| seen));
                        let search = |this: &mut Self| this.search(number, &key, filter.doubt);
                        this.branch(doubt, true, |this| this.turn_all_blind(lookout, doubt), search);
                    });
                });
            });
        }
        self.variables = own;
    }

    fn watching(&mut self, site: usize) -> Operand {
        self.b.load(self.program.sites[site].watching as u32)
    }

    fn turn_all_blind(&mut self, lookout: &Lookout, doubt: Operand) {
        for &(site, _) in &lookout.members {
            let watching = self.watching(site);
            self.when(watching, |this| this.call(Call::Blind(Some(site)), &[doubt]));
        }
    }

    fn search(&mut self, lookout: usize, key: &[Operand], doubt: Operand) {
        self.call(Call::Glance(lookout), key);
        let hopeful = self.result(0);
        self.when(hopeful, |this| {
            for (&(site, watch), bit) in this.program.lookouts[lookout].members.iter().zip(0..) {
                let hopeful = this.b.bits(hopeful, bit, 1);
                this.when(hopeful, |this| {
                    this.call(Call::First { site, watch }, &[]);
                    this.repeat(|this| this.try_candidate(obligation(this.hir, site), watch, doubt));
                });
            }
        });
    }
}
