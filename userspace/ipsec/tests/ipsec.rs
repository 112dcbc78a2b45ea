use std::path::Path;

use wirejudge_ipsec::{Annex, Keyring, Part};
use wirejudge_model::Frame;
use wirejudge_wire::{Checksum, Packet, decode, flag};

const RAW_IP: u16 = 101;
const KEY: &str = "90d382b410eeba7ad938c46cec1a82bf";

/// RFC 3602 §4, case 5: a ping in transport mode.
const CBC_PACKET: &str = "4500007c08f200004032f9a5c0a87b03c0a87b64 0000432100000001 e96e8c08ab465763fd098d45dd3ff893";
const CBC_PLAINTEXT: &str = "08000ebda70a00008e9c083db95b070008090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f
    202122232425262728292a2b2c2d2e2f30313233343536370102030405060708090a0b0c0d0e0e01";
const CBC_CIPHERTEXT: &str = "f663c25d325c18c6a9453e194e120849a4870b66cc6b9965330013b4898dc856a4699e523a55db08
    0b59ec3a8e4b7e52775b07d1db34ed9c538ab50c551b874aa269add047ad2d5913ac19b7cfbad4a6";

/// The first case of draft-mcgrew-gcm-test-01, which has an extended sequence number.
const GCM_PACKET: &str = "4500007c08f200004032f9a5c0a87b03c0a87b64 0000432100000000 4956ed7e3b244cfe";
const GCM_PLAINTEXT: &str = "45000048699a000080114db7c0a80102c0a801010a9bf15638d301000001000000000000045f7369
    70045f756470037369700963796265726369747902646b000021000101020201";
const GCM_CIPHERTEXT: &str = "fecf537e729d5b07dc30df528dd22b768d1b98736696a6fd348509fa13ceac34cfa2436f14a3f3cf
    65925bf1f4a13c5d15b21e1884f5ff6247aeabb786b93bce61bc17d768fd9732 459018148f6cbe722fd04796562dfdb4";

fn bytes(parts: &[&str]) -> Vec<u8> {
    hex::decode(parts.concat().replace([' ', '\n'], "")).unwrap()
}

fn keyring(text: &str) -> Keyring {
    Keyring::parse(text, Path::new("keys")).unwrap()
}

fn cbc(key: &str) -> String {
    format!("[[sa]]\nspi = 0x4321\nencryption = \"aes-cbc\"\nencryption_key = \"{key}\"\nintegrity = \"none\"\n")
}

fn gcm(high: u32) -> Keyring {
    keyring(&format!(
        "[[sa]]\nspi = 0x4321\nencryption = \"aes-gcm-16\"\nesn = true\nesn_high = {high}\n\
         encryption_key = \"4c80cdefbb5d10da906ac73c3613a634 2e443b68\""
    ))
}

fn outermost(data: &[u8]) -> Packet {
    let mut packets = Vec::new();
    decode(&Frame { link_type: RAW_IP, ..Frame::ethernet(data.len()) }, data, 0, &mut packets);
    packets[0]
}

/// The plaintext, whether the ICV is right, and the packets inside.
fn open(keyring: &Keyring, data: &[u8]) -> (Vec<u8>, bool, Vec<Packet>) {
    const AUTHENTIC: u8 = 0x20;
    assert!(keyring.opens(&outermost(data), data));
    let (opened, packets) = keyring.open(&outermost(data), data);
    let part = |part| &opened[Annex::find(part, &opened[..packets[0].1])];
    let inside = packets[1..].iter().map(|(packet, _)| *packet).collect();
    (part(Part::Plaintext).to_vec(), part(Part::EspAssociation)[0] & AUTHENTIC != 0, inside)
}

#[test]
fn aes_cbc_agrees_with_its_rfc() {
    let (keyring, sealed) = (keyring(&cbc(KEY)), bytes(&[CBC_PACKET, CBC_CIPHERTEXT]));
    let (plaintext, _, inside) = open(&keyring, &sealed);
    assert_eq!(plaintext, bytes(&[CBC_PLAINTEXT]));
    assert_eq!((inside[0].protocol, inside[0].ip_end - inside[0].network), (1, 84));
    assert_eq!([inside[0].header_checksum, inside[0].checksum], [Checksum::Correct as u8; 2]);

    let mut packet = bytes(&[CBC_PACKET, CBC_PLAINTEXT]);
    keyring.seal(&outermost(&packet), &mut packet);
    assert_eq!(packet, sealed);
}

#[test]
fn aes_gcm_agrees_with_its_test_case_and_follows_the_high_half() {
    const HIGH: u32 = 0x8765_4321;
    let sealed = bytes(&[GCM_PACKET, GCM_CIPHERTEXT]);
    for (high, found) in [(HIGH - 2, false), (HIGH - 1, true), (HIGH, true), (HIGH + 1, true)] {
        let (plaintext, authentic, _) = open(&gcm(high), &sealed);
        assert_eq!((plaintext, authentic), (bytes(&[GCM_PLAINTEXT]), found));
    }
    let mut packet = bytes(&[GCM_PACKET, GCM_PLAINTEXT, &"00".repeat(16)]);
    gcm(HIGH).seal(&outermost(&packet), &mut packet);
    assert_eq!(packet, sealed);
}

#[test]
fn what_a_wrong_key_decrypts_to_cannot_fail() {
    let (keyring, mut packet) = (keyring(&cbc(KEY)), bytes(&[CBC_PACKET, CBC_CIPHERTEXT]));
    let (mut rng, mut guesses) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..100_000 {
        rng.fill(&mut packet[28..]);
        let (_, _, inside) = open(&keyring, &packet);
        assert!(inside.iter().all(|packet| packet.has(flag::GUESSED)));
        guesses += inside.len();
    }
    assert!((1..1000).contains(&guesses), "{guesses}");
}

#[test]
fn no_packet_makes_it_panic() {
    let both = "[[sa]]\nspi = 257\nencryption = \"null\"\nintegrity = \"none\"\n\
                [[sa]]\nprotocol = \"ah\"\nspi = 257\nintegrity = \"hmac-md5-96\"\nintegrity_key = \"01\"";
    let ah = "3204000000000101 00000001 000000000000000000000000";
    let esp = "0000010100000001 3200000000000000 0000010100000002 4500000000000000 0102023b 0102023c";
    let ipv6 = ["6000000000700040", &"20".repeat(32), "2b00c90400000000 2c02000100000000", &"20".repeat(16)];
    let samples = [
        bytes(&[&ipv6.concat(), "3300000000000000", ah, esp, &"00".repeat(8)]),
        bytes(&["4700005c0000000040330000c0000201c0000202 830704c000020300", ah, esp]),
    ];
    let (keyring, mut rng, mut inside) = (keyring(both), fastrand::Rng::with_seed(1), 0);
    for round in 0..200_000 {
        let mut data = samples[round % 2].clone();
        for _ in 0..rng.usize(..5) {
            let at = rng.usize(..data.len());
            data[at] = if rng.bool() { rng.u8(..) } else { rng.u8(..8) };
        }
        let packet = outermost(&data);
        if keyring.opens(&packet, &data) {
            inside += keyring.open(&packet, &data).1.len() - 1;
            keyring.seal(&packet, &mut data);
        }
    }
    assert!(inside > 10_000, "{inside}");
}

#[test]
fn only_four_layers_are_opened() {
    let keyring = keyring("[[sa]]\nspi = 257\nencryption = \"null\"\nintegrity = \"none\"");
    let ipv6 = |next_header: u8, payload: &[u8]| {
        [&[0x60, 0, 0, 0][..], &(payload.len() as u16).to_be_bytes(), &[next_header, 64], &[0x20; 32], payload].concat()
    };
    let in_tunnel = |inner: Vec<u8>, _| ipv6(50, &[&bytes(&["0000010100000001"]), &inner[..], &[1, 2, 2, 41]].concat());
    for (layers, innermost) in [(4, 59), (5, 50), (1000, 50)] {
        let (_, _, inside) = open(&keyring, &(0..layers).fold(ipv6(59, &[]), in_tunnel));
        assert_eq!(inside.iter().map(|packet| packet.protocol).collect::<Vec<_>>(), [50, 50, 50, innermost]);
    }
}

#[test]
fn a_key_file_may_be_saved_in_any_editor_or_by_wireshark() {
    let wireshark = format!(
        "# This file is automatically generated\n\
         \"IPv4\",\"*\",\"192.168.123.100\",\"0x00004321\",\"AES-CBC [RFC3602]\",\"0x{KEY}\",\"NULL\",\"\"\n"
    );
    for text in [cbc(KEY), cbc(&format!("0x{}", KEY.to_uppercase())), wireshark] {
        for text in [format!("\u{feff}{}", text.replace('\n', " \r\n")), text.trim_end().to_owned()] {
            assert_eq!(open(&keyring(&text), &bytes(&[CBC_PACKET, CBC_CIPHERTEXT])).0, bytes(&[CBC_PLAINTEXT]));
        }
    }
}

#[test]
fn the_association_with_the_narrowest_addresses_applies() {
    let (other, packet) = (cbc(&"00".repeat(16)), bytes(&[CBC_PACKET, CBC_CIPHERTEXT]));
    let text = format!("{other}{other}dst = \"192.168.0.0/16\"\n{}dst = \"192.168.123.100\"", cbc(KEY));
    assert_eq!(open(&keyring(&text), &packet).0, bytes(&[CBC_PLAINTEXT]));
    assert!(!keyring(&format!("{other}src = \"192.168.123.4\"")).opens(&outermost(&packet), &packet));
}

#[test]
fn an_error_names_the_line_and_never_the_key() {
    let sound = cbc(KEY);
    for (text, start) in [
        (String::new(), "keys:1: the file has no security association"),
        (cbc(&KEY[..30]), "keys:4: `encryption_key` has 15 bytes, and aes-cbc takes 16 or 24 or 32"),
        (cbc(&format!("{KEY}z")), "keys:4: `encryption_key` must be pairs of hexadecimal digits"),
        (sound.replace("aes-cbc", KEY), "keys:3: `encryption` must be one of null, des-cbc"),
        (sound.replace("0x4321", &format!("0x{KEY}")), "keys:2: `spi` must be a number from 1"),
        (sound.replace("spi = 0x4321", ""), "keys:1: `spi` is missing"),
        (sound.replace("integrity = \"none\"", ""), "keys:1: `integrity` is missing"),
        (format!("{sound}{KEY} = 1"), "keys:6: no such setting"),
        (format!("{sound}{KEY}"), "keys:6: this is not TOML"),
        (format!("{sound}dst = \"{KEY}\""), "keys:6: `dst` must be an address"),
        (format!("{sound}mode = [\"{KEY}\"]"), "keys:6: `mode` must be one number, or text"),
        (format!("{sound}integrity_key = \"{KEY}\""), "keys:5: `integrity` names no algorithm"),
        (format!("{sound}protocol = \"ah\""), "keys:3: `encryption` is not for AH"),
        (format!("{sound}esn_high = 1"), "keys:6: `esn_high` needs `esn = true`"),
        (sound.repeat(2), "keys:6: an earlier association has this SPI"),
        (format!("[{KEY}]"), "keys:1: a key file has only security associations"),
        (format!("\n\"IPv4\",\"{KEY}\""), "keys:2: a line of Wireshark's esp_sa has at least 8 fields"),
    ] {
        let error = Keyring::parse(&text, Path::new("keys")).unwrap_err();
        assert!(error.to_string().starts_with(start), "{error}");
        assert!(!format!("{error} {error:?}").contains(&KEY[..8]), "{error}");
    }
    assert_eq!(format!("{:?}", keyring(&sound)), "Keyring { .. }");
}
