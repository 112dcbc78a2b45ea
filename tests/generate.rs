//! `gen cover`, `gen fsm` and `gen reach`.

use std::collections::BTreeSet;

use crate::support::{Folder, Result};

const LINKS: &str = "Family: IPv4, IPv6\nMTU: 576, 1500\nIF [Family] = \"IPv6\" THEN [MTU] >= 1280;\n";
const DOOR: &str = r#"digraph {
    __start0 -> shut
    shut -> open [label="push / creak"]
    shut -> shut [label="pull hard / nothing"]
    open -> open [label="push / nothing"]
    open -> shut [label="pull hard / bang"]
}"#;

#[test]
fn an_array_is_tsv_however_the_model_was_saved() -> Result {
    let folder = Folder::new()?;
    let windows = format!("\u{feff}{}", LINKS.replace('\n', " \r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [LINKS.into(), windows.into_bytes(), utf16] {
        folder.write("links.txt", bytes)?;
        let output = folder.run("gen cover links.txt --strength 2")?.exits(0).stdout;
        let rows: BTreeSet<_> = output.strip_prefix("Family\tMTU\n").unwrap().lines().collect();
        assert_eq!(rows, ["IPv4\t576", "IPv4\t1500", "IPv6\t1500"].into());
    }
    Ok(())
}

#[test]
fn sequences_are_lines_of_inputs() -> Result {
    let folder = Folder::new()?;
    folder.write("door.dot", DOOR)?;
    let tour = folder.run("gen fsm door.dot --method t --coverage")?.exits(0);
    assert_eq!((tour.stdout.lines().count(), tour.stdout.split('\t').count()), (1, 4));
    assert!(tour.stderr.starts_with("covered 2 of 2 states, 4 of 4 transitions"));
    for method in ["d", "w", "wp", "uio"] {
        let suite = folder.run(&format!("gen fsm door.dot --method {method}"))?.exits(0).stdout;
        assert_eq!(suite, "push\tpush\tpush\npush\tpull hard\tpush\npull hard\tpush\n");
        let deeper = folder.run(&format!("gen fsm door.dot --method {method} --extra-states 1"))?.exits(0).stdout;
        assert_eq!(deeper.lines().count(), 6);
    }
    Ok(())
}

#[test]
fn reach_fails_on_a_deadlock_and_cannot_tell_from_too_little() -> Result {
    let folder = Folder::new()?;
    folder.write("door.dot", DOOR)?;
    assert_eq!(folder.run("gen reach door.dot")?.exits(0).stdout, "reached\tshut\topen\n");
    assert!(folder.run("gen reach door.dot --depth 0")?.exits(3).stdout.ends_with("not reached\topen\n"));
    folder.write("door.dot", DOOR.replace('}', "open -> broken [label=\"kick/crack\"] }"))?;
    assert!(folder.run("gen reach door.dot --walk 1000")?.exits(1).stdout.contains("deadlock\tbroken\n"));
    Ok(())
}

#[test]
fn refusals_name_the_file_and_the_cause() -> Result {
    let folder = Folder::new()?;
    folder.write("links.txt", LINKS)?;
    folder.write("door.dot", DOOR.replace("pull hard / bang", "push / bang"))?;
    folder.run("gen cover absent.txt")?.refuses(&["absent.txt", "No such file"]);
    folder.run("gen cover links.txt --strength 3")?.refuses(&["links.txt", "the model has 2"]);
    folder.run("gen fsm links.txt --method w")?.refuses(&["links.txt: line 3", "is not DOT"]);
    folder.run("gen fsm door.dot --method w")?.refuses(&["nondeterministic", "open on push"]);
    Ok(())
}

#[test]
fn names_stay_text_in_a_terminal() -> Result {
    let folder = Folder::new()?;
    folder.write("odd.txt", "A: \u{1b}[2J\nB: x\ty")?;
    assert_eq!(folder.run("gen cover odd.txt")?.exits(0).stdout, "A\tB\n\\u{1b}[2J\tx\\ty\n");
    Ok(())
}

#[test]
fn a_machine_of_the_contracts_is_tested_where_it_is_deterministic() -> Result {
    let folder = Folder::new()?;
    folder.write("knock.contract", include_str!("support/knock.contract"))?;
    folder.write("door.contract", include_str!("support/door.contract"))?;
    let lock = "door.lock --rules knock.contract --rules door.contract";
    for method in ["t", "d", "w", "wp", "uio"] {
        let suite = folder.run(&format!("gen fsm {lock} --method {method} --coverage"))?;
        assert!(suite.exits(0).stderr.starts_with("covered 4 of 4 states, 20 of 20 transitions"));
    }
    assert!(folder.run(&format!("gen reach {lock} --depth 1"))?.exits(3).stdout.ends_with("not reached\tajar\n"));
    folder.run("gen fsm nd.neighbour_cache")?.refuses(&["nondeterministic", "stale, delay", "--drive-hidden"]);
    assert!(folder.run("gen fsm nd.neighbour_cache --drive-hidden")?.exits(0).stdout.contains("\tbecome delay\t"));
    folder.run("gen reach nd.cache")?.refuses(&["nd.cache: No such file", "nd.neighbour_cache, tcp.connection"]);
    Ok(())
}

#[test]
fn a_walk_tries_every_input_and_tells_a_coarse_abstraction() -> Result {
    let folder = Folder::new()?;
    folder.write("door.dot", DOOR)?;
    folder.write("found.dot", folder.run("gen walk door.dot --draw")?.exits(0).stdout)?;
    assert!(folder.run("gen fsm found.dot --coverage")?.exits(0).stderr.contains("2 of 2 states, 4 of 4 transitions"));
    assert!(folder.run("gen walk door.dot --alike shut,open --times 5")?.exits(1).stderr.contains("too coarse"));
    folder.run("gen walk door.dot --alike shut,ajar")?.refuses(&["no state `ajar`"]);
    Ok(())
}

#[test]
fn written_tests_load_whatever_the_machine_calls_its_inputs() -> Result {
    let folder = Folder::new()?;
    let long = "a".repeat(300);
    let inputs = ["x+", "x-", "x 2", "开", "关", &long, &format!("{long}b")];
    let edges = inputs.map(|input| format!("s -> s [label=\"{input} / -\"]")).join("\n");
    folder.write("odd.dot", format!("digraph {{ __start0 -> s {edges} }}"))?;
    let tests = folder.run("gen fsm odd.dot --method t --tests odd")?.exits(0).stdout;
    let atoms = tests.lines().filter_map(|line| Some(line.strip_prefix("//   ")?.split_once(':')?.0));
    let atoms: String = atoms.map(|atom| format!("atom {atom} {{ settle }}\n")).collect::<Vec<_>>().concat();
    folder.write("odd.scenario", format!("{tests}\n{atoms}"))?;
    assert_eq!(
        folder.run("test odd --list --lab host --written-only --rules odd.scenario")?.exits(0).stdout,
        "odd.t.1\n"
    );
    Ok(())
}
