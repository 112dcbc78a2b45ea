//! `gen stimuli` and `gen data`, checked by the engine and by tshark.

use std::collections::BTreeSet;

use crate::support::{Folder, Result, is_missing};

const RIDDLES: &str = r#"
protocol riddle
use udp, icmpv6, ipv6, nd

message riddle in udp when dst_port == 7002 { x: u32  y: u16  check: u16  text: bytes }

must check "The check is right." on riddle r ensure r.check == r.y ^ 0x5a5a

must sum "Arithmetic." on riddle q when q.x * 3 + 7 == 3_000_001 and q.y > 40_000
    expect udp r within 1s
must text "Bytes." on riddle q when size(q.text) == 300 and q.text[2] == 0x41
    expect udp r within 1s
must option "An element of a list." on solicitation s when valid(s) for mtu_option o in s.options when o.mtu == 4321
    expect advertisement a from s.target within 1s
must abroad "It is for a node elsewhere." on riddle q when q.dst == 2600::1
    forbid udp r from bob within 1s
must edition "It is of an earlier edition." on riddle q when rfc2460
    expect udp r within 1s
must hops "A reply has a large hop limit." on echo_reply r ensure r.hop_limit >= 32
must unasked "Nothing draws this." on riddle r when r.x == 5 ensure r.y == 5

message note in udp when dst_port == 7003 { has_id: bool  spare: u7  id: u32 when has_id }
state notes per pair forget after 1min { id: u32 }
on note n { notes.id = n.id }
must optional "A field that a flag announces." on note q when q.id == 77 expect udp r within 1s
must rising "State." on note n ensure n.id > notes.id
"#;

/// The lines of `gen data`: a technique, flaws, and a packet.
fn data(folder: &Folder, arguments: &str) -> Result<Vec<Vec<String>>> {
    let printed = folder.run(&format!("gen data {arguments}"))?.exits(0).stdout;
    Ok(printed.lines().map(|line| line.split('\t').map(str::to_owned).collect()).collect())
}

#[test]
fn the_search_meets_preconditions_and_says_why_it_cannot() -> Result {
    let folder = Folder::new()?;
    folder.write("riddle.contract", RIDDLES)?;
    let ran = folder.run("gen stimuli --rules riddle.contract --first")?.exits(0);
    for found in
        ["x: 999998", "text: [0, 0, 65, zeros(297)]", "mtu: 4321", "note(has_id: true, id: 77)", "send echo_request"]
    {
        assert!(ran.stdout.contains(found), "no {found} in {ran:#?}");
    }
    for reason in [
        "riddle.abroad: the search found no",
        "riddle.edition: its precondition never",
        "riddle.unasked: no `expect`",
        "riddle.rising: it is judged against state",
    ] {
        assert!(ran.stderr.contains(reason), "no {reason} in {ran:#?}");
    }
    let sum = ran.stdout.lines().find(|line| line.contains("x: 999998")).unwrap();
    let field = |name: &str| sum.split(['(', ',', ')']).find_map(|part| part.trim().strip_prefix(name)?.parse().ok());
    let [y, check]: [u16; 2] = ["y: ", "check: "].map(|name| field(name).unwrap_or(0));
    assert!(y > 40_000 && check == y ^ 0x5a5a, "{sum}");
    folder.write("saved.scenario", ran.stdout)?;
    let listed =
        folder.run("test riddle --list --lab host --written-only --rules riddle.contract --rules saved.scenario")?;
    assert!(listed.exits(0).stdout.contains("riddle.generated.option\n"));
    folder.run("gen stimuli ridle")?.refuses(&["`ridle`"]);
    Ok(())
}

#[test]
fn each_packet_breaks_what_its_line_says() -> Result {
    let folder = Folder::new()?;
    let rows = data(&folder, "nd.solicitation --write data.pcapng")?;
    let techniques: BTreeSet<&str> = rows.iter().map(|row| row[0].as_str()).collect();
    assert_eq!(techniques.len(), 8, "{techniques:?}");
    let invalid: BTreeSet<&str> = rows.iter().filter(|row| row[0] == "invalid").map(|row| row[1].as_str()).collect();
    assert!(invalid.iter().all(|flaws| *flaws != "valid" && !flaws.contains(',')), "{invalid:?}");

    // The engine's counts are exact, so with one flaw a packet they must be the lines' own.
    let report = folder.check("data.pcapng")?;
    for id in ["nd.message.code", "nd.message.reserved", "nd.message.whole", "icmpv6.checksum.correct"] {
        let said = rows.iter().filter(|row| row[1].split(", ").any(|flaw| flaw == id)).count() as u64;
        assert!(invalid.contains(id) && report.counts(id)[1] == said, "{id}: {said}, {:?}", report.counts(id));
    }
    let valid = data(&folder, "nd.solicitation --technique combination,random --write valid.pcapng")?;
    assert!(valid.len() > 40 && valid.iter().all(|row| row[1] == "valid"));
    let report = folder.check("valid.pcapng")?;
    assert!(report.list("findings").iter().all(|finding| finding["verdict"] != "fail"), "{}", report.ran.stdout);
    Ok(())
}

#[test]
fn tshark_reads_the_boundaries_that_were_written() -> Result {
    if is_missing("tshark") {
        return Ok(());
    }
    let folder = Folder::new()?;
    let rows = data(&folder, "icmpv6.echo_request --technique boundary --write data.pcapng")?;
    let fields = "-e icmpv6.echo.sequence_number -e icmpv6.checksum.status -e ipv6.plen";
    let read = folder.tool("tshark", &format!("-r data.pcapng -T fields {fields}"))?;
    let read: Vec<Vec<&str>> = read.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!(read.len(), rows.len());
    for (row, read) in rows.iter().zip(&read) {
        assert_eq!(row[1].contains("checksum"), read[1] != "1", "{row:?} {read:?}");
    }
    for (column, boundary) in [(0, "0"), (0, "32767"), (0, "32768"), (0, "65535"), (2, "8"), (2, "1460")] {
        assert!(read.iter().any(|read| read[column] == boundary), "no {boundary} in {read:?}");
    }
    Ok(())
}

#[test]
fn random_packets_follow_the_seed_and_the_weights() -> Result {
    let folder = Folder::new()?;
    let random =
        |more: &str| data(&folder, &format!("knock --rules knock.contract --technique random --count 50 {more}"));
    let (first, sparse) = (random("--seed 1 --weights 0,0,1")?, random("--seed 1 --weights 8,0,1")?);
    assert!(first.len() == 50 && first == random("--seed 1 --weights 0,0,1")? && first != random("--weights 0,0,1")?);
    let length = |rows: &[Vec<String>]| rows.iter().map(|row| row[2].matches(':').count()).sum::<usize>();
    assert!(length(&sparse) * 4 < length(&first) * 3);
    folder.run("gen data knock --weights 0,0,0")?.refuses(&["three numbers"]);
    folder.run("gen data echo_request")?.refuses(&["icmpv6.echo_request"]);
    folder.run("gen data solicitaton")?.refuses(&["solicitation"]);
    Ok(())
}

#[test]
fn the_search_moves_several_fields_together_and_keeps_lengths_right() -> Result {
    const START: &str = "protocol p use udp
        message m in udp when dst_port == 7100 { a: u16, b: u16, who: ipv6, len: u8, name: bytes size len, items: list<item> }
        message item { t: u8, n: u8, v: bytes size n * 2 }";
    let folder = Folder::new()?;
    for (precondition, packet) in [
        ("m.a == m.b and m.a == 777", "m(a: 777, b: 777)"),
        ("m.len == 12", "m(name: zeros(12))"),
        ("size(m.name) == m.a and m.a in 5..5", "m(a: 5, name: zeros(5))"),
        ("(count o in m.items: o.t == 5) == 3", "m(items: [item(t: 5), item(t: 5), item(t: 5)])"),
        ("any o in m.items: o.t == 9 and o.n == 1 and o.v[1] == 33", "m(items: [item(t: 9, v: [0, 33])])"),
        ("(count o in m.items: true) == 10", "m(items: [item, item, item, item, item, item, item, item, item, item])"),
        ("high(m.who) == 0x2001_0db8_0077_0000 and low(m.who) == 5", "m(who: 2001:db8:77::5)"),
    ] {
        folder
            .write("p.contract", format!("{START} must r \"R.\" on m m when {precondition} expect udp r within 1s"))?;
        let ran = folder.run("gen stimuli --rules p.contract --first")?.exits(0);
        assert!(ran.stdout.contains(packet), "no {packet} in {ran:#?}");
    }
    Ok(())
}
