//! Puts a router between the clients and the servers.

use etherparse::IpHeaders;
use wirejudge_model::Time;

use super::Parts;

/// The clients' side, then the servers'.
pub const PORTS: [&str; 2] = ["left", "right"];
const MACS: [[u8; 6]; 2] = [[0x02, 0, 0, 0, 0, 0x0a], [0x02, 0, 0, 0, 0, 0x0b]];
pub const PROFILE: &str = r#"subjects = ["198.18.255.254", "198.19.255.254", "2001:db8::12:fffe", "2001:db8::13:fffe"]
policy.left = ["02:00:00:00:00:0a", "198.18.0.0/16", "2001:db8::12:0/112"]
policy.right = ["02:00:00:00:00:0b", "198.19.0.0/16", "2001:db8::13:0/112"]
parameters.forwarding = { router = "198.18.255.254", left_mtu = 1500, right_mtu = 1500 }
"#;
/// Less than the time between two packets of the mix.
const DELAY_NANOSECONDS: u64 = 50;

/// The frame that goes in, and the one that comes out.
pub fn forward((time, frame): (Time, Vec<u8>)) -> [(Time, Vec<u8>); 2] {
    let (mut entering, mut leaving) = (Parts::of(&frame), Parts::of(&frame));
    let from_client = entering.client().1;
    entering.ethernet.destination = MACS[usize::from(!from_client)];
    leaving.ethernet.source = MACS[usize::from(from_client)];
    match &mut leaving.ip {
        IpHeaders::Ipv4(header, _) => header.time_to_live -= 1,
        IpHeaders::Ipv6(header, _) => header.hop_limit -= 1,
    }
    [(time, entering.frame()), (Time(time.0 + DELAY_NANOSECONDS), leaving.frame())]
}

/// An index into [`PORTS`].
pub fn port_of(frame: &[u8]) -> u32 {
    u32::from(frame[..12].chunks(6).any(|mac| mac == MACS[1]))
}
