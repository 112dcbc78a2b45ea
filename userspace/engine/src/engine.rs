//! One worker, which judges its share of the packets.

use std::sync::Arc;
use std::time::Duration;

use wirejudge_codegen::Runner;
use wirejudge_contract::program::{Stance, slot};
use wirejudge_model::{Event, Port, Reason, Record, TableFill, Time};
use wirejudge_wire::Packet;

use crate::brief::Brief;
use crate::clerk::Settlement;
use crate::court::Court;
use crate::hearing::Hearing;
use crate::keys::Keys;
use crate::sitting::Sitting;
use crate::{Docket, Rulebook, Tally};

pub struct Engine {
    pub(crate) rulebook: Arc<Rulebook>,
    pub(crate) court: Court,
    brief: Brief,
    frames: u64,
    pub(crate) slots: Vec<u64>,
    pub(crate) runners: Vec<Option<Runner>>,
    /// If coverage is measured, the engine that runs the probes.
    pub(crate) shadow: Option<Box<Self>>,
}

impl Engine {
    pub fn new(rulebook: Arc<Rulebook>, worker: usize) -> Self {
        let shadow = rulebook.shadow.clone().map(|shadow| Box::new(Self::new(shadow, worker)));
        let program = &rulebook.program;
        let mut slots = vec![0; program.arguments];
        slots[slot::GIVEN as usize] = rulebook.directories[0].given;
        let runners = std::iter::repeat_with(|| None).take(program.routines()).collect();
        Self {
            court: Court::new(&rulebook, worker),
            brief: Brief::default(),
            frames: 0,
            slots,
            runners,
            shadow,
            rulebook,
        }
    }

    pub fn judge(&mut self, docket: &Docket) -> Settlement {
        let Self { rulebook, court, brief, frames, slots, runners, shadow } = self;
        if let Some(shadow) = shadow {
            shadow.judge(docket);
        }
        brief.decode(docket, rulebook, court);
        let record = Record { time: Time::default(), port: Port::default(), event: Event::Tick };
        let (packet, keys) = (Packet::default(), Keys::default());
        let hearing = Hearing { frame: *frames, ..Hearing::without_frame(court, rulebook, &record, &packet, &keys) };
        *frames = Sitting::new(hearing, slots, runners).follow(docket, brief);
        if court.first {
            court.clerk.tally.count_frames(&docket.batch.records);
        }
        court.clerk.take()
    }

    /// How much time can pass, at least, before a deadline does.
    pub fn quiet(&self) -> Duration {
        Duration::from_nanos(self.court.agenda.quiet_until().saturating_sub(self.court.clock.now()))
    }

    /// Ends the input: what is still open is inconclusive.
    pub fn finish(&mut self) -> Settlement {
        let court = &mut self.court;
        court.anteroom.release(u64::MAX, &self.rulebook, &mut court.clerk);
        while let Some((handle, _)) = court.agenda.next_before(u64::MAX) {
            court.conclude(&self.rulebook, handle, Some(Reason::EndOfInput));
            court.close(&self.rulebook, handle, &mut self.slots);
        }
        court.clerk.take()
    }

    pub fn tally(&self) -> Tally {
        let (program, court) = (&self.rulebook.program, &self.court);
        let mut tally = court.clerk.tally.clone();
        if let Some(shadow) = &self.shadow {
            tally.probes.clone_from(&shadow.court.clerk.tally.probes);
        }
        let counters =
            self.runners.iter().flatten().flat_map(|runner| runner.routine().counters.iter().zip(runner.counts()));
        for (tallied, count) in counters {
            for tallied in tallied {
                let counts = &mut tally.requirements[tallied.requirement];
                *tallied.case.map_or(&mut counts.applied, |case| &mut counts.cases[case]) += count;
            }
        }
        // They have no verdict yet.
        court.anteroom.requirements().for_each(|requirement| tally.requirements[requirement].applied -= 1);
        tally.tables = court
            .tables
            .iter()
            .zip(&program.tables)
            .map(|(table, declared)| table.fill(declared, court.first))
            .collect();
        for (index, site) in program.sites.iter().enumerate() {
            let open = court.agenda.count(index, court.first);
            match site.stance {
                Stance::Expect | Stance::Forbid => tally.obligations_open += open,
                Stance::Timer => {
                    let evictions = court.timers_refused[index];
                    tally.tables.push(TableFill {
                        name: site.name.clone(),
                        entries: open,
                        capacity: site.capacity as u64,
                        evictions,
                    });
                }
                Stance::Allow | Stance::Prompted => {}
            }
        }
        tally
    }
}
