//! Turns a check that did not hold into a charge, or finds its excuse.

use wirejudge_contract::program::{Basis, Check, Scope, Site, slot};
use wirejudge_model::{Reason, Sighting};

use crate::clerk::{Account, Charge};
use crate::court::Court;
use crate::hearing::Hearing;
use crate::skew::Waiting;
use crate::{JITTER, SECOND};

/// For so long after a gap, state may tell only the end of a story.
const RECOVERY: u64 = 60 * SECOND;

impl Hearing<'_> {
    /// Whether packets that came after this one may have changed what it is held against.
    fn is_overtaken(&self) -> bool {
        let (disorder, (_, time)) = (&self.court.coverage.disorder, self.court.latecomer);
        self.is_late() && (disorder.links_heard_after(time) || disorder.until(self.keys, Scope::Pair) == self.now)
    }

    #[cold]
    pub fn fail(&mut self, check: &Check, slots: &mut [u64]) {
        let (rulebook, origin) = (self.rulebook, self.origin());
        let broken = slots[slot::BROKEN as usize] != 0;
        slots[slot::BROKEN as usize] |= u64::from(check.essential);
        if !self.is_judged() {
            return;
        }
        let (overtaken, forgot) = (self.is_overtaken(), self.court.forgot);
        let Court { clerk, agenda, coverage, search, witness, clock, shelf, anteroom, selected, tables, .. } =
            &mut *self.court;
        if broken {
            clerk.doubt(check.requirement, Reason::Malformed);
            return;
        }
        let (shard, of_packet) = (self.keys.home(), !self.captured.data.is_empty());
        let crowded_by_disorder =
            !anteroom.has_room(shard) && coverage.displaced.since(shard, self.now.saturating_sub(SECOND)).is_some();
        let stimulus = check.reaction.then_some(search.current);
        let excuse = match stimulus.map(|handle| (agenda.get(handle), handle.site as usize)) {
            _ if origin.guessed => Some(Reason::Guessed),
            _ if check.basis == Basis::Absence && !self.from_subject => Some(Reason::NotSubject),
            _ if check.basis != Basis::Packet && (overtaken || crowded_by_disorder) => Some(Reason::Reordering),
            Some((pending, _)) if pending.origin.guessed => Some(Reason::Guessed),
            Some((pending, site)) => {
                let Site { scope, anywhere, .. } = rulebook.program.sites[site];
                coverage.doubt(site, (!anywhere).then_some(origin.link.group), self.keys, scope, pending.opened)
            }
            None if check.basis == Basis::Packet => None,
            None if coverage.halves.contains(self.keys.link) => Some(Reason::OtherLink),
            None => forgot.or_else(|| coverage.upset(self.keys, origin.link.group, self.now.saturating_sub(RECOVERY))),
        };
        let (requirement, case, basis) = (check.requirement, check.case, check.basis);
        let charge = Charge {
            requirement,
            case,
            basis,
            link: origin.link,
            node: origin.sender(),
            time: self.now,
            stamp: self.captured.record.time,
        };
        let (captured, packet) = (self.captured, self.packet);
        let account = || {
            let (summary, detail) = slots[rulebook.program.arguments..].split_at(check.summary.words());
            let earlier = match (stimulus, *witness) {
                (Some(handle), _) => Some(crate::conclusion::stimulus(rulebook, agenda, handle)),
                (_, Some((number, time))) if basis != Basis::Packet && number != origin.frame => {
                    let summary = "the earlier packet that it is held against".to_owned();
                    Some(Sighting {
                        number,
                        time: clock.stamp_of(time),
                        addresses: None,
                        summary,
                        exhibit: shelf.get(number),
                    })
                }
                _ => None,
            };
            let exhibit = captured.exhibit(packet, rulebook.settings.evidence);
            let frames = earlier.into_iter().chain([origin.sighting(check.summary.render(summary), exhibit)]).collect();
            Account { frames, detail: check.detail.render(detail), awaited: false }
        };
        if excuse.is_none() && basis != Basis::Packet && of_packet && anteroom.has_room(shard) {
            let lacking = selected.filter(|_| basis == Basis::Absence);
            let lacking = std::iter::successors(lacking, |&table| tables[table].selected_before);
            let entries = lacking.filter_map(|table| Some((table, tables[table].selected()?.key))).collect();
            anteroom.admit(Waiting {
                charge,
                account: account(),
                keys: *self.keys,
                port: captured.record.port.id,
                entries,
                excuse,
            });
            agenda.wake_at(self.now + JITTER);
        } else {
            clerk.charge(rulebook, charge, excuse, account);
        }
    }
}
