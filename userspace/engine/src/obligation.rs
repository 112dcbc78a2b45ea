//! Opens obligations, and starts and stops timers.

use wirejudge_contract::program::{Site, Stance, Watch, slot};
use wirejudge_model::Reason;
use wirejudge_wire::flag;

use crate::agenda::{Handle, Request};
use crate::court::Court;
use crate::hearing::{Hearing, reason};
use crate::ones;
use crate::pending::{Origin, Pending};
use crate::recent::{Recent, STRAYS};
use crate::rulebook::Evidence;

/// How many timers can start one another with no packet in between, so that no silence takes long to judge.
pub const MOST_RESTARTS: u32 = 1000;
/// No window is longer, so that times cannot overflow.
const LONGEST_WINDOW: i64 = 1 << 58;

impl Hearing<'_> {
    /// Timers are keyed by link. Obligations are not, so that a reaction on another link can be noticed.
    #[inline(always)]
    fn key(&self, site: &Site, words: &[u64]) -> u64 {
        self.rulebook.hashing.key(self.keys, site.scope, words)
            ^ if site.stance == Stance::Timer { self.keys.link } else { 0 }
    }

    #[inline(never)]
    pub fn open(&mut self, index: usize, slots: &mut [u64]) {
        let (rulebook, now) = (self.rulebook, self.now);
        let (site, arguments) = (&rulebook.program.sites[index], rulebook.program.arguments);
        if !self.holds(site.scope) {
            return;
        }
        if site.stance == Stance::Timer {
            self.cancel(index, arguments + Site::PREAMBLE, slots);
            self.shelve();
        }
        let (&[doubt, high, low, after, within], mut rest) =
            slots[arguments..].split_first_chunk().expect("the preamble is given");
        if doubt != 0 {
            return self.refuse(index, reason(doubt), slots);
        }
        let (shard, subject) = (self.keys.shard(site.scope), rulebook.is_subject([high, low]));
        if self.court.restarts_left == 0 || !self.court.agenda.has_room(index, shard, subject) {
            return self.refuse(index, Reason::TableFull, slots);
        }
        self.court.new_keys.clear();
        for &Watch { key_words, idle, .. } in &site.watches {
            let words;
            (words, rest) = rest.split_at(key_words);
            let key = (!idle).then(|| self.key(site, words));
            self.court.new_keys.push(key);
        }
        let excuse = if self.may_need_excuse() { self.excuse(site) } else { None };
        let exhibit = (rulebook.settings.evidence != Evidence::None).then(|| self.exhibit().map(Box::new)).flatten();

        let (Court { agenda, new_keys: keys, restarts_left, .. }, due) = (&mut *self.court, now + bounded(within));
        let request = Request { site: index, shard, subject, keys, kept: &rest[..site.kept_words], due };
        let Some((handle, pending)) = agenda.add(request) else { return self.refuse(index, Reason::TableFull, slots) };
        pending.origin = Origin::new(self.frame, self.captured.record.time, self.packet, self.keys);
        (pending.responsible, pending.subject, pending.excuse, pending.reprieves) = ([high, low], subject, excuse, 0);
        (pending.opened, pending.starts, pending.due) = (now, now + bounded(after), due);
        pending.remaining = if site.stance == Stance::Timer { *restarts_left - 1 } else { site.times };
        (pending.accusation, pending.exhibit) = (None, exhibit);
        for watch in &site.watches {
            slots[watch.watching] |= watch.bit;
        }
        if site.stance == Stance::Prompted {
            self.court.suspect(handle);
        }
    }

    #[inline(always)]
    fn may_need_excuse(&self) -> bool {
        self.rulebook.has_subjects()
            || self.is_late()
            || self.court.forgot.is_some()
            || self.packet.has(flag::PROTECTED)
    }

    /// Why what is being opened must not fail, if that is clear already.
    #[inline(never)]
    fn excuse(&mut self, site: &Site) -> Option<Reason> {
        let (court, shard) = (&mut *self.court, self.keys.shard(site.scope));
        let went_astray = |watch: &Watch| {
            let hash = court.new_keys[0].unwrap_or(0) ^ self.rulebook.program.lookouts[watch.lookout].salt;
            court.strays.members(shard, hash, self.now) & watch.bit != 0
        };
        let mut alike = site.watches.iter().filter(|watch| !watch.idle && watch.key_words == site.watches[0].key_words);
        if matches!(site.stance, Stance::Expect | Stance::Allow) && alike.any(went_astray) {
            court.coverage.displaced.set(shard, self.now, Reason::Reordering);
            return Some(Reason::Reordering);
        }
        let misled = court.forgot.filter(|_| site.stateful && site.stance != Stance::Timer);
        // IPsec may have discarded the packet around this one.
        let maybe_discarded = site.stance == Stance::Expect && self.packet.has(flag::PROTECTED);
        self.is_late().then_some(Reason::Reordering).or(misled).or(maybe_discarded.then_some(Reason::UnknownState))
    }

    /// Gives up on an obligation that cannot be opened.
    #[cold]
    fn refuse(&mut self, index: usize, reason: Reason, slots: &[u64]) {
        let site = &self.rulebook.program.sites[index];
        match site.stance {
            Stance::Timer => self.court.timers_refused[index] += u64::from(self.owned && reason == Reason::TableFull),
            // Its reaction will seem to have no cause.
            Stance::Expect | Stance::Allow => {
                self.court.coverage.unexplained.set(self.keys.shard(site.scope), self.now, reason);
            }
            Stance::Forbid | Stance::Prompted => {}
        }
        if self.owned && site.members.is_empty() {
            self.court.count(site.requirement, Some(reason));
        } else if self.owned {
            let keys: usize = site.watches.iter().map(|watch| watch.key_words).sum();
            let applying = slots[self.rulebook.program.arguments + Site::PREAMBLE + keys];
            ones(applying).for_each(|member| self.court.count(site.members[member], Some(reason)));
        }
    }

    fn timer(&self, index: usize, key: &[u64]) -> Option<Handle> {
        let site = &self.rulebook.program.sites[index];
        let mut timer = None;
        self.court
            .agenda
            .under(index, 0, self.key(site, &key[..site.watches[0].key_words]), |handle, _| timer = Some(handle));
        timer
    }

    /// A timer that ran through a gap, or was started out of order, may have been stopped unseen.
    pub fn inspect(&mut self, index: usize, slots: &mut [u64]) {
        let timer =
            self.timer(index, &slots[self.rulebook.program.arguments..]).map(|handle| self.court.agenda.get(handle));
        let (coverage, scope) = (&self.court.coverage, self.rulebook.program.sites[index].scope);
        let timer = timer.filter(|&Pending { excuse, opened, origin, .. }| {
            excuse.is_none() && *opened > coverage.stale_until(&origin.keys, origin.link.group, scope).0
        });
        slots[slot::RESULT as usize..][..2].copy_from_slice(&timer.map_or([0, 0], |timer| [1, timer.starts]));
        self.court.witness = timer.map(|timer| (timer.origin.frame, timer.opened)).or(self.court.witness);
    }

    /// Stops the timer whose key starts at this slot, and says whether it was running.
    fn cancel(&mut self, index: usize, key: usize, slots: &mut [u64]) -> bool {
        let timer = self.timer(index, &slots[key..]);
        timer.map(|handle| self.court.close(self.rulebook, handle, slots)).is_some()
    }

    /// If the timer does not run on this link, it may be meant on another: one direction alone may be tagged.
    pub fn stop(&mut self, index: usize, slots: &mut [u64]) {
        let (site, key) = (&self.rulebook.program.sites[index], self.rulebook.program.arguments);
        if !self.cancel(index, key, slots) && self.rulebook.has_subjects() && self.holds(site.scope) {
            let key = self.key(site, &slots[key..][..site.watches[0].key_words]) ^ self.keys.link ^ site.salt;
            self.court.stray_stops.insert(Recent::<STRAYS>::place(self.keys.shard(site.scope), key), key, self.now, ());
        }
    }
}

fn bounded(duration: u64) -> u64 {
    (duration as i64).clamp(0, LONGEST_WINDOW) as u64
}
