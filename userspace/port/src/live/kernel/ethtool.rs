//! A driver's name, queues and offloads, through the ethtool ioctl.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::net::{AddressFamily, SocketFlags, SocketType, netdevice, socket_with};

use super::interface::Interface;
use crate::live::LiveError;
use crate::live::error::Doing;

/// The features that take VLAN tags out of a frame before XDP sees it.
pub const VLAN_STRIPPING: &[&str] = &["rx-vlan-hw-parse", "rx-vlan-stag-hw-parse"];

// From linux/ethtool.h. Each request is a structure of 32-bit words, of which the first is the command.
const GET_SETTINGS: u32 = 0x01;
const GET_DRIVER: u32 = 0x03;
const GET_STRINGS: u32 = 0x1b;
const COUNT_STRINGS: u32 = 0x37;
const GET_FEATURES: u32 = 0x3a;
const SET_FEATURES: u32 = 0x3b;
const GET_CHANNELS: u32 = 0x3c;
const FEATURE_NAMES: u32 = 4;
const STRING_WORDS: usize = 8;
/// More than any answer takes; the longest is 32 bytes for each of the kernel's 64 or so features.
const ANSWER_WORDS: usize = 2048;

pub struct Feature {
    name: String,
    bit: usize,
    on: bool,
    pub changeable: bool,
}

impl Feature {
    pub fn is_on_among(&self, names: &[&str]) -> bool {
        self.on && names.contains(&&*self.name)
    }
}

pub struct Ethtool(OwnedFd);

impl Ethtool {
    pub fn open() -> Result<Self, LiveError> {
        socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None).map(Self).doing("open a socket")
    }

    pub fn driver(&self, interface: &Interface) -> io::Result<String> {
        Ok(text(&self.ask(interface.index, &[GET_DRIVER])?[1..][..STRING_WORDS]))
    }

    /// In bits a second, if the driver knows it.
    pub fn speed(&self, interface: &Interface) -> Option<u64> {
        let settings = self.ask(interface.index, &[GET_SETTINGS]).ok()?;
        let (halves, low, high) = (bytemuck::cast_slice::<u32, u16>(&settings), 6, 14);
        let megabits = u32::from(halves[high]) << 16 | u32::from(halves[low]);
        (![0, u32::MAX].contains(&megabits)).then_some(u64::from(megabits) * 1_000_000)
    }

    /// The queues in use, which may be fewer than the interface was made with.
    pub fn receive_queues(&self, interface: &Interface) -> u32 {
        let (receive_only, combined) = (5, 8);
        let channels = self.ask(interface.index, &[GET_CHANNELS]);
        channels.map_or(interface.receive_queues, |channels| channels[receive_only] + channels[combined]).max(1)
    }

    pub fn strips_vlan_tags(&self, interface: &Interface) -> bool {
        self.features(interface).unwrap_or_default().iter().any(|feature| feature.is_on_among(VLAN_STRIPPING))
    }

    pub fn features(&self, interface: &Interface) -> io::Result<Vec<Feature>> {
        let count = self.feature_count(interface.index)?;
        let names = self.ask(interface.index, &[GET_STRINGS, FEATURE_NAMES, count])?;
        let blocks = self.ask(interface.index, &[GET_FEATURES, count.div_ceil(32)])?;
        let (available, active) = (0, 2);
        let flag = |bit: usize, field: usize| blocks[2 + bit / 32 * 4 + field] >> (bit % 32) & 1 != 0;
        let feature =
            |(bit, name)| Feature { name: text(name), bit, on: flag(bit, active), changeable: flag(bit, available) };
        Ok(names[3..].chunks(STRING_WORDS).take(count as usize).enumerate().map(feature).collect())
    }

    fn feature_count(&self, index: u32) -> io::Result<u32> {
        let sets: [u32; 2] = bytemuck::cast(1u64 << FEATURE_NAMES);
        let count = self.ask(index, &[COUNT_STRINGS, 0, sets[0], sets[1]])?[4];
        if (count as usize) < ANSWER_WORDS / STRING_WORDS { Ok(count) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    fn switch(&self, index: u32, features: &[Feature], on: bool) -> io::Result<()> {
        if features.is_empty() {
            return Ok(());
        }
        let blocks = self.feature_count(index)?.div_ceil(32);
        let mut request = vec![SET_FEATURES, blocks];
        request.resize(2 + 2 * blocks as usize, 0);
        for &Feature { bit, .. } in features {
            let (mask, value) = (2 + bit / 32 * 2, 3 + bit / 32 * 2);
            request[mask] |= 1 << (bit % 32);
            request[value] |= u32::from(on) << (bit % 32);
        }
        self.ask(index, &request).map(drop)
    }

    /// Goes by index, so that a successor with the same name is never changed by mistake.
    fn ask(&self, index: u32, request: &[u32]) -> io::Result<Vec<u32>> {
        let mut words = request.to_vec();
        words.resize(ANSWER_WORDS, 0);
        let ifr_ifru = libc::__c_anonymous_ifr_ifru { ifru_data: words.as_mut_ptr().cast() };
        let mut call = libc::ifreq { ifr_name: [0; libc::IFNAMSIZ], ifr_ifru };
        for (slot, byte) in call.ifr_name.iter_mut().zip(netdevice::index_to_name(&self.0, index)?.bytes()) {
            *slot = byte as libc::c_char;
        }
        // SAFETY: `words` outlives the call, and has room for the answer to each command in this file.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut call) } {
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok(words),
        }
    }
}

fn text(words: &[u32]) -> String {
    CStr::from_bytes_until_nul(bytemuck::cast_slice(words)).unwrap_or_default().to_string_lossy().into_owned()
}

/// Keeps VLAN tags in received frames until it is dropped.
pub struct VlanOffloadOff {
    ethtool: Ethtool,
    index: u32,
    switched: Vec<Feature>,
}

impl VlanOffloadOff {
    pub fn new(interface: &Interface) -> Result<Self, LiveError> {
        let ethtool = Ethtool::open()?;
        let action = format!("turn off VLAN offload on {}", interface.name);
        let mut switched = ethtool.features(interface).doing(&action)?;
        switched.retain(|feature| feature.is_on_among(VLAN_STRIPPING) && feature.changeable);
        ethtool.switch(interface.index, &switched, false).doing(action)?;
        Ok(Self { ethtool, index: interface.index, switched })
    }
}

impl Drop for VlanOffloadOff {
    fn drop(&mut self) {
        // This fails when the interface is gone, and then there is nothing to restore.
        let _ = self.ethtool.switch(self.index, &self.switched, true);
    }
}
