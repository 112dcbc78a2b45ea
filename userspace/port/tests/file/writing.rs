//! What is written is read back, by us and by Wireshark.

use std::process::Command;
use std::sync::Arc;

use fastrand::Rng;
use wirejudge_model::{Batch, Event, Frame, FrameFlags, Gap, GapCause, Ports, Record, Time};
use wirejudge_port::file::Writer;

use crate::{Capture, intact, saved};

fn random_batch(ports: &Ports, rng: &mut Rng) -> Batch {
    let (mut batch, ports) = (Batch::default(), ports.list());
    for _ in 0..rng.usize(1..200) {
        let (time, port) = (Time(rng.u64(..u64::MAX)), rng.choice(&ports).unwrap().1);
        let cause = rng.choice([GapCause::RingFull, GapCause::LinkDown, GapCause::Stall]).unwrap();
        let gap = Gap { until: Time(rng.u64(..)), lost: rng.u32(..), cause };
        let data = vec![rng.u8(..); rng.usize(..2000)];
        let frame = Frame {
            link_type: rng.choice([1, 101]).unwrap(),
            flags: FrameFlags { outgoing: rng.bool(), coalesced: rng.bool() },
            ..Frame::ethernet(data.len() + rng.usize(..2))
        };
        match rng.u8(..8) {
            0 => batch.records.push(Record { time, port, event: Event::Tick }),
            1 => batch.records.push(Record { time, port, event: Event::Gap(gap) }),
            _ => batch.push_frame(time, port, frame, &data),
        }
    }
    batch
}

#[test]
fn a_recording_gives_back_the_same_records_and_ports() {
    for seed in 0..30 {
        let (mut rng, ports) = (Rng::with_seed(seed), Arc::<Ports>::default());
        let mut writer = Writer::new(Vec::new(), Arc::clone(&ports)).unwrap();
        let mut expected = Capture::default();
        for group in [&["eth0"][..], &["eth1", "eth2"], &["eth0", "eth3"]] {
            ports.join(group.iter().copied()).unwrap();
            let mut batch = random_batch(&ports, &mut rng);
            batch.records[0].port = ports.named(group[group.len() - 1]).unwrap();
            writer.write_batch(&batch).unwrap();
            expected.extend(&batch);
        }
        expected.ports = ports.list();
        assert!(intact(&writer.finish().unwrap()) == expected, "seed {seed}");
    }
}

#[test]
fn wireshark_shows_comments_and_numbers_frames_as_we_do() {
    let ports = Arc::<Ports>::default();
    let port = ports.join(["eth1", "eth2"]).unwrap()[1];
    let mut writer = Writer::new(Vec::new(), ports).unwrap();
    let gap = Event::Gap(Gap { until: Time(2), lost: 3, cause: GapCause::RingFull });
    let records = [gap, Event::Tick, Event::Numbered].map(|event| Record { time: Time(1), port, event }).to_vec();
    writer.write_batch(&Batch { records, ..Batch::default() }).unwrap();
    writer.write_packet(Time(1_000_000_007), port, Frame::ethernet(60), &[0; 14], Some("hop limit is 64")).unwrap();
    let file = saved(&writer.finish().unwrap());

    let fields = ["number", "interface_name", "time_epoch", "len", "comment"].map(|field| format!("-eframe.{field}"));
    if !wirejudge_lab::installed_or_skip("tshark") {
        return;
    }
    let output = Command::new("tshark").args(["-Tfields", "-r"]).arg(file.path()).args(fields).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        str::from_utf8(&output.stdout).unwrap().lines().last(),
        Some("2\teth2\t1.000000007\t60\thop limit is 64")
    );
}
