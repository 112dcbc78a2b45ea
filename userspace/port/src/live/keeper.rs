//! Keeps a capture attached to its interface, on a thread that stays in the interface's namespace.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{mem, thread};

use wirejudge_model::lock;

use super::attachment::{Attachment, Plan};
use super::error::{Doing, LiveError};
use super::kernel::ethtool::Ethtool;
use super::kernel::events::LinkEvents;
use super::kernel::interface::Interface;
use super::kernel::netlink::Netlink;
use super::status::Status;
use super::{Filter, clock, guard};

/// How often the driver's drop counters are read, and a lost interface is looked for.
const ROUND: Duration = Duration::from_millis(50);
/// A driver drops frames only under load, so a link that got fewer than `BUSY_FRAMES` in a round is asked less often.
const QUIET_ROUND: Duration = Duration::from_millis(250);
const BUSY_FRAMES: u64 = 100;
/// Attaching can reset a network card, so an attempt that failed is not repeated in haste.
const RETRY: Duration = Duration::from_secs(1);

/// The capture of one interface. The keeper's lock is held during slow work, and the status's never is.
pub struct Watch {
    keeper: Mutex<Keeper>,
    status: Mutex<Status>,
}

impl Watch {
    pub fn status(&self) -> MutexGuard<'_, Status> {
        lock(&self.status)
    }

    /// When this returns, the interface is as it was found and the kernel adds nothing more to the feeds.
    pub fn stop(&self) {
        let mut keeper = self.keeper();
        self.status().stopped.get_or_insert_with(clock::now);
        if keeper.attachment.is_some() {
            let interface = keeper.netlink.find(&keeper.plan.name).unwrap_or_default();
            keeper.count_missed(self, interface.as_ref());
            keeper.detach(self);
        }
    }

    /// Lets the traffic that this filter wants out of the kernel too, from now on.
    pub fn widen(&self, filter: &Filter) -> Result<(), LiveError> {
        let Keeper { plan, attachment, .. } = &mut *self.keeper();
        let mut wider = plan.filter.clone();
        wider.widen(filter);
        if let Some(attachment) = attachment.as_mut().filter(|_| wider != plan.filter) {
            attachment.filter().widen_to(&wider)?;
        }
        plan.filter = wider;
        Ok(())
    }

    fn keeper(&self) -> MutexGuard<'_, Keeper> {
        lock(&self.keeper)
    }

    fn keep(&self) {
        let mut pause = ROUND;
        loop {
            thread::sleep(pause);
            let mut keeper = self.keeper();
            if self.status().stopped.is_some() {
                return;
            }
            if let Err(error) = keeper.round(self) {
                let mut status = self.status();
                status.set_blind(true);
                status.trouble = Some(format!("the capture on {} could not resume: {error}", keeper.plan.name));
            }
            pause = if keeper.busy || self.status().blind { ROUND } else { QUIET_ROUND };
        }
    }
}

pub struct Keeper {
    plan: Plan,
    netlink: Netlink,
    ethtool: Ethtool,
    attachment: Option<Attachment>,
    next_attempt: Instant,
    received: u64,
    busy: bool,
}

impl Keeper {
    /// Attaches, and says how.
    pub fn start(plan: Plan) -> Result<(Arc<Watch>, String), LiveError> {
        let (events, netlink, ethtool) = (LinkEvents::subscribe()?, Netlink::open()?, Ethtool::open()?);
        let interface = netlink.require(&plan.name)?;
        let mut attachment = Attachment::new(&plan, &interface, &ethtool)?;
        let (feeds, description) = (attachment.take_feeds(), attachment.description().to_owned());
        let mut status = Status::new(events, feeds.len());
        status.deliver(interface.index, feeds);
        status.set_blind(!interface.running);

        let (attachment, received) = (Some(attachment), interface.received);
        let keeper = Self { plan, netlink, ethtool, attachment, next_attempt: Instant::now(), received, busy: false };
        let watch = Arc::new(Watch { keeper: Mutex::new(keeper), status: Mutex::new(status) });
        let kept = watch.clone();
        thread::Builder::new().name("keeper".into()).spawn(move || kept.keep()).doing("start a thread")?;
        Ok((watch, description))
    }

    fn round(&mut self, watch: &Watch) -> Result<(), LiveError> {
        let (changes, deleted) = {
            let mut status = watch.status();
            status.read_events(clock::now());
            (status.changes, mem::take(&mut status.deleted))
        };
        if deleted {
            self.detach(watch);
        }
        let interface = self.netlink.find(&self.plan.name)?;
        self.count_missed(watch, interface.as_ref());
        let received = interface.as_ref().map_or(0, |interface| interface.received);
        self.busy = received.abs_diff(mem::replace(&mut self.received, received)) >= BUSY_FRAMES;
        let fits = |attachment: &Attachment| interface.as_ref().is_some_and(|now| attachment.fits(now, &self.ethtool));
        if !self.attachment.as_ref().is_some_and(fits) {
            watch.status().set_blind(true);
            self.detach(watch);
        }

        match interface.filter(|interface| interface.running) {
            None => watch.status().set_blind(true),
            Some(interface) if self.attachment.is_none() => self.reattach(watch, &interface)?,
            Some(_) => {
                let mut status = watch.status();
                // An event since the question was asked is newer than the answer.
                if status.changes == changes {
                    status.set_blind(false);
                    status.trouble = None;
                }
            }
        }
        Ok(())
    }

    fn reattach(&mut self, watch: &Watch, interface: &Interface) -> Result<(), LiveError> {
        if Instant::now() < self.next_attempt || !watch.status().is_all_collected() {
            return Ok(());
        }
        let mut attachment = guard::admit(&self.netlink, interface, self.plan.mode)
            .and_then(|()| Attachment::new(&self.plan, interface, &self.ethtool))
            .inspect_err(|_| self.next_attempt = Instant::now() + RETRY)?;
        watch.status().deliver(interface.index, attachment.take_feeds());
        self.attachment = Some(attachment);
        Ok(())
    }

    fn count_missed(&mut self, watch: &Watch, interface: Option<&Interface>) {
        let missed = self.attachment.as_mut().map_or(0, |attachment| attachment.newly_missed(interface));
        watch.status().missed += missed;
    }

    fn detach(&mut self, watch: &Watch) {
        self.attachment = None;
        watch.status().attached = false;
    }
}
