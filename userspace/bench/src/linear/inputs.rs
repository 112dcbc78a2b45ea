//! Made-up contracts, RFCs and models of any size.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

pub const RFC: u32 = 9999;
/// A protocol's requirements, and its section's sentences.
const EACH: u32 = 10;
/// In a chapter.
const SECTIONS: u32 = 50;

/// Writes `protocols` contracts into `rules/`, with the RFC that they cite and its catalogue.
pub fn library(folder: &Path, protocols: u32) -> Result<()> {
    fs::create_dir(folder.join("rules"))?;
    let (mut rfc, mut catalogue) = (String::new(), format!("rfc {RFC} by section\n"));
    for number in 0..protocols {
        let (chapter, part) = (number / SECTIONS + 1, number % SECTIONS + 1);
        let section = format!("{chapter}.{part}");
        fs::write(folder.join(format!("rules/p{number}.contract")), contract(number, &section)?)?;
        if part == 1 {
            write!(rfc, "{chapter}.  Family {chapter}\n\n")?;
        }
        write!(rfc, "{section}.  Protocol {number}\n\n")?;
        for field in 0..EACH {
            let purpose =
                "   The field tells the receiver how much of its work is done, so that it can\n   plan the rest.";
            write!(rfc, "{purpose}  A sender MUST keep field {field} of\n   message {number} below its limit.\n\n")?;
        }
        writeln!(catalogue, "{section} p{number}.field-0")?;
    }
    fs::write(folder.join(format!("rfc{RFC}.txt")), rfc)?;
    Ok(fs::write(folder.join(format!("rules/rfc{RFC}.catalogue")), catalogue)?)
}

fn contract(number: u32, section: &str) -> Result<String> {
    let mut text = format!("protocol p{number}\nuse udp\n\nmessage m in udp when dst_port == {} {{\n", 20_000 + number);
    (0..EACH).try_for_each(|field| writeln!(text, "    f{field}: u8"))?;
    text += "}\n";
    for field in 0..EACH {
        writeln!(
            text,
            "must field-{field} rfc {RFC} §{section} \"The field is small.\" on m x ensure x.f{field} < 100"
        )?;
        writeln!(text, "    passes m(f{field}: 99) fails m(f{field}: 100)")?;
    }
    Ok(text)
}

/// A model in PICT's format whose parameters have so many pairs of values, or a few more.
pub fn parameters(pairs: u32) -> Result<String> {
    const VALUES: [&str; 4] = ["a", "b", "c", "d"];
    let count = (2..u32::MAX).find(|count| count * (count - 1) / 2 * VALUES.len().pow(2) as u32 >= pairs);
    let mut text = String::new();
    (0..count.unwrap_or_default()).try_for_each(|number| writeln!(text, "P{number}: {}", VALUES.join(", ")))?;
    Ok(text)
}

/// A random Mealy machine in DOT, in which the first input leads through all states.
pub fn machine(states: u32) -> Result<String> {
    const INPUTS: u32 = 50;
    let (mut random, mut text) = (fastrand::Rng::with_seed(1), String::from("digraph {\n__start0 -> s0\n"));
    for (state, input) in (0..states).flat_map(|state| (0..INPUTS).map(move |input| (state, input))) {
        let target = if input == 0 { (state + 1) % states } else { random.u32(..states) };
        writeln!(text, "s{state} -> s{target} [label=\"i{input} / o{}\"]", random.u8(..8))?;
    }
    Ok(text + "}\n")
}
