//! Tells a tester what the contracts know of the state.

use wirejudge_contract::Program;
use wirejudge_contract::ir::{Memory, Routine, Usage, interpret};
use wirejudge_contract::program::slot;
use wirejudge_model::{Event, Frame, Port, Record, Time};
use wirejudge_wire::decode;

use crate::Engine;
use crate::hearing::Hearing;

impl Engine {
    /// Runs a routine that only reads, as if an Ethernet frame had just come on a port, and gives its arguments' slots.
    pub fn inquire(&mut self, port: Port, frame: &[u8], lower: &dyn Fn(&Program) -> Routine) -> Vec<u64> {
        let (program, mut packets) = (&self.rulebook.program, Vec::new());
        decode(&Frame::ethernet(frame.len()), frame, port.group, &mut packets);
        let (packet, record) = (&packets[0], Record { time: Time::default(), port, event: Event::Tick });
        let (keys, routine) = (self.rulebook.hashing.keys(packet, frame, false), lower(program));
        let mut hearing = Hearing::without_frame(&mut self.court, &self.rulebook, &record, packet, &keys);

        let (mut slots, mut registers) = (self.slots.clone(), vec![0; routine.registers as usize]);
        slots.resize(slots.len().max(routine.slots), 0);
        slots[slot::NOW as usize] = hearing.now;
        let memory = Memory { slots: &mut slots, counters: &mut [], registers: &mut registers };
        let _ = interpret(&routine, &routine.body, memory, &mut hearing, &mut Usage::of(&routine));
        hearing.adjourn(&mut slots);
        slots.split_off(program.arguments)
    }
}
