//! Interfaces that are given by a pattern.

use wirejudge_lab::Veth;

use crate::support::knock::{BOB, ONLY, answer, question, remark};
use crate::support::live::Rig;
use crate::support::{Result, eventually};

#[test]
fn interfaces_are_picked_up_and_dropped_and_nobody_fails_for_it() -> Result {
    needs_lab!();
    let rig = Rig::new()?;
    let watcher = rig.watch(&format!("-i 'pod[0-9]*' {ONLY} --subject {BOB} --workers 2"))?;
    assert!(watcher.said.contains("no interface matches"), "{}", watcher.said);
    let descriptors =
        || Ok::<_, std::io::Error>(std::fs::read_dir(format!("/proc/{}/fd", watcher.child.id()))?.count());
    let mut idle = None;
    for (round, name) in (1..).zip(["pod1", "pod2", "pod1"]) {
        rig.near.veth(name, &rig.far, "peer0", Veth::default())?;
        watcher.awaits("interfaces_watched", &[], 1)?;
        // The moment of its coming counts as a gap, and so must lie before the question.
        watcher.awaits("gaps_total", &[name], 1)?;
        rig.send([remark(1)])?;
        rig.transmitter("peer0", 0)?.send([question(round), answer(round), question(100 + round)])?;
        rig.far.run("ip link delete peer0")?;
        eventually("it is dropped", || Ok(watcher.metric("interfaces_watched", &[])? == 0))?;
        assert!(!watcher.get("/metrics")?.contains(name));
        eventually("its descriptors are closed", || Ok(descriptors()? <= *idle.get_or_insert(descriptors()?)))?;
    }
    let report = watcher.stop()?;
    assert_eq!((report.packets(), report.counts("knock.answered")), ([9, 0], [3, 0, 3]));
    Ok(())
}

#[test]
fn names_and_patterns_go_together_but_not_with_a_mirror() -> Result {
    needs_lab!();
    let rig = Rig::new()?;
    rig.near.veth("near1", &rig.far, "far1", Veth::default())?;
    // A name may have any bytes, and so may an alias.
    let odd = r#"ip link set near1 down name n\'1 alias "$(printf 'caf\351')" && ip link set n\'1 up &&
                 ip link add "$(printf 'x\351')" type bridge"#;
    rig.near.run(&format!("sh -c {}", shlex::try_quote(odd)?))?;
    let watcher = rig.watch(&format!("-i near0 'n*' {ONLY}"))?;
    rig.send([remark(1)])?;
    rig.transmitter("far1", 0)?.send([remark(2)])?;
    assert_eq!(watcher.metric("interfaces_watched", &[])?, 2);
    let report = watcher.stop()?;
    assert!(report.list("ports").iter().all(|port| port["seen"] == 1) && report.packets() == [2, 0]);

    rig.run("watch -i 'near*' --mirror")?.refuses(&["--mirror takes no pattern"]);
    rig.run("watch -i 'near0+n*'")?.refuses(&["joins a pattern"]);
    rig.run("watch -i 'near[0'")?.refuses(&["is no pattern"]);
    Ok(())
}
