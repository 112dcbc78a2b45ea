//! Numbers, durations and addresses as they are written.

use std::net::IpAddr;

use super::ast::Literal;
use super::token::is_word_character;

const LONGEST_ADDRESS: usize = 46;
const UNITS: [(&str, u64); 7] = [
    ("ns", 1),
    ("us", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("min", 60_000_000_000),
    ("h", 3_600_000_000_000),
    ("d", 86_400_000_000_000),
];

/// The IP address, prefix or MAC address that `text` starts with, and its length.
pub fn address(text: &str) -> Option<(Literal, usize)> {
    let run = |text: &str, allowed: fn(&u8) -> bool| text.bytes().take(LONGEST_ADDRESS).take_while(allowed).count();
    let mut word = &text[..run(text, |byte| byte.is_ascii_hexdigit() || matches!(byte, b':' | b'.'))];
    if !word.bytes().any(|byte| matches!(byte, b':' | b'.')) || word.len() < 2 {
        return None;
    }
    word = word.split_once("..").map_or(word, |(first, _)| first);
    if !word.ends_with("::") {
        word = word.strip_suffix(':').unwrap_or(word);
    }
    let rest = &text[word.len()..];
    if word.len() < 2 || rest.starts_with(is_word_character) || !word.contains([':', '.']) {
        return None;
    }
    if word.len() == 17 && word.split(':').all(|part| part.len() == 2) {
        return Some((Literal::Mac(u64::from_str_radix(&word.replace(':', ""), 16).ok()?), word.len()));
    }
    let ip: IpAddr = word.parse().ok()?;
    let prefix = rest.strip_prefix('/').and_then(|rest| {
        let length = word.len() + 1 + run(rest, u8::is_ascii_digit);
        Some((Literal::Prefix(text[..length].parse().ok()?), length))
    });
    prefix.or(Some((Literal::Address(ip), word.len())))
}

/// An integer such as `0x86dd` or `1_000`, or a duration such as `1.5s`.
pub fn number(text: &str) -> Option<Literal> {
    let text = text.replace('_', "").to_ascii_lowercase();
    for (prefix, radix) in [("0x", 16), ("0b", 2)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok().map(Literal::Int);
        }
    }
    let Some(unit_start) = text.find(|c: char| c.is_ascii_alphabetic()) else {
        return text.parse().ok().map(Literal::Int);
    };
    let (amount, unit) = text.split_at(unit_start);
    let (_, nanoseconds) = UNITS.iter().find(|(name, _)| *name == unit)?;
    let nanoseconds = amount.parse::<f64>().ok()? * *nanoseconds as f64;
    (nanoseconds < i64::MAX as f64).then(|| Literal::Duration(nanoseconds.round() as u64))
}
