//! The end of an obligation or a timer: closed by a packet, or concluded at its deadline.

use wirejudge_contract::Nanoseconds;
use wirejudge_contract::program::{Basis, Stance};
use wirejudge_model::{Node, Reason, Sighting};

use crate::agenda::{Agenda, Handle};
use crate::clerk::{Account, Charge};
use crate::court::Court;
use crate::recent::{Recent, STRAYS};
use crate::rulebook::Rulebook;

/// A clock is seldom set more often than this within one deadline. Further silences are believed.
const MOST_REPRIEVES: u8 = 3;

impl Court {
    #[inline(never)]
    pub fn close(&mut self, rulebook: &Rulebook, handle: Handle, slots: &mut [u64]) {
        self.agenda.remove(handle);
        if self.agenda.is_empty(handle.site as usize) {
            for watch in &rulebook.program.sites[handle.site as usize].watches {
                slots[watch.watching] &= !watch.bit;
            }
        }
    }

    /// Counts a pass, or an inconclusive verdict that needs no words.
    pub fn count(&mut self, requirement: Option<usize>, reason: Option<Reason>) {
        let Some(requirement) = requirement else { return };
        self.clerk.tally.requirements[requirement].applied += 1;
        if let Some(reason) = reason {
            self.clerk.doubt(requirement, reason);
        }
    }

    /// After a long silence, a subject gets once more the time that it had left: the clock may have been set forward.
    pub fn reprieve(&mut self, rulebook: &Rulebook, handle: Handle, alarm: u64, silence: u64) -> bool {
        let pending = self.agenda.get_mut(handle);
        let granted = rulebook.program.sites[handle.site as usize].stance == Stance::Expect
            && pending.subject
            && pending.reprieves < MOST_REPRIEVES;
        if granted {
            pending.reprieves += 1;
            self.agenda.schedule(handle, alarm + silence);
        }
        granted
    }

    /// Gives the verdict on what is still open at its deadline, or when the input ends. Returns whether we are sure
    /// that nothing happened in its window.
    pub fn conclude(&mut self, rulebook: &Rulebook, handle: Handle, ending: Option<Reason>) -> bool {
        let (site, pending) = (&rulebook.program.sites[handle.site as usize], self.agenda.get(handle));
        let (origin, window) = (&pending.origin, pending.due - pending.opened);
        let shard = origin.keys.shard(site.scope);
        let since = if pending.accusation.is_some() { pending.opened.saturating_sub(window) } else { pending.opened };
        let unsure = pending.excuse.or(origin.guessed.then_some(Reason::Guessed)).or_else(|| {
            let group = (!site.anywhere).then_some(origin.link.group);
            self.coverage.doubt(handle.site as usize, group, &origin.keys, site.scope, since)
        });
        // A reaction in the link's other half excuses its own obligation, so one that has no excuse had none.
        let misled =
            (site.stateful || site.stance != Stance::Expect) && self.coverage.halves.contains(origin.keys.link);
        let unsure = unsure.or(misled.then_some(Reason::OtherLink));
        if site.stance == Stance::Timer {
            let key = self.agenda.key(handle) ^ origin.keys.link ^ site.salt;
            let stopped = self.stray_stops.seen(Recent::<STRAYS>::place(shard, key), key);
            return unsure.is_none() && stopped.is_none_or(|time| time <= pending.opened);
        }
        let Some(requirement) = site.requirement.filter(|_| self.owns(&origin.keys) && site.stance != Stance::Allow)
        else {
            return unsure.is_none();
        };
        let (node, subject, time, excuse) = if let Some(accusation) = &pending.accusation {
            let too_soon = site.stance == Stance::Prompted && since < self.coverage.began;
            let displaced = self.coverage.displaced.since(shard, accusation.time);
            let excuse =
                self.coverage.unexplained.since(shard, since).or(displaced).or(too_soon.then_some(Reason::Gap));
            (accusation.node, accusation.subject, accusation.time, excuse)
        } else {
            let ip = (pending.responsible != [0, 0]).then(|| wirejudge_wire::address(pending.responsible));
            (Node { ip, mac: None }, pending.subject, pending.due, ending.filter(|_| pending.reprieves == 0))
        };
        let excuse = excuse.or((!subject).then_some(Reason::NotSubject)).or(unsure);
        if site.stance == Stance::Forbid && pending.accusation.is_none() {
            self.count(site.requirement, excuse);
            return false;
        }
        self.clerk.tally.requirements[requirement].applied += 1;
        let charge = Charge {
            requirement,
            case: None,
            basis: Basis::Absence,
            link: origin.link,
            node,
            time,
            stamp: self.clock.stamp_of(time),
        };
        self.clerk.charge(rulebook, charge, excuse, || account(rulebook, &self.agenda, handle, excuse.is_none()));
        false
    }
}

pub fn stimulus(rulebook: &Rulebook, agenda: &Agenda, handle: Handle) -> Sighting {
    let (site, pending) = (&rulebook.program.sites[handle.site as usize], agenda.get(handle));
    pending
        .origin
        .sighting(site.summary.render(&agenda.kept(handle)[site.capture_words..]), pending.exhibit.as_deref().cloned())
}

fn account(rulebook: &Rulebook, agenda: &Agenda, handle: Handle, certain: bool) -> Account {
    let (site, pending) = (&rulebook.program.sites[handle.site as usize], agenda.get(handle));
    let what = site.description.render(&agenda.kept(handle)[site.capture_words + site.summary.words()..]);
    let within = Nanoseconds((pending.due - pending.opened) as i64);
    let mut frames = vec![stimulus(rulebook, agenda, handle)];
    let mut detail = match (&pending.accusation, site.times - pending.remaining) {
        (Some(_), _) if site.stance == Stance::Prompted => format!("{what} in the {within} before it; there was none"),
        (Some(accusation), _) => {
            frames.push(accusation.sighting.clone());
            let delay = Nanoseconds((accusation.time - pending.opened) as i64);
            format!("{what} came {delay} later, and nothing else explains it")
        }
        (None, 0) => format!("{what} within {within}; none came"),
        (None, came) => format!("{what} {} times within {within}; {came} came", site.times),
    };
    if certain {
        detail.push_str(", and no packet was lost");
    }
    Account { frames, detail, awaited: site.stance != Stance::Forbid }
}
