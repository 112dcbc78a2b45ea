//! smoltcp as a host behind the lab's TAP device.

use std::net::{Ipv6Addr, UdpSocket};
use std::os::fd::{AsRawFd, BorrowedFd};

use anyhow::{Context, Result, anyhow, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use smoltcp::iface::{Config, Interface, SocketSet};
use smoltcp::phy::{Medium, TunTapInterface};
use smoltcp::socket::icmp::{PacketBuffer, PacketMetadata, Socket};
use smoltcp::time::Instant;
use smoltcp::wire::{EthernetAddress, Icmpv6Message, IpCidr};

const ECHO_HEADER: usize = 8;
/// `Interface::poll_delay` leaves out the timer of MLD's answers, so the stack is polled at least this often.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

fn main() -> Result<()> {
    let mut tap = TunTapInterface::new("dut0", Medium::Ethernet).context("cannot open dut0")?;
    let control = UdpSocket::bind("127.0.0.1:7000").context("cannot open the control port")?;
    control.set_nonblocking(true)?;

    let mut config = Config::new(EthernetAddress([2, 0, 0, 0, 0, 2]).into());
    config.slaac = true;
    config.random_seed = Instant::now().total_micros().cast_unsigned();
    let mut interface = Interface::new(config, &mut tap, Instant::now());
    let buffer = || PacketBuffer::new(vec![PacketMetadata::EMPTY; 8], vec![0; 1 << 16]);
    let mut sockets = SocketSet::new(Vec::new());
    let pinger = sockets.add(Socket::new(buffer(), buffer()));
    for line in ["add_address fe80::ff:fe00:2 64", "add_address 2001:db8::2 64"] {
        obey(line, &mut interface, sockets.get_mut(pinger))?;
    }

    // SAFETY: `tap` keeps its descriptor open for as long as the program runs.
    let frames = unsafe { BorrowedFd::borrow_raw(tap.as_raw_fd()) };
    let mut line = [0; 128];
    loop {
        if let Ok(length) = control.recv(&mut line) {
            obey(str::from_utf8(&line[..length])?, &mut interface, sockets.get_mut(pinger))?;
        }
        interface.poll(Instant::now(), &mut tap, &mut sockets);
        let ready = &mut [PollFd::new(&frames, PollFlags::IN), PollFd::new(&control, PollFlags::IN)];
        poll(ready, Some(&TICK))?;
    }
}

/// A line is an operation, an address and perhaps a number.
fn obey(line: &str, interface: &mut Interface, pinger: &mut Socket) -> Result<()> {
    let mut words = line.split_whitespace();
    let operation = words.next().unwrap_or_default();
    let address: Ipv6Addr = words.next().unwrap_or_default().parse()?;
    let number = words.next().unwrap_or_default();
    match operation {
        "ping" => {
            let request = pinger.send(ECHO_HEADER + number.parse::<usize>()?, address.into())?;
            request.fill(0);
            request[0] = Icmpv6Message::EchoRequest.into();
        }
        "join" => interface.join_multicast_group(address)?,
        "leave" => interface.leave_multicast_group(address)?,
        "add_address" => {
            let (added, mut outcome) = (IpCidr::new(address.into(), number.parse()?), Ok(()));
            interface.update_ip_addrs(|addresses| outcome = addresses.push(added));
            outcome.map_err(|added| anyhow!("there is no room for {added}"))?;
        }
        "remove_address" => interface.update_ip_addrs(|all| all.retain(|own| own.address() != address.into())),
        _ => bail!("no such operation: {operation}"),
    }
    Ok(())
}
