//! The nodes that the tester plays in a test, on either side of the device.

use std::net::IpAddr;

use wirejudge_contract::scenario::Extra;
use wirejudge_model::{Device, Mac};

use crate::guard;
use crate::neighbours::{Neighbour, Responder};

#[derive(Clone, Default)]
pub struct Players([Responder; 2]);

impl Players {
    /// The cast of every scenario, and the node that has checked the wiring.
    pub fn around(device: &Device) -> Self {
        let mut players = Self::default();
        for (side, port) in device.ports.iter().enumerate() {
            for address in port.addresses() {
                players.play(side, guard::surveyor(port, address), guard::SURVEYOR, false);
            }
        }
        for extra in Extra::all(device) {
            for address in extra.addresses() {
                players.play(extra.side, address, extra.mac, extra.router);
            }
        }
        players
    }

    pub fn play(&mut self, side: usize, address: IpAddr, mac: Mac, router: bool) {
        self.0[side].play(address, Neighbour { mac, router });
    }

    pub fn mute(&mut self, side: usize, address: IpAddr) {
        self.0[side].mute(address);
    }

    pub fn mac_of(&self, side: usize, address: IpAddr) -> Option<Mac> {
        self.0[side].neighbour(address).map(|neighbour| neighbour.mac)
    }

    /// The frame that answers this one, if it asks for a player.
    pub fn answer(&self, side: usize, frame: &[u8]) -> Option<Vec<u8>> {
        self.0[side].answer(frame)
    }
}
