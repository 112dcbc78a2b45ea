//! Each fault of `faults.toml`, put into the lab's node, is caught and blamed on the right requirement.

use serde_json::Value;

use super::{assert_verdicts, folder, test, text};
use crate::support::{Result, at_once};

fn assert_caught(fault: &Value) -> Result {
    let [name, lab, command, id, requirement] =
        ["name", "lab", "command", "test", "requirement"].map(|key| text(fault, key));
    let report = test(&folder()?, &format!("{id} --lab {lab} --lab-exec {}", shlex::try_quote(command)?))?;
    let result = report.list("tests").iter().find(|result| text(result, "id") == id).unwrap();
    // A step that is false fails the test's purposes, with no finding.
    let blamed = match result["findings"].as_array().filter(|findings| !findings.is_empty()) {
        Some(findings) => findings.iter().any(|finding| text(finding, "requirement") == requirement),
        None => result["purposes"].as_array().unwrap().iter().any(|purpose| purpose == requirement),
    };
    assert!(text(result, "verdict") == "fail" && blamed, "a node that {name}:\n{}", report.ran.stdout);
    Ok(())
}

#[test]
fn each_fault_is_blamed_on_its_requirement() -> Result {
    needs_lab!();
    let table: Value = toml::from_str(include_str!("faults.toml"))?;
    let faults = table["fault"].as_array().unwrap();
    assert!(faults.len() >= 20);
    // The walks are last in the file, and take longest.
    at_once(10, faults.iter().rev(), assert_caught)
}

#[test]
fn a_deaf_device_passes_no_test_of_what_it_must_ignore() -> Result {
    needs_lab!();
    let deaf = "nft 'table inet fault { chain c { type filter hook prerouting priority -500; drop; }; }'";
    let tests = "socket.unicast.bad-checksum socket.raw.bad-checksum socket.multicast.left socket.multicast.closed \
                 socket.loop.off icmpv6.generated.checksum.verified";
    let report = test(&folder()?, &format!("{tests} --lab host --lab-exec \"{deaf}\""))?;
    assert_verdicts(&report, &["inconclusive"; 6]);
    Ok(())
}
