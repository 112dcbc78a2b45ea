//! Text files as editors save them and as people type them: the same result, or a message that names the cause.

use crate::support::knock::{CONTRACT, ONLY, bad_remark};
use crate::support::{Folder, Result};

const PROFILE: &str = "# Known\n[[waiver]]\nrequirement = \"knock.version\"\nnodes = [\"2001:db8::a\"]\nreason = \"old\"\nexpires = 2099-01-01\n";
const KEYS: &str = "[[sa]]\nspi = 0xabc\nencryption = \"aes-cbc\"\nencryption_key = \"0x000102030405060708090a0b0c0d0e0f\"\nintegrity = \"none\"\n";
const SCENARIO: &str =
    "protocol icmpv6\ntest saved \"Saved.\"\n    purpose echo.answered // a remark\n    body { send echo_request }\n";
const PICT: &str = "Family: v4, v6\nSize: 576, 1500\nIF [Family] = \"v6\" THEN [Size] > 576;\n";
const DOT: &str = "digraph {\n__start0 -> a // a remark\na -> a [label=\"x/1\ny/2\"]\n}\n";
const BASELINE: &str = "{\n\"format\": 1,\n\"requirements\": []\n}\n";
/// The whole file must be understood to get as far as the last line's mistake, which keeps `watch` off any link.
const CONFIG: &str = "# Probe\ninterface = [\"none0\"]\nfail-on = \"should\"\nonly = [\"nothing\"]\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn folder() -> Result<Folder> {
    let folder = Folder::new()?;
    folder.capture("a.pcapng", [(0, bad_remark(10))])?;
    Ok(folder)
}

#[test]
fn line_ends_marks_and_tabs_change_nothing() -> Result {
    let folder = folder()?;
    for (name, text, arguments, sign) in [
        ("file", PROFILE, format!("check a.pcapng {ONLY} --profile file"), "waived"),
        ("file", KEYS, format!("check a.pcapng {ONLY} --keys file"), "FAIL"),
        ("file", BASELINE, format!("check a.pcapng {ONLY} --baseline file"), "newly failing"),
        ("file", CONTRACT, "check a.pcapng --only knock --rules file".into(), "A knock has version 1."),
        ("a.SCENARIO", SCENARIO, "test --lab host --list icmpv6.saved --rules a.SCENARIO".into(), "icmpv6.saved\n"),
        ("file", CONFIG, "watch --config file".into(), "no requirement is called `nothing`"),
        ("file", PICT, "gen cover file".into(), "v6\t1500"),
        ("file", DOT, "gen fsm file".into(), "y\n"),
    ] {
        let result = |bytes: Vec<u8>| {
            folder.write(name, bytes)?;
            folder.run(&arguments).map(|ran| ran.stdout + &ran.stderr)
        };
        let plain = result(text.into())?;
        assert!(plain.contains(sign), "{plain}");
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let tabbed = text.replace(" = ", "\t=\t").replace(": ", ":\t").replace('\n', "\t\n\t");
        for saved in [
            utf16(&windows, u16::to_le_bytes),
            windows.into(),
            text.replace('\n', "\r").into(),
            tabbed.trim_end().into(),
        ] {
            assert_eq!(result(saved)?, plain, "{arguments}");
        }
        for (saved, line) in [(utf16(text, u16::to_be_bytes), 1), (b"\n# caf\xe9".into(), 2)] {
            assert!(result(saved)?.contains(&format!("{name}:{line}: this is not UTF-8")), "{arguments}");
        }
    }
    Ok(())
}

#[test]
fn a_no_break_space_is_pointed_out() -> Result {
    let folder = folder()?;
    for (text, option) in
        [(PROFILE, "check a.pcapng --profile"), (KEYS, "check a.pcapng --keys"), (CONFIG, "watch --config")]
    {
        folder.write("file", text.replace(" = ", " =\u{a0}"))?;
        folder.run(&format!("{option} file"))?.refuses(&["no-break space"]);
    }
    Ok(())
}

#[test]
fn other_letter_case_is_understood_or_named() -> Result {
    let folder = folder()?;
    let (check, contract) = (format!("check a.pcapng {ONLY}"), "check a.pcapng --only knock --rules");
    let [profile, keys] = ["--profile", "--keys"].map(|option| format!("{check} {option}"));
    for (text, arguments, understood, named) in [
        (PROFILE, &*profile, &["db8::a"][..], &["waiver", "requirement", "knock.version"][..]),
        (KEYS, &keys, &["abc", "aes-cbc", "none", "0a0b0c", "\"0x"], &["spi"]),
        (CONTRACT, contract, &["must", "ensure", "within", "1s", "per pair", "when", "and "], &["k.token", "u16"]),
        (CONFIG, "watch --config", &["should"], &["fail-on"]),
        (PICT, "gen cover", &["[Family]", "\"v6\""], &[]),
        (DOT, "gen fsm", &["digraph"], &["label"]),
    ] {
        let run = |word: &str| {
            folder.write("file", text.replace(word, &word.to_uppercase()))?;
            folder.run(&format!("{arguments} file"))
        };
        let plain = run("")?;
        for word in understood {
            let ran = run(word)?;
            assert_eq!((&ran.stdout, &ran.stderr), (&plain.stdout, &plain.stderr), "{word}");
        }
        for word in named {
            let stderr = run(word)?.exits(2).stderr.to_lowercase();
            assert!(stderr.contains(word), "{word}: {stderr}");
        }
    }
    Ok(())
}
