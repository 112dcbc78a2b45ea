//! The live [`Source`]: a share of an interface's feeds, with the interface's outages woven in.

use std::mem;
use std::os::fd::RawFd;
use std::sync::Arc;

use wirejudge_model::{Batch, GapCause, Port, Time};

use super::clock::{self, MILLISECOND};
use super::feed::Timeline;
use super::keeper::Watch;
use super::status::Delivery;
use crate::{Progress, Source};

const BATCH_FRAMES: usize = 1024;
/// An outage is declared this far ahead, so that a long one takes a few records a second and not one for each read.
const OUTAGE_LEASE: u64 = 100 * MILLISECOND;

pub struct Reader {
    watch: Arc<Watch>,
    lane: usize,
    port: Port,
    delivery: Delivery,
    watermark: Time,
    changes_seen: u64,
    outage_until: Time,
}

/// What the shared status means for one read.
struct News {
    now: Time,
    end: Time,
    outage: bool,
    missed: u64,
    /// The feeds get nothing more.
    retired: bool,
    /// Set when no other feeds will follow them.
    farewell: Option<Vec<String>>,
}

impl Reader {
    pub fn new(watch: Arc<Watch>, lane: usize, port: Port) -> Self {
        let delivery = watch.status().collect(lane);
        Self { watch, lane, port, delivery, watermark: clock::now(), changes_seen: 0, outage_until: Time::default() }
    }

    fn news(&mut self) -> News {
        let now = clock::now();
        let mut status = self.watch.status();
        if status.stopped.is_none() {
            status.read_events(now);
        }
        if self.delivery.feeds.is_empty() {
            self.delivery = status.collect(self.lane);
        }
        let ended = status.stopped.is_some() && !status.attached && self.delivery.feeds.is_empty();
        let end = status.stopped.unwrap_or(Time::END);
        News {
            now: now.min(end),
            end,
            outage: mem::replace(&mut self.changes_seen, status.changes) != status.changes || status.blind,
            missed: mem::take(&mut status.missed),
            retired: !self.delivery.feeds.is_empty() && !status.is_current(&self.delivery),
            farewell: ended.then(|| status.trouble.take().into_iter().collect()),
        }
    }

    /// The time up to which all feeds are drained.
    fn drain(&mut self, now: Time, timeline: &mut Timeline) -> Option<Time> {
        let limit = BATCH_FRAMES.div_ceil(self.delivery.feeds.len().max(1));
        // `None` is less than any time.
        self.delivery.feeds.iter_mut().map(|feed| feed.drain(now, limit, timeline)).fold(Some(now), Ord::min)
    }
}

impl Source for Reader {
    fn read(&mut self, batch: &mut Batch) -> Progress {
        batch.clear();
        batch.watermark = self.watermark;
        let News { now, end, outage, missed, retired, farewell } = self.news();
        let mut timeline = Timeline { batch, port: self.port, end };
        if outage && self.outage_until.0 < now.0 + OUTAGE_LEASE / 2 {
            self.outage_until = Time(now.0 + OUTAGE_LEASE);
            timeline.gap(GapCause::LinkDown, self.outage_until, 0);
        }
        timeline.loss(GapCause::Driver, now, missed);

        let progress = match self.drain(now, &mut timeline) {
            None => Progress::More,
            // The watermark stays, because their successors may hold frames already.
            Some(_) if retired => {
                self.delivery.feeds.clear();
                Progress::More
            }
            Some(drained) => {
                timeline.advance(drained);
                farewell.map_or(Progress::Drained, Progress::Ended)
            }
        };
        self.watermark = batch.watermark;
        progress
    }

    fn descriptor(&self) -> Option<RawFd> {
        self.delivery.feeds.first().map(|feed| feed.descriptor())
    }

    fn stop(&mut self) {
        self.watch.stop();
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stop();
    }
}
