//! Capture files, and the frames in them.

use std::sync::Arc;

use wirejudge_model::Time;
use wirejudge_port::file::Writer;

use super::capped;
use crate::support::knock::{ONLY, bad_remark};
use crate::support::{Ran, Result};

const IP: usize = 14;
const UPPER_LAYER: usize = IP + 40;

fn capture(frame: &[u8]) -> Result<Vec<u8>> {
    let mut writer = Writer::new(Vec::new(), Arc::default())?;
    writer.write_ethernet(Time(1), frame)?;
    Ok(writer.finish()?)
}

/// Judges a capture in which `knock.version` fails, if the knock is reached.
fn judge(capture: Vec<u8>) -> Result<Ran> {
    capped(&format!("check input {ONLY}"), capture)
}

/// The same IPv6 header over another payload.
fn carrying(frame: &[u8], protocol: u8, payload: &[&[u8]]) -> Vec<u8> {
    let (mut head, payload) = (frame[..UPPER_LAYER].to_vec(), payload.concat());
    head[IP + 4..IP + 6].copy_from_slice(&(payload.len() as u16).to_be_bytes());
    head[IP + 6] = protocol;
    [head, payload].concat()
}

#[test]
fn what_lies_behind_too_many_headers_or_tunnels_is_not_judged() -> Result {
    let behind_options =
        |frame: Vec<u8>, _| carrying(&frame, 60, &[&[frame[IP + 6], 0, 1, 4, 0, 0, 0, 0], &frame[UPPER_LAYER..]]);
    let in_tunnel = |frame: Vec<u8>, _| carrying(&frame, 41, &[&frame[IP..]]);
    let wrappings: [(&dyn Fn(_, _) -> _, _, _); 2] = [(&behind_options, 32, 8000), (&in_tunnel, 4, 1600)];
    for (wrap, limit, most) in wrappings {
        let wrapped = |layers| capture(&(0..layers).fold(bad_remark(1), wrap));
        judge(wrapped(limit)?)?.exits(1);
        judge(wrapped(limit + 1)?)?.exits(3);
        let by_all_contracts = capped("check input --subject ::/0", wrapped(most)?)?;
        assert!(matches!(by_all_contracts.status, Some(0 | 1)), "{by_all_contracts:?}");
    }
    Ok(())
}

#[test]
fn options_take_no_longer_for_being_many() -> Result {
    let unknown = [&[60, 255][..], &[0x9e, 0].repeat(1023)].concat();
    let (frame, mut writer) = (bad_remark(1), Writer::new(Vec::new(), Arc::default())?);
    for second in 1..5 {
        writer.write_ethernet(Time(second * 1_000_000_000), &carrying(&frame, 60, &[&unknown.repeat(30)]))?;
    }
    capped("check input --subject ::/0", writer.finish()?)?.exits(1);
    Ok(())
}

#[test]
fn tags_may_fill_a_frame() -> Result {
    let frame = bad_remark(1);
    judge(capture(&[&frame[..12], &[0x81, 0, 0, 1].repeat(1 << 20), &frame[12..]].concat())?)?.exits(1);
    Ok(())
}

#[test]
fn a_file_is_judged_up_to_what_is_past_a_limit() -> Result {
    let (frame, words) =
        (bad_remark(1), |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    let length = frame.len() as u32;
    let pcap = [words(&[0xa1b2_c3d4, 0x0004_0002, 0, 0, u32::MAX, 1, 1, 0, length, length]), frame.clone()].concat();
    for (start, rest, phrase) in [
        (pcap, words(&[1, 0, u32::MAX, u32::MAX]), "over the limit of 16777216"),
        (capture(&frame)?, words(&[6, u32::MAX, 0]), "over the limit of 16777216"),
        (capture(&frame)?, words(&[1, 20, 1, 0, 20]).repeat(100_000), "more interfaces than the limit of 4096"),
    ] {
        let ran = judge([start, rest].concat())?.exits(1);
        assert!(ran.stderr.contains(phrase), "{}", ran.stderr);
    }
    Ok(())
}

#[test]
fn a_compressed_file_cannot_ask_for_much_memory() -> Result {
    let window_of_a_gibibyte = [0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 1, 0, 0];
    capped("check input", window_of_a_gibibyte)?.refuses(&["too much memory"]);

    // Blocks of an unknown type, 2 GiB in all, from runs of zeros.
    let (start, length) = (capture(&bad_remark(1))?, (12 + (1u32 << 17)).to_le_bytes());
    let raw = |bytes: &[u8]| [&((bytes.len() as u32) << 3).to_le_bytes()[..3], bytes].concat();
    let block = [raw(&[[0x77, 0, 0, 0], length].concat()), vec![2, 0, 0x10, 0], raw(&length)].concat();
    let file = [vec![0x28, 0xb5, 0x2f, 0xfd, 0, 10 << 3], raw(&start), block.repeat(1 << 14), vec![1, 0, 0]].concat();
    assert_eq!(judge(file)?.exits(1).stderr, "");
    Ok(())
}
