//! The lab, against the real kernel.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use wirejudge_lab::{Lab, Namespace, Plan, Veth, privileged_or_skip};
use wirejudge_model::Role;

#[test]
fn a_veth_pair_has_its_shape_and_carries_traffic() -> Result<()> {
    if !privileged_or_skip() {
        return Ok(());
    }
    let (near, far) = (Namespace::new()?, Namespace::new()?);
    near.veth("near0", &far, "far0", Veth { queues: 3, mtu: 9000 })?;
    near.run("ip address add 192.0.2.1/24 dev near0")?;
    far.run("ip address add 192.0.2.2/24 dev far0")?;
    near.run("ping -c 1 -M do -s 8000 192.0.2.2")?;
    assert!(far.run("ip -details link show far0")?.contains("numrxqueues 3"));
    Ok(())
}

#[test]
fn a_setting_stays_in_its_namespace() -> Result<()> {
    if !privileged_or_skip() {
        return Ok(());
    }
    let (changed, other) = (Namespace::new()?, Namespace::new()?);
    changed.sysctl("net.ipv4.ip_default_ttl", "7")?;
    let ttl = || fs::read_to_string("/proc/sys/net/ipv4/ip_default_ttl");
    assert_eq!(changed.enter(ttl)?, "7\n");
    assert_eq!(other.enter(ttl)?, "64\n");
    assert!(changed.sysctl("no.such.setting", "1").unwrap_err().to_string().contains("only net.*"));
    Ok(())
}

#[test]
fn a_command_line_meets_no_shell_and_its_failure_is_explained() -> Result<()> {
    if !privileged_or_skip() {
        return Ok(());
    }
    let namespace = Namespace::new()?;
    assert_eq!(namespace.run("echo 'a  b' $HOME ;")?, "a  b $HOME ;\n");
    let error = namespace.run("ip link show absent0").unwrap_err().to_string();
    assert!(error.contains("ip link show absent0") && error.contains("does not exist"), "{error}");
    Ok(())
}

#[test]
fn a_child_dies_with_its_parent() -> Result<()> {
    if !privileged_or_skip() {
        return Ok(());
    }
    let namespace = Namespace::new()?;
    let mut child = thread::spawn(move || namespace.command("sleep").arg("30").spawn()).join().unwrap()?;
    assert_eq!(child.wait()?.signal(), Some(9));
    Ok(())
}

#[test]
fn the_node_has_every_address_that_its_plan_gives_it() -> Result<()> {
    if !privileged_or_skip() {
        return Ok(());
    }
    let mut plan = Plan::linux(Role::Host);
    let mut described = plan.device.clone();
    (described.ports[0].link_local, described.ports[0].ipv6) = ("fe80::9".parse()?, Some("2001:db8:9::9/64".parse()?));
    plan.describe(&described);
    let listed = Lab::build(&plan)?.node.run("ip address show dut0")?;
    assert!(plan.device.addresses().all(|address| listed.contains(&format!(" {address}/"))), "{listed}");
    Ok(())
}

#[test]
fn a_reset_does_not_hide_a_crash() -> Result<()> {
    if !privileged_or_skip() {
        return Ok(());
    }
    let mut lab = Lab::build(&Plan::linux(Role::Host).behind_tap("sleep 0.2; exit 3".into()))?;
    let mut health = lab.start();
    while health.is_ok() {
        thread::sleep(Duration::from_millis(10));
        health = lab.health();
    }
    assert!(lab.reset().is_err() && lab.health().is_err_and(|crash| crash.to_string().contains("status 3")));
    Ok(())
}
