//! Profiles, config files, key files and baselines.

use super::{assert_refused, capped, numbered};
use crate::support::Result;

#[test]
fn settings_past_a_limit_are_refused() -> Result {
    let device = "[[device]]\nname = 'd#'\nport = { interface = 'none#', mac = '02:00:00:00:00:02' }\n";
    let profiles = [
        (numbered(257, device), "at most 256 devices"),
        (format!("groups = [{}]", numbered(4097, "['none#'],")), "at most 4096 interfaces"),
        (format!("[parameters]\n{} = 1", "a".repeat(201)), "at most 200 bytes"),
    ];
    assert_refused("check a.pcapng --profile input", &profiles)?;
    let association = "[[sa]]\nspi = 256\ndst = '2001:db8::#'\nencryption = 'null'\nintegrity = 'hmac-sha1-96'\n";
    assert_refused("check a.pcapng --keys input", &[(numbered(257, association), "at most 256 associations")])
}

#[test]
fn a_command_takes_no_longer_for_its_braces() -> Result {
    let braces = "{".repeat(1_000_000);
    let profile = format!("equipment.power.cycle = {{}}\n[[instance]]\nkind = 'power'\nready = '{braces}'");
    capped("check a.pcapng --profile input", profile)?.exits(0);
    Ok(())
}

#[test]
fn no_nesting_exhausts_the_stack() -> Result {
    for option in ["check a.pcapng --profile", "check a.pcapng --keys", "watch --config"] {
        assert_refused(&format!("{option} input"), &[(format!("a = {}", "[".repeat(1 << 19)), "input:1")])?;
    }
    assert_refused("check a.pcapng --baseline input", &[(format!("{{\"a\":{}", "[".repeat(1 << 20)), "as a baseline")])
}

#[test]
fn of_a_baseline_only_what_is_compared_is_kept() -> Result {
    let report = format!(r#"{{"format": 1, "requirements": [], "findings": [{}0]}}"#, "0,".repeat(10 << 20));
    assert!(capped("check a.pcapng --baseline input", report)?.exits(0).stdout.contains("newly exercised"));
    Ok(())
}
