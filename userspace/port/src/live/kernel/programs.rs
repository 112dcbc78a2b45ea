//! Loads the programs of `ebpf/` and fills their maps.

use std::os::fd::{AsFd, BorrowedFd, RawFd};

use aya::maps::{Array, ArrayOfMaps, Map, MapData, MapError, RingBuf, XskMap};
use aya::programs::{Program, ProgramError, SchedClassifier, Xdp};
use aya::{Ebpf, EbpfLoader, include_bytes_aligned};
use aya_obj::generated::bpf_map_type::BPF_MAP_TYPE_RINGBUF;

use super::hook::Hook;
use super::interface::Interface;
use crate::live::error::Doing;
use crate::live::shared::{FILTER_WORDS, Settings};
use crate::live::{Filter, LiveError};

static OBJECT: &[u8] = include_bytes_aligned!("../../../../../ebpf/wirejudge.bpf.o");

/// One interface's copy of the programs and their maps.
pub struct Programs(Ebpf);

impl Programs {
    /// `queues` is the number of rings or sockets that will be added.
    pub fn load(interface: &Interface, queues: u32, filter: &Filter) -> Result<Self, LiveError> {
        let (ethernet, filtered) = (interface.has_ethernet_header().into(), (!filter.wants_all()).into());
        let settings = Settings { rings: queues, ethernet, filtered };
        let mut loader = EbpfLoader::new();
        // The programs read no kernel structure, so they do without the kernel's BTF.
        loader.btf(None).override_global("SETTINGS", bytemuck::bytes_of(&settings), true);
        for (map, entries) in
            [("RINGS", queues), ("SOCKETS", queues), ("LOST", queues), ("WANTED", FILTER_WORDS as u32)]
        {
            loader.map_max_entries(map, entries);
        }
        let mut programs = Self(loader.load(OBJECT).doing("load the eBPF object")?);
        if !filter.wants_all() {
            set_filter(programs.map("WANTED"), filter)?;
        }
        Ok(programs)
    }

    /// Has the verifier check the program for this hook. Its link keeps it, and its maps, alive.
    pub fn for_hook(&mut self, hook: Hook) -> Result<BorrowedFd<'_>, LiveError> {
        let name = match hook {
            Hook::Ingress => "tap_ingress",
            Hook::Egress => "tap_egress",
            Hook::NativeXdp | Hook::GenericXdp => "mirror",
        };
        verify(self.0.program_mut(name).expect("the object has the program"), hook).doing("load an eBPF program")
    }

    pub fn add_ring(&mut self, index: u32, bytes: u32) -> Result<RingBuf<MapData>, LiveError> {
        let mut add = || {
            let definition = aya_obj::Map::new_from_params(BPF_MAP_TYPE_RINGBUF as u32, 0, 0, bytes, 0);
            let ring = RingBuf::try_from(Map::RingBuf(MapData::create(definition, "wirejudge_ring", None)?))?;
            ArrayOfMaps::<_, RingBuf<MapData>>::try_from(self.map("RINGS"))?.set(index, &ring, 0)?;
            Ok::<_, MapError>(ring)
        };
        add().doing("make a ring buffer")
    }

    /// One for each queue, in order.
    pub fn set_sockets(&mut self, sockets: &[RawFd]) -> Result<(), LiveError> {
        let set = |mut map: XskMap<_>| (0..).zip(sockets).try_for_each(|(queue, &socket)| map.set(queue, socket, 0));
        XskMap::try_from(self.map("SOCKETS")).and_then(set).doing("give the XDP program its sockets")
    }

    /// Only once the programs are attached, since they must find the map.
    pub fn take_filter(&mut self) -> KernelFilter {
        KernelFilter(self.0.take_map("WANTED").expect("the object has the map"))
    }

    pub fn into_loss_counters(mut self) -> Result<LossCounters, LiveError> {
        let map = self.0.take_map("LOST").expect("the object has the map");
        Array::try_from(map).map(LossCounters).doing("open the loss counters")
    }

    fn map(&mut self, name: &str) -> &mut Map {
        self.0.map_mut(name).expect("the object has the map")
    }
}

/// The filter of programs that are running.
pub struct KernelFilter(Map);

impl KernelFilter {
    /// `filter` must want all that was wanted before.
    pub fn widen_to(&mut self, filter: &Filter) -> Result<(), LiveError> {
        set_filter(&mut self.0, filter)
    }
}

fn set_filter(map: &mut Map, filter: &Filter) -> Result<(), LiveError> {
    let set = |mut map: Array<_, u64>| filter.words().into_iter().try_for_each(|(index, word)| map.set(index, word, 0));
    Array::try_from(map).and_then(set).doing("set the kernel's filter")
}

fn verify(program: &mut Program, hook: Hook) -> Result<BorrowedFd<'_>, ProgramError> {
    match hook {
        Hook::Ingress | Hook::Egress => <&mut SchedClassifier>::try_from(&mut *program)?.load()?,
        Hook::NativeXdp | Hook::GenericXdp => <&mut Xdp>::try_from(&mut *program)?.load()?,
    }
    Ok(program.fd()?.as_fd())
}

/// How many frames the programs had nowhere to put, for each ring. The XDP program uses the first.
pub struct LossCounters(Array<MapData, u64>);

impl LossCounters {
    pub fn get(&self, index: u32) -> Option<u64> {
        self.0.get(&index, 0).ok()
    }
}
