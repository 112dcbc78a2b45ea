//! Traffic as bytes that a fuzzer can change, and the comparison of what two engines make of it.

use std::sync::Arc;

use wirejudge_engine::{Rulebook, judge_batch};
use wirejudge_model::{Batch, Event, Frame, FrameFlags, Gap, GapCause, Port, Record, Standing, Time};
use wirejudge_wire::{Fill, fill_checksums};

/// Follows each event. With no length to keep right, bytes can be inserted anywhere.
const END: [u8; 3] = *b"\xfe\xed\n";
const START: u64 = 1 << 60;

/// The bits of an event's first byte. Its second is the logarithm of the time since the last, and the rest its frame.
mod option {
    /// Lets a change reach the layers behind the checksums.
    pub const MEND: u8 = 1;
    pub const GAP: u8 = 2;
    pub const EARLIER: u8 = 4;
    pub const CUT: u8 = 8;
    pub const OTHER_PORT: u8 = 16;
    pub const OUTGOING: u8 = 32;
    pub const COALESCED: u8 = 64;
}

/// Frames that are `delay` nanoseconds apart, near enough.
pub fn encode<'a>(frames: impl IntoIterator<Item = (u64, &'a [u8])>) -> Vec<u8> {
    let event = |(delay, frame): (u64, &[u8])| [&[option::MEND, delay.max(1).ilog2() as u8], frame, &END].concat();
    frames.into_iter().flat_map(event).collect()
}

pub fn decode(mut input: &[u8]) -> Batch {
    let (mut batch, mut now) = (Batch::default(), START);
    while let Some((&[options, delay], rest)) = input.split_first_chunk() {
        let length = rest.array_windows().position(|window| *window == END).unwrap_or(rest.len());
        let mut data = rest[..length].to_vec();
        input = rest.get(length + END.len()..).unwrap_or_default();

        let (has, delay) = (|option| options & option != 0, 1 << (delay % 64));
        now = if has(option::EARLIER) { now.saturating_sub(delay) } else { now.saturating_add(delay) };
        let (time, id) = (Time(now.min(Time::END.0 - 1)), has(option::OTHER_PORT).into());
        let port = Port { id, group: id };
        if has(option::GAP) {
            let event = Event::Gap(Gap { until: time, lost: 1, cause: GapCause::RingFull });
            batch.records.push(Record { time, port, event });
        }
        if has(option::MEND) {
            fill_checksums(&mut data, Frame::ETHERNET, Fill { header: true, upper_layer: true });
        }
        let flags = FrameFlags { outgoing: has(option::OUTGOING), coalesced: has(option::COALESCED) };
        let frame = Frame { flags, ..Frame::ethernet(length + 8 * usize::from(has(option::CUT))) };
        batch.push_frame(time, port, frame, &data);
        batch.watermark = batch.watermark.max(time);
    }
    batch
}

/// The same, but the first event comes often enough for a lane to be laid. The others take the code where it has not been.
pub fn heated(input: &[u8]) -> Batch {
    let mut batch = decode(input);
    if let Some(&first) = batch.records.first() {
        let earlier = |times: u64| Time(first.time.0.saturating_sub(times * 30_000_000));
        batch.records.splice(..0, (1..900).rev().map(|times| Record { time: earlier(times), ..first }));
    }
    batch
}

pub fn assert_same_verdicts(rulebooks: [&Arc<Rulebook>; 2], batch: &Batch) {
    let [reference, other] = rulebooks.map(|rulebook| judge_batch(rulebook, batch.clone()));
    for (reference, other) in reference.requirements.iter().zip(&other.requirements) {
        assert_eq!(outcome(reference), outcome(other), "{}", reference.requirement.id);
    }
    assert_eq!((reference.health, reference.tables), (other.health, other.tables));
}

fn outcome(standing: &Standing) -> impl PartialEq + std::fmt::Debug {
    let findings: Vec<_> = standing.offenders.iter().flat_map(|offender| &offender.findings).collect();
    (standing.pass, standing.fail, standing.waived, &standing.inconclusive, &standing.cases, findings)
}
