//! Walks, and the tests that `gen fsm` writes, on the lab.

use super::{assert_verdicts, folder, test, text};
use crate::support::{Result, block_with};

const STATE: &str = "protocol walks use icmpv6
    timer pause per link [asker: address]
    state askers per pair [side] forget after 1min { id: u16 }
    on echo_request q { start pause[q.src] for 1min }
    on echo_request q { askers[sender].id = q.id }";
const ROUTE: &str = "protocol route
    machine default_route {
        states alone, routed
        input  advertise: alone -> routed
        input  withdraw:  routed -> alone
        output reply:     routed -> routed
    }";
const MORE_ATOMS: &str = "\natom input_reply { input_ping } atom output_no_reply { output_silence }";

#[test]
fn a_walk_finds_the_automaton_and_says_what_is_wrong_with_its_abstraction() -> Result {
    needs_lab!();
    let folder = folder()?;
    folder.write("manual.scenario", block_with(include_str!("../../docs/walking.md"), "walk {"))?;
    folder.write("walks.scenario", include_str!("walks.scenario"))?;
    folder.write("state.contract", STATE)?;
    let rules = "--rules manual.scenario --rules walks.scenario --rules state.contract";
    let report = test(&folder, &format!("mine.moves walks --lab host --seed 1 {rules} --report report.html"))?;
    assert_verdicts(&report, &["pass", "pass", "pass", "inconclusive"]);
    let [moves, _, coarse, endless] = report.list("tests") else { unreachable!() };

    assert_eq!(moves["walk"]["states"], serde_json::json!(["at: 02:00:00:00:00:01", "at: 02:00:00:00:00:07"]));
    let tour = folder.run(&format!("gen fsm {} --method t --coverage", text(moves, "drawing")))?.exits(0);
    assert!(tour.stderr.contains("2 of 2 states, 8 of 8 transitions"), "{}", tour.stderr);
    assert!(String::from_utf8(folder.read("report.html")?)?.contains("advertise(override: false, option: new_target)"));

    assert!(text(&coarse["walk"], "too_coarse").starts_with("`ask` in [is_known: true] always gave"), "{coarse}");
    assert_eq!(report.ran.stdout.matches("the abstraction is too coarse").count(), 1);
    assert!(text(endless, "reason").starts_with("the walk ran out of time, and has not tried `ask` in [n: "));
    Ok(())
}

#[test]
fn the_tests_of_a_machine_pass_on_linux_and_catch_a_fault() -> Result {
    needs_lab!();
    let (folder, manual) = (folder()?, include_str!("../../docs/generating.md"));
    folder.write("route.dot", block_with(manual, "alone -> routed"))?;
    folder.write("route.contract", ROUTE)?;
    folder.write("atoms.scenario", block_with(manual, "atom to_start").to_owned() + MORE_ATOMS)?;
    for (model, method) in [("route.dot", "wp"), ("route.default_route --rules route.contract", "w")] {
        let tests = folder.run(&format!("gen fsm {model} --method {method} --tests route --heading 'for host'"))?;
        folder.write(&format!("{method}.scenario"), tests.exits(0).stdout)?;
    }
    let run = "route --lab host --rules atoms.scenario --rules wp.scenario --rules w.scenario";
    assert_verdicts(&test(&folder, run)?, &["pass"; 10]);

    let drop_withdrawals = "icmpv6 type nd-router-advert @th,48,16 0 drop";
    let fault =
        format!("nft 'table ip6 fault {{ chain c {{ type filter hook input priority 0; {drop_withdrawals}; }}; }}'");
    let report = test(&folder, &format!("{run} --lab-exec \"{fault}\""))?;
    let failed = report.list("tests").iter().filter(|test| text(test, "verdict") == "fail");
    assert_eq!(failed.map(|test| text(test, "id")).collect::<Vec<_>>(), ["route.wp.2", "route.w.2"]);
    Ok(())
}
