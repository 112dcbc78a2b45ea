//! What happened in a test, in words.

use wirejudge_contract::scenario::Describer;
use wirejudge_model::campaign::{Actor, Happening};
use wirejudge_model::{Event, Finding};
use wirejudge_wire::address;

use crate::agent::SocketEvent;
use crate::transcript::{Terms, Transcript};

/// Of a long test, so many frames are told at each end, and so many on each side of one that a finding cites.
const AT_EACH_END: u64 = 500;
const AROUND_CITED: u64 = 20;

/// The frames and notes of a test, in their order.
pub fn sequence(
    transcript: &Transcript,
    findings: &[Finding],
    describer: &mut Describer,
    terms: &Terms,
) -> Vec<Happening> {
    let frames = transcript.judge.record.iter().filter(|event| matches!(event.record.event, Event::Frame(_)));
    let mut happenings = transcript.notes.clone();
    let (last, cited) = (frames.clone().count() as u64, findings.iter().flat_map(|finding| &finding.frames));
    let is_told = |number: u64| {
        number <= AT_EACH_END
            || number + AT_EACH_END > last
            || cited.clone().any(|frame| frame.number.abs_diff(number) <= AROUND_CITED)
    };
    for (number, event) in (1..).zip(frames).filter(|&(number, _)| is_told(number)) {
        let packet = wirejudge_wire::outermost(&event.data);
        let call = SocketEvent::from_frame(&event.data).and_then(|call| serde_json::to_string(&call).ok());
        let mut text =
            call.map_or_else(|| describer.describe(&event.data.as_slice().into()), |line| format!("{line:.200}"));
        if packet.ip_version != 0 {
            text = format!("{} > {}  {text}", address(packet.src), address(packet.dst));
        }
        if event.record.port != terms.ports[0] {
            text += " (right)";
        }
        let actor = match (packet.src_mac, event.is_incoming()) {
            (0, _) => Actor::Agent,
            (_, true) => Actor::Device,
            (_, false) => Actor::Tester,
        };
        let time = transcript.since_start(event.record.time);
        happenings.push(Happening { time, actor, frame: Some(number), text });
    }
    happenings.sort_by_key(|happening| happening.time);
    // A phase in which nothing happened is not worth a line.
    let is_phase = |index: usize| happenings.get(index).is_none_or(|happening| happening.actor == Actor::Scenario);
    (0..happenings.len())
        .filter(|&index| !is_phase(index) || !is_phase(index + 1))
        .map(|index| happenings[index].clone())
        .collect()
}
