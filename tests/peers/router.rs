//! Linux routes between two hosts, and `wirejudge watch` judges it on both of its ports.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use wirejudge_lab::{Namespace, Veth};

use super::{assert_failures, sees};
use crate::support::live::{Rig, Watcher};
use crate::support::{Result, eventually};

const ROUTER: &str = "192.0.2.1";
const PORTS: [&str; 2] = ["02:00:00:00:00:0a", "02:00:00:00:00:0b"];
const FAR_IPV4: &str = "198.51.100.2";
const FAR_IPV6: &str = "2001:db8:2::2";

const PROFILE: &str = r#"
    subjects = ["192.0.2.1", "198.51.100.1", "2001:db8:1::1", "2001:db8:2::1"]
    policy.left = ["02:00:00:00:00:0a", "192.0.2.0/24", "2001:db8:1::/64"]
    policy.right = ["02:00:00:00:00:0b", "198.51.100.0/24", "2001:db8:2::/64"]
    policy.unrouted = ["203.0.113.0/24", "2001:db8:3::/64"]
    [parameters]
    forwarding = { router = "192.0.2.1", left_mtu = 1500, right_mtu = 1300, lossless = true }
    # The router has no rate limit here, and a busy machine can be late.
    icmp.error_pause = "0s"
    icmpv6.error_pause = "0s"
    core.reaction_time = "3s""#;

#[test]
fn a_linux_router_passes() -> Result {
    needs_lab!();
    let lab = Lab::new()?;
    let watcher = lab.watch()?;
    for (arguments, requirements) in [
        (format!("-Q 3 {FAR_IPV4}"), &["delivery.ipv4", "time-to-live.reduced", "ecn.congestion-kept"][..]),
        (FAR_IPV6.to_owned(), &["delivery.ipv6", "hop-limit.decremented", "payload.unchanged"]),
        (format!("-R {FAR_IPV4}"), &["record-route.entry-added", "record-route.outgoing-address"]),
        (format!("-T tsonly {FAR_IPV4}"), &["timestamp.entry-added"]),
        (format!("-M dont -s 1400 {FAR_IPV4}"), &["delivery.fragmented", "fragment.ends-with-datagram"]),
        (format!("-M do -s 1400 {FAR_IPV4}"), &["too-big.ipv4"]),
        (format!("-s 1400 {FAR_IPV6}"), &["too-big.ipv6"]),
        (format!("-s 1400 {FAR_IPV6}"), &["delivery.extension-headers", "fragment.not-reassembled"]),
        (format!("-t 1 {FAR_IPV4}"), &["time-exceeded.ipv4"]),
        (format!("-t 1 {FAR_IPV6}"), &["time-exceeded.ipv6"]),
        ("203.0.113.1".to_owned(), &["no-route.ipv4"]),
        ("2001:db8:3::1".to_owned(), &["no-route.ipv6"]),
        (format!("-I fe80::2%left {FAR_IPV6}"), &["unreachable.scope-code"]),
        ("198.51.100.9".to_owned(), &["unreachable.host-not-network"]),
    ] {
        lab.ping(&arguments)?;
        for requirement in requirements {
            sees(&watcher, 1, "pass", &format!("forwarding.{requirement}"))?;
        }
    }
    for requirement in ["time-to-live.expired", "hop-limit.expired", "link-local.ipv6"] {
        sees(&watcher, 1, "pass", &format!("forwarding.{requirement}"))?;
    }
    assert_failures(&watcher.stop()?, "forwarding", &[]);
    Ok(())
}

#[test]
fn offload_clamping_and_remarking_are_no_faults() -> Result {
    needs_lab!();
    let lab = Lab::new()?;
    lab.filter("forward", "tcp flags syn tcp option maxseg size set 1000; ip dscp set af11; ip6 dscp set af11")?;
    let watcher = lab.watch()?;
    lab.transfer(FAR_IPV4)?;
    lab.transfer(FAR_IPV6)?;
    for requirement in ["delivery.ipv4", "delivery.ipv6", "payload.unchanged"] {
        sees(&watcher, 3, "pass", &format!("forwarding.{requirement}"))?;
    }
    assert_failures(&watcher.stop()?, "forwarding", &[]);
    Ok(())
}

#[test]
fn a_router_that_rewrites_packets_fails() -> Result {
    needs_lab!();
    let lab = Lab::new()?;
    lab.filter("forward", "ip ttl set 64 ip ecn set not-ect; ip6 hoplimit set 9 @th,256,8 set 0")?;
    let watcher = lab.watch()?;
    lab.ping(&format!("-Q 3 {FAR_IPV4}"))?;
    lab.ping(FAR_IPV6)?;
    fails_only(watcher, &["time-to-live.reduced", "ecn.congestion-kept", "hop-limit.decremented", "payload.unchanged"])
}

#[test]
fn a_black_hole_fails() -> Result {
    needs_lab!();
    let lab = Lab::new()?;
    lab.filter("output", "icmp type time-exceeded drop; icmpv6 type packet-too-big drop")?;
    lab.rig.near.sysctl("net.ipv4.conf.near0.forwarding", "0")?;
    let watcher = lab.watch()?;
    for arguments in [format!("-t 1 {FAR_IPV4}"), format!("-s 1400 {FAR_IPV6}"), FAR_IPV4.to_owned()] {
        lab.ping(&arguments)?;
    }
    fails_only(watcher, &["time-exceeded.ipv4", "too-big.ipv6", "delivery.ipv4"])
}

#[test]
fn a_router_that_passes_on_what_it_should_not_fails() -> Result {
    needs_lab!();
    let lab = Lab::new()?;
    lab.filter("prerouting", "ip ttl 1 ip ttl set 2")?;
    for port in ["all", "near1"] {
        lab.rig.near.sysctl(&format!("net.ipv4.conf.{port}.bc_forwarding"), "1")?;
    }
    let watcher = lab.watch()?;
    lab.ping(&format!("-t 1 {FAR_IPV4}"))?;
    lab.ping("198.51.100.255")?;
    fails_only(watcher, &["time-to-live.expired", "time-exceeded.ipv4", "broadcast.directed"])
}

/// Waits for these requirements to fail, and asserts that no others did and that the router is blamed.
fn fails_only(watcher: Watcher<'_>, requirements: &[&str]) -> Result {
    let ids: Vec<_> = requirements.iter().map(|requirement| format!("forwarding.{requirement}")).collect();
    ids.iter().try_for_each(|id| sees(&watcher, 1, "fail", id))?;
    let report = watcher.stop()?;
    for finding in report.list("findings").iter().filter(|finding| finding["verdict"] == "fail") {
        let (id, node) = (finding["requirement"].as_str().unwrap(), &finding["node"]);
        let by_router = node["ip"] == ROUTER || PORTS.iter().any(|port| node["mac"] == *port);
        let expected = by_router && ids.iter().any(|wanted| wanted == id);
        assert!(expected || !id.starts_with("forwarding."), "\n{}", report.ran.stdout);
    }
    Ok(())
}

/// The router is the rig's near end. The rig's far end is the host on its right.
struct Lab {
    rig: Rig,
    left: Namespace,
}

impl Lab {
    fn new() -> Result<Self> {
        let lab = Self { rig: Rig::shaped(Veth { mtu: 1300, ..Veth::default() })?, left: Namespace::silent()? };
        let router = &lab.rig.near;
        router.veth("near1", &lab.left, "left", Veth::default())?;
        for (name, value) in [
            ("ipv4.ip_forward", "1"),
            ("ipv6.conf.all.forwarding", "1"),
            ("ipv4.icmp_ratemask", "0"),
            ("ipv6.icmp.ratelimit", "0"),
        ] {
            router.sysctl(&format!("net.{name}"), value)?;
        }
        for (port, mac, host, interface, ipv4, ipv6) in [
            ("near1", PORTS[0], &lab.left, "left", "192.0.2.", "2001:db8:1::"),
            ("near0", PORTS[1], &lab.rig.far, "far0", "198.51.100.", "2001:db8:2::"),
        ] {
            router.run(&format!("ip link set {port} address {mac}"))?;
            for (node, interface, number) in [(router, port, 1), (host, interface, 2)] {
                node.run(&format!("ip link set {interface} addrgenmode none"))?;
                node.sysctl(&format!("net.ipv6.conf.{interface}.disable_ipv6"), "0")?;
                node.run(&format!("ip address add {ipv4}{number}/24 dev {interface}"))?;
                node.run(&format!("ip address add {ipv6}{number}/64 dev {interface} nodad"))?;
                node.run(&format!("ip address add fe80::{number}/64 dev {interface} nodad"))?;
            }
            host.run(&format!("ip route add default via {ipv4}1"))?;
            host.run(&format!("ip route add default via {ipv6}1"))?;
        }
        // A router that still has to find its neighbours is excused for a loss.
        for address in [FAR_IPV4, FAR_IPV6] {
            eventually("the hosts reach each other", || lab.ping(address))?;
        }
        Ok(lab)
    }

    fn watch(&self) -> Result<Watcher<'_>> {
        self.rig.folder.write("profile.toml", PROFILE)?;
        self.rig.watch("-i near0 -i near1 --profile profile.toml")
    }

    /// Gives the router nftables rules.
    fn filter(&self, hook: &str, rules: &str) -> Result {
        let chain = format!("chain c {{ type filter hook {hook} priority 0; {rules}; }}");
        self.rig.near.run(&format!("nft 'table inet t {{ {chain}; }}'")).map(drop)
    }

    /// Sends one request from the left, and tells whether it was answered.
    fn ping(&self, arguments: &str) -> Result<bool> {
        let mut command = self.rig.folder.prepare(self.left.command("ping"), &format!("-n -c 1 -W 0.2 {arguments}"));
        Ok(command.output()?.status.success())
    }

    /// Sends enough over TCP for offload to merge segments.
    fn transfer(&self, address: &str) -> Result {
        const SIZE: usize = 200_000;
        let listener = self.rig.far.enter(|| TcpListener::bind((address, 0)))?;
        let server = listener.local_addr()?;
        let mut client = self.left.enter(|| TcpStream::connect_timeout(&server, Duration::from_secs(5)))?;
        let sender = thread::spawn(move || client.write_all(&vec![7; SIZE]).and(client.shutdown(Shutdown::Write)));
        assert_eq!(listener.accept()?.0.read_to_end(&mut Vec::new())?, SIZE);
        Ok(sender.join().expect("the sender does not panic")?)
    }
}
