//! The tester's ends of a device's links. Frames leave over AF_XDP, and the tap gives the kernel's time to each that comes.

#![allow(unsafe_code)]

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wirejudge_model::{Batch, Device, Event, Mac, Port, Record, Time, lock};
use wirejudge_port::live::{self, LiveError, Transmitter};
use wirejudge_port::{Progress, Source};
use wirejudge_stress::Background;

use crate::load::Load;

const RECOVERY: Duration = Duration::from_millis(20);

/// A frame with its bytes, or a gap with none.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub record: Record,
    pub data: Vec<u8>,
}

impl Arrival {
    /// Whether it is a frame from the link, and not from the tester's own kernel.
    pub fn is_incoming(&self) -> bool {
        matches!(self.record.event, Event::Frame(frame) if !frame.flags.outgoing)
    }

    /// Which of the device's ports it came from.
    pub fn side(&self) -> usize {
        self.record.port.id.into()
    }
}

pub struct Wiring {
    load: Option<Load>,
    transmitters: Vec<Arc<Mutex<Transmitter>>>,
    sources: Vec<Box<dyn Source>>,
    batch: Batch,
    /// The end of the latest gap.
    blind_until: Time,
    /// If both sides share a link, the MAC address of the right one.
    looped: Option<Mac>,
}

impl Wiring {
    /// Opens the interfaces in the calling thread's namespace.
    pub fn open(device: &Device) -> Result<Self, LiveError> {
        let ports = device.wires().iter().enumerate().map(|(side, port)| (port.interface.clone(), Self::port(side)));
        let sources = live::open_quiet(&ports.collect::<Vec<_>>())?.into_sources();
        let transmitters =
            device.wires().iter().map(|port| Transmitter::open(&port.interface).map(Mutex::new).map(Arc::new));
        let looped = device.loops_back().then(|| device.ports[1].mac);
        Ok(Self {
            load: None,
            transmitters: transmitters.collect::<Result<_, _>>()?,
            sources,
            batch: Batch::default(),
            blind_until: Time::default(),
            looped,
        })
    }

    /// The port that records of this side have.
    pub fn port(side: usize) -> Port {
        Port { id: side as u16, group: side as u16 }
    }

    /// Says whether the driver took the frame.
    pub fn send(&mut self, side: usize, frame: &[u8]) -> Result<bool, LiveError> {
        let transmitter = &self.transmitters[if self.looped.is_some() { 0 } else { side }];
        Ok(lock(transmitter).send([frame])? == 1)
    }

    pub(crate) fn start_load(&mut self, background: &Arc<Background>) -> anyhow::Result<()> {
        self.load = Some(Load::start(background.clone(), self.transmitters[0].clone())?);
        Ok(())
    }

    /// An error if there was a load, and the device did not get it.
    pub(crate) fn finish_load(&mut self) -> anyhow::Result<()> {
        self.load.take().map_or(Ok(()), Load::finish)
    }

    /// Whether a frame is the load's, and so nobody else's business.
    fn absorb(&mut self, arrival: &Arrival) -> bool {
        let Some(load) = &self.load else { return false };
        let Some(answer) = load.answer(arrival) else { return load.owns(arrival) };
        // The link may be going down, and then the device asks again.
        let _ = self.send(arrival.side(), &answer);
        true
    }

    /// Forgets what has come so far. If a link has only just come up, it waits until the tap is sure of that.
    pub fn discard(&mut self) {
        let _ = (0..100).find(|_| {
            let is_blind = live::now() < self.blind_until;
            self.receive(if is_blind { RECOVERY } else { Duration::ZERO }).0.is_empty() && !is_blind
        });
    }

    /// Waits this long at most for something to come. Returns what came, and the time up to which that is all.
    pub fn receive(&mut self, patience: Duration) -> (Vec<Arrival>, Time) {
        let descriptors = self.sources.iter().filter_map(|source| source.descriptor());
        // SAFETY: a source keeps its descriptor open until it is read or dropped, and neither happens during the wait.
        let descriptors = descriptors.map(|descriptor| unsafe { BorrowedFd::borrow_raw(descriptor) });
        let mut watched: Vec<_> = descriptors.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        // A signal only ends the wait early.
        let _ = poll(&mut watched, Some(&Timespec::try_from(patience).unwrap_or_default()));

        let (mut arrivals, mut watermark) = (Vec::new(), Time::END);
        for source in &mut self.sources {
            // A flood must not keep the caller from its deadlines.
            for _ in 0..4 {
                let progress = source.read(&mut self.batch);
                arrivals.extend(self.batch.records.iter().map(|&record| match &record.event {
                    Event::Frame(frame) => Arrival { record, data: self.batch.data(frame).to_vec() },
                    _ => Arrival { record, data: Vec::new() },
                }));
                if progress != Progress::More {
                    break;
                }
            }
            watermark = watermark.min(self.batch.watermark);
        }
        let is_right =
            |arrival: &&mut Arrival| self.looped.is_some_and(|mac| arrival.data.get(6..12) == Some(&mac.octets()));
        arrivals.iter_mut().filter(is_right).for_each(|arrival| arrival.record.port = Self::port(1));
        for arrival in &arrivals {
            if let Event::Gap(gap) = arrival.record.event {
                self.blind_until = self.blind_until.max(gap.until);
            }
        }
        arrivals.retain(|arrival| !self.absorb(arrival));
        arrivals.sort_by_key(|arrival| arrival.record.time);
        (arrivals, watermark)
    }
}
