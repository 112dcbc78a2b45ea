//! Narrows a link by the tags and tunnels that a packet lies inside.

use wirejudge_model::{Link, Tunnel};

/// Takes the 16 bits of a tag. VLAN 0 only carries a priority.
#[inline(always)]
pub fn enter_vlan(link: &mut Link, tag: u16) {
    match (tag & 0x0fff, link.vlans) {
        (0, _) => {}
        (vlan, [0, _]) => link.vlans[0] = vlan,
        (vlan, [_, 0]) => link.vlans[1] = vlan,
        (vlan, _) => distinguish(link, vlan.into()),
    }
}

pub fn enter_tunnel(link: &mut Link, tunnel: Tunnel, id: u32) {
    if link.tunnel != 0 {
        distinguish(link, u64::from(link.tunnel) << 32 | u64::from(link.tunnel_id));
    }
    (link.tunnel, link.tunnel_id) = (tunnel as u16, id);
}

/// Ties a link to the two ends of its tunnel, whichever of them is sending.
pub fn between(link: &mut Link, one: [u64; 2], other: [u64; 2]) {
    for word in [one.min(other), one.max(other)].as_flattened() {
        distinguish(link, *word);
    }
}

fn distinguish(link: &mut Link, by: u64) {
    link.distinction = (mix(mix(by) ^ u64::from(link.distinction)) >> 32) as u32;
}

/// Spreads a word's bits, and never maps two words to one. It has no seed, so that a replay finds the same links.
fn mix(word: u64) -> u64 {
    (word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
