//! Input past each limit of `docs/limits.md` is refused, and input within them is taken, under a cap on time and memory.

mod captures;
mod contracts;
mod models;
mod settings;
mod standards;

use std::fs::{self, File};
use std::process::Command;

use crate::support::knock::remark;
use crate::support::{BINARY, Folder, Ran, Result};

/// Seconds of CPU time, and bytes of memory. A process that passes either is killed.
const CAPS: &str = "--cpu=10 --data=1073741824";

/// Runs the binary on a file called `input`, beside the capture `a.pcapng`. The file is also its standard input, and has
/// the names that a scenario, a catalogue and an RFC need.
fn capped(arguments: &str, input: impl AsRef<[u8]>) -> Result<Ran> {
    let folder = Folder::new()?;
    folder.capture("a.pcapng", [(0, remark(1))])?;
    folder.write("input", input)?;
    for name in ["input.scenario", "input.catalogue", "rfc1.txt"] {
        fs::hard_link(folder.path("input"), folder.path(name))?;
    }
    let mut command = folder.prepare(Command::new("prlimit"), &format!("{CAPS} '{BINARY}' {arguments}"));
    // The stack of each thread counts as memory.
    Ok(command.env("RAYON_NUM_THREADS", "2").stdin(File::open(folder.path("input"))?).output()?.into())
}

fn assert_refused(arguments: &str, cases: &[(String, &str)]) -> Result {
    for (input, phrase) in cases {
        let ran = capped(arguments, input)?;
        assert!(ran.status == Some(2) && ran.stderr.contains(phrase), "{phrase}: {:?} {:.900}", ran.status, ran.stderr);
    }
    Ok(())
}

/// `count` copies of a text, each with its number for `#` and the next number for `@`.
fn numbered(count: usize, text: &str) -> String {
    (0..count).map(|number| text.replace('#', &number.to_string()).replace('@', &(number + 1).to_string())).collect()
}

#[test]
fn no_text_file_is_read_past_its_limit() -> Result {
    for (arguments, limit) in [
        ("check a.pcapng --profile /dev/zero", "a profile is at most 1 MiB"),
        ("check a.pcapng --keys /dev/zero", "a key file is at most 4 MiB"),
        ("check a.pcapng --rules /dev/zero", "a contract file is at most 4 MiB"),
        ("check a.pcapng --baseline /dev/zero", "a baseline is at most 256 MiB"),
        ("test --lab host --baseline /dev/zero", "a baseline is at most 256 MiB"),
        ("stress throughput --lab router --baseline /dev/zero", "a baseline is at most 256 MiB"),
        ("watch --config /dev/zero", "a config file is at most 1 MiB"),
        ("rules reached /dev/zero", "a report is at most 256 MiB"),
        ("gen cover /dev/zero", "a model is at most 16 MiB"),
    ] {
        capped(arguments, "")?.refuses(&["/dev/zero", limit]);
    }
    Ok(())
}

#[test]
fn the_agent_ends_at_a_line_that_is_too_long_and_refuses_one_too_deep() -> Result {
    capped("agent", "x".repeat(5 << 20))?.refuses(&["longer than 4 MiB"]);
    let deep = format!("{}{{\"start\":{{\"interface\":{}\n", "\n".repeat(8 << 20), "[".repeat(1 << 20));
    assert!(capped("agent", deep)?.exits(0).stdout.starts_with(r#"{"refused""#));
    Ok(())
}
