//! The test methods, each on the lab, and the agent's protocol.

use std::io::Write;
use std::process::Stdio;

use wirejudge_lab::Namespace;

use super::{assert_verdicts, folder, test};
use crate::support::{BINARY, Result, at_once, json_lines};

/// Between the socket and the wire, it changes what is sent and drops the multicast that comes.
const MEDDLER: &str = "table ip6 fault {
    chain output { type filter hook output priority 0; udp dport 40000 ip6 hoplimit set 64; }
    chain input { type filter hook input priority 0; ip6 daddr ff02::db8:1 udp dport 40001 drop; }
}";

#[test]
fn each_method_that_reaches_the_sockets_passes_linux_and_blames_the_same_faults() -> Result {
    needs_lab!();
    let tests = "socket.multicast.every-member socket.hops.unicast --lab host";
    at_once(3, ["coordinated", "local", "distributed"], |method| {
        let folder = folder()?;
        folder.write("fault.nft", MEDDLER)?;
        assert_verdicts(&test(&folder, &format!("{tests} --method {method}"))?, &["pass"; 2]);
        let report = test(&folder, &format!("{tests} --method {method} --lab-exec 'nft -f fault.nft'"))?;
        let blamed: Vec<_> = report.list("tests").iter().map(|test| &test["findings"][0]["requirement"]).collect();
        assert_eq!(blamed, ["socket.multicast.every-member", "socket.hops.unicast"], "{}", report.ran.stdout);
        Ok(())
    })?;
    assert_verdicts(&test(&folder()?, &format!("{tests} mine.echo --method remote"))?, &["skipped", "skipped", "pass"]);
    Ok(())
}

#[test]
fn a_router_is_judged_across_two_ports_and_on_one() -> Result {
    needs_lab!();
    at_once(2, ["", "--loop-back"], |method| {
        let folder = folder()?;
        folder
            .write("fault.nft", "table ip6 fault { chain forward { type filter hook forward priority 0; drop; }; }")?;
        let tests = format!("mine.transit --lab router {method}");
        assert_verdicts(&test(&folder, &tests)?, &["pass"]);
        let report = test(&folder, &format!("{tests} --lab-exec 'nft -f fault.nft'"))?;
        assert_eq!(
            report.list("tests")[0]["findings"][0]["requirement"],
            "forwarding.delivery.ipv6",
            "{}",
            report.ran.stdout
        );
        Ok(())
    })
}

#[test]
fn the_agent_answers_as_its_manual_shows_and_survives_nonsense() -> Result {
    needs_lab!();
    let manual = include_str!("../../docs/agent.md").replace("eth0", "lo");
    let lines = |mark| {
        manual.lines().filter_map(|line| line.strip_prefix(mark)).flat_map(|line| [line, "\r\n"]).collect::<String>()
    };
    let mut agent =
        Namespace::new()?.command(BINARY).arg("agent").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let nonsense = "hello\n{\"call\":{\"action\":\"send\",\"socket\":9}}\n";
    agent.stdin.take().unwrap().write_all((lines("> ") + nonsense).as_bytes())?;
    let output = agent.wait_with_output()?;
    let answers = json_lines(&String::from_utf8(output.stdout)?)?;
    assert_eq!(answers[..3], json_lines(&lines("< "))?[..3]);
    assert!(answers[3]["refused"].is_object() && answers[4]["event"]["error"] == "the socket is not open");
    assert!(output.status.success());
    Ok(())
}
