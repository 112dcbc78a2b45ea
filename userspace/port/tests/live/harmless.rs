//! A capture takes nothing that the host needs, and leaves the interface as it found it.

use aya::programs::{SchedClassifier, TcAttachType};
use wirejudge_port::live::{self, Filter, LiveError, Mode, State};

use crate::rig::{MIRROR, MODES, PORT, Result, Rig, numbered};

/// The ids of the tcx programs on the way in to `near0`, in the order they run.
fn tcx_programs(rig: &Rig) -> Result<Vec<u32>> {
    let (_, programs) = rig.near.enter(|| SchedClassifier::query_tcx("near0", TcAttachType::Ingress))?;
    Ok(programs.iter().map(aya::programs::ProgramInfo::id).collect())
}

#[test]
fn a_mirror_refuses_an_interface_that_the_host_uses() -> Result {
    needs_lab!();
    let uses: [(&[&str], &str); 7] = [
        (&["ip address add 192.0.2.1/24 dev near0"], "has the address 192.0.2.1"),
        (&["ip address add 2001:db8::1/64 dev near0"], "has the address 2001:db8::1"),
        (&["ip route add 198.51.100.0/24 dev near0 table 7"], "has a route to 198.51.100.0/24"),
        (&["ip -6 route add default via fe80::1 dev near0"], "has a default route"),
        (&["ip route add default nexthop dev lo nexthop dev near0"], "has a default route"),
        (&["ip link add br0 type bridge", "ip link set near0 master br0"], "has the master br0"),
        (&["ip link add link near0 name upper0 type macvlan"], "carries the interface upper0"),
    ];
    for (lines, cause) in uses {
        let rig = Rig::plain()?;
        rig.near.sysctl("net.ipv6.conf.near0.disable_ipv6", "0")?;
        lines.iter().try_for_each(|line| rig.near.run(line).map(drop))?;
        let message = rig.open("near0", MIRROR, &Filter::default()).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("--force"), "{message}");
    }
    Ok(())
}

#[test]
fn a_mirror_takes_a_link_local_interface_or_a_forced_one() -> Result {
    needs_lab!();
    let rig = Rig::plain()?;
    rig.near.sysctl("net.ipv6.conf.near0.disable_ipv6", "0")?;
    rig.near.run("ip address add 169.254.0.1/16 dev near0")?;
    assert!(rig.near.run("ip address show near0")?.contains("fe80::"));
    drop(rig.watch(MIRROR)?);
    rig.address()?;
    assert!(rig.watch(Mode::Mirror { force: true })?.description.contains("XDP"));
    Ok(())
}

#[test]
fn an_xdp_program_is_never_replaced() -> Result {
    needs_lab!();
    let rig = Rig::plain()?;
    let mut first = rig.watch(MIRROR)?;
    let settings = rig.settings()?;
    let error = rig.open("near0", Mode::Mirror { force: true }, &Filter::default()).unwrap_err();
    assert!(matches!(error, LiveError::XdpInUse { .. }), "{error}");
    drop(rig.watch(Mode::Tap)?);
    assert_eq!(rig.settings()?, settings);
    rig.transmitter(0)?.send([numbered(0, 60)])?;
    first.finish();
    assert_eq!(first.frames.len(), 1);
    Ok(())
}

#[test]
fn the_tap_runs_first_and_passes_frames_to_the_next_program() -> Result {
    needs_lab!();
    let rig = Rig::plain()?;
    let mut earlier = rig.watch(Mode::Tap)?;
    let before = tcx_programs(&rig)?;
    let mut later = rig.watch(Mode::Tap)?;
    assert_eq!(tcx_programs(&rig)?[1..], before);
    rig.transmitter(0)?.send([numbered(0, 60)])?;
    for recorder in [&mut earlier, &mut later] {
        recorder.finish();
        assert_eq!(recorder.frames.len(), 1);
    }
    Ok(())
}

#[test]
fn settings_are_changed_as_needed_and_restored() -> Result {
    needs_lab!();
    for mode in MODES {
        let rig = Rig::plain()?;
        let before = rig.settings()?;
        assert!(before.contains("rx-vlan-offload: on") && before.contains("promiscuity 0"));
        let capture = rig.open("near0", mode, &Filter::default())?;
        let during = rig.settings()?;
        assert!(during.contains("promiscuity 1"));
        assert_eq!(during.contains("rx-vlan-offload: off"), mode == MIRROR);
        drop(capture);
        assert_eq!(rig.settings()?, before);
        assert!(tcx_programs(&rig)?.is_empty());
    }
    Ok(())
}

#[test]
fn a_wrong_name_is_refused_with_the_right_ones() -> Result {
    needs_lab!();
    let rig = Rig::plain()?;
    for name in ["eth9", "", "a-name-far-too-long-for-an-interface", "near0\0", "\x1b[2J"] {
        let message = rig.open(name, Mode::Tap, &Filter::default()).unwrap_err().to_string();
        assert!(message.ends_with("choose one of: lo, near0") && !message.contains('\x1b'), "{message}");
    }
    let twice = [("near0".to_owned(), PORT), ("near0".to_owned(), PORT)];
    assert!(matches!(
        rig.near.enter(|| live::open(&twice, Mode::Tap, &Filter::default())),
        Err(LiveError::Repeated(_))
    ));
    Ok(())
}

#[test]
fn the_doctor_explains_and_touches_nothing() -> Result {
    needs_lab!();
    let rig = Rig::plain()?;
    rig.address()?;
    let before = rig.settings()?;
    let about = |name, topic| {
        let diagnoses = rig.near.enter(|| live::diagnose(name));
        diagnoses.into_iter().find(|diagnosis| diagnosis.topic == topic).expect(topic)
    };
    for (topic, found) in
        [("driver", "veth"), ("queues", "1 "), ("mtu", "1500"), ("offloads", "VLAN"), ("kernel", "Linux")]
    {
        let diagnosis = about(Some("near0"), topic);
        assert!(diagnosis.state == State::Ok && diagnosis.found.contains(found), "{diagnosis:?}");
    }
    let mirror = about(Some("near0"), "mirror");
    assert!(mirror.state == State::Warning && mirror.found.contains("192.0.2.1"));
    assert!(mirror.fix.is_some_and(|fix| fix.contains("--force")));
    assert_eq!(about(Some("eth9"), "interface").state, State::Problem);
    assert_eq!(about(None, "interfaces").found, "lo, near0");
    assert_eq!(rig.settings()?, before);
    Ok(())
}
