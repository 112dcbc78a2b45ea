//! Tries a packet against the open obligations.

use wirejudge_contract::program::{Scope, Stance, slot};
use wirejudge_model::Reason;

use crate::agenda::Handle;
use crate::court::Court;
use crate::health::Symptom;
use crate::hearing::{Hearing, reason};
use crate::pending::Accusation;
use crate::recent::Strays;
use crate::{JITTER, ones};

/// The obligations that a packet is being tried against.
#[derive(Default)]
pub struct Search {
    key: u64,
    /// The earliest is last.
    candidates: Vec<Handle>,
    pub current: Handle,
    /// The packet is being tried as an `unless`.
    cancels: bool,
}

impl Hearing<'_> {
    #[inline(never)]
    pub fn glance(&mut self, index: usize, slots: &mut [u64]) {
        let (rulebook, mut hopeful) = (self.rulebook, 0);
        let lookout = &rulebook.program.lookouts[index];
        if self.holds(lookout.scope) {
            let words = &slots[rulebook.program.arguments..][..lookout.key_words];
            let key = rulebook.hashing.key(self.keys, lookout.scope, words);
            for member in ones(slots[lookout.watching]) {
                let (site, watch) = lookout.members[member];
                hopeful |= u64::from(self.court.agenda.may_have(site, watch, key)) << member;
            }
            self.court.search.key = key;
            if rulebook.has_subjects() {
                self.note_stray(index, !hopeful);
            }
        }
        slots[slot::RESULT as usize] = hopeful;
    }

    /// For these members of a lookout the packet found nothing open. Its stimulus may be captured after it.
    #[inline(never)]
    fn note_stray(&mut self, lookout: usize, members: u64) {
        let (lookout, court) = (&self.rulebook.program.lookouts[lookout], &mut *self.court);
        if members & lookout.explaining != 0 {
            let (shard, hash) = (self.keys.shard(lookout.scope), court.search.key ^ lookout.salt);
            court.strays.prefetch(Strays::place(shard, hash));
            court.new_strays.push((shard, hash, members));
            court.unfinished = true;
        }
    }

    #[inline(never)]
    pub fn first(&mut self, index: usize, watch: usize, slots: &mut [u64]) {
        let (rulebook, now) = (self.rulebook, self.now);
        let site = &rulebook.program.sites[index];
        let Court { agenda, search, .. } = &mut *self.court;
        search.cancels = watch > 0;
        search.candidates.clear();
        // A second capture would accuse twice, and a tester cannot be accused.
        let immune =
            site.stance == Stance::Forbid && watch == 0 && (slots[slot::COPY as usize] != 0 || self.from_tester);
        let mut on_link = immune;
        if !immune {
            agenda.under(index, watch, search.key, |handle, pending| {
                let here = site.anywhere || pending.origin.link == self.packet.link;
                on_link |= here;
                if here
                    && pending.origin.frame != self.frame
                    && pending.accusation.is_none()
                    && (watch > 0 || pending.starts <= now)
                {
                    search.candidates.push(handle);
                }
            });
        }
        if !on_link {
            self.stray(index, watch);
        } else if search.candidates.len() > 1 {
            search.candidates.sort_unstable_by_key(|&handle| std::cmp::Reverse(agenda.seniority(handle)));
        }
        self.next(slots);
    }

    /// A reaction that nothing on its link awaits may belong to a stimulus on another link, or to one captured after it.
    #[inline(never)]
    fn stray(&mut self, index: usize, watch: usize) {
        let site = &self.rulebook.program.sites[index];
        let Court { agenda, search, clerk, coverage, .. } = &mut *self.court;
        agenda.under(index, watch, search.key, |handle, _| search.candidates.push(handle));
        if matches!(site.stance, Stance::Expect | Stance::Allow) && watch == 0 && !search.candidates.is_empty() {
            coverage.displaced.set(self.keys.shard(site.scope), self.now, Reason::OtherLink);
        }
        for handle in search.candidates.drain(..).filter(|_| site.stance == Stance::Expect) {
            let pending = agenda.get_mut(handle);
            if pending.excuse.replace(Reason::OtherLink).is_none() && self.owned && watch == 0 {
                clerk.tally.health.note(Symptom::OtherLink);
            }
        }
        if self.rulebook.has_subjects() {
            self.note_stray(site.watches[watch].lookout, site.watches[watch].bit);
        }
    }

    #[inline(always)]
    pub fn next(&mut self, slots: &mut [u64]) {
        let next = self.court.search.candidates.pop();
        slots[slot::RESULT as usize] = next.is_some().into();
        if let Some(handle) = next {
            // After a reprieve we cannot tell a timely reaction from a late one.
            slots[slot::RESULT as usize + 1] =
                u64::from(self.court.agenda.get(handle).reprieves > 0) << Reason::ClockStep as u32;
            let program = &self.rulebook.program;
            let captures = &self.court.agenda.kept(handle)[..program.sites[handle.site as usize].capture_words];
            if !captures.is_empty() {
                slots[program.captures..][..captures.len()].copy_from_slice(captures);
            }
            self.court.search.current = handle;
        }
    }

    /// The packet matches the current obligation, or may do so.
    #[inline(never)]
    pub fn matched(&mut self, slots: &mut [u64]) {
        let (rulebook, handle) = (self.rulebook, self.court.search.current);
        let (site, doubt) = (&rulebook.program.sites[handle.site as usize], slots[rulebook.program.arguments]);
        if doubt == 1 << Reason::Absent as u32 {
            return;
        }
        if self.court.search.cancels {
            self.court.accused.retain(|&accused| accused != handle);
            return self.court.close(rulebook, handle, slots);
        }
        if site.stance == Stance::Forbid && doubt == 0 {
            return self.court.suspect(handle);
        }
        if site.stance != Stance::Forbid {
            self.court.explained[0] = true;
            self.court.explained[1] |= site.scope == Scope::Link;
        }
        let pending = self.court.agenda.get_mut(handle);
        if doubt != 0 {
            pending.excuse = Some(reason(doubt));
            if self.owned && reason(doubt) == Reason::ClockStep {
                self.court.clerk.tally.health.note(Symptom::ClockStep);
            }
            return;
        }
        if let Some(requirement) = site.requirement.filter(|_| self.owned && site.stance == Stance::Expect) {
            self.court.clerk.tally.requirements[requirement].reactions().saturating_record(self.now - pending.opened);
        }
        let is_settled = if site.members.is_empty() {
            pending.remaining -= 1;
            pending.remaining == 0
        } else {
            let open = &mut self.court.agenda.kept_mut(handle)[0];
            *open &= !slots[rulebook.program.arguments + 1];
            *open == 0
        };
        if is_settled {
            self.court.close(rulebook, handle, slots);
        }
    }

    /// Holds this packet against an obligation, unless something has explained it.
    #[cold]
    pub fn accuse(&mut self, handle: Handle, slots: &mut [u64]) {
        let (rulebook, origin) = (self.rulebook, self.origin());
        let site = &rulebook.program.sites[handle.site as usize];
        if self.court.explained[usize::from(site.scope == Scope::Link)] {
            if site.stance == Stance::Prompted {
                self.owned.then(|| self.court.count(site.requirement, None));
                self.court.close(rulebook, handle, slots);
            }
            return;
        }
        let sighting = origin.sighting(site.reaction.clone(), self.exhibit());
        let late = self.is_late().then_some(Reason::Reordering);
        let pending = self.court.agenda.get_mut(handle);
        pending.remaining -= 1;
        if pending.remaining == 0 {
            let subject = pending.subject || self.from_subject;
            pending.excuse = pending.excuse.or(origin.guessed.then_some(Reason::Guessed)).or(late);
            pending.accusation =
                Some(Box::new(Accusation { time: self.now, node: origin.sender(), subject, sighting }));
            self.court.agenda.schedule(handle, self.now + JITTER);
        }
    }
}

impl Court {
    pub fn suspect(&mut self, handle: Handle) {
        self.unfinished = true;
        if !self.accused.contains(&handle) {
            self.accused.push(handle);
        }
    }
}
