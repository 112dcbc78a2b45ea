//! What is made sure of before a device's link gets any rogue packet or load.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use wirejudge_contract::scenario::Extra;
use wirejudge_model::{Device, DevicePort, Mac, Node, NodePattern};
use wirejudge_port::live;

use crate::neighbours::{self, Neighbour, Responder};
use crate::{Arrival, Wiring};

/// Switches speak every two seconds.
const LISTENING: Duration = Duration::from_secs(3);
/// How long a device that is up may take to answer.
pub const PATIENCE: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_millis(250);
/// The node that checks the wiring. No scenario plays it, so what the device learns of it does no harm.
pub(crate) const SURVEYOR: Mac = Mac(0x0200_0000_00fe);
const SURVEYED_HOSTS: usize = 1 << 16;

/// Keeps other runs off a device's ports, until it is dropped or the process ends.
pub struct Reservation {
    _locks: Vec<UnixDatagram>,
}

/// Reserves a device's ports in the calling thread's namespace, and checks its wiring.
///
/// Without `force` it refuses an interface that the host uses, and a link with a node that the profile does not name.
pub fn admit(device: &Device, force: bool) -> Result<Reservation> {
    let reservation = reserve(device, force)?;
    let mut wiring = Wiring::open(device)?;
    if !force {
        listen(device, &mut wiring)?;
    }
    check_wiring(device, &mut wiring, PATIENCE)?;
    Ok(reservation)
}

/// The part of [`admit`] that does not touch the link.
pub fn reserve(device: &Device, force: bool) -> Result<Reservation> {
    let lock = |port: &DevicePort| {
        let name = port.interface.escape_debug();
        let survey = live::survey(&port.interface)?;
        if let Some(cause) = survey.use_by_host.filter(|_| !force) {
            bail!(
                "{name} {cause}, so its link may be in use and the tester would disrupt it; use a spare interface, or add --force"
            );
        }
        ensure!(survey.running, "{name} is down or has no carrier; run `ip link set {name} up` and check the cable");
        ensure!(
            survey.mtu >= port.mtu,
            "{name} has the MTU {}, less than the device's {}; raise it",
            survey.mtu,
            port.mtu
        );
        // An abstract name belongs to the network namespace, as the interface does, and leaves nothing behind.
        match UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("wirejudge-port-{}", survey.index))?) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => bail!("another run is using {name}; wait for it"),
            lock => lock.with_context(|| format!("cannot lock {name}")),
        }
    };
    Ok(Reservation { _locks: device.wires().iter().map(lock).collect::<Result<_>>()? })
}

/// An error if a bystander has the address of a node that scenarios play.
pub fn refuse_namesakes(device: &Device) -> Result<()> {
    for extra in Extra::all(device) {
        let port = &device.ports[extra.side];
        if let Some(address) =
            extra.addresses().find(|&own| port.bystanders.0.contains(&NodePattern::Prefix(own.into())))
        {
            bail!(
                "the tester uses {address} on {}, and would disrupt the bystander that has it; give that node another address, or add --force",
                port.interface.escape_debug()
            );
        }
    }
    Ok(())
}

/// Sends nothing.
pub fn listen(device: &Device, wiring: &mut Wiring) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < LISTENING {
        wiring.receive(RETRY).0.iter().try_for_each(|arrival| refuse_stranger(device, arrival))?;
    }
    Ok(())
}

/// An error if a frame is from a node that the profile does not name.
pub fn refuse_stranger(device: &Device, arrival: &Arrival) -> Result<()> {
    if !arrival.is_incoming() {
        return Ok(());
    }
    let packet = wirejudge_wire::outermost(&arrival.data);
    let (port, mac) = (&device.ports[arrival.side()], Mac(packet.src_mac));
    let node = Node { ip: (packet.ip_version != 0).then(|| wirejudge_wire::address(packet.src)), mac: Some(mac) };
    ensure!(
        device.ports.iter().any(|own| own.mac == mac) || port.bystanders.contains(node),
        "{node} is on the link of {}, and the profile does not name it; the tester would disrupt it. \
         Isolate the link, correct the port's `mac`, list the node in its `bystanders`, or add --force",
        port.interface.escape_debug(),
    );
    Ok(())
}

/// Asks for each of the device's addresses, until it has answered for all from the right port and MAC address.
pub fn check_wiring(device: &Device, wiring: &mut Wiring, patience: Duration) -> Result<()> {
    let sides = device.ports.iter().enumerate();
    let mut missing: Vec<_> = sides.flat_map(|(side, port)| port.addresses().map(move |ip| (side, ip))).collect();
    let mut responder = Responder::default();
    let (start, mut asked) = (Instant::now(), None::<Instant>);
    while let Some(&(side, address)) = missing.first() {
        let interface = device.ports[side].interface.escape_debug();
        ensure!(
            start.elapsed() < patience,
            "{} does not answer for {address} on {interface}; check the cable, and the addresses in the profile",
            device.name
        );
        if asked.is_none_or(|asked| asked.elapsed() > RETRY) {
            asked = Some(Instant::now());
            for &(side, address) in &missing {
                let own = surveyor(&device.ports[side], address);
                responder.play(own, Neighbour { mac: SURVEYOR, router: false });
                wiring.send(side, &neighbours::question(SURVEYOR, own, address).expect("the versions agree"))?;
            }
        }
        for arrival in wiring.receive(RETRY).0.iter().filter(|arrival| arrival.is_incoming()) {
            if let Some(answer) = responder.answer(&arrival.data) {
                wiring.send(arrival.side(), &answer)?;
            }
            let Some((address, mac)) = neighbours::resolved(&arrival.data) else { continue };
            let Some(asked) = missing.iter().position(|&asked| asked == (arrival.side(), address)) else { continue };
            let port = &device.ports[missing.remove(asked).0];
            ensure!(
                mac == port.mac,
                "on {}, {address} is answered by {mac}, not {}; check the cables, and the profile's `mac`",
                port.interface.escape_debug(),
                port.mac,
            );
        }
    }
    Ok(())
}

/// The address from which the wiring is checked.
pub(crate) fn surveyor(port: &DevicePort, target: IpAddr) -> IpAddr {
    match port.ipv4.map(IpNet::V4).filter(|_| target.is_ipv4()) {
        Some(net) => {
            let is_free =
                |&host: &IpAddr| host != target && !port.bystanders.contains(Node { ip: Some(host), mac: None });
            net.hosts().rev().take(SURVEYED_HOSTS).find(is_free).unwrap_or(Ipv4Addr::UNSPECIFIED.into())
        }
        None => SURVEYOR.link_local().into(),
    }
}
