//! What contracts are refused, and with what words.

use wirejudge_contract::{Choice, Sources, compile, examples, review};
use wirejudge_model::Profile;

const START: &str = "protocol p\nuse udp\nmessage m in udp when dst_port == 7 { kind: u8, items: list<item> }\nmessage item { n: u8 }\n";

fn with(text: &str) -> Sources {
    let mut sources = Sources::built_in();
    sources.add_text("p.contract", text);
    sources
}

fn refusal_with(text: &str, profile: &str) -> String {
    let profile = Profile::parse(profile).unwrap();
    compile(&with(&format!("{START}{text}")), &profile, &Choice::default()).map(drop).expect_err(text).to_string()
}

fn refusal(text: &str) -> String {
    refusal_with(text, "")
}

#[test]
fn an_error_points_at_its_line_and_suggests_a_fix() {
    let expected = "\
error: a `m` message has no field `knid`
 --> p.contract:6:21
  |
6 |     on m x ensure x.knid == 1
  |                     ^^^^
  |
  = help: did you mean `kind`?";
    assert_eq!(refusal("must a \"A.\"\n    on m x ensure x.knid == 1"), expected);
}

#[test]
fn each_kind_of_mistake_says_what_to_do() {
    let rule = |rest: &str| format!("must a \"A.\" on m x {rest}");
    for (text, advice) in [
        (rule("ensure x.kind = 1"), "to compare, write `==`"),
        (rule("ensure x.kind == 1 && true"), "write `and`"),
        (rule("ensure !true"), "write `not`"),
        (rule("ensure kind == 1"), "write `x.kind`"),
        (rule("ensure x.kind"), "compare it with something"),
        (rule("ensure x.src == 1"), "does not apply to an address and a number"),
        (rule("ensure x.icmpv6.type == 1"), "add `use icmpv6`"),
        (rule("ensrue true"), "did you mean `ensure`?"),
        (rule("ensure sise(x) == 1"), "did you mean `size`?"),
        (rule("ensure old(x.kind) == 1"), "starts with `after`"),
        (rule("expect m r within 1 matching true"), "give it a unit"),
        (rule("expect m r matching true"), "`within` and a deadline"),
        (rule("expect m r within 1s matching any i in x.items: i.n == r.kind"), "not its bytes or lists"),
        (rule("forbid m r within 1s ensure true"), "can follow only `expect` and `allow`"),
        (rule("ensure true else \"{x.items}\""), "something that can be shown"),
        (format!("{0}\n{0}", rule("ensure true")), "the other is in p.contract:5"),
        ("must a “A.” on m x ensure true".into(), "straight double quotes"),
        ("must a \"A.\" on m ensure true".into(), "give the message a name"),
        ("must a \"A.\" on item i ensure true".into(), "does not lie in any packet"),
        ("fn f(a: int) = f(a)".into(), "calls itself"),
        ("const a = b const b = a".into(), "defined in terms of itself"),
        ("message odd in udp { a: u3 }".into(), "add `reserved: u5`"),
        ("message late in udp { a: bytes, b: u8 }".into(), "give that field a `size`"),
        ("message inner in m { a: u8 }".into(), "has no payload"),
        ("message open in udp { a: u8".into(), "never closed"),
        ("state s per link { a: u8 }".into(), "forget after 30s"),
        ("machine k { states off input e: off -> busy }".into(), "it has off"),
        (
            "state l per link forget after 1s { a: u8 } state f per flow forget after 1s { a: u8 } on m x { l.a = f.a }".into(),
            "give both one scope",
        ),
    ] {
        let refusal = refusal(&text);
        assert!(refusal.contains(advice) && refusal.contains("p.contract:"), "{text}\n{refusal}");
    }
}

/// What an example's packet has after its Ethernet header, or why it cannot be built.
fn built(fields: &str, packet: &str) -> Result<Vec<u8>, String> {
    let mut sources = Sources::prelude();
    sources.add_text(
        "p.contract",
        format!("protocol p message m in frame {{ {fields} }} must r \"\" on m x ensure true passes {packet}"),
    );
    let examples = examples(&sources).map_err(|refusal| refusal.to_string())?;
    Ok(examples[0].frames().next().unwrap().1[14..].to_vec())
}

#[test]
fn an_optional_field_is_built_where_its_condition_holds() {
    let fields = "kind: u8 = 1, extra: u16 when kind == 1, more: u8 when kind > 0 = size(self)";
    assert_eq!(built(fields, "m").unwrap(), [1, 0, 0, 4]);
    assert_eq!(built(fields, "m(kind: 2)").unwrap(), [2, 2]);
    assert_eq!(built(fields, "m(kind: 0, extra: 7)").unwrap(), [0, 0, 7]);
    assert_eq!(built("a: u8, let twice = a * 2, b: u8 when twice == 4 = 9", "m(a: 2)").unwrap(), [2, 9]);
    assert_eq!(built("a: u8, b: u8 when ethertype == 1", "m").unwrap(), [0]);
}

#[test]
fn a_message_may_have_a_src_and_a_dst_of_its_own() {
    assert_eq!(built("src: u8, dst: mac", "m(src: 7, dst: 00:00:00:00:00:09)").unwrap(), [7, 0, 0, 0, 0, 0, 9]);
    let relay = "message relay in udp { src: ipv4 } must r \"\" on m x ensure true passes relay(dst: bob, src: alice4)";
    let examples = examples(&with(&format!("{START}{relay}"))).unwrap();
    let (_, frame) = examples.last().unwrap().frames().next().unwrap();
    assert_eq!((&frame[12..14], &frame[62..]), (&[0x86, 0xdd][..], &[192, 0, 2, 1][..]));
}

#[test]
fn a_length_with_no_default_fits_what_it_measures() {
    assert_eq!(built("n: u8, v: bytes size n", "m(v: [7, 7, 7])").unwrap(), [3, 7, 7, 7]);
    assert_eq!(built("n: u8, v: bytes size 2 * n - 2", "m(v: [7, 7])").unwrap(), [2, 7, 7]);
    assert_eq!(built("n: u8, v: bytes size n", "m(n: 0, v: [7])").unwrap(), [0, 7]);
    assert_eq!(built("n: u8 = 5, v: bytes size n", "m(v: [7])").unwrap(), [5, 7]);
}

#[test]
fn what_cannot_have_been_meant_loads_with_a_warning() {
    let rule = |body: &str| format!("must a \"A.\" on m x {body}");
    for (text, phrase) in [
        (rule("expect m r within 1s within 2s"), "`within` is given twice"),
        (rule("case one when x.kind == 1 case one otherwise"), "`one` is given twice"),
        ("must a \"A.\" on m, m x ensure true".into(), "`m` is given twice"),
        ("machine k { states off, on, off }".into(), "`off` is given twice"),
        ("timer t per link [a: int, a: mac]".into(), "`a` is given twice"),
        ("message n in udp { a: u8 = 1 = 2 }".into(), "`=` is given twice"),
        ("machine k { states a input e: a -> a output e: a -> a }".into(), "both an input and an output"),
        ("must a essential \"A.\" after m x ensure true".into(), "`essential` has no effect"),
        ("message n in udp { a: u8, let b = a when a > 1 }".into(), "no effect on a computed field"),
        ("message n in udp { a: u8, b: bytes linked by a }".into(), "`linked by` has no effect"),
        ("message n in udp { l: list<item, 3> }".into(), "this number has no effect"),
        ("state s per link forget after 1s { a: u8<mac> }".into(), "this type has no effect"),
        (rule("ensure true passes m(kind: 256)"), "does not fit `kind`, which has 8 bits"),
        (format!("message n in udp {{ a: ipv4 }} {}", rule("ensure true passes n(a: ::1)")), "takes an IPv4 address"),
    ] {
        let mut sources = Sources::built_in();
        sources.add_text("p.contract", format!("{START}{text}"));
        let warnings = review(&sources).unwrap_or_else(|refusal| panic!("{refusal}")).warnings;
        assert!(warnings.iter().any(|warning| warning.message.contains(phrase)), "{text}: {warnings:?}");
    }
    assert_eq!(built("a: u8, b: u8", "m(a: 256, b: 255 + 2)").unwrap(), [0, 1]);
}

#[test]
fn a_profile_can_name_only_what_exists() {
    assert!(refusal_with("param wait = 1s", "parameters.p.wiat = '2s'").contains("did you mean `p.wait`?"));
    assert!(refusal_with("param wait = 1s", "parameters.p.wait = 2").contains("give it a unit"));
    assert!(refusal_with("param servers: nodes", "policy.server = ['::1']").contains("did you mean `servers`?"));
    assert!(
        refusal_with("", "[[waiver]]\nrequirement = 'upd'\nreason = 'x'\nexpires = 2030-01-01")
            .contains("did you mean `udp`?")
    );
}

#[test]
fn what_is_too_large_is_refused() {
    let doubling: Vec<String> = (0..40).map(|n| format!("fn f{}(a: int) = f{n}(a) + f{n}(a + 1)", n + 1)).collect();
    let chain: Vec<String> = (0..5000).map(|n| format!("const c{n} = c{}", n + 1)).collect();
    for (text, limit) in [
        (format!("const a = {}1", "(".repeat(100_000)), "nested more than 48 deep"),
        (format!("const a = {}true", "not ".repeat(100_000)), "nested more than 48 deep"),
        (format!("const a = 1{}", " + 1".repeat(100_000)), "more than 128 levels"),
        (format!("on m x {}", "{ if true ".repeat(100_000)), "nested more than 48 deep"),
        (format!("fn f0(a: int) = a {}", doubling.join("\n")), "too large"),
        (format!("{} const c5000 = 1", chain.join("\n")), "too large"),
        ("state s per link capacity 99999999999 forget after 1s { a: u8 }".into(), "from 1 to 16777216"),
    ] {
        assert!(refusal(&text).contains(limit), "{limit}");
    }
}

#[test]
fn a_file_saved_in_other_ways_means_the_same() {
    let text = format!(
        "{START}// A comment.\nmust a rfc 768 §2\n  \"Two\n  lines.\"\n  on m x ensure x.kind == 1 else \"it\n  is {{x.kind}}\"\n"
    );
    let meaning = |text: &str| {
        let program =
            compile(&with(text), &Profile::default(), &Choice { only: vec!["p".into()], ..Choice::default() }).unwrap();
        let routines: Vec<_> = (0..program.routines()).map(|number| program.routine(number)).collect();
        (program.requirements[0].requirement.clone(), format!("{routines:?}"))
    };
    for saved in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace("  ", "\t"),
        text.replace("must a rfc 768 §2", "MUST a RFC 768 Section 2"),
        text.replace("§2", "§\u{a0}2"),
    ] {
        assert!(meaning(&saved) == meaning(&text), "{saved}");
    }
}

#[test]
fn escape_codes_in_a_contract_do_not_reach_the_terminal() {
    assert!(!refusal("must a \"\x1b[31m\" on m x ensure \x1b[2J").contains('\x1b'));
}

#[test]
fn lint_finds_what_is_unused_untested_or_cannot_fail() {
    let sources = with(&format!("{START}const spare = 1\nmust a \"A.\" on m x ensure true passes m"));
    let warnings = review(&sources).unwrap().warnings;
    let messages: Vec<&str> = warnings.iter().map(|warning| warning.message.as_str()).collect();
    let expected =
        ["`spare` is never used", "this requirement has no example that fails it", "this requirement can never fail"];
    assert_eq!(messages, expected);
}

#[test]
fn no_damaged_contract_causes_a_panic() {
    let whole = include_str!("../../engine/tests/contracts/hard-cases.contract").replace("use udp", "");
    let whole = whole.replace("in udp when dst_port == 7000", "in ip when protocol == 253");
    let whole = format!("{whole} message ipv6 in frame {{ src: ipv6, dst: ipv6, protocol: u8 }}");
    let words: Vec<&str> = whole.split_inclusive([' ', '\n', '(', '[', '.', ',', ')']).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..3) {
            damaged[rng.usize(..words.len())] = if rng.bool() { "" } else { words[rng.usize(..words.len())] };
        }
        let mut sources = Sources::prelude();
        sources.add_text("damaged.contract", damaged.concat());
        accepted += usize::from(compile(&sources, &Profile::default(), &Choice::default()).is_ok());
        let _ = review(&sources);
    }
    assert!((100..2900).contains(&accepted), "{accepted}");
}

/// The embedded files are read without their examples, which relies on how they are laid out.
#[test]
fn the_embedded_library_compiles_as_its_folder_does() {
    let folder = Sources::library(concat!(env!("CARGO_MANIFEST_DIR"), "/../../rules").as_ref()).unwrap();
    let [embedded, read] = [Sources::built_in(), folder].map(|sources| {
        let program = compile(&sources, &Profile::default(), &Choice::default()).unwrap();
        let statements: u32 = (0..program.routines()).map(|number| program.routine(number).registers).sum();
        (program.requirements.len(), program.sites.len(), program.tables.len(), statements)
    });
    assert_eq!(embedded, read);
}
