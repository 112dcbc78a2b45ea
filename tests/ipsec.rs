//! AH and ESP as Scapy and other implementations make them.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;

use crate::support::live::Rig;
use crate::support::{Folder, Report, Result};

/// What the packets carry.
const SECRET: &str = "only the two ends";
const SUBJECT: &str = "--subject 2001:db8::2";

/// Scapy is slow, so it writes the captures and key files once for all tests.
fn provide_files(folder: &Folder) -> Result {
    fn make() -> Result<Vec<(String, Vec<u8>)>> {
        let folder = Folder::new()?;
        folder.write("ipsec.py", include_str!("support/ipsec.py"))?;
        folder.tool("/usr/bin/python3", "-W ignore ipsec.py")?;
        folder.tool("ls", "")?.lines().map(|name| Ok((name.to_owned(), folder.read(name)?))).collect()
    }
    static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| make().unwrap());
    FILES.iter().try_for_each(|(name, bytes)| {
        folder.write(name, bytes)?;
        Ok(fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o600))?)
    })
}

fn captures() -> Result<Folder> {
    let folder = Folder::new()?;
    provide_files(&folder)?;
    Ok(folder)
}

fn replay(rig: &Rig, capture: &str) -> Result<u64> {
    let frames = String::from_utf8(rig.folder.read(&format!("{capture}.frames"))?)?;
    rig.send(frames.lines().map(|line| hex::decode(line).unwrap()))
}

/// Asserts which requirements failed, each with its last frame.
#[track_caller]
fn assert_failures(report: &Report, expected: &[(&str, u64)]) {
    let failures = report.list("findings").iter().filter(|finding| finding["verdict"] == "fail");
    let found = failures.map(|finding| {
        let last = finding["frames"].as_array().and_then(|frames| frames.last()?.as_u64());
        (finding["requirement"].as_str().unwrap(), last.unwrap())
    });
    assert_eq!(found.collect::<BTreeSet<_>>(), expected.iter().copied().collect(), "\n{}", report.ran.stdout);
}

fn passes(report: &Report, ids: &[&str]) -> u64 {
    ids.iter().map(|id| report.counts(id)[0]).sum()
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn every_algorithm_passes_in_both_modes_and_its_inner_packets_are_judged() -> Result {
    let folder = captures()?;
    let report = folder.check("algorithms.pcap --keys right.toml")?;
    assert_failures(&report, &[]);
    for (id, suites) in [("esp.integrity.correct", 30), ("esp.gcm.tag", 3), ("ah.icv.correct", 5)] {
        assert_eq!(report.counts(id), [suites * 12, 0, 0], "{id}");
    }
    let checksums = ["icmp.checksum.correct", "icmpv6.checksum.correct"];
    assert_eq!(passes(&report, &checksums), report.packets()[0] / 2);
    assert_eq!(passes(&report, &["udp.length.within-packet"]), report.packets()[0] / 2);

    let shared_out = folder.check("algorithms.pcap --keys right.toml --workers 3")?;
    assert_eq!(shared_out.json["requirements"], report.json["requirements"]);
    let keyless = folder.check("algorithms.pcap")?;
    assert_failures(&keyless, &[]);
    assert!(keyless.ran.stdout.contains("516  no key was given"), "{}", keyless.ran.stdout);
    Ok(())
}

#[test]
fn mutable_fields_extended_numbers_and_udp_do_not_spoil_the_icv() -> Result {
    let folder = captures()?;
    assert_eq!(folder.check("transit.pcap --keys right.toml")?.counts("ah.icv.correct"), [3, 0, 0]);
    let report = folder.check("extended.pcap --keys right.toml")?;
    assert_failures(&report, &[]);
    assert_eq!(passes(&report, &["esp.integrity.correct", "esp.gcm.tag", "ah.icv.correct"]), 5);
    Ok(())
}

#[test]
fn a_wrong_key_is_blamed_on_the_key_file() -> Result {
    let folder = captures()?;
    for (keys, remark) in [("wrong-encryption", "illegible key"), ("wrong-integrity", "unverified key, 420 times")] {
        let report = folder.check(&format!("algorithms.pcap --keys {keys}.toml {SUBJECT}"))?;
        assert_failures(&report, &[]);
        assert!(report.ran.stdout.contains(remark), "{}", report.ran.stdout);
    }
    Ok(())
}

#[test]
fn each_fault_of_a_sender_fails_its_requirement() -> Result {
    let expected = [
        ("esp.integrity.correct", 2),
        ("esp.gcm.tag", 4),
        ("ah.icv.correct", 6),
        ("icmpv6.checksum.correct", 6),
        ("icmp.checksum.correct", 7),
        ("esp.gcm.iv-unique", 8),
        ("esp.sequence.incremented", 9),
        ("ipsec.send.selected-addresses", 10),
        ("esp.sequence.incremented", 41),
    ];
    let report = captures()?.check("faults.pcap --keys right.toml")?;
    assert_failures(&report, &expected);
    assert_eq!(report.counts("esp.sequence.incremented")[1..], [2, 0]);
    Ok(())
}

#[test]
fn a_subject_must_discard_replays_and_forgeries() -> Result {
    let folder = captures()?;
    fs::create_dir(folder.path("site"))?;
    folder.write("site/profile.toml", "keys = \"../right.toml\"\n[policy]\ntesters = [\"2001:db8::1\"]")?;
    let careful = folder.check(&format!("careful.pcap --profile site/profile.toml {SUBJECT}"))?;
    assert_failures(&careful, &[]);
    assert_eq!(passes(&careful, &["esp.receive.replay", "esp.receive.bad-integrity", "esp.receive.within-window"]), 3);
    let careless = folder.check(&format!("careless.pcap --profile site/profile.toml {SUBJECT}"))?;
    assert_failures(&careless, &[("esp.receive.replay", 6), ("esp.receive.bad-integrity", 8)]);
    Ok(())
}

/// Asserts that none of these holds a key of `right.toml`, as bytes or as text, or what was encrypted.
fn assert_discreet(folder: &Folder, outputs: &[Vec<u8>]) -> Result {
    let key_file = String::from_utf8(folder.read("right.toml")?)?;
    let keys: Vec<_> = key_file.lines().filter_map(|line| line.split_once("_key = \"")).collect();
    assert!(keys.len() > 400);
    for output in outputs {
        let (text, digits) = (output.to_ascii_lowercase(), hex::encode(output));
        assert!(!holds(output, SECRET.as_bytes()));
        assert!(keys.iter().all(|(_, key)| !holds(&text, &key.as_bytes()[..12]) && !digits.contains(&key[..12])));
    }
    Ok(())
}

#[test]
fn no_output_holds_a_key_or_a_decrypted_byte() -> Result {
    let folder = captures()?;
    // AH does not encrypt, so its frames are left out.
    folder.tool("tshark", "-r faults.pcap -Y esp -w encrypted.pcapng")?;
    let files = ["report.json", "report.xml", "events.jsonl", "evidence.pcapng"];
    for payload in ["", "--evidence-payload"] {
        let [json, xml, events, evidence] = files;
        let outputs = format!("--report {json} --report {xml} --events {events} --evidence {evidence} {payload}");
        let ran = folder.run(&format!("check encrypted.pcapng --keys right.toml {outputs}"))?.exits(1);
        assert!(ran.stdout.contains("icmp.checksum.correct"), "{}", ran.stdout);
        let mut outputs = files.map(|file| folder.read(file)).into_iter().collect::<Result<Vec<_>>>()?;
        outputs.extend([ran.stdout.into(), ran.stderr.into()]);
        assert_discreet(&folder, &outputs)?;

        let lengths = folder.tool("tshark", &format!("-r {evidence} -T fields -e frame.cap_len -e frame.len"))?;
        let lengths: Vec<_> = lengths.lines().filter_map(|line| line.split_once('\t')).collect();
        let as_asked =
            |&(kept, sent): &(&str, &str)| if payload.is_empty() { ["42", "62"].contains(&kept) } else { kept == sent };
        assert!(lengths.len() > 5 && lengths.iter().all(as_asked), "{lengths:?}");
    }
    Ok(())
}

#[test]
fn a_live_run_decrypts_and_records_only_what_was_on_the_wire() -> Result {
    needs_lab!();
    let rig = Rig::new()?;
    provide_files(&rig.folder)?;
    let watcher = rig.watch("-i near0 --keys right.toml --record all.pcapng")?;
    replay(&rig, "careless")?;
    watcher.awaits("verdicts_total", &["udp.length.within-packet", "pass"], 15)?;
    let metrics = watcher.get("/metrics")?;
    let report = watcher.stop()?;
    assert_eq!(report.counts("esp.integrity.correct")[1], 1);
    assert_discreet(&rig.folder, &[rig.folder.read("all.pcapng")?, metrics.into(), report.ran.stderr.into()])
}

#[test]
fn with_keys_the_kernel_keeps_back_no_esp() -> Result {
    needs_lab!();
    let rig = Rig::new()?;
    provide_files(&rig.folder)?;
    let needs_only_icmp = r#"protocol inner
        message control in ip when protocol == 1 { kind: u8 }
        must echo "It is an echo request." on control c ensure c.kind == 8"#;
    rig.folder.write("inner.contract", needs_only_icmp)?;
    let watcher = rig.watch("-i near0 --keys right.toml --rules inner.contract --only inner")?;
    replay(&rig, "faults")?;
    replay(&rig, "extended")?;
    // One of the requests is in UDP.
    assert_eq!(watcher.stop()?.counts("inner.echo"), [4, 1, 0]);
    Ok(())
}

#[test]
fn a_key_file_is_guarded() -> Result {
    let folder = captures()?;
    assert_eq!(folder.check("transit.pcap --keys right.toml")?.ran.stderr, "");
    fs::set_permissions(folder.path("right.toml"), fs::Permissions::from_mode(0o640))?;
    assert!(folder.check("transit.pcap --keys right.toml")?.ran.stderr.contains("other users can read the key file"));
    folder.run("check transit.pcap --keys right.toml --events right.toml")?.refuses(&["would overwrite"]);
    folder.run("check transit.pcap --keys absent.toml")?.refuses(&["cannot read the key file absent.toml"]);
    folder.run("check transit.pcap --keys transit.pcap")?.refuses(&["transit.pcap:1: this is not UTF-8"]);
    for option in ["--profile", "--rules"] {
        let ran = folder.run(&format!("check transit.pcap {option} right.toml"))?.exits(2);
        assert_discreet(&folder, &[ran.stderr.into()])?;
    }
    Ok(())
}

#[test]
fn the_captures_of_tcpdumps_tests_decrypt_to_sound_pings() -> Result {
    let (captures, folder) = (needs_shared!().join("captures"), Folder::new()?);
    let key_after = |file: &str, lead: &str| -> Result<String> {
        let text = fs::read_to_string(captures.join(file))?;
        Ok(text.split_once(lead).expect("the key is there").1.chars().take_while(char::is_ascii_hexdigit).collect())
    };
    let secrets = "keys/tcpdump-esp-secrets.txt";
    for (name, spi, cipher, key, pings) in [
        ("08-sunrise-sunset-aes", "0xd1234567", "aes-cbc", key_after(secrets, "aes256-cbc-hmac96:0x")?, 8),
        ("espudp1", "0x12345678", "3des-cbc", key_after("MANIFEST.tsv", "3des-cbc-hmac96:0x")?, 8),
        // The key that is published for its SPI is another capture's.
        ("espudp1", "0x12345678", "3des-cbc", key_after(secrets, "3des-cbc-hmac96:0x")?, 0),
    ] {
        let settings = format!("spi = {spi}\nencryption = \"{cipher}\"\nencryption_key = \"{key}\"");
        folder.write("keys.toml", format!("[[sa]]\n{settings}\nintegrity = \"hmac-md5-96\""))?;
        fs::copy(captures.join(format!("tcpdump/{name}.pcap")), folder.path("esp.pcap"))?;
        let report = folder.check("esp.pcap --keys keys.toml")?;
        assert_failures(&report, &[]);
        assert_eq!(report.ran.stdout.contains("illegible key"), pings == 0);
        assert_eq!([report.counts("icmp.checksum.correct"), report.counts("esp.padding.contents")], [[pings, 0, 0]; 2]);
    }
    Ok(())
}
