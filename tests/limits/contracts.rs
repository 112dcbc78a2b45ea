//! Contracts and scenarios.

use super::{assert_refused, capped, numbered};
use crate::support::{Folder, Result};

const HEAD: &str = "protocol big\nmessage m in ip when protocol == 253 { a: u8, payload: bytes }\n";
const RULE: &str = "must r \"R.\" on m p ";
const CHECK: &str = "check a.pcapng --rules input";

/// The function `f0` has two to the power of `levels` terms, and more.
fn doubling(levels: usize) -> String {
    numbered(levels, "fn f#(x) = f@(x) + f@(x + 1)\n") + &format!("fn f{levels}(x) = x\n")
}

#[test]
fn a_contract_past_a_limit_is_refused() -> Result {
    let state = |rest: String| format!("state t per link {rest}");
    let nested = numbered(9, "for e# in p.l ");
    let cases = [
        (format!("{RULE} ensure {}", "(".repeat(1 << 20)), "nested more than 48 deep"),
        (format!("{RULE} ensure 1{} == 1", "+1".repeat(1 << 19)), "more than 128 levels"),
        (format!("{}{RULE} ensure f0(p.a) == 1", doubling(40)), "50000 terms"),
        (format!("const {} = 1", "a".repeat(201)), "at most 200 bytes"),
        (numbered(30_000, "const c# = c@\n"), "200 levels"),
        (doubling(11) + &numbered(20_000, "must r# \"\" on m p ensure f0(p.a) == #\n"), "over 10000000 terms"),
        (format!("{RULE}{} ensure true", "when true ".repeat(33)), "at most 32"),
        (format!("{RULE}{}", "ensure p.a == 1 ".repeat(129)), "at most 128 conditions"),
        (
            format!("message e {{ x: u8 }} message n in m {{ l: list<e> }} must r \"\" on n p {nested} ensure true"),
            "at most 8",
        ),
        (format!("message wide in m {{ {} }}", numbered(129, "f#: u8 ")), "128"),
        (numbered(20, "message n# in n@ { payload: bytes }\n") + "message n20 in m { payload: bytes }", "16"),
        (format!("on m p {{ {} }}", "let x = 1 ".repeat(10_001)), "more than 10000 items"),
        (state(format!("[{}] forget after 1s {{ n: int }}", numbered(9, "k#: int,"))), "8"),
        (state(format!("[k: int] forget after 1s {{ {} }}", numbered(129, "n#: int "))), "at most 1024 bytes"),
        (state("[k: int] capacity 16777217 forget after 1s { n: int }".into()), "1 to 16777216"),
        (format!("machine k {{ states {} last }}", numbered(64, "s#, ")), "at most 64 states"),
        (format!("machine k {{ states a, b {} }}", "hidden: a -> b after 1s ".repeat(9)), "at most 8 timeouts"),
    ];
    assert_refused(CHECK, &cases.map(|(text, phrase)| (format!("{HEAD}{text}"), phrase)))?;
    assert_refused(CHECK, &[(format!("protocol big\n{}", "use udp\n".repeat(65)), "at most 64 protocols")])?;
    assert_refused(&format!("{CHECK}{}", " --rules input".repeat(4)), &[(" ".repeat(4 << 20), "over 16 MiB")])
}

#[test]
fn mistakes_take_no_longer_for_being_many() -> Result {
    assert_refused(CHECK, &[(HEAD.to_owned() + &numbered(50_000, "const c# = d#\n"), "there is no value")])
}

#[test]
fn examples_past_their_limit_are_refused() -> Result {
    let examples = |step: &str| format!("{HEAD}{RULE} ensure true passes {}m", step.repeat(10_000));
    let cases = [
        (examples("m(payload: zeros(60000)), "), "over 64 MiB"),
        (examples("m(payload: zeros(1 << 40)), "), "at most 128 KiB"),
    ];
    assert_refused("rules example big.r --write out.pcapng --rules input", &cases)
}

#[test]
fn a_large_library_is_taken() -> Result {
    let rules = numbered(10_000, "must r# \"R.\" on m p ensure p.a + # != 2\n");
    // The deepest expression that there may be, in a message whose routine a worker's thread lowers.
    let deep = numbered(45, "fn f#(x) = f@(x) * x + 1\n") + "fn f45(x) = x\n";
    capped(CHECK, format!("{HEAD}{rules}{deep}{RULE} ensure f0(p.a) != 0"))?.exits(0);
    Ok(())
}

#[test]
fn a_scenario_past_a_limit_is_refused() -> Result {
    let test = |atoms: String, body: &str| {
        format!("protocol icmpv6\n{atoms}\ntest big \"Big.\" purpose echo.answered body {{ {body} }}")
    };
    let cases = [
        (test("atom again() { again() }".into(), "again()"), "without end"),
        (test(numbered(30, "atom a#() { a@(), a@() }\n") + "atom a30() { wait 1s }", "a0()"), "100,000 steps"),
        (test(String::new(), "for n in 0..10000 { wait 1s }"), "10000"),
        (test(String::new(), "wait 61min"), "an hour at most"),
    ];
    assert_refused("test --lab host --list --rules input.scenario", &cases)
}

#[test]
fn stimuli_are_found_among_many_protocols_and_for_nested_choices() -> Result {
    let choice = (0..22).fold("p.a == 99".to_owned(), |inner, n| format!("(if {inner} then p.a > {n} else p.a < {n})"));
    let folder = Folder::new()?;
    folder.write("big.contract", format!("{HEAD}{RULE} when {choice} expect m q within 1s"))?;
    (0..70).try_for_each(|n| folder.write(&format!("q{n}.contract"), format!("protocol q{n}")))?;
    capped(&format!("gen stimuli --first --rules '{}'", folder.path(".").display()), "")?.exits(0);
    Ok(())
}

#[test]
fn a_long_preamble_serves_many_tests() -> Result {
    let (preamble, tests) = ("settle ".repeat(9000), numbered(9000, "test t# \"\" purpose steps body {}\n"));
    let scenarios = format!("protocol big preamble {{ {preamble} }} {tests}");
    capped("test big.t7 --lab host --list --written-only --rules input.scenario", scenarios)?.exits(0);
    Ok(())
}
