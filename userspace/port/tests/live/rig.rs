//! A silent veth pair, and a recorder that holds every batch to the `Source` contract.

use std::thread;
use std::time::{Duration, Instant};

use wirejudge_lab::{Namespace, Veth};
use wirejudge_model::{Batch, Event, Frame, Gap, GapCause, Port, Time};
use wirejudge_port::live::{self, Capture, Filter, LiveError, Mode, Transmitter};
use wirejudge_port::{Progress, Source};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const MIRROR: Mode = Mode::Mirror { force: false };
pub const MODES: [Mode; 2] = [Mode::Tap, MIRROR];
pub const PORT: Port = Port { id: 3, group: 2 };
/// Reserved for experiments.
pub const ETHER_TYPE: u16 = 0x88b5;

/// `near0` is watched, and `far0` sends to it.
pub struct Rig {
    pub near: Namespace,
    pub far: Namespace,
}

impl Rig {
    pub fn new(shape: Veth) -> Result<Self> {
        let rig = Self { near: Namespace::silent()?, far: Namespace::silent()? };
        rig.connect(shape)?;
        Ok(rig)
    }

    pub fn plain() -> Result<Self> {
        Self::new(Veth::default())
    }

    pub fn connect(&self, shape: Veth) -> Result {
        Ok(self.near.veth("near0", &self.far, "far0", shape)?)
    }

    pub fn address(&self) -> Result {
        self.near.run("ip address add 192.0.2.1/24 dev near0")?;
        self.far.run("ip address add 192.0.2.2/24 dev far0")?;
        Ok(())
    }

    pub fn open(&self, name: &str, mode: Mode, filter: &Filter) -> std::result::Result<Capture, LiveError> {
        self.near.enter(|| live::open(&[(name.into(), PORT)], mode, filter))
    }

    pub fn watch(&self, mode: Mode) -> Result<Recorder> {
        Ok(Recorder::new(self.open("near0", mode, &Filter::default())?))
    }

    pub fn transmitter(&self, queue: u32) -> Result<Transmitter> {
        Ok(self.far.enter(|| Transmitter::open_queue("far0", queue))?)
    }

    /// All that a capture could change about `near0`.
    pub fn settings(&self) -> Result<String> {
        Ok(self.near.run("ip -details link show near0")? + &self.near.run("ethtool --show-features near0")?)
    }
}

/// A frame for nobody, with these bytes after its addresses.
pub fn frame_with(parts: &[&[u8]]) -> Vec<u8> {
    [&[2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2], &parts.concat()[..]].concat()
}

/// Its bytes follow from its number.
pub fn numbered(number: u32, length: usize) -> Vec<u8> {
    let mut frame = frame_with(&[&ETHER_TYPE.to_be_bytes(), &number.to_be_bytes()]);
    let header = frame.len();
    frame.resize(length, 0);
    fastrand::Rng::with_seed(number.into()).fill(&mut frame[header..]);
    frame
}

/// Waits for something that takes the kernel or another thread a moment.
pub fn eventually(what: &str, mut done: impl FnMut() -> Result<bool>) -> Result {
    let start = Instant::now();
    while !done()? {
        assert!(start.elapsed() < Duration::from_secs(30), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

#[derive(Debug)]
pub struct Seen {
    pub source: usize,
    pub time: Time,
    pub frame: Frame,
    pub data: Vec<u8>,
}

pub struct Recorder {
    pub description: String,
    pub sources: Vec<Box<dyn Source>>,
    pub watermarks: Vec<Time>,
    pub frames: Vec<Seen>,
    /// Each with its source and start.
    pub gaps: Vec<(usize, Time, Gap)>,
}

impl Recorder {
    pub fn new(capture: Capture) -> Self {
        let (description, watermarks) = (capture.to_string(), vec![Time::default(); capture.queues()]);
        Self { description, sources: capture.into_sources(), watermarks, frames: Vec::new(), gaps: Vec::new() }
    }

    pub fn drain(&mut self) {
        for source in 0..self.sources.len() {
            assert_eq!(self.drain_one(source), Progress::Drained);
        }
    }

    pub fn finish(&mut self) {
        for source in 0..self.sources.len() {
            self.sources[source].stop();
            assert_eq!(self.drain_one(source), Progress::Ended(Vec::new()));
        }
    }

    /// The frames' bytes, sorted, because frames on different sources have no order.
    pub fn contents(&self) -> Vec<Vec<u8>> {
        sorted(self.frames.iter().map(|seen| seen.data.clone()).collect())
    }

    pub fn lost(&self) -> usize {
        self.gaps.iter().map(|(.., gap)| gap.lost as usize).sum()
    }

    /// Whether gaps with this cause leave no moment of the span open on this source.
    pub fn covers(&self, source: usize, cause: GapCause, from: Time, to: Time) -> bool {
        let gaps = self.gaps.iter().filter(|(owner, _, gap)| *owner == source && gap.cause == cause);
        gaps.fold(from, |reached, (_, start, gap)| if *start <= reached { reached.max(gap.until) } else { reached })
            >= to
    }

    fn drain_one(&mut self, source: usize) -> Progress {
        let mut batch = Batch::default();
        loop {
            let progress = self.sources[source].read(&mut batch);
            let mut last = self.watermarks[source];
            assert!(last <= batch.watermark && batch.watermark <= live::now());
            assert!(batch.records.len() < 1100);
            for record in &batch.records {
                assert!(record.time >= last && record.port == PORT, "{record:?} after {last:?}");
                last = record.time;
                match record.event {
                    Event::Frame(frame) => {
                        self.frames.push(Seen { source, time: record.time, frame, data: batch.data(&frame).into() });
                    }
                    Event::Gap(gap) => self.gaps.push((source, record.time, gap)),
                    other => panic!("a live source gave {other:?}"),
                }
            }
            self.watermarks[source] = batch.watermark;
            if progress != Progress::More {
                return progress;
            }
        }
    }
}

pub fn sorted(mut frames: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    frames.sort();
    frames
}
