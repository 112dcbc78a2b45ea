//! A worker going through one docket: time passes, deadlines are met, and each packet gets its hearing.

use std::hint::cold_path;

use wirejudge_codegen::{Runner, Stage};
use wirejudge_contract::program::slot;
use wirejudge_model::{Batch, Event, Gap, GapCause, Port, Reason, Record, Time};
use wirejudge_wire::{Packet, flag};

use crate::agenda::Handle;
use crate::brief::{Brief, Item};
use crate::clerk::Entry;
use crate::clock::Move;
use crate::court::Court;
use crate::docket::Docket;
use crate::evidence::Captured;
use crate::health::Symptom;
use crate::hearing::Hearing;
use crate::keys::{Keys, LINK_SHARD};
use crate::obligation::MOST_RESTARTS;
use crate::rulebook::Rulebook;

/// The state of so many packets is fetched at once, while as many before them are judged.
const AHEAD: usize = 16;

pub struct Sitting<'a> {
    /// One hearing serves packet after packet, so that only what differs between them is written.
    stage: Stage<'a, Hearing<'a>>,
    /// One for each routine that has been needed.
    runners: &'a mut [Option<Runner>],
}

impl<'a> Sitting<'a> {
    pub fn new(hearing: Hearing<'a>, slots: &'a mut Vec<u64>, runners: &'a mut [Option<Runner>]) -> Self {
        Self { stage: Stage::new(hearing, slots), runners }
    }

    /// Returns the number of the last frame.
    pub fn follow(mut self, docket: &'a Docket, brief: &'a Brief) -> u64 {
        let (batch, clock) = (&docket.batch, &self.stage.host.court.clock);
        // A batch may begin with frames that are stamped before the last one's end.
        let is_steady = docket.is_steady && batch.records.first().is_some_and(|first| !clock.is_beyond(first.time));
        let next = self.follow_items(batch, brief, is_steady);
        self.pass_over(&batch.records[next..]);
        if !self.stage.host.court.clock.is_past(batch.watermark) {
            self.pass_time(batch.watermark);
        }
        self.stage.host.frame
    }

    /// Gives the first record that it has not come to. In a steady batch it takes no look at the other workers' frames,
    /// unless a deadline falls among them.
    #[inline(never)]
    fn follow_items(&mut self, batch: &'a Batch, brief: &'a Brief, is_steady: bool) -> usize {
        let (all_alike, mut next) = (self.stage.host.rulebook.treats_all_alike(), 0);
        let most_passed = if is_steady { usize::MAX } else { 1 };
        for (number, item) in brief.items.iter().enumerate() {
            if number % AHEAD == 0 {
                self.prefetch(coming(&brief.items, number));
            }
            // A packet that came out of a tunnel passes none: it shares the frame of the one before it.
            let (record, passed) = (&batch.records[item.record as usize], item.record as usize + 1 - next);
            let hearing = &mut self.stage.host;
            let court = &mut *hearing.court;
            if passed <= most_passed && court.clock.hasten(record.time, court.agenda.quiet_until()) {
                court.clerk.position += 2 * passed as u64;
                (hearing.frame, hearing.now) = (hearing.frame + passed as u64, court.clock.now());
            } else {
                self.pass_over(&batch.records[next..][..passed]);
            }
            next += passed;

            let hearing = &mut self.stage.host;
            hearing.captured = Captured { record, data: brief.data(batch, item) };
            (hearing.packet, hearing.keys) = (&item.packet, &item.keys);
            if all_alike || hearing.identify(self.stage.slots) {
                self.packet(item.routine as usize);
            }
        }
        next
    }

    /// Asks the processor for what packets will probably need. Waiting for that would take longer than judging them.
    #[inline(never)]
    fn prefetch(&mut self, items: &[Item]) {
        let court = &mut *self.stage.host.court;
        let [small, large] = std::mem::take(&mut court.habits);
        let keys = items.iter().map(|item| &item.keys).inspect(|keys| court.copies.prefetch(keys.place_of_copies()));
        match small.or(large).and_then(|table| court.tables.get(table as usize)) {
            Some(table) => table.prefetch(keys),
            None => keys.for_each(drop),
        }
    }

    /// Follows records up to a packet's, or to the end.
    #[cold]
    fn pass_over(&mut self, records: &[Record]) {
        for record in records {
            let is_past = self.stage.host.court.clock.is_past(record.time);
            match record.event {
                Event::Frame(_) => self.pass_time(record.time),
                Event::Tick | Event::Gap(_) if !is_past => self.pass_time(record.time),
                Event::Tick | Event::Gap(_) | Event::Numbered => {}
            }
            self.stage.host.frame += u64::from(matches!(record.event, Event::Frame(_) | Event::Numbered));
            self.stage.host.court.clerk.position += 2;
            if let Event::Gap(gap) = record.event {
                self.gap(record, gap, is_past);
            }
        }
    }

    fn gap(&mut self, record: &Record, Gap { until, lost, cause }: Gap, is_past: bool) {
        let (court, group) = (&mut *self.stage.host.court, record.port.group);
        if is_past && court.first && cause == GapCause::Recorded {
            court.clerk.send(Entry::EarlierGap { group, since: record.time });
        }
        court.coverage.gap(group, court.clock.time_of(until));
        let end = court.gap_ends.entry((record.port.id, cause)).or_default();
        // One that is still going on is announced again and again.
        let is_new = record.time > *end || *end == Time::default();
        *end = until.max(*end);
        let port = court.clerk.tally.port(record.port);
        *port.lost.entry(cause).or_default() += u64::from(lost);
        *port.gaps.entry(cause).or_default() += u64::from(is_new);
    }

    #[inline(always)]
    fn pass_time(&mut self, stamp: Time) {
        let hearing = &mut self.stage.host;
        let moved = hearing.court.clock.follow(stamp);
        hearing.now = hearing.court.clock.now();
        if moved != Move::Steady || hearing.court.agenda.quiet_until() < hearing.now {
            self.meet_deadlines(moved, stamp);
        }
    }

    /// What it finds has the position between the last record's and the next one's.
    #[inline(never)]
    fn meet_deadlines(&mut self, moved: Move, stamp: Time) {
        let Hearing { ref mut court, rulebook, now, frame, .. } = self.stage.host;
        court.clerk.position += 1;
        let symptom = match moved {
            Move::Began => {
                court.coverage.began = now;
                None
            }
            Move::SteppedBack => {
                court.coverage.clock_stepped(now);
                Some(Symptom::ClockStep)
            }
            Move::Reordered => {
                court.latecomer = (frame + 1, court.clock.time_of(stamp));
                Some(Symptom::Reordering)
            }
            Move::Steady | Move::Leapt(_) => None,
        };
        symptom.filter(|_| court.first).into_iter().for_each(|symptom| court.clerk.tally.health.note(symptom));
        court.anteroom.release(now, rulebook, &mut court.clerk);
        while let Some((handle, alarm)) = self.stage.host.court.agenda.next_before(now) {
            let court = &mut *self.stage.host.court;
            if matches!(moved, Move::Leapt(silence) if court.reprieve(rulebook, handle, alarm, silence)) {
                continue;
            }
            let expired = court.conclude(rulebook, handle, None);
            match rulebook.program.sites[handle.site as usize].routine {
                Some(routine) if expired => self.expiry(handle, routine, alarm),
                _ => court.close(rulebook, handle, self.stage.slots),
            }
        }
        let court = &mut *self.stage.host.court;
        court.agenda.wake_at(court.anteroom.next_release());
        court.clerk.position -= 1;
    }

    /// Runs a timer's rules, in the name of the packet that started it.
    fn expiry(&mut self, handle: Handle, routine: usize, now: u64) {
        let (court, rulebook, slots) = (&mut *self.stage.host.court, self.stage.host.rulebook, &mut *self.stage.slots);
        let (timer, kept) = (court.agenda.get(handle), court.agenda.kept(handle));
        let origin = timer.origin;
        slots[rulebook.program.captures..][..kept.len()].copy_from_slice(kept);
        court.restarts_left = timer.remaining;
        court.close(rulebook, handle, slots);

        let record = Record { time: origin.stamp, port: Port::default(), event: Event::Tick };
        let (packet, owned) = (origin.packet(), court.owns(&origin.keys));
        let hearing = Hearing::without_frame(court, rulebook, &record, &packet, &origin.keys);
        let from_subject = rulebook.list_ends(&packet, slots);
        let hearing = Hearing { frame: origin.frame, now, owned, from_subject, ..hearing };
        Sitting::new(hearing, slots, self.runners).hear(routine, false);
        self.stage.host.court.restarts_left = MOST_RESTARTS;
    }

    #[inline(always)]
    fn packet(&mut self, routine: usize) {
        let hearing = &mut self.stage.host;
        let (place, identity) = (hearing.keys.place_of_copies(), hearing.keys.identity);
        let copy = hearing.court.copies.get(place, identity, hearing.now).is_some();
        if !copy {
            hearing.court.copies.insert(place, identity, hearing.now, ());
        } else if hearing.owned {
            hearing.court.clerk.tally.health.note(Symptom::Duplicate);
        }
        if hearing.packet.has(flag::HEADERS_CUT) {
            cold_path();
            hearing.turn_blind(None, Reason::SnapLength);
        }
        if hearing.is_late() {
            hearing.come_late(copy);
        }
        hearing.court.coverage.disorder.hear(hearing.keys, hearing.now);
        self.hear(routine, copy);
    }

    /// Runs a routine, and those that it enters.
    #[inline(always)]
    fn hear(&mut self, routine: usize, copy: bool) {
        const { assert!(slot::NOW == 0 && slot::COPY == 1 && slot::BROKEN == 2) };
        self.stage.slots[..3].copy_from_slice(&[self.stage.host.now, copy.into(), 0]);
        self.run(routine);
        if self.stage.host.court.unfinished {
            self.finish();
        }
        self.stage.host.adjourn(self.stage.slots);
    }

    #[inline(never)]
    fn finish(&mut self) {
        while let Some(routine) = self.stage.host.court.entered.pop_front() {
            self.run(routine);
        }
        self.stage.host.tidy(self.stage.slots);
    }

    #[inline(always)]
    fn run(&mut self, routine: usize) {
        let counts = self.stage.host.is_judged();
        match &mut self.runners[routine] {
            Some(runner) => runner.run(&mut self.stage, counts),
            None => self.run_first_time(routine),
        }
    }

    #[cold]
    fn run_first_time(&mut self, routine: usize) {
        let runner = self.runners[routine].insert(self.stage.host.rulebook.runner(routine));
        let slots = runner.routine().slots.max(self.stage.slots.len());
        self.stage.slots.resize(slots, 0);
        self.run(routine);
    }
}

/// The group after the one which begins at `number`. At the start, both.
#[inline(always)]
fn coming(items: &[Item], number: usize) -> &[Item] {
    let start = if number == 0 { 0 } else { number + AHEAD };
    items.get(start..items.len().min(number + 2 * AHEAD)).unwrap_or_default()
}

impl<'a> Hearing<'a> {
    pub fn without_frame(
        court: &'a mut Court,
        rulebook: &'a Rulebook,
        record: &'a Record,
        packet: &'a Packet,
        keys: &'a Keys,
    ) -> Self {
        let (captured, now) = (Captured { record, data: &[] }, court.clock.now());
        Self {
            court,
            rulebook,
            captured,
            packet,
            keys,
            frame: 0,
            now,
            owned: true,

            from_subject: false,
            from_tester: false,
        }
    }

    #[cold]
    fn come_late(&mut self, copy: bool) {
        let (court, keys) = (&mut *self.court, self.keys);
        let (_, time) = court.latecomer;
        court.anteroom.overtook(keys, time);
        if copy {
            return;
        }
        court.coverage.came_late(keys, time, self.now);
        // It may be the cause of what was just held to have none.
        for shard in [keys.home(), keys.audience()] {
            court.coverage.displaced.set(shard, self.now, Reason::Reordering);
        }
    }

    /// Finds out whose packet it is, and says whether this worker must judge it.
    #[inline(always)]
    fn identify(&mut self, slots: &mut [u64]) -> bool {
        self.owned = self.court.owns(self.keys);
        let concerned = self.owned || self.keys.audience() == LINK_SHARD;
        if self.rulebook.names_nodes() {
            self.look_up_nodes(concerned, slots);
        }
        concerned
    }

    #[inline(never)]
    fn look_up_nodes(&mut self, concerned: bool, slots: &mut [u64]) {
        if self.rulebook.has_subjects() {
            self.court.coverage.halves.hear(self.packet, self.keys.link, self.now);
        }
        let wrapped = self.from_tester && self.packet.has(flag::TUNNELLED);
        self.from_tester = wrapped || self.rulebook.is_from_tester(self.packet);
        if concerned {
            self.from_subject = self.rulebook.list_ends(self.packet, slots);
            if self.from_subject {
                self.learn_subject();
            }
        }
    }
}
