//! Keeps open obligations and running timers: found by key, and due in order of time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wirejudge_contract::program::{Scope, Site, Stance};
use wirejudge_model::Reason;

use crate::index::Index;
use crate::pending::Pending;
use crate::table::quota;
use crate::{SHARDS, prefetch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle {
    pub site: u32,
    place: u32,
}

/// From this many places on, a register asks for all that it may need. That costs nothing until it is used, whereas the
/// allocator would hold on to each size that was outgrown.
const MANY: usize = 2048;

/// A time, and a serial number that orders what falls due at the same time.
type Alarm = (u64, u64);

#[derive(Default)]
#[repr(C, align(64))]
struct Place {
    /// The place's entry in the queue. It stays there when the place is freed or its alarm is put off, and is put right
    /// when it comes up; so most obligations open and close without touching the queue.
    queued: Option<Alarm>,
    /// `None` while the place is free.
    alarm: Option<Alarm>,
    /// Which quota it counts against.
    account: usize,
    pending: Pending,
}

/// All that is open at one site.
struct Register {
    places: Vec<Place>,
    index: Index,
    free: Vec<u32>,
    /// For each shard, how many places others and subjects have.
    accounts: Vec<u32>,
    /// How many they may have.
    quotas: [u32; 2],
    capacity: usize,
}

struct Queue {
    entries: BinaryHeap<Reverse<(Alarm, Handle)>>,
    quiet_until: u64,
    /// Of all registers.
    places: usize,
}

pub struct Agenda {
    registers: Vec<Register>,
    queue: Queue,
    serial: u64,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub site: usize,
    pub shard: usize,
    pub subject: bool,
    /// One for each watch that is not idle.
    pub keys: &'a [Option<u64>],
    pub kept: &'a [u64],
    pub due: u64,
}

impl Agenda {
    pub fn new(sites: &[Site]) -> Self {
        let register = |site: &Site| Register {
            places: Vec::new(),
            index: Index::new(site.watches.len(), site.kept_words),
            free: Vec::new(),
            accounts: vec![0; 2 * (SHARDS + 1)],
            quotas: quotas(site),
            capacity: site.capacity,
        };
        Self {
            registers: sites.iter().map(register).collect(),
            queue: Queue { entries: BinaryHeap::new(), quiet_until: u64::MAX, places: 0 },
            serial: 0,
        }
    }

    #[inline]
    pub fn has_room(&self, site: usize, shard: usize, subject: bool) -> bool {
        let register = &self.registers[site];
        register.accounts[2 * shard + usize::from(subject)] < register.quotas[usize::from(subject)]
    }

    /// Adds one for which there is room, to be filled in. `None` if too many have one of its keys.
    #[inline(always)]
    pub fn add(&mut self, request: Request<'_>) -> Option<(Handle, &mut Pending)> {
        let Request { site, shard, subject, keys, kept, due } = request;
        let Self { registers, queue, serial, .. } = self;
        let register = &mut registers[site];
        register.index.has_room(keys).then_some(())?;
        let place = register.free.pop().unwrap_or_else(|| {
            queue.places += 1;
            register.grow()
        });
        register.index.insert(place, keys, kept);
        let account = 2 * shard + usize::from(subject);
        register.accounts[account] += 1;
        if let Some(&next) = register.free.last() {
            register.prefetch(next);
        }
        *serial += 1;
        let (handle, held) = (Handle { site: site as u32, place }, &mut register.places[place as usize]);
        held.account = account;
        queue.set(held, handle, (due, *serial));
        Some((handle, &mut held.pending))
    }

    pub fn open_at(&self, site: usize) -> Vec<Handle> {
        let open = self.registers[site].places.iter().zip(0..).filter(|(place, _)| place.alarm.is_some());
        open.map(|(_, place)| Handle { site: site as u32, place }).collect()
    }

    /// Takes into an empty agenda all that is open at the sites which have an heir: their number here.
    pub fn inherit(&mut self, old: &mut Self, heirs: &[Option<usize>]) {
        for (register, heir) in old.registers.iter_mut().zip(heirs) {
            if let &Some(heir) = heir {
                self.queue.places += register.places.len();
                std::mem::swap(register, &mut self.registers[heir]);
            }
        }
        let renumbered = |Reverse((alarm, handle)): Reverse<(Alarm, Handle)>| {
            Some(Reverse((alarm, Handle { site: heirs[handle.site as usize]? as u32, ..handle })))
        };
        self.queue.entries = old.queue.entries.drain().filter_map(renumbered).collect();
        (self.queue.quiet_until, self.serial) = (old.queue.quiet_until, old.serial);
    }

    /// It may be closed already.
    #[inline(always)]
    pub fn remove(&mut self, Handle { site, place }: Handle) {
        let register = &mut self.registers[site as usize];
        let held = &mut register.places[place as usize];
        if held.alarm.take().is_none() {
            return;
        }
        register.accounts[held.account] -= 1;
        register.index.remove(place);
        register.free.push(place);
    }

    #[inline(always)]
    pub fn is_empty(&self, site: usize) -> bool {
        self.registers[site].free.len() == self.registers[site].places.len()
    }

    pub fn schedule(&mut self, handle: Handle, time: u64) {
        self.serial += 1;
        self.queue.set(place_of(&mut self.registers, handle), handle, (time, self.serial));
    }

    /// No alarm goes off before this time.
    #[inline]
    pub fn quiet_until(&self) -> u64 {
        self.queue.quiet_until
    }

    /// Ends the quiet no later than this, until [`Self::next_before`] is asked.
    pub fn wake_at(&mut self, time: u64) {
        self.queue.quiet_until = self.queue.quiet_until.min(time);
    }

    /// The next one whose alarm is before `time`, and that alarm's time. It must be removed or scheduled anew.
    pub fn next_before(&mut self, time: u64) -> Option<(Handle, u64)> {
        let Self { registers, queue, .. } = self;
        if queue.is_bloated() {
            queue.entries.retain(|&Reverse((alarm, handle))| place_of(registers, handle).queued == Some(alarm));
        }
        loop {
            queue.quiet_until = queue.entries.peek().map_or(u64::MAX, |&Reverse(((time, _), _))| time);
            if queue.quiet_until >= time {
                return None;
            }
            let Reverse((queued, handle)) = queue.entries.pop()?;
            let place = place_of(registers, handle);
            match place.queued.take_if(|current| *current == queued).and(place.alarm) {
                Some(alarm) if alarm == queued => return Some((handle, alarm.0)),
                Some(alarm) => queue.set(place, handle, alarm),
                None => {}
            }
        }
    }

    /// False if a watch finds nothing under this key.
    #[inline(always)]
    pub fn may_have(&self, site: usize, watch: usize, key: u64) -> bool {
        self.registers[site].index.may_have(watch, key)
    }

    /// Shows `each` those that a watch finds under this key, in no particular order.
    #[inline(always)]
    pub fn under(&self, site: usize, watch: usize, key: u64, mut each: impl FnMut(Handle, &Pending)) {
        let register = &self.registers[site];
        let show = |place| each(Handle { site: site as u32, place }, &register.places[place as usize].pending);
        register.index.under(watch, key, |place| register.prefetch(place), show);
    }

    /// How many are open at a site. Only one worker reports the links' shard, of which each has a copy.
    pub fn count(&self, site: usize, with_links: bool) -> u64 {
        self.registers[site].accounts[..2 * (SHARDS + usize::from(with_links))]
            .iter()
            .map(|&open| u64::from(open))
            .sum()
    }

    #[inline]
    pub fn get(&self, Handle { site, place }: Handle) -> &Pending {
        &self.registers[site as usize].places[place as usize].pending
    }

    #[inline]
    pub fn get_mut(&mut self, handle: Handle) -> &mut Pending {
        &mut place_of(&mut self.registers, handle).pending
    }

    /// The key under which its reaction finds it.
    pub fn key(&self, Handle { site, place }: Handle) -> u64 {
        self.registers[site as usize].index.key(place, 0)
    }

    /// Orders those under one key as they were opened. One that has an excuse may have had its reaction, and comes last.
    pub fn seniority(&self, Handle { site, place }: Handle) -> (bool, u64, Option<u64>) {
        let Place { pending, alarm, .. } = &self.registers[site as usize].places[place as usize];
        (pending.excuse == Some(Reason::Reordering), pending.opened, alarm.map(|(_, serial)| serial))
    }

    #[inline]
    pub fn kept(&self, Handle { site, place }: Handle) -> &[u64] {
        self.registers[site as usize].index.kept(place)
    }

    pub fn kept_mut(&mut self, Handle { site, place }: Handle) -> &mut [u64] {
        self.registers[site as usize].index.kept_mut(place)
    }
}

#[inline(always)]
fn place_of(registers: &mut [Register], Handle { site, place }: Handle) -> &mut Place {
    &mut registers[site as usize].places[place as usize]
}

impl Queue {
    #[inline(always)]
    fn set(&mut self, place: &mut Place, handle: Handle, alarm: Alarm) {
        place.alarm = Some(alarm);
        if place.queued.is_none_or(|queued| queued.0 > alarm.0) {
            place.queued = Some(alarm);
            self.push(alarm, handle);
        }
    }

    #[inline(never)]
    fn push(&mut self, alarm: Alarm, handle: Handle) {
        self.entries.push(Reverse((alarm, handle)));
        self.quiet_until = if self.is_bloated() { 0 } else { self.quiet_until.min(alarm.0) };
    }

    /// Whether most entries are outdated, their alarms having been brought forward.
    fn is_bloated(&self) -> bool {
        self.entries.len() > 2 * self.places
    }
}

/// An obligation on a node that is no subject cannot fail by its deadline, so a link's few are enough.
fn quotas(site: &Site) -> [u32; 2] {
    let quota = quota(site.scope, site.capacity) as u32;
    [if site.scope == Scope::Link && site.stance != Stance::Timer { quota / 8 } else { quota }, quota]
}

impl Register {
    #[cold]
    fn grow(&mut self) -> u32 {
        if self.places.len() == MANY {
            self.places.reserve_exact(self.capacity.saturating_sub(MANY));
            self.index.reserve(self.capacity);
        }
        self.places.push(Place::default());
        self.index.grow(self.places.len());
        self.places.len() as u32 - 1
    }

    #[inline(always)]
    fn prefetch(&self, place: u32) {
        let Some(Place { queued, pending: Pending { opened, origin, exhibit, .. }, .. }) =
            self.places.get(place as usize)
        else {
            return;
        };
        // A field from each of its cache lines.
        prefetch(queued);
        prefetch(opened);
        prefetch(&origin.keys.identity);
        prefetch(exhibit);
    }
}
