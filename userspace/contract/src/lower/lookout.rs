//! Gathers the watches that look for the same packets under the same key, and offers a packet to each such group once.

use foldhash::{HashMap, HashSet};

use super::Lowerer;
use super::value::Value;
use crate::fingerprint::hash;
use crate::hir::{Hir, Id, LEVELS, MessageId, uses};
use crate::ir::Operand;
use crate::program::{Call, Lookout, Site, Stance, Watch, slot};
use crate::selection::Selection;

/// Also tells each site of its lookouts. On each message, those of reactions come before those that cancel.
pub fn gather(hir: &Hir, selection: &Selection, sites: &mut [Site], mut slot: impl FnMut() -> usize) -> Vec<Lookout> {
    let mut lookouts = Vec::<Lookout>::new();
    for message in 0..hir.messages.len() {
        let mut watches = selection.watches(message).to_vec();
        watches.sort_by_key(|&(_, watch)| watch > 0);
        let mut latest = HashMap::default();
        for (number, index) in watches {
            let (site, obligation) = (&mut sites[number], hir.obligation(number));
            let watch = &obligation.watches[index];
            let seen: Vec<Id> = watch.keys.iter().map(|&(_, seen)| seen).collect();
            let alike = (obligation.level, watch.filter, seen, site.scope as u8, index > 0);
            let joined = latest.entry(alike).or_insert(lookouts.len());
            if lookouts.get(*joined).is_none_or(|lookout| lookout.members.len() == u64::BITS as usize) {
                *joined = lookouts.len();
                let (scope, key_words) = (site.scope, site.watches[index].key_words);
                let (members, watching) = (Vec::new(), slot());
                lookouts.push(Lookout { message, scope, key_words, members, watching, explaining: 0, salt: 0 });
            }
            let lookout = &mut lookouts[*joined];
            let bit = 1 << lookout.members.len();
            lookout.members.push((number, index));
            lookout.explaining |= if matches!(site.stance, Stance::Expect | Stance::Allow) { bit } else { 0 };
            lookout.salt = hash((lookout.salt, site.salt, index));
            let Lookout { key_words, watching, .. } = *lookout;
            site.watches[index] = Watch { key_words, idle: false, lookout: *joined, bit, watching };
        }
    }
    lookouts
}

impl Lowerer<'_> {
    /// Offers a packet to the obligations that watch for its message.
    pub(super) fn watch(&mut self, message: MessageId, view: &Value) {
        // The stimulus is another packet: all that is left of it are the captures.
        let own = std::mem::replace(&mut self.variables, [0; LEVELS]);
        let lookouts = self.program.lookouts.iter().enumerate().filter(|(_, lookout)| lookout.message == message);
        self.work_out_shared_keys(lookouts.clone().map(|(_, lookout)| lookout), view);
        for (number, lookout) in lookouts {
            let (site, index) = lookout.members[0];
            let (obligation, watching) = (self.hir.obligation(site), self.watching(lookout));
            self.with_variable(obligation.level, view, |this| {
                this.when(watching, |this| {
                    let filter = this.evaluate(obligation.watches[index].filter);
                    let possible = this.may_be_true(&filter);
                    this.when(possible, |this| {
                        let (key, doubt) = this.key(obligation.watches[index].keys.iter().map(|&(_, seen)| seen));
                        let search = |this: &mut Self| this.search(number, &key, filter.doubt);
                        this.branch(doubt, true, |this| this.turn_all_blind(lookout, watching, doubt), search);
                    });
                });
            });
        }
        self.variables = own;
    }

    /// With subjects these lookouts see every packet, so a key that several of them need is best worked out for all.
    fn work_out_shared_keys<'l>(&mut self, lookouts: impl Iterator<Item = &'l Lookout>, view: &Value) {
        let mut needed = HashSet::default();
        for lookout in lookouts.filter(|lookout| lookout.explaining != 0 && !self.selection.is_empty(0)) {
            let (site, index) = lookout.members[0];
            let obligation = self.hir.obligation(site);
            for &(_, seen) in &obligation.watches[index].keys {
                if !needed.insert(seen) && self.hir[seen].uses & uses::STATE == 0 {
                    self.with_variable(obligation.level, view, |this| this.evaluate(seen));
                }
            }
        }
    }

    /// A bit for each member that may take an interest in a packet.
    fn watching(&mut self, lookout: &Lookout) -> Operand {
        let open = self.b.load(lookout.watching as u32);
        if self.selection.is_empty(0) {
            return open;
        }
        // A subject's reaction is of interest even when nothing is open: its stimulus may have been captured after it.
        let given = self.b.load(slot::GIVEN);
        let has_subjects = self.b.bits(given, 0, 1);
        let anyway = self.b.select(has_subjects, lookout.explaining, 0);
        self.b.or(open, anyway)
    }

    fn turn_all_blind(&mut self, lookout: &Lookout, watching: Operand, doubt: Operand) {
        for (&(site, _), bit) in lookout.members.iter().zip(0..) {
            let watching = self.b.bits(watching, bit, 1);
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
                    this.try_candidates(site, watch, doubt);
                });
            }
        });
    }
}
