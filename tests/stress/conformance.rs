use super::{alone, lab, result, stress, total, trials};
use crate::support::{Folder, Result};

const RARELY: &str = "numgen inc mod 10000 == 9999";
/// As fast as the tester can send.
const FLAT_OUT: &str = "soak --size 128 --trial 400ms --rate 5M";

#[test]
fn a_sound_router_passes_with_every_stream_and_a_busy_control_plane() -> Result {
    needs_lab!();
    let streams = "--stream ipv4,ipv6,ipv6-options,ipv6-routing,ipv6-fragment,ipv6-chain,ipv6-hop-by-hop";
    let control = "--control neighbours,fragments,hop-by-hop,expiring";
    let options = format!("soak --lab router --trial 500ms --rate 20k --flows 1000000 --workers 2 {streams} {control}");
    let report = stress(&Folder::new()?, &options)?;
    report.assert_nothing_fails();
    assert_eq!(total(&report, "received"), total(&report, "sent"), "{}", report.ran.stdout);
    assert_eq!(total(&report, "judged"), total(&report, "received"));

    let sides = trials(&report).last().unwrap()["side_streams"].as_array().unwrap();
    let count =
        |name: &str, count: &str| sides.iter().find(|side| side["name"] == name).unwrap()[count].as_u64().unwrap();
    assert!(count("expiring4", "errors") > 0 && count("expiring6", "errors") > 0 && count("neighbour6", "sent") > 0);
    assert_eq!(count("last_fragment6", "forwarded"), count("last_fragment6", "sent"));
    let passed =
        ["time-to-live.reduced", "hop-limit.decremented"].map(|id| report.counts(&format!("forwarding.{id}"))[0]);
    let beside: u64 = sides.iter().map(|side| side["forwarded"].as_u64().unwrap()).sum();
    assert_eq!(passed[0] + passed[1], total(&report, "judged") + beside);
    Ok(())
}

#[test]
fn neighbours_that_keep_moving_reach_the_routers_cache() -> Result {
    needs_lab!();
    let folder = Folder::new()?;
    let list = "--reset-command 'sleep 0.3; ip neighbour show dev dut0 > neighbours'";
    stress(&folder, &format!("reset --lab router --trial 100ms --rate 1k --control neighbours {list}"))?;
    let cache = String::from_utf8(folder.read("neighbours")?)?;
    for network in ["192.0.2.", "2001:db8::"] {
        let moved = cache.lines().filter(|line| line.starts_with(network) && line.contains("02:77:6a:01:00:"));
        assert_eq!(moved.count(), 100, "{cache}");
    }
    Ok(())
}

#[test]
fn one_packet_in_ten_thousand_that_is_not_decremented_is_caught() -> Result {
    needs_lab!();
    for (stream, fault, requirement) in
        [("ipv4", "ip ttl set 64", "time-to-live.reduced"), ("ipv6", "ip6 hoplimit set 64", "hop-limit.decremented")]
    {
        let report =
            stress(&Folder::new()?, &format!("{FLAT_OUT} --stream {stream} {}", lab(&format!("{RARELY} {fault}"))))?;
        let failed = report.counts(&format!("forwarding.{requirement}"))[1];
        assert_eq!((failed, report.verdict()), (total(&report, "sent") / 10_000, "fail"), "{:#?}", report.ran);
    }
    Ok(())
}

#[test]
fn one_corrupted_packet_in_ten_thousand_is_caught() -> Result {
    needs_lab!();
    // In the data, in the stamp, and in a port with the checksum put right.
    for fault in ["@th,512,8 set 0xee", "@th,96,16 set 0xeeee", "udp dport set 9"] {
        let report = stress(&Folder::new()?, &format!("{FLAT_OUT} {}", lab(&format!("{RARELY} {fault}"))))?;
        let found = (total(&report, "corrupted"), total(&report, "lost_in_device"), report.verdict());
        assert_eq!(found, (total(&report, "sent") / 10_000, 0, "fail"), "{:#?}", report.ran);
    }
    Ok(())
}

#[test]
fn a_router_that_forwards_expiring_packets_fails() -> Result {
    needs_lab!();
    let revive = lab("ip ttl 1 ip ttl set 2").replace("hook forward", "hook prerouting");
    let report = stress(&Folder::new()?, &format!("soak --trial 200ms --rate 5k --control expiring {revive}"))?;
    assert!(report.counts("forwarding.time-to-live.expired")[1] > 0, "{:#?}", report.ran);
    Ok(())
}

#[test]
fn the_conforming_rate_is_where_the_router_starts_to_cheat() -> Result {
    needs_lab!();
    let cheat = lab("limit rate over 10000/second ip ttl set 64");
    let options = "throughput --size 64 --trial 100ms --drain 20ms --max-rate 20k --resolution 2%";
    let report = stress(&Folder::new()?, &format!("{options} {cheat}"))?;
    let [lossless, conforming] =
        ["throughput_pps", "conforming_pps"].map(|rate| result(&report)[rate].as_u64().unwrap());
    assert!(
        report.verdict() == "fail" && (1..10_100).contains(&conforming) && conforming <= lossless,
        "{:#?}",
        report.ran
    );
    Ok(())
}

#[test]
fn a_scenario_can_run_over_background_load() -> Result {
    needs_lab!();
    // This router is sound only while it gets fewer than a thousand packets a second.
    let cheat = lab("limit rate over 1000/second burst 20 packets ip6 hoplimit set 64");
    let (folder, _alone) = (Folder::new()?, alone());
    let verdict = |options: &str| -> Result<String> {
        let report = folder.report_of(folder.run(&format!("test {options} --captures . --report report.json"))?)?;
        let is_starved = report.list("tests")[0]["reason"].as_str().is_some_and(|why| why.starts_with("the tester"));
        Ok(if is_starved { "starved" } else { report.verdict() }.to_owned())
    };
    for (options, expected) in [
        (format!("forwarding.transit.both-ways {cheat}"), "pass"),
        (format!("forwarding.transit.both-ways {cheat} --load 20k"), "fail"),
        ("forwarding.transit.both-ways --lab router --load 20k".to_owned(), "pass"),
        ("nd.resolution.multicast --lab host --load 20k".to_owned(), "pass"),
    ] {
        let found = verdict(&options)?;
        if found == "starved" {
            wirejudge_lab::say_skipped(&format!("the machine is too busy for {options}"));
        } else {
            assert_eq!(found, expected, "with {options}");
        }
    }
    Ok(())
}

#[test]
fn a_users_own_stream_is_sent_however_its_file_was_saved() -> Result {
    needs_lab!();
    let folder = Folder::new()?;
    let stream = "packet sweep = udp(src: sender4, dst: 198.51.100.10..198.51.100.19, dscp: 0..7)";
    folder.write("own.contract", format!("\u{feff}protocol own\r\nuse stress\r\nuse udp\r\n{stream}\r\n"))?;
    let filter = lab("ip daddr 198.51.100.19 ip dscp cs0 drop");
    let report =
        stress(&folder, &format!("soak --rules own.contract --stream own.sweep --trial 200ms --rate 10k {filter}"))?;
    let [sent, lost] = ["sent", "lost_in_device"].map(|count| trials(&report).last().unwrap()[count].as_u64().unwrap());
    assert!(lost > 0 && lost == (sent + 70) / 80, "{:#?}", report.ran);
    Ok(())
}
