//! The guard and the responder, against the running kernel.

use std::time::{Duration, Instant};

use anyhow::Result;
use wirejudge_lab::{Lab, Plan, privileged_or_skip};
use wirejudge_model::{Device, Mac, Role};
use wirejudge_tester::neighbours::{Neighbour, Responder};
use wirejudge_tester::{Wiring, guard};

fn refusal(lab: &Lab, device: &Device, force: bool) -> String {
    lab.tester.enter(|| guard::admit(device, force)).err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn a_well_wired_router_is_admitted_to_one_run_at_a_time() -> Result<()> {
    if privileged_or_skip() {
        let lab = Lab::build(&Plan::linux(Role::Router))?;
        let reservation = lab.tester.enter(|| guard::admit(&lab.plan.device, false))?;
        assert!(refusal(&lab, &lab.plan.device, true).contains("another run is using test0"));
        drop(reservation);
    }
    Ok(())
}

#[test]
fn an_interface_with_an_address_takes_force() -> Result<()> {
    if privileged_or_skip() {
        let lab = Lab::build(&Plan::linux(Role::Host))?;
        lab.tester.run("ip address add 203.0.113.1/24 dev test0")?;
        assert!(refusal(&lab, &lab.plan.device, false).contains("test0 has the address 203.0.113.1"));
        assert_eq!(refusal(&lab, &lab.plan.device, true), "");
    }
    Ok(())
}

#[test]
fn a_stranger_is_heard_before_anything_is_sent() -> Result<()> {
    if privileged_or_skip() {
        let exec = Some("ping -c 20 -i 0.5 -w 10 192.0.2.9 &".into());
        let mut lab = Lab::build(&Plan { exec, ..Plan::linux(Role::Host) })?;
        lab.start()?;
        let mut device = lab.plan.device.clone();
        device.ports[0].mac = Mac(0x0200_0000_0099);
        assert!(refusal(&lab, &device, false).contains("02:00:00:00:00:02"));
        assert!(lab.node.run("ip -s -j link show dut0")?.contains(r#""rx":{"bytes":0,"#));
        assert!(refusal(&lab, &device, true).contains("is answered by 02:00:00:00:00:02, not 02:00:00:00:00:99"));
    }
    Ok(())
}

#[test]
fn the_kernel_learns_the_nodes_that_are_played_and_no_other() -> Result<()> {
    if !privileged_or_skip() {
        return Ok(());
    }
    let lab = Lab::build(&Plan::linux(Role::Host))?;
    let mut wiring = lab.tester.enter(|| Wiring::open(&lab.plan.device))?;
    let mut responder = Responder::default();
    responder
        .play("2001:db8::100/120".parse::<ipnet::IpNet>()?, Neighbour { mac: Mac(0x0200_0000_0007), router: true });
    responder.play("192.0.2.0/24".parse::<ipnet::IpNet>()?, Neighbour { mac: Mac(0x0200_0000_0008), router: false });
    responder.mute("192.0.2.9".parse()?);
    for target in ["[2001:db8::1ab]:9", "[2001:db8::9]:9", "192.0.2.8:9", "192.0.2.9:9"] {
        lab.node.enter(|| std::net::UdpSocket::bind("[::]:0")?.send_to(b"hello", target))?;
    }
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(300) {
        for answer in wiring.receive(Duration::from_millis(10)).0.iter().filter_map(|one| responder.answer(&one.data)) {
            assert!(wiring.send(0, &answer)?);
        }
    }
    let learnt = lab.node.run("ip neighbour show nud reachable")?;
    assert!(learnt.contains("2001:db8::1ab dev dut0 lladdr 02:00:00:00:00:07 router"), "{learnt}");
    assert!(learnt.contains("192.0.2.8 dev dut0 lladdr 02:00:00:00:00:08"), "{learnt}");
    assert_eq!(learnt.lines().count(), 2, "{learnt}");
    Ok(())
}

#[test]
fn the_tester_plays_no_bystander() {
    let with_bystander = |node: &str| {
        let mut device = Plan::linux(Role::Host).device;
        device.ports[0].bystanders.0.push(node.parse().unwrap());
        guard::refuse_namesakes(&device).err().map(|error| error.to_string()).unwrap_or_default()
    };
    assert!(with_bystander("2001:db8::1").contains("the tester uses 2001:db8::1 on test0"));
    assert_eq!(with_bystander("2001:db8::77"), "");
}
