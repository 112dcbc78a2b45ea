//! A queue of frames from the kernel, and the timeline that it is drained into.

use std::os::fd::RawFd;

use wirejudge_model::{Batch, Event, Frame, Gap, GapCause, Port, Record, Time};

/// One ring buffer or AF_XDP socket.
pub trait Feed: Send {
    /// Moves about `limit` frames at most, and any loss among them, into `timeline`.
    ///
    /// Returns the time up to which all is handed over, or `None` if more may have been waiting at `now`.
    fn drain(&mut self, now: Time, limit: usize, timeline: &mut Timeline) -> Option<Time>;

    fn descriptor(&self) -> RawFd;
}

/// Fills a batch in time order. The batch's watermark moves up with each frame, and nothing is put before it.
pub struct Timeline<'a> {
    pub batch: &'a mut Batch,
    pub port: Port,
    /// When the capture was stopped; until then, [`Time::END`].
    pub end: Time,
}

impl Timeline<'_> {
    #[inline]
    pub fn frame(&mut self, time: Time, frame: Frame, data: &[u8]) {
        self.advance(time);
        self.batch.push_frame(self.batch.watermark, self.port, frame, data);
    }

    /// A gap from the last moment that is accounted for.
    pub fn gap(&mut self, cause: GapCause, until: Time, lost: u32) {
        let time = self.batch.watermark;
        let event = Event::Gap(Gap { until: until.max(time), lost, cause });
        self.batch.records.push(Record { time, port: self.port, event });
    }

    /// As many gaps as it takes to count `lost` frames, which is none for none.
    pub fn loss(&mut self, cause: GapCause, until: Time, mut lost: u64) {
        while lost > 0 {
            let part = u32::try_from(lost).unwrap_or(u32::MAX);
            self.gap(cause, until, part);
            lost -= u64::from(part);
        }
    }

    #[inline]
    pub fn advance(&mut self, time: Time) {
        self.batch.watermark = self.batch.watermark.max(time);
    }
}
