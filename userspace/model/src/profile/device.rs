//! The `[[device]]` tables of a profile.

use std::collections::HashSet;
use std::net::Ipv6Addr;
use std::str::FromStr;

use super::item::Item;
use super::read::{integer, node, nodes};
use crate::{Device, DevicePort, Mac, Mistake, NodePattern, Role};

/// Each gets all the scenarios, as they read for it.
const MOST_DEVICES: usize = 256;

pub fn devices(item: Item) -> Result<Vec<Device>, Mistake> {
    let mut names = HashSet::new();
    let distinct = |table: Item| {
        let device = device(table)?;
        if names.len() == MOST_DEVICES {
            Err(table.mistake(format!("a profile has at most {MOST_DEVICES} devices; split it")))
        } else if names.insert(device.name.clone()) {
            Ok(device)
        } else {
            Err(table.mistake(format!("two devices are called {}; give each its own `name`", device.name)))
        }
    };
    item.tables()?.into_iter().map(distinct).collect()
}

fn device(table: Item) -> Result<Device, Mistake> {
    let mut device = Device { name: "device".into(), role: Role::Host, claims: None, agent: None, ports: Vec::new() };
    for item in table.entries("`[[device]]` above each device")? {
        match item.key {
            "name" => item.word("a name such as \"edge-1\"")?.clone_into(&mut device.name),
            "role" => device.role = parsed(item, r#""host" or "router""#)?,
            "claims" => device.claims = Some(claims(item)?),
            "agent" => device.agent = Some(item.text(r#"a command such as "ssh dut wirejudge agent""#)?.to_owned()),
            "port" => device.ports = item.tables()?.into_iter().map(port).collect::<Result<_, _>>()?,
            _ => return Err(item.unknown("name, role, claims, agent, port")),
        }
    }
    match (&device.ports[..], device.role) {
        ([], _) => Err(table.mistake("this device has no port; add `[[device.port]]`, with `interface` and `mac`")),
        ([left, right], Role::Router) if left.interface == right.interface && left.mac == right.mac => {
            Err(table.mistake(format!("both ports are wired to {}, so each needs its own MAC address", left.interface)))
        }
        ([_], _) | ([_, _], Role::Router) => Ok(device),
        _ => Err(table.mistake("a host is tested on one port and a router on one or two; remove the others")),
    }
}

fn claims(item: Item) -> Result<Vec<u32>, Mistake> {
    const WANTED: &str = "a list of RFC numbers, such as [8200, 4443]";
    let number = |rfc: Item| integer(rfc).and_then(|rfc| rfc.try_into().ok()).ok_or_else(|| rfc.mistyped(WANTED));
    item.list(WANTED)?.map(number).collect()
}

fn port(table: Item) -> Result<DevicePort, Mistake> {
    let entries = table.entries("`[[device.port]]` above each port")?;
    let required = |key: &str, example: &str| {
        let missing = || table.mistake(format!("this port has no `{key}`; add a line like {key} = \"{example}\""));
        entries.iter().find(|item| item.key == key).copied().ok_or_else(missing)
    };
    let interface = required("interface", "eth1")?.text("the name of the tester's interface")?;
    let mut port = DevicePort::new(interface, "eth0", mac(required("mac", "02:00:00:00:00:02")?)?);
    for &item in &entries {
        match item.key {
            "interface" | "mac" => {}
            "name" => item.word("the device's name for the port")?.clone_into(&mut port.name),
            "link_local" => port.link_local = link_local(item)?,
            "ipv6" => port.ipv6 = Some(parsed(item, r#"an address with its prefix length, as in "2001:db8::2/64""#)?),
            "ipv4" => port.ipv4 = Some(parsed(item, r#"an address with its prefix length, as in "192.0.2.2/24""#)?),
            "mtu" => {
                let mtu = integer(item).filter(|mtu| (1280..=9216).contains(mtu));
                port.mtu = mtu.ok_or_else(|| item.mistake("`mtu` is a number from 1280 to 9216"))? as u32;
            }
            "bystanders" => port.bystanders = nodes(item, node)?,
            _ => return Err(item.unknown("interface, name, mac, link_local, ipv6, ipv4, mtu, bystanders")),
        }
    }
    Ok(port)
}

fn mac(item: Item) -> Result<Mac, Mistake> {
    const WANTED: &str = r#"a unicast MAC address, as in "02:00:00:00:00:02""#;
    match parsed(item, WANTED)? {
        NodePattern::Mac(mac) if !mac.is_multicast() && mac.0 != 0 => Ok(mac),
        _ => Err(item.unreadable(WANTED)),
    }
}

fn link_local(item: Item) -> Result<Ipv6Addr, Mistake> {
    const WANTED: &str = r#"a link-local address with no zone or length, as in "fe80::2""#;
    Some(parsed(item, WANTED)?).filter(Ipv6Addr::is_unicast_link_local).ok_or_else(|| item.unreadable(WANTED))
}

pub fn parsed<T: FromStr>(item: Item, wanted: &str) -> Result<T, Mistake> {
    item.text(wanted)?.parse().map_err(|_| item.unreadable(wanted))
}
