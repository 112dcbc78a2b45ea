//! The tester's node on each side of the router, and what the contracts must be told of it all.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Result, bail};
use ipnet::IpNet;
use wirejudge_model::{Device, DevicePort, Mac, NodePattern, Profile};

/// One of the router's two links.
#[derive(Clone, Debug)]
pub struct End {
    pub router: DevicePort,
    pub mac: Mac,
}

impl End {
    pub fn both(device: &Device) -> Result<[Self; 2]> {
        let [left, right] = &device.ports[..] else {
            bail!("{} needs two ports for a load test; describe both in the profile", device.name);
        };
        Ok([Self::new(left, 0), Self::new(right, 1)])
    }

    pub fn new(router: &DevicePort, side: usize) -> Self {
        Self { router: router.clone(), mac: Mac(0x0277_6a00_0001 + side as u64) }
    }

    /// The tester's address in one of the prefixes, and how many free ones follow it. It begins the longest run that
    /// neither the router nor a bystander has.
    pub fn own_address(&self, prefix: IpNet) -> Result<(IpAddr, u128)> {
        let bystanders = self.router.bystanders.0.iter().filter_map(|pattern| match *pattern {
            NodePattern::Prefix(net) if net.contains(&prefix) || prefix.contains(&net) => Some(net),
            _ => None,
        });
        let mut taken: Vec<_> = bystanders.chain([prefix.addr().into()]).map(bounds).collect();
        taken.sort_unstable();
        // Only a point-to-point link has no reserved addresses.
        let (reserved, [first, last]) = (u128::from(prefix.max_prefix_len() - prefix.prefix_len() > 1), bounds(prefix));
        let end = (last - reserved).saturating_add(1);
        let (mut free, mut runs) = (first + reserved, Vec::new());
        for [from, to] in taken.into_iter().chain([[end; 2]]) {
            runs.push((from.min(end).saturating_sub(free), free));
            free = free.max(to.saturating_add(1));
        }
        let Some((room @ 1.., own)) = runs.into_iter().max() else {
            bail!(
                "{} has no address for the tester beside the router and the `bystanders`; name those one by one",
                prefix.trunc()
            );
        };
        let own = match prefix {
            IpNet::V4(_) => Ipv4Addr::from_bits(own as u32).into(),
            IpNet::V6(_) => Ipv6Addr::from_bits(own).into(),
        };
        Ok((own, room - 1))
    }
}

/// A prefix's first and last address, as numbers.
fn bounds(prefix: IpNet) -> [u128; 2] {
    [prefix.network(), prefix.broadcast()].map(|address| match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    })
}

/// Has the forwarding contracts judge the router. What the profile says itself stays.
pub fn describe_router(device: &Device, profile: &mut Profile) -> Result<()> {
    let ends = End::both(device)?;
    profile.policy.entry("testers".to_owned()).or_default().0.extend(ends.iter().map(|end| NodePattern::Mac(end.mac)));
    let left = &ends[0].router;
    profile.add_subject(device, left.prefixes().next().map_or(left.link_local.into(), |prefix| prefix.addr()));
    Ok(())
}

/// The parameters of the streams that enter the router at `from`.
pub(super) fn parameters(from: &End, to: &End, flows: u64, profile: &Profile) -> Result<Profile> {
    let mut profile = profile.clone();
    let mut set = |name: &str, version: &str, value: String| {
        profile.parameters.insert(format!("stress.{name}{version}"), value);
    };
    let version = |prefix: IpNet| if prefix.addr().is_ipv4() { "4" } else { "6" };
    for prefix in from.router.prefixes() {
        let (own, spare) = from.own_address(prefix)?;
        set("sender", version(prefix), own.to_string());
        set("gateway", version(prefix), prefix.addr().to_string());
        set("spare", version(prefix), spare.min(u32::MAX.into()).to_string());
    }
    for prefix in to.router.prefixes() {
        set("receiver", version(prefix), to.own_address(prefix)?.0.to_string());
    }
    set("flows", "", flows.to_string());
    Ok(profile)
}
