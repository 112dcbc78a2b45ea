//! Devices that a profile describes: their wiring, their equipment, their agent and their death.

use std::fmt::Write;

use wirejudge_lab::{Namespace, Veth};

use super::{USUAL, assert_verdicts, folder, text};
use crate::support::{BINARY, Folder, Ran, Report, Result};

/// Two Linux hosts, each wired to an interface of the tester.
struct Bench {
    folder: Folder,
    tester: Namespace,
    nodes: [Namespace; 2],
}

impl Bench {
    fn new(more: &str) -> Result<Self> {
        let bench = Self {
            folder: folder()?,
            tester: Namespace::silent()?,
            nodes: [Namespace::silent()?, Namespace::silent()?],
        };
        let mut profile = String::new();
        for (number, node) in (1..).zip(&bench.nodes) {
            let (mac, address) = (format!("00:00:5e:00:53:0{number}"), format!("2001:db8:{number}::1/64"));
            bench.tester.veth(&format!("wire{number}"), node, "eth0", Veth::default())?;
            node.run(&format!("ip link set eth0 address {mac}"))?;
            node.sysctl("net.ipv6.conf.eth0.disable_ipv6", "0")?;
            node.run(&format!("ip address add {address} dev eth0"))?;
            std::os::unix::fs::symlink(node.path(), bench.folder.path(&format!("dut{number}")))?;
            writeln!(
                profile,
                "[[device]]\nname = 'dut{number}'\nagent = 'echo Welcome; nsenter --net=dut{number} {BINARY} agent'
                 port = {{ interface = 'wire{number}', mac = '{mac}', ipv6 = '{address}' }}"
            )?;
        }
        bench.folder.write("bench.toml", profile + more)?;
        Ok(bench)
    }

    fn run(&self, arguments: &str) -> Result<Ran> {
        let arguments = format!("test {arguments} --profile bench.toml {USUAL}");
        Ok(self.folder.prepare(self.tester.command(BINARY), &arguments).output()?.into())
    }

    fn test(&self, arguments: &str) -> Result<Report> {
        self.folder.report_of(self.run(arguments)?)
    }
}

#[test]
fn a_batch_shares_a_pool_and_reaches_each_devices_agent() -> Result {
    needs_lab!();
    // `mkdir` fails if two instructions reach the meter at once.
    let bench = Bench::new(
        r#"[equipment.meter]
           read = { channel = "word", returns = "number" }
           [[instance]]
           kind = "meter"
           ready = "test -e back-from-repair"
           commands.read = "echo 0"
           [[instance]]
           kind = "meter"
           commands.read = "mkdir busy && sleep 0.3 && echo {device} {channel} >>readings && rmdir busy && echo 12""#,
    )?;
    let tests = "socket.info.destination mine.bench.metered mine.reborn";
    assert_verdicts(&bench.test(tests)?, &[["pass", "skipped", "pass"]; 2].concat());
    let mut readings: Vec<_> = String::from_utf8(bench.folder.read("readings")?)?.lines().map(str::to_owned).collect();
    readings.sort();
    assert_eq!(readings, ["dut1 a", "dut2 a"]);

    bench.folder.write("back-from-repair", "")?;
    let report = bench.test("mine.bench.metered --force")?;
    assert!(
        report.list("tests").iter().any(|test| text(test, "reason").contains("volts is 0")),
        "{}",
        report.ran.stdout
    );
    Ok(())
}

#[test]
fn a_dead_device_is_one_error_and_is_brought_back_if_it_can_be() -> Result {
    needs_lab!();
    let bench = Bench::new(
        r#"[equipment]
           device.crash = {}
           power.cycle = {}
           [[instance]]
           kind = "device"
           commands.crash = "nsenter --net={device} nft 'table ip6 dead { chain in { type filter hook input priority 0; drop; }; }'"
           [[instance]]
           kind = "power"
           devices = ["dut1"]
           commands.cycle = "nsenter --net={device} nft flush ruleset""#,
    )?;
    let report = bench.test("mine.bench.fatal mine.bench.afterwards --force")?;
    assert_verdicts(&report, &["inconclusive", "pass", "inconclusive", "skipped"]);
    assert!(report.has_problem("`power.cycle` brought it back") && report.has_problem("no equipment brought it back"));
    assert_eq!((report.verdict(), report.list("problems").len()), ("inconclusive", 2));
    Ok(())
}

#[test]
fn a_device_is_reset_before_a_test_is_tried_again_and_a_reset_that_fails_says_why() -> Result {
    needs_lab!();
    let bench = Bench::new(
        r#"[equipment]
           device = { stall = {}, reset = {} }
           [[instance]]
           kind = "device"
           devices = ["dut1"]
           commands.stall = "echo stall >>done; mkdir once || exit 0; kill -STOP $PPID; sleep 0.3; kill -CONT $PPID"
           commands.reset = "echo reset >>done"
           [[instance]]
           kind = "device"
           commands = { stall = "true", reset = "echo wrong password >&2; false" }"#,
    )?;
    let report = bench.test("mine.bench.stalled --force")?;
    assert_verdicts(&report, &["pass", "inconclusive"]);
    assert!(bench.folder.read("done")?.starts_with(b"stall\nreset\nstall\nreset\n"));
    assert!(report.has_problem("dut2 could not be reset") && report.has_problem("wrong password"));
    Ok(())
}

#[test]
fn no_device_is_tested_while_one_is_on_a_link_in_use_or_has_no_agent() -> Result {
    needs_lab!();
    let bench = Bench::new("")?;
    bench.tester.run("ip route add 203.0.113.0/24 dev wire2")?;
    bench.run("mine.echo")?.refuses(&["wire2 has a route to 203.0.113.0/24", "--force"]);
    std::fs::remove_file(bench.folder.path("dut1"))?;
    bench.run("socket.hops.range --force")?.refuses(&["the agent of dut1 did not start", "nsenter"]);
    for node in &bench.nodes {
        let counters = node.run("cat /proc/self/net/snmp6")?;
        assert!(counters.lines().any(|line| line.split_whitespace().eq(["Icmp6InEchos", "0"])));
    }
    Ok(())
}
