//! Serves the calls that routines make while they judge one event.

use strum::VariantArray;
use wirejudge_contract::ir::Host;
use wirejudge_contract::program::{Call, MachineRequest, Scope, slot};
use wirejudge_model::{Node, Reason};
use wirejudge_wire::Packet;

use crate::court::Court;
use crate::directory::Directory;
use crate::evidence::Captured;
use crate::keys::Keys;
use crate::pending::Origin;
use crate::rulebook::{Evidence, Rulebook};

const MOST_SUBJECT_MACS: usize = 1024;

/// One packet, or one timer's expiry, being judged.
pub struct Hearing<'a> {
    pub court: &'a mut Court,
    pub rulebook: &'a Rulebook,
    pub captured: Captured<'a>,
    pub packet: &'a Packet,
    pub keys: &'a Keys,
    pub frame: u64,
    pub now: u64,
    /// If not, another worker counts the verdicts, and we only keep our copy of the link's state.
    pub owned: bool,
    pub from_subject: bool,
    /// A tester sent it, or the packet around it.
    pub from_tester: bool,
}

/// The first of the reasons in a word of doubt.
pub fn reason(doubt: u64) -> Reason {
    Reason::VARIANTS.get(doubt.trailing_zeros() as usize).copied().unwrap_or(Reason::UnknownState)
}

impl<'a> Host<'a> for Hearing<'a> {
    #[inline(always)]
    fn event(&self) -> (&'a [u8], &'a Packet) {
        (self.captured.data, self.packet)
    }

    #[inline(always)]
    fn select_keyless(&mut self, index: usize, slots: &mut [u64]) {
        self.select_only(index, slots);
    }

    #[inline(always)]
    fn call(&mut self, call: &Call, slots: &mut [u64]) {
        // Each of the common calls has a function of its own, so that it saves only the registers it needs.
        match *call {
            Call::Select(table) | Call::SelectKeyless(table) => self.select(table, slots),
            Call::Enter(routine) => self.enter(routine),
            Call::Open(site) => self.open(site, slots),
            Call::Glance(lookout) => self.glance(lookout, slots),
            Call::First { site, watch } => self.first(site, watch, slots),
            Call::Next => self.move_on(slots),
            Call::Matched => self.matched(slots),
            Call::Digest => self.digest(slots),
            _ => self.serve(call, slots),
        }
    }
}

impl Hearing<'_> {
    #[inline(never)]
    fn enter(&mut self, routine: usize) {
        self.court.entered.push_back(routine);
        self.court.unfinished = true;
    }

    #[inline(never)]
    fn move_on(&mut self, slots: &mut [u64]) {
        self.next(slots);
    }

    #[inline(never)]
    fn digest(&mut self, slots: &mut [u64]) {
        slots[slot::RESULT as usize] = self.rulebook.hashing.bytes(self.bytes(slots));
    }

    /// The part of the frame that a call's arguments name.
    #[inline(always)]
    fn bytes(&self, slots: &[u64]) -> &[u8] {
        let bounds = &slots[self.rulebook.program.arguments..][..2];
        self.captured.data.get(bounds[0] as usize..bounds[1] as usize).unwrap_or_default()
    }

    #[inline(never)]
    fn serve(&mut self, call: &Call, slots: &mut [u64]) {
        let program = &self.rulebook.program;
        let (results, arguments) = (slot::RESULT as usize, program.arguments);
        match *call {
            Call::Longest(table) => slots[results] = self.select_longest(table, slots).into(),
            Call::Fail(ref check) => self.fail(check, slots),
            Call::Doubt(requirement) if self.is_judged() => {
                self.court.clerk.doubt(requirement, reason(slots[arguments]));
            }
            Call::Note(noted) if self.owned => {
                self.court.clerk.tally.traits[noted] += 1;
                if program.traits[noted].means_loss {
                    self.court.clerk.sign_of_loss(self.packet.link.group, self.now);
                }
            }
            // A packet that is broken, or of another kind, was no reaction.
            Call::Blind(site) => match slots[arguments] & !(1 << Reason::Malformed as u32 | 1 << Reason::Absent as u32)
            {
                0 => {}
                doubt => self.turn_blind(site, reason(doubt)),
            },
            Call::Machine { machine: index, slot, request } => {
                let (machine, certain) = (&program.machines[index], slots.get(arguments) == Some(&0));
                let words = &mut slots[slot as usize..][..machine.words()];
                match request {
                    MachineRequest::States => slots[results] = machine.states_at(words, self.now),
                    MachineRequest::Allows(event) => slots[results] = machine.allows(words, self.now, event).into(),
                    MachineRequest::Step(event) => {
                        if certain {
                            self.count_step(index, words, event);
                        }
                        machine.step(words, self.now, event, certain);
                    }
                }
            }
            Call::Probe(decision) => self.count_decision(decision, slots),
            Call::Inspect(site) => self.inspect(site, slots),
            Call::Cancel(site) => self.stop(site, slots),
            Call::AllZero => slots[results] = self.bytes(slots).iter().all(|&byte| byte == 0).into(),
            Call::Listed(set) => {
                let (directory, bit) =
                    (&self.rulebook.directories[set / Directory::MOST_SETS], set % Directory::MOST_SETS);
                let sets = match slots[arguments + 2] {
                    Packet::NO_MAC => directory.of_address([slots[arguments], slots[arguments + 1]]),
                    mac => directory.of_mac(mac),
                };
                (slots[results], slots[results + 1]) = (sets >> bit & 1, directory.given >> bit & 1);
            }
            // Served by `call` itself, or counted by another worker.
            _ => {}
        }
    }

    /// Whether we count the verdicts on the packet itself.
    #[inline(always)]
    pub fn is_judged(&self) -> bool {
        self.owned && !self.from_tester
    }

    /// Whether we hold this packet's state of this scope.
    #[inline]
    pub fn holds(&self, scope: Scope) -> bool {
        self.owned || scope == Scope::Link
    }

    /// Whether packets that came after this one were captured before it.
    #[inline(always)]
    pub fn is_late(&self) -> bool {
        self.court.latecomer.0 == self.frame
    }

    /// Keeps this frame at hand, in case a later one fails against the state that it left.
    #[inline(always)]
    pub fn shelve(&mut self) {
        if self.rulebook.settings.evidence != Evidence::None
            && let Some(exhibit) = self.exhibit()
        {
            self.court.shelf.put(self.frame, exhibit);
        }
    }

    /// Lays the charges that nothing explained away.
    #[inline(always)]
    pub fn tidy(&mut self, slots: &mut [u64]) {
        while let Some(handle) = self.court.accused.pop() {
            self.accuse(handle, slots);
        }
        while let Some((shard, key, members)) = self.court.new_strays.pop() {
            self.court.strays.add(shard, key, self.now, members);
        }
        self.court.unfinished = false;
    }

    /// Ends the event, and stores what it changed.
    #[inline(always)]
    pub fn adjourn(&mut self, slots: &mut [u64]) {
        self.store_all(slots);
        (self.court.witness, self.court.forgot, self.court.explained) = (None, None, [false; 2]);
    }

    pub fn turn_blind(&mut self, site: Option<usize>, reason: Reason) {
        let coverage = &mut self.court.coverage;
        match site {
            Some(site) => {
                coverage.unmatched[site].set(
                    self.keys.shard(self.rulebook.program.sites[site].scope),
                    self.now,
                    reason,
                );
            }
            None => {
                coverage.unread.set(self.keys.audience(), self.now, reason);
            }
        }
    }

    /// A missing reaction has no packet to take its node's MAC address from.
    pub fn learn_subject(&mut self) {
        let Node { ip: Some(ip), mac: Some(mac) } = self.origin().sender() else { return };
        let macs = &mut self.court.clerk.tally.subject_macs;
        if macs.len() < MOST_SUBJECT_MACS {
            macs.insert(ip, mac);
        }
    }

    #[inline(always)]
    pub fn origin(&self) -> Origin {
        Origin::new(self.frame, self.captured.record.time, self.packet, self.keys)
    }

    #[inline(never)]
    pub fn exhibit(&self) -> Option<wirejudge_model::Exhibit> {
        self.captured.exhibit(self.packet, self.rulebook.settings.evidence)
    }
}
