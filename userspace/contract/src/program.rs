//! Compiled contracts: routines, and everything the engine must know to serve them.

use std::sync::Arc;

use wirejudge_model::Requirement;

use crate::coverage::Probes;
use crate::fingerprint::Digests;
use crate::ir::Routine;
use crate::lower::Plan;
use crate::machine::Machine;
use crate::source::Span;
use crate::template::Template;
use crate::traffic::Traffic;

/// Slots with a fixed meaning. The others are placed by [`Program`].
pub mod slot {
    /// The time of the event.
    pub const NOW: u32 = 0;
    /// Not zero when the packet is a second capture of one already seen: it must not touch state again.
    pub const COPY: u32 = 1;
    /// Not zero once an essential requirement has failed on this packet.
    pub const BROKEN: u32 = 2;
    /// Two results of the last call.
    pub const RESULT: u32 = 3;
    /// A bit for each of the first 64 sets of nodes that is not empty.
    pub const GIVEN: u32 = 5;
    /// The same for those that hold the packet's source, its destination, and the two MAC addresses.
    pub const LISTINGS: u32 = 6;
    pub(crate) const FIRST_FREE: u32 = 10;
}

#[derive(Clone, Default)]
pub struct Program {
    pub(crate) plan: Arc<Plan>,
    pub(crate) digests: Digests,
    /// For each shape of plain packet, the routine that stands in for the first. There may be none.
    pub shapes: Vec<usize>,
    /// Where the arguments of a call start. They are the last slots.
    pub arguments: usize,
    /// The first of the slots that say at which sites something is open. They end at `captures`.
    pub(crate) watching: usize,
    /// Where the engine puts what an obligation or a timer kept.
    pub captures: usize,
    pub requirements: Vec<Provision>,
    pub tables: Vec<Table>,
    pub machines: Vec<Machine>,
    pub sites: Vec<Site>,
    pub lookouts: Vec<Lookout>,
    pub traits: Vec<Trait>,
    /// The names of the sets of nodes that contracts read. The first two are `subjects` and `local`.
    pub node_sets: Vec<String>,
    /// Traffic that some contract looks at.
    pub needed: Traffic,
    /// Traffic that can change what belongs to a whole link, so that every worker must see it.
    pub replicated: Traffic,
    /// If coverage is measured, the same contracts with probes, to be run beside these.
    pub shadow: Option<Arc<Self>>,
    /// What a shadow counts.
    pub probes: Option<Arc<Probes>>,
}

impl Program {
    /// The first routine can judge any packet. The others stand in for it, or are entered from it or by a timer.
    pub fn routines(&self) -> usize {
        self.plan.routines.len()
    }

    /// Most captures need few routines, so each is lowered when it is first asked for.
    pub fn routine(&self, number: usize) -> &Arc<Routine> {
        &self.plan.lowered(self, number).0
    }
}

/// A requirement as the contracts state it.
#[derive(Clone, Debug)]
pub struct Provision {
    pub requirement: Arc<Requirement>,
    pub cases: Vec<String>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tallied {
    pub requirement: usize,
    pub case: Option<usize>,
}

/// A service of the engine. "Doubt" is a word with a bit for each `Reason`, and zero for a value that is known.
#[derive(Clone, Debug)]
pub enum Call {
    /// Runs this routine on the same packet, after the current one.
    Enter(usize),
    /// A check failed. Arguments: the words of its summary, then of its detail.
    Fail(Box<Check>),
    /// A requirement could not be decided. Argument: the doubt.
    Doubt(usize),
    /// A packet that may have been a reaction, at this site or at any, could not be read. Argument: the doubt.
    Blind(Option<usize>),
    /// Loads an entry into the table's row, first storing the one that is there. Arguments: the key.
    Select(usize),
    /// As `Select`, for a table without keys.
    SelectKeyless(usize),
    /// As `Select`, but first shortens the prefix that ends the key, in place, until there is an entry for it. Result:
    /// whether there is one.
    Longest(usize),
    /// Works on the machine whose words start at `slot`.
    Machine {
        machine: usize,
        slot: u32,
        request: MachineRequest,
    },
    /// Opens an obligation or starts a timer. Arguments: [`Site::PREAMBLE`] words, each watch's key, then the kept words.
    Open(usize),
    /// Arguments: a key. Result: a bit for each member of the lookout that may have something open under it.
    Glance(usize),
    /// Looks for the earliest obligation under the key of the last glance, and loads its captures. Results: whether
    /// there is one, and the doubt about any match with it.
    First {
        site: usize,
        watch: usize,
    },
    /// Moves on to the next one under the same key.
    Next,
    /// The packet matches the current one. Arguments: the doubt, and for a bundle the members that it settles.
    Matched,
    /// Arguments: a timer's key. Results: whether it is running, and when its window starts.
    Inspect(usize),
    /// Stops the timer with this key.
    Cancel(usize),
    /// Arguments: the start and end of some bytes of the frame.
    Digest,
    AllZero,
    /// Arguments: an address and a MAC address. Results: whether the set holds either, and whether it holds anything.
    Listed(usize),
    /// A trait of the capture was seen.
    Note(usize),
    /// A decision is reached. Arguments: for each of its conditions 0, 1, or 2 for unknown.
    Probe(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MachineRequest {
    /// Result: the states it may be in now.
    States,
    /// Result: whether this event can happen now.
    Allows(usize),
    /// Argument: not zero if the event only may have happened.
    Step(usize),
}

/// One way in which a requirement can fail.
#[derive(Clone, Debug)]
pub struct Check {
    pub requirement: usize,
    pub case: Option<usize>,
    pub basis: Basis,
    pub essential: bool,
    /// Whether it judges a reaction to the current obligation.
    pub reaction: bool,
    pub summary: Template,
    pub detail: Template,
}

/// What a failure rests on, and so what can cast doubt on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// The packet alone.
    Packet,
    /// Earlier packets too: a capture that loses some may mislead.
    State,
    /// Something that was not seen: only a subject can fail.
    Absence,
}

/// What state belongs to. It decides which worker holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Scope {
    Link,
    /// Two addresses, in either direction.
    Pair,
    /// A pair with its protocol and ports.
    Flow,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub scope: Scope,
    /// Whether an entry has two halves; the row holds the sender's first.
    pub sided: bool,
    pub key_words: usize,
    /// The words of an entry. All zero means that nothing is known.
    pub words: usize,
    /// The slot where the selected entry starts. The slot before it is set when the entry is changed.
    pub row: usize,
    pub lifetime: u64,
    pub capacity: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Stance {
    Expect,
    Forbid,
    Allow,
    /// The packet itself must be a reaction that something expects or allows.
    Prompted,
    Timer,
}

/// A place in the contracts that opens obligations, or a timer.
#[derive(Clone, Debug)]
pub struct Site {
    pub name: String,
    /// Tells it from the other sites, and stays the same when their numbers change.
    pub salt: u64,
    pub stance: Stance,
    pub scope: Scope,
    /// Whether a packet on another link than the stimulus's can be the reaction.
    pub anywhere: bool,
    /// Whether state has a part in opening it.
    pub stateful: bool,
    /// `None` for a timer, and for a requirement that was left out but still explains reactions.
    pub requirement: Option<usize>,
    /// If it holds a bundle of allowances, the requirement of each. The first capture has a bit for those still open.
    pub members: Vec<Option<usize>>,
    /// How many reactions settle it.
    pub times: u32,
    pub capacity: usize,
    /// The first is for the reaction; the others cancel.
    pub watches: Vec<Watch>,
    /// The kept words are the captures, then the words of `summary`, then those of `description`.
    pub capture_words: usize,
    pub kept_words: usize,
    pub summary: Template,
    pub description: Template,
    /// The name of the message that is awaited.
    pub reaction: String,
    /// What a timer runs when it expires.
    pub routine: Option<usize>,
}

impl Site {
    /// Doubt, the responsible node's address (two words, zero for none), and the start and end of the window.
    pub const PREAMBLE: usize = 5;
}

/// One way in which packets find what is open at a site.
#[derive(Clone, Copy, Debug, Default)]
pub struct Watch {
    pub key_words: usize,
    /// Under this profile no packet can match it.
    pub idle: bool,
    /// The lookout that it is in, and its bit there. A timer's is in none.
    pub lookout: usize,
    pub bit: u64,
    /// The slot that has this bit while anything is open at the site.
    pub watching: usize,
}

/// Watches that look for the same packets under the same key.
#[derive(Clone, Debug)]
pub struct Lookout {
    pub(crate) message: usize,
    pub scope: Scope,
    pub key_words: usize,
    /// Each is a site and one of its watches. Their bits count from the lowest.
    pub members: Vec<(usize, usize)>,
    /// The slot with the bits of those that have anything open.
    pub watching: usize,
    /// The members whose site expects or allows.
    pub explaining: u64,
    /// Tells it from the others, and stays the same when their numbers change.
    pub salt: u64,
}

/// A trait of the capture that contracts detect.
#[derive(Clone, Debug)]
pub struct Trait {
    pub name: String,
    pub explanation: String,
    /// It shows that the capture misses packets.
    pub means_loss: bool,
}
