use wirejudge_model::{Mac, Node, NodePattern, Profile, TextError, Time};

fn documented() -> &'static str {
    let page = include_str!("../../../docs/profiles.md");
    page.split("```").nth(1).unwrap().strip_prefix("toml\n").unwrap()
}

fn at(ip: &str) -> Node {
    Node { ip: Some(ip.parse().unwrap()), mac: None }
}

fn expiry(written: &str) -> Time {
    let text = format!("[[waiver]]\nrequirement = 'nd'\nreason = 'known'\nexpires = {written}");
    Profile::parse(&text).unwrap().waivers[0].expires
}

#[test]
fn the_documented_profile_means_what_it_says() {
    let profile = Profile::parse(documented()).unwrap();
    assert!(profile.subjects.contains(at("2001:db8::2")) && profile.subjects.contains(at("192.0.2.15")));
    assert!(!profile.subjects.contains(at("2001:db8::3")) && profile.local.contains(at("2001:db8::3")));
    assert_eq!(profile.groups, [["eth1", "eth2"]]);
    assert!(profile.policy["routers"].contains(Node { ip: None, mac: Some(Mac(0x0200_0000_000a)) }));
    assert_eq!(profile.parameters["nd.retrans_timer"], "2s");
    let waiver = &profile.waivers[0];
    assert!(waiver.names("nd.solicitation.hop-limit"));
    assert!(waiver.excuses(at("2001:db8::7"), Time(waiver.expires.0 - 1)));
    assert!(!waiver.excuses(at("2001:db8::7"), waiver.expires) && !waiver.excuses(at("2001:db8::8"), Time(0)));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}{}", documented().replace('\n', "\r\n"))).unwrap();
    assert_eq!(Profile::load(&file).unwrap(), Profile::parse(documented()).unwrap());
    assert_eq!(Profile::parse("").unwrap(), Profile::default());
}

#[test]
fn parameters_are_kept_as_text_however_their_keys_are_written() {
    let profile =
        Profile::parse("[parameters]\nnd.a = '2s'\n'nd.b' = 0x10\nip = { c = true }\n[parameters.tcp]\nd = 1_000");
    let parameters: Vec<_> =
        profile.unwrap().parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(parameters, ["ip.c=true", "nd.a=2s", "nd.b=16", "tcp.d=1000"]);
}

#[test]
fn a_date_lasts_through_its_day_and_a_time_is_exact() {
    for (written, end) in [
        ("2030-06-30", "2030-07-01T00:00:00.000000Z"),
        ("'2030-12-31'", "2031-01-01T00:00:00.000000Z"),
        ("2030-06-30T18:00:00.5+02:00", "2030-06-30T16:00:00.500000Z"),
        ("'2030-06-30 18:00:00'", "2030-06-30T18:00:00.000000Z"),
    ] {
        assert_eq!(expiry(written).to_string(), end);
    }
    assert_eq!(expiry("9999-12-31"), Time::END);
    assert_eq!(expiry("1960-01-01"), Time(0));
}

#[test]
fn each_mistake_gives_its_line_and_its_fix() {
    for (text, line, fix) in [
        ("\nsubject = []", 2, "format, subjects, local"),
        ("\n\n[polcy]", 3, "unknown key `polcy`"),
        ("format = 2", 1, "`format = 1`"),
        ("subjects = [\n'::1',\n'02:00:00:00:00:01']", 3, "write its IP address"),
        ("subjects = ['192.0.2.1/24']", 1, "write 192.0.2.1 for the one node, or 192.0.2.0/24 for all"),
        ("subjects = '::1'", 1, "write a list"),
        ("\nlocal = [192.0.2.1]", 2, "quotes"),
        ("local = ['fe80::1%eth0']", 1, "leave out the `%`"),
        ("local = [\"\\u001b[2J\"]", 1, "\\u{1b}"),
        ("groups = ['a', 'b']", 1, r#"[["eth1", "eth2"]]"#),
        ("groups = [['a', 'b'],\n['a']]", 2, "named twice"),
        ("[policy]\nsubjects = ['::1']", 2, "above the first heading"),
        ("[parameters]\nnd.a = 1.5", 2, "1500ms"),
        ("[parameters]\nnd.a = 1\n'nd.a' = 2", 3, "set twice"),
        ("[waiver]\nreason = 'x'", 1, "double brackets"),
        ("\n[[waiver]]\nrequirement = 'nd'\nreason = 'x'", 2, "no `expires`"),
        ("[[waiver]]\nnode = []", 2, "requirement, nodes, reason, expires"),
        ("[[waiver]]\nnodes = []", 2, "leave the key out"),
        ("[[waiver]]\nreason = ' '", 2, "blank"),
        ("[[waiver]]\nrequirement = 'nd.*'", 2, "or its start"),
        ("[[waiver]]\nexpires = '01/02/2030'", 2, "2030-06-30"),
        ("[[waiver]]\nexpires = 18:00:00", 2, "2030-06-30"),
    ] {
        let message = Profile::parse(text).unwrap_err().to_string();
        assert!(message.starts_with(&format!("profile:{line}: ")) && message.contains(fix), "{text}\n{message}");
    }
}

#[test]
fn a_file_that_is_no_profile_is_refused_by_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"format = 1\n# caf\xe9").unwrap();
    let message = Profile::load(&file).unwrap_err().to_string();
    assert_eq!(message, format!("{}:2: this is not UTF-8 text; save it as UTF-8", file.path().display()));
    assert!(matches!(Profile::load("/dev/zero"), Err(TextError::TooLarge { .. })));
    assert!(Profile::load("missing.toml").unwrap_err().to_string().contains("missing.toml"));
    for deep in [format!("local = {}", "[".repeat(100_000)), format!("[parameters]\n{}a = 1", "a.".repeat(100_000))] {
        assert!(matches!(Profile::parse(&deep), Err(TextError::Invalid { .. })));
    }
}

#[test]
fn damage_anywhere_gives_a_profile_or_a_line_of_the_file() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut text: Vec<char> = documented().chars().collect();
        for _ in 0..random.usize(1..4) {
            let place = random.usize(..text.len());
            text[place] = random.choice("[]{}\"'=.,:/-#\n\\ 09aé\u{1b}".chars().collect::<Vec<_>>()).unwrap();
        }
        let text = String::from_iter(text);
        if let Err(TextError::Invalid { line, message, .. }) = Profile::parse(&text) {
            assert!((1..=text.split('\n').count()).contains(&line) && !message.contains(char::is_control), "{message}");
        }
    }
}

#[test]
fn mac_addresses_read_back_in_every_spelling() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let mac = Mac(random.u64(..1 << 48));
        for text in [mac.to_string(), mac.to_string().to_uppercase().replace(':', "-")] {
            assert_eq!(text.parse(), Ok(NodePattern::Mac(mac)));
        }
    }
    for text in ["02:00:00:00:00", "02:00-00:00:00:01", "+2:00:00:00:00:01", "010.0.0.0/8", "::/129", ""] {
        assert!(text.parse::<NodePattern>().is_err(), "{text}");
    }
}

#[test]
fn a_node_is_shown_as_it_is_written() {
    for text in ["2001:db8::1", "2001:db8::/32", "192.0.2.1", "0.0.0.0/0", "02:00:00:00:00:0a"] {
        assert_eq!(text.parse::<wirejudge_model::NodePattern>().unwrap().to_string(), text);
    }
}
