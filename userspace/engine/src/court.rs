//! The memory of one worker.

use std::collections::{BTreeMap, VecDeque};

use wirejudge_model::{GapCause, Reason, Time};
use wirejudge_wire::Packet;

use crate::SHARDS;
use crate::agenda::{Agenda, Handle};
use crate::clerk::Clerk;
use crate::clock::Clock;
use crate::evidence::Shelf;
use crate::gaps::Coverage;
use crate::keys::Keys;
use crate::matching::Search;
use crate::obligation::MOST_RESTARTS;
use crate::recent::{COPIES, Recent, STRAYS, Strays};
use crate::rulebook::Rulebook;
use crate::skew::Anteroom;
use crate::table::Table;

/// All that one worker remembers from one event to the next.
pub struct Court {
    pub worker: usize,
    /// A bit for each shard that is ours.
    shards: u64,
    /// The first worker also counts what belongs to no shard.
    pub first: bool,
    pub copies: Recent<COPIES>,
    pub clock: Clock,
    pub coverage: Coverage,
    /// For each port and cause, when its last gap ended.
    pub gap_ends: BTreeMap<(u16, GapCause), Time>,
    pub tables: Vec<Table>,
    pub agenda: Agenda,
    pub clerk: Clerk,
    /// Reactions that found nothing open.
    pub strays: Strays,
    /// Timers that were told to stop, and were not running on that link.
    pub stray_stops: Recent<STRAYS>,
    /// For each site, how many timers found no room.
    pub timers_refused: Vec<u64>,
    pub shelf: Shelf,
    pub anteroom: Anteroom,
    /// The last frame that was stamped earlier than one before it, and where it belongs in the engine's time.
    pub latecomer: (u64, u64),
    /// The small and the large table without keys that were last selected. The coming packets probably need one.
    pub habits: [Option<u32>; 2],

    // The rest lasts for one event.
    /// Whether there is more to do than to store what was changed: routines to enter, charges to lay, strays to note.
    pub unfinished: bool,
    pub entered: VecDeque<usize>,
    /// The last of the tables with an entry in the slots. Each names the one before it.
    pub selected: Option<usize>,
    /// The earlier frame that the state last read came from, and its time.
    pub witness: Option<(u64, u64)>,
    /// Why state that it read was no longer known, if that is the capture's fault.
    pub forgot: Option<Reason>,
    pub search: Search,
    /// Of the obligation that is being opened.
    pub new_keys: Vec<Option<u64>>,
    /// What this packet adds to `strays` once it is judged: it is no reaction to what it opens itself.
    pub new_strays: Vec<(usize, u64, u64)>,
    /// Obligations that this packet breaks, unless something explains it.
    pub accused: Vec<Handle>,
    /// Whether anything expects or allows this packet, and whether something of its link does.
    pub explained: [bool; 2],
    pub restarts_left: u32,
}

impl Court {
    pub fn new(rulebook: &Rulebook, worker: usize) -> Self {
        let program = &rulebook.program;
        Self {
            worker,
            shards: (0..SHARDS).map(|shard| u64::from(rulebook.owner_of(shard) == worker) << shard).sum(),
            first: worker == 0,
            copies: Recent::default(),
            clock: Clock::default(),
            coverage: Coverage::new(program.sites.len()),
            gap_ends: BTreeMap::new(),
            tables: program.tables.iter().map(Table::new).collect(),
            agenda: Agenda::new(&program.sites),
            clerk: Clerk::new(rulebook),
            strays: Recent::default(),
            stray_stops: Recent::default(),
            timers_refused: vec![0; program.sites.len()],
            shelf: Shelf::default(),
            anteroom: Anteroom::new(),
            latecomer: (u64::MAX, 0),
            habits: [None; 2],
            unfinished: false,
            entered: VecDeque::new(),
            selected: None,
            witness: None,
            forgot: None,
            search: Search::default(),
            new_keys: Vec::new(),
            new_strays: Vec::new(),
            accused: Vec::new(),
            explained: [false; 2],
            restarts_left: MOST_RESTARTS,
        }
    }

    #[inline]
    pub fn owns(&self, keys: &Keys) -> bool {
        self.shards >> keys.home() & 1 != 0
    }

    /// Counts what a packet shows of the capture, if it is ours.
    #[inline(always)]
    pub fn observe(&mut self, packet: &Packet, keys: &Keys) {
        let counts = self.owns(keys);
        self.clerk.tally.health.observe(packet, counts);
    }
}
