//! What all workers share: the compiled contracts, the profile and the settings.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use wirejudge_codegen::{Error, Native, Runner};
use wirejudge_contract::Program;
use wirejudge_contract::program::slot;
use wirejudge_ipsec::Keyring;
use wirejudge_model::{Node, Profile, Time};
use wirejudge_wire::{Packet, Shape, flag};

use crate::directory::Directory;
use crate::keys::Hashing;

/// The prelude's set of nodes whose packets are stimuli only.
const TESTERS: &str = "testers";
/// The bit of the first set of nodes.
const SUBJECT: u64 = 1;
const NOT_LOCAL: &str = "the node is not in the profile's local prefixes";

#[derive(Clone, Debug)]
pub struct Settings {
    pub workers: usize,
    /// Of the hash function. Under a flood it decides what is evicted, so a replay needs the same one.
    pub seed: u64,
    pub compile: Compile,
    pub evidence: Evidence,
    pub keyring: Option<Arc<Keyring>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { workers: 1, seed: 1, compile: Compile::WhenHot, evidence: Evidence::None, keyring: None }
    }
}

/// When routines become native code. Until then they are interpreted, with the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compile {
    /// For live traffic, which cannot wait for the compiler: the routines that packets begin with.
    AtStart,
    /// Each once it has run often enough to repay the time.
    WhenHot,
    Never,
}

/// How much of the packets behind a finding is kept with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    None,
    Headers,
    Whole,
}

pub struct Rulebook {
    pub(crate) program: Arc<Program>,
    /// The same for the program's shadow.
    pub(crate) shadow: Option<Arc<Self>>,
    pub(crate) profile: Profile,
    pub(crate) settings: Settings,
    pub(crate) hashing: Hashing,
    /// Of the program's `node_sets`, as many in each as it can take.
    pub(crate) directories: Vec<Directory>,
    testers: Directory,
    /// For each routine, the code that workers start with, if it was compiled ahead.
    natives: Arc<[OnceLock<Arc<Native>>]>,
    /// For each requirement, the waivers that name it.
    waivers: Vec<Vec<usize>>,
    /// Without the compiler the first routine judges every shape, which makes it the reference for the others.
    shapes: [u32; Shape::COUNT],
    replicated_protocols: [bool; 256],
    /// Whether the EtherType of IPv4 or IPv6 is among the replicated ones.
    replicates_ip: bool,
}

impl Rulebook {
    pub fn new(program: impl Into<Arc<Program>>, profile: Profile, settings: Settings) -> Result<Arc<Self>, Error> {
        let program = program.into();
        let shadowing =
            |shadow| Self::new(shadow, profile.clone(), Settings { evidence: Evidence::None, ..settings.clone() });
        let shadow = program.shadow.clone().map(shadowing).transpose()?;
        let natives = std::iter::repeat_with(OnceLock::new).take(program.routines()).collect();
        let rulebook = Self::assemble(program, shadow, natives, profile, settings);
        if rulebook.settings.compile == Compile::AtStart {
            [0].iter().chain(&rulebook.program.shapes).try_for_each(|&routine| rulebook.compile_ahead(routine))?;
        }
        Ok(rulebook)
    }

    /// Compiles every routine now, for examples, which are too short to make any hot.
    pub(crate) fn compile_all(&self) -> Result<(), Error> {
        (0..self.natives.len()).try_for_each(|routine| self.compile_ahead(routine))
    }

    fn compile_ahead(&self, routine: usize) -> Result<(), Error> {
        if self.natives[routine].get().is_none() {
            let native = wirejudge_codegen::compile_expected(self.program.routine(routine))?;
            self.natives[routine].get_or_init(|| Arc::new(native));
        }
        Ok(())
    }

    /// The same code under another profile, for which it must have been compiled too.
    pub(crate) fn under(&self, profile: Profile) -> Arc<Self> {
        let shadow = self.shadow.as_ref().map(|shadow| shadow.under(profile.clone()));
        Self::assemble(self.program.clone(), shadow, self.natives.clone(), profile, self.settings.clone())
    }

    fn assemble(
        program: Arc<Program>,
        shadow: Option<Arc<Self>>,
        natives: Arc<[OnceLock<Arc<Native>>]>,
        profile: Profile,
        settings: Settings,
    ) -> Arc<Self> {
        let waivers = program.requirements.iter().map(|provision| {
            (0..profile.waivers.len())
                .filter(|&waiver| profile.waivers[waiver].names(&provision.requirement.id))
                .collect()
        });
        let node_sets: Vec<_> = profile.node_sets(&program.node_sets[2..]).collect();
        Arc::new(Self {
            shadow,
            natives,
            directories: node_sets.chunks(Directory::MOST_SETS).map(Directory::new).collect(),
            testers: Directory::new(&[profile.policy.get(TESTERS).cloned().unwrap_or_default()]),
            waivers: waivers.collect(),
            shapes: std::array::from_fn(|shape| {
                program
                    .shapes
                    .get(shape)
                    .filter(|_| settings.compile != Compile::Never)
                    .map_or(0, |&routine| routine as u32)
            }),
            replicated_protocols: std::array::from_fn(|protocol| {
                program.replicated.everything || program.replicated.protocols.contains(&(protocol as u8))
            }),
            replicates_ip: program.replicated.ethertypes.iter().any(|ethertype| [0x0800, 0x86dd].contains(ethertype)),
            hashing: Hashing::new(settings.seed),
            program,
            profile,
            settings,
        })
    }

    /// One worker's means of running a routine.
    pub(crate) fn runner(&self, routine: usize) -> Runner {
        match self.natives[routine].get() {
            Some(native) => Runner::starting_with(native.clone()),
            None => Runner::new(self.program.routine(routine).clone(), self.settings.compile != Compile::Never),
        }
    }

    /// The routine that judges a packet first.
    #[inline(always)]
    pub(crate) fn routine_for(&self, shape: Option<Shape>) -> u32 {
        shape.map_or(0, |shape| self.shapes[shape.index()])
    }

    /// Whether every worker must judge this packet, to keep its copy of the links' state.
    #[inline(always)]
    pub(crate) fn replicates(&self, packet: &Packet) -> bool {
        let ethertypes = &self.program.replicated.ethertypes;
        let may_be_listed = packet.ip_version == 0 || self.replicates_ip;
        packet.has(flag::HEADERS_CUT)
            | self.replicates_protocol(packet.protocol)
            | (may_be_listed && ethertypes.contains(&packet.ethertype))
    }

    #[inline(always)]
    pub(crate) fn replicates_protocol(&self, protocol: u8) -> bool {
        self.replicated_protocols[usize::from(protocol)]
    }

    /// The worker that holds a shard.
    pub(crate) fn owner_of(&self, shard: usize) -> usize {
        shard % self.settings.workers
    }

    /// Whether there is no need to ask whose a packet is.
    pub(crate) fn treats_all_alike(&self) -> bool {
        self.settings.workers == 1 && !self.names_nodes()
    }

    /// Whether workers can pass over each other's frames. They cannot if they must follow the links that subjects use,
    /// testers' tunnels, or what IPsec carries.
    pub(crate) fn shares_out(&self) -> bool {
        let follows_all = self.has_subjects() || self.testers.given != 0 || self.settings.keyring.is_some();
        self.settings.workers > 1 && !follows_all && !self.replicates_ip
    }

    /// Whether the profile gives any set of nodes that packets are looked up in.
    #[inline(always)]
    pub(crate) fn names_nodes(&self) -> bool {
        self.directories[0].given | self.testers.given != 0
    }

    #[inline]
    pub(crate) fn has_subjects(&self) -> bool {
        !self.profile.subjects.is_empty()
    }

    #[inline(always)]
    pub(crate) fn is_subject(&self, address: [u64; 2]) -> bool {
        self.has_subjects() && self.directories[0].of_address(address) & SUBJECT != 0
    }

    /// Tells routines which sets of nodes hold a packet's addresses, and says whether it is from a subject.
    #[inline(always)]
    pub(crate) fn list_ends(&self, packet: &Packet, slots: &mut [u64]) -> bool {
        let directory = &self.directories[0];
        directory.given != 0 && {
            let listings = directory.of_ends(packet);
            slots[slot::LISTINGS as usize..][..listings.len()].copy_from_slice(&listings);
            listings[0] & SUBJECT != 0
        }
    }

    #[inline(always)]
    pub(crate) fn is_from_tester(&self, packet: &Packet) -> bool {
        let testers = &self.testers;
        testers.given != 0
            && (testers.of_mac(packet.src_mac) != 0 || packet.ip_version != 0 && testers.of_address(packet.src) != 0)
    }

    /// Why a node's failure does not count, if it does not.
    pub(crate) fn waiver(&self, requirement: usize, node: Node, time: Time) -> Option<&str> {
        let Profile { local, subjects, waivers, .. } = &self.profile;
        if !local.is_empty() && node.ip.is_some_and(is_routed) && !local.contains(node) && !subjects.contains(node) {
            return Some(NOT_LOCAL);
        }
        let mut waivers = self.waivers[requirement].iter().map(|&waiver| &waivers[waiver]);
        waivers.find(|waiver| waiver.excuses(node, time)).map(|waiver| waiver.reason.as_str())
    }
}

/// Whether a packet from this address may have come from beyond the link.
fn is_routed(ip: IpAddr) -> bool {
    let link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    !link_local && !ip.is_unspecified()
}
