//! The lines between tester and agent, and the frames that stand for their events in `rules/socket`.

use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// The first experimental EtherType, between two MAC addresses of zero.
const HEADER: [u8; 14] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x88, 0xb5];
const ABSENT: i32 = i32::MIN;
const INVALID_ARGUMENT: &str = "EINVAL";

/// A line from the tester.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    /// The interface that sockets use.
    Start {
        interface: String,
    },
    Call(SocketEvent),
    /// Calls to make alone, each at its time. The log is held back until `until`.
    Script {
        calls: Vec<SocketEvent>,
        until: u64,
    },
}

/// A line from the agent.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Ready {
        protocol: u32,
    },
    Event(SocketEvent),
    /// The script's clock has started.
    Running {},
    Done {},
    Refused {
        reason: String,
    },
}

impl Report {
    /// Why the test cannot go on, if this says so. With no socket there is nothing to test.
    pub fn obstacle(&self) -> Option<String> {
        match self {
            Self::Event(SocketEvent { action: Action::Open, error: Some(error), .. }) => {
                Some(format!("the agent cannot open a socket: {error:.200}"))
            }
            Self::Refused { reason } => Some(format!("the agent refused a call: {reason:.200}")),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Action {
    Open = 1,
    Close,
    Set,
    Get,
    Join,
    Leave,
    Send,
    Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum SocketOption {
    UnicastHops = 1,
    MulticastHops,
    MulticastLoop,
    TrafficClass,
    WantPacketInfo,
    WantHopLimit,
    WantClass,
    PassOnly,
    BlockOnly,
}

/// A call, with its result once it is made, or a delivery.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SocketEvent {
    pub action: Action,
    pub socket: u8,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub option: Option<SocketOption>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Ipv6Addr>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own: Option<Ipv6Addr>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hops: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "hex::serde")]
    pub data: Vec<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// In a script and its log, microseconds since the script began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<u64>,
}

impl SocketEvent {
    pub fn new(action: Action, socket: u8) -> Self {
        let (option, value, address, port, own, hops, class, data, error, at) = Default::default();
        Self { action, socket, option, value, address, port, own, hops, class, data, error, at }
    }

    pub fn fail(&mut self, error: &std::io::Error) {
        let is_invalid = error.raw_os_error() == Some(libc::EINVAL);
        self.error = Some(if is_invalid { INVALID_ARGUMENT.into() } else { error.to_string() });
    }

    /// `serial` tells it from an event like it, which would be taken for a second capture of the same.
    pub fn to_frame(&self, node: Ipv6Addr, serial: u32) -> Vec<u8> {
        let error = self.error.as_deref().map_or(0, |error| if error == INVALID_ARGUMENT { 1 } else { 2 });
        let mut frame = HEADER.to_vec();
        frame.extend([self.action as u8, self.socket, error, self.option.map_or(0, |option| option as u8)]);
        let numbers =
            [serial as i32, self.value.unwrap_or(0), self.hops.unwrap_or(ABSENT), self.class.unwrap_or(ABSENT)];
        frame.extend(numbers.into_iter().flat_map(i32::to_be_bytes));
        frame.extend(self.port.unwrap_or(0).to_be_bytes());
        frame.extend(
            [Some(node), self.address, self.own]
                .into_iter()
                .flat_map(|address| address.map_or([0; 16], |a| a.octets())),
        );
        frame.extend(&self.data);
        frame
    }

    pub fn of_call(frame: &[u8]) -> Result<Self, String> {
        Self::from_frame(frame).ok_or_else(|| "the agent has no such call".into())
    }

    pub fn from_frame(frame: &[u8]) -> Option<Self> {
        fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
            rest.split_off(..N)?.try_into().ok()
        }
        let rest = &mut frame.strip_prefix(&HEADER)?;
        let [action, socket, error, option] = take(rest)?;
        let mut number = || take(rest).map(i32::from_be_bytes);
        let (_serial, value, hops, class) = (number()?, number()?, number()?, number()?);
        let port = u16::from_be_bytes(take(rest)?);
        let mut address = || take(rest).map(Ipv6Addr::from_octets);
        let (_node, address, own) = (address()?, address()?, address()?);
        let option = SocketOption::from_repr(option);
        Some(Self {
            option,
            value: option.map(|_| value),
            address: Some(address).filter(|address| !address.is_unspecified()),
            port: Some(port).filter(|&port| port != 0),
            own: Some(own).filter(|own| !own.is_unspecified()),
            hops: Some(hops).filter(|&hops| hops != ABSENT),
            class: Some(class).filter(|&class| class != ABSENT),
            data: rest.to_vec(),
            error: (error != 0).then(|| if error == 1 { INVALID_ARGUMENT } else { "failed" }.into()),
            ..Self::new(Action::from_repr(action)?, socket)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_survives_its_frame_and_its_line() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let option = SocketOption::from_repr(rng.u8(..12));
            let event = SocketEvent {
                option,
                value: option.map(|_| rng.i32(-2..300)),
                address: rng.bool().then(|| Ipv6Addr::from_bits(rng.u128(1..))),
                port: rng.bool().then(|| rng.u16(1..)),
                own: rng.bool().then(|| Ipv6Addr::from_bits(rng.u128(1..))),
                hops: rng.bool().then(|| rng.i32(-2..300)),
                class: rng.bool().then(|| rng.i32(-2..300)),
                data: (0..rng.usize(..40)).map(|_| rng.u8(..)).collect(),
                error: rng.bool().then(|| INVALID_ARGUMENT.into()),
                ..SocketEvent::new(Action::from_repr(rng.u8(1..=8)).unwrap(), rng.u8(..))
            };
            let frame = event.to_frame(Ipv6Addr::LOCALHOST, rng.u32(..));
            assert_eq!(SocketEvent::from_frame(&frame).as_ref(), Some(&event));
            assert_eq!(SocketEvent::from_frame(&frame[..rng.usize(..frame.len() - event.data.len())]), None);
            assert_eq!(serde_json::from_str::<SocketEvent>(&serde_json::to_string(&event).unwrap()).unwrap(), event);
        }
    }
}
