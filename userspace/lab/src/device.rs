//! A device under test in a namespace, wired to a namespace for the tester.

use std::fmt::Write;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use wirejudge_model::{Device, DevicePort, Mac, Role};

use crate::guest::Guest;
use crate::{Namespace, Veth};

/// A command that has not ended by now is a daemon.
const SETTLING: Duration = Duration::from_secs(2);
/// The interface under both ports of a router that loops back.
const TRUNK: &str = "trunk0";
const PATIENCE: Duration = Duration::from_secs(10);

/// What a lab is made of.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Its interfaces and addresses are made as they are described.
    pub device: Device,
    /// Of each veth pair.
    pub queues: u32,
    /// A shell command that is run in the device once it is configured, and after each reset.
    pub exec: Option<String>,
    /// The ports are TAP devices, and `exec` is the network stack behind them.
    pub tap: bool,
}

impl Plan {
    /// The running kernel as a host with the port `dut0`, or as a router with `dut0` and `dut1`.
    pub fn linux(role: Role) -> Self {
        let port = |number: usize, mac, ipv6: &str, ipv4: &str| DevicePort {
            ipv6: ipv6.parse().ok(),
            ipv4: ipv4.parse().ok(),
            ..DevicePort::new(format!("test{number}"), format!("dut{number}"), Mac(mac))
        };
        let mut ports = vec![port(0, 0x0200_0000_0002, "2001:db8::2/64", "192.0.2.2/24")];
        if role == Role::Router {
            ports.push(port(1, 0x0200_0000_0102, "2001:db8:1::2/64", "198.51.100.2/24"));
        }
        let device = Device { name: format!("lab-{role}"), role, claims: None, agent: None, ports };
        Self { device, queues: 1, exec: None, tap: false }
    }

    /// Takes a profile's word for the device's name, claims and addresses. The names of the interfaces stay.
    pub fn describe(&mut self, device: &Device) {
        let port = |(own, described): (&DevicePort, &DevicePort)| DevicePort {
            interface: own.interface.clone(),
            name: own.name.clone(),
            // Linux forms it, and the addresses in advertised prefixes, from the MAC address.
            link_local: if self.tap { described.link_local } else { described.mac.link_local() },
            ..described.clone()
        };
        self.device =
            Device { ports: self.device.ports.iter().zip(&device.ports).map(port).collect(), ..device.clone() };
    }

    /// A router whose two ports lead to the one interface of the tester.
    pub fn looped_back(mut self) -> Self {
        let interface = self.device.ports[0].interface.clone();
        self.device.ports.iter_mut().for_each(|port| port.interface.clone_from(&interface));
        self
    }

    /// The same ports as TAP devices, for a command that is a network stack.
    pub fn behind_tap(self, command: String) -> Self {
        Self { exec: Some(command), tap: true, ..self }
    }
}

/// It vanishes, with all that runs in it, when it is dropped or the process ends.
pub struct Lab {
    /// Has the tester's interfaces, on which the kernel is silent.
    pub tester: Namespace,
    /// Has the device's ports.
    pub node: Namespace,
    pub plan: Plan,
    guest: Option<Guest>,
    earlier_output: String,
}

impl Lab {
    /// When this returns, the device has its addresses. Call [`Self::start`] next.
    pub fn build(plan: &Plan) -> Result<Self> {
        let (tester, node) = (Namespace::silent()?, Namespace::silent()?);
        let lab = Self { tester, node, plan: plan.clone(), guest: None, earlier_output: String::new() };
        if plan.tap { lab.make_taps() } else { lab.make_linux() }?;
        Ok(lab)
    }

    /// Starts the plan's command, if it has one, and waits until it has ended or settled.
    pub fn start(&mut self) -> Result<()> {
        let Some(command) = &self.plan.exec else { return Ok(()) };
        let guest = self.guest.insert(Guest::start(&self.node, command)?);
        if !self.plan.tap {
            guest.wait(SETTLING);
        }
        self.health()
    }

    /// Has the device forget all that it has learnt, and come up anew. It tests its addresses first.
    ///
    /// It refuses if the plan's command has crashed, which starting it again would hide.
    pub fn reset(&mut self) -> Result<()> {
        self.health()?;
        self.earlier_output = self.output();
        self.guest = None;
        if !self.plan.tap {
            // Taking the link down would blind the tester for a while.
            self.configure("disable_ipv6", "1")?;
            let mut commands = String::new();
            for DevicePort { name, .. } in &self.plan.device.ports {
                writeln!(commands, "address flush dev {name}\nneighbour flush dev {name}")?;
            }
            self.node.ip(&commands)?;
            self.assign_addresses()?;
        }
        self.start()
    }

    /// An error if the plan's command has failed or crashed.
    pub fn health(&mut self) -> Result<()> {
        self.guest.as_mut().map_or(Ok(()), |guest| guest.health(self.plan.tap))
    }

    /// All that the plan's command has printed.
    pub fn output(&self) -> String {
        self.earlier_output.clone() + &self.guest.as_ref().map(Guest::output).unwrap_or_default()
    }

    /// A TAP device loses its carrier whenever the stack restarts, which would blind the tester to the stack's first
    /// frames. So the tester gets a veth pair, whose far end is spliced to the TAP.
    fn make_taps(&self) -> Result<()> {
        for DevicePort { interface, name, mtu, .. } in &self.plan.device.ports {
            let wire = format!("{name}-wire");
            self.tester.veth(interface, &self.node, &wire, Veth { queues: self.plan.queues, mtu: *mtu })?;
            self.node.ip(&format!("tuntap add {name} mode tap\nlink set {name} mtu {mtu} up"))?;
            let splice = |from: &str, to: &str| {
                format!(
                    "qdisc add dev {from} ingress\n\
                     filter add dev {from} ingress u32 match u32 0 0 action mirred egress redirect dev {to}\n"
                )
            };
            self.node.batch("tc", &(splice(&wire, name) + &splice(name, &wire)))?;
        }
        Ok(())
    }

    fn make_linux(&self) -> Result<()> {
        let Plan { device, queues, .. } = &self.plan;
        let (mut near, mut far, mut shown) = (String::new(), String::new(), String::new());
        for DevicePort { interface, name, mac, mtu, .. } in device.wires() {
            let shape = format!("numtxqueues {queues} numrxqueues {queues} mtu {mtu}");
            let (name, address) =
                if device.loops_back() { (TRUNK, String::new()) } else { (&**name, format!("address {mac}")) };
            let peer = format!("name {name} {address} {shape} netns {}", self.node.path());
            writeln!(near, "link add name {interface} up arp off {shape} type veth peer {peer}")?;
            // Asking about a link makes the kernel finish a change of carrier that it has put off.
            writeln!(far, "link set {name} up\nlink show {name}")?;
            writeln!(shown, "link show {interface}")?;
        }
        for DevicePort { name, mac, .. } in device.ports.iter().filter(|_| device.loops_back()) {
            writeln!(
                far,
                "link add name {name} link {TRUNK} address {mac} up type macvlan mode private\nlink show {name}"
            )?;
            // Otherwise each port answers for the other's address too.
            self.node.sysctl("net.ipv4.conf.all.arp_ignore", "1")?;
        }
        self.tester.ip(&near)?;
        self.node.ip(&far)?;
        self.tester.ip(&shown)?;
        for DevicePort { name, .. } in device.wires() {
            let name = if device.loops_back() { TRUNK } else { name };
            // A veth leaves checksums to a network card that is not there.
            self.node.run(&format!("ethtool -K {name} tx off"))?;
        }
        // A new namespace takes its IPv4 settings from the machine.
        let forwards = if device.role == Role::Router { "1" } else { "0" };
        self.node.sysctl("net.ipv6.conf.all.forwarding", forwards)?;
        self.node.sysctl("net.ipv4.ip_forward", forwards)?;

        self.configure("accept_dad", "0")?;
        self.assign_addresses()?;
        self.await_addresses()?;
        self.configure("accept_dad", "1")
    }

    fn configure(&self, setting: &str, value: &str) -> Result<()> {
        let set = |port: &DevicePort| self.node.sysctl(&format!("net.ipv6.conf.{}.{setting}", port.name), value);
        self.plan.device.ports.iter().try_for_each(set)
    }

    fn assign_addresses(&self) -> Result<()> {
        self.configure("disable_ipv6", "0")?;
        let mut commands = String::new();
        for port in &self.plan.device.ports {
            for address in port.prefixes() {
                writeln!(commands, "address add {address} dev {}", port.name)?;
            }
        }
        self.node.ip(&commands)
    }

    fn await_addresses(&self) -> Result<()> {
        const TENTATIVE: u8 = 0x40;
        let wanted = self.plan.device.addresses().filter(std::net::IpAddr::is_ipv6).count();
        let is_usable = |line: &&str| {
            let flags = line.split_whitespace().nth(4).and_then(|flags| u8::from_str_radix(flags, 16).ok());
            !line.ends_with(" lo") && flags.is_some_and(|flags| flags & TENTATIVE == 0)
        };
        let start = Instant::now();
        self.node.enter(|| {
            loop {
                let list = fs::read_to_string("/proc/thread-self/net/if_inet6").context("the kernel has no IPv6")?;
                if list.lines().filter(is_usable).count() >= wanted {
                    return Ok(());
                }
                ensure!(start.elapsed() < PATIENCE, "the lab's device did not get its addresses");
                thread::sleep(Duration::from_millis(2));
            }
        })
    }
}
