//! Tells in one search which of the profile's sets of nodes hold an address.

use std::collections::BTreeMap;

use wirejudge_model::{Mac, NodePattern, NodeSet};
use wirejudge_wire::{Packet, address_bits};

/// Answers with a bit for each set.
pub struct Directory {
    /// The sets that are not empty.
    pub given: u64,
    ipv4: Ranges,
    ipv6: Ranges,
    macs: Ranges,
}

impl Directory {
    pub const MOST_SETS: usize = u64::BITS as usize;

    pub fn new(sets: &[NodeSet]) -> Self {
        let [mut ipv4, mut ipv6, mut macs] = [const { Vec::new() }; 3];
        for (set, NodeSet(patterns)) in sets.iter().enumerate() {
            for pattern in patterns {
                match *pattern {
                    NodePattern::Mac(Mac(mac)) => macs.push((mac.into(), mac.into(), set)),
                    NodePattern::Prefix(prefix) => {
                        let family = if prefix.addr().is_ipv4() { &mut ipv4 } else { &mut ipv6 };
                        family.push((address_bits(prefix.network()), address_bits(prefix.broadcast()), set));
                    }
                }
            }
        }
        let given = sets.iter().enumerate().map(|(set, nodes)| u64::from(!nodes.is_empty()) << set).sum();
        Self { given, ipv4: Ranges::new(&ipv4), ipv6: Ranges::new(&ipv6), macs: Ranges::new(&macs) }
    }

    #[inline]
    pub fn of_address(&self, [high, low]: [u64; 2]) -> u64 {
        let family = if high == 0 && low >> 32 == 0xffff { &self.ipv4 } else { &self.ipv6 };
        family.sets(u128::from(high) << 64 | u128::from(low))
    }

    /// No set holds [`Packet::NO_MAC`].
    #[inline]
    pub fn of_mac(&self, mac: u64) -> u64 {
        self.macs.sets(mac.into())
    }

    /// In the order of [`slot::LISTINGS`](wirejudge_contract::program::slot::LISTINGS).
    pub fn of_ends(&self, packet: &Packet) -> [u64; 4] {
        [
            self.of_address(packet.src),
            self.of_address(packet.dst),
            self.of_mac(packet.src_mac),
            self.of_mac(packet.dst_mac),
        ]
    }
}

/// Each number at which the sets change, and those that hold it.
struct Ranges(Vec<(u128, u64)>);

impl Ranges {
    /// From the first and last number of each range, and its set. Ranges may overlap.
    fn new(ranges: &[(u128, u128, usize)]) -> Self {
        let mut edges = BTreeMap::<u128, Vec<(usize, isize)>>::new();
        for &(first, last, set) in ranges {
            edges.entry(first).or_default().push((set, 1));
            last.checked_add(1).into_iter().for_each(|beyond| edges.entry(beyond).or_default().push((set, -1)));
        }
        let (mut depths, mut sets) = ([0; Directory::MOST_SETS], 0);
        let after = |(start, changes): (u128, Vec<(usize, isize)>)| {
            for (set, change) in changes {
                depths[set] += change;
                sets = sets & !(1 << set) | u64::from(depths[set] > 0) << set;
            }
            (start, sets)
        };
        Self(edges.into_iter().map(after).collect())
    }

    #[inline]
    fn sets(&self, number: u128) -> u64 {
        let begun = self.0.partition_point(|&(start, _)| start <= number);
        self.0.get(begun.wrapping_sub(1)).map_or(0, |&(_, sets)| sets)
    }
}

#[cfg(test)]
mod tests {
    use wirejudge_model::Node;

    use super::*;

    #[test]
    fn agrees_with_asking_each_set() {
        let patterns = "::/0 0.0.0.0/0 ::/80 192.0.2.0/24 192.0.2.128/25 192.0.2.255 255.255.255.255 2001:db8::/32 \
                        2001:db8::1 2001:db9:: ff00::/8 02:00:00:00:00:01 02:00:00:00:00:02 ff:ff:ff:ff:ff:ff";
        let patterns: Vec<NodePattern> = patterns.split(' ').map(|text| text.parse().unwrap()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        let some = |_| NodeSet((0..random.usize(..4)).map(|_| *random.choice(&patterns).unwrap()).collect());
        let sets: Vec<NodeSet> = (0..Directory::MOST_SETS).map(some).collect();
        let directory = Directory::new(&sets);
        let holding = |node| sets.iter().zip(0..).map(|(set, bit)| u64::from(set.contains(node)) << bit).sum::<u64>();
        let near = |number: u128| [number.wrapping_sub(1), number, number.wrapping_add(1)];
        for pattern in patterns {
            match pattern {
                NodePattern::Mac(Mac(mac)) => {
                    for mac in [mac - 1, mac, mac + 1, Packet::NO_MAC] {
                        assert_eq!(directory.of_mac(mac), holding(Node { ip: None, mac: Some(Mac(mac)) }));
                    }
                }
                NodePattern::Prefix(prefix) => {
                    for address in [prefix.network(), prefix.broadcast()].map(address_bits).into_iter().flat_map(near) {
                        let words = [(address >> 64) as u64, address as u64];
                        let ip = Some(wirejudge_wire::address(words));
                        assert_eq!(directory.of_address(words), holding(Node { ip, mac: None }), "{ip:?}");
                    }
                }
            }
        }
    }
}
