//! Texts with holes, which compiled code fills with words.

use std::fmt::{self, Write};

use wirejudge_model::{Mac, Time};
use wirejudge_wire::address;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template(pub(crate) Vec<Piece<Format>>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Piece<T> {
    Text(String),
    Hole(T),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Bool,
    Signed,
    Unsigned,
    Hex,
    Address,
    Prefix,
    Mac,
    Duration,
    Time,
    States(Vec<String>),
}

impl Format {
    /// The value's words, and one for its doubt.
    fn words(&self) -> usize {
        match self {
            Self::Prefix => 4,
            Self::Address => 3,
            _ => 2,
        }
    }

    fn write(&self, out: &mut String, words: &[u64]) -> fmt::Result {
        let word = words[0];
        match self {
            _ if words[self.words() - 1] != 0 => write!(out, "unknown"),
            Self::Bool => write!(out, "{}", word != 0),
            Self::Signed => write!(out, "{}", word as i64),
            Self::Unsigned => write!(out, "{word}"),
            Self::Hex => write!(out, "{word:#x}"),
            Self::Address => write!(out, "{}", address([word, words[1]])),
            Self::Prefix => {
                let ip = address([word, words[1]]);
                write!(out, "{ip}/{}", words[2].saturating_sub(if ip.is_ipv4() { 96 } else { 0 }))
            }
            Self::Mac => write!(out, "{}", Mac(word)),
            Self::Duration => write!(out, "{}", Nanoseconds(word as i64)),
            Self::Time => write!(out, "{}", Time(word)),
            Self::States(names) => {
                let held = names.iter().enumerate().filter(|(state, _)| word >> state & 1 != 0);
                write!(out, "{}", held.map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(" or "))
            }
        }
    }
}

impl Template {
    pub fn words(&self) -> usize {
        self.0.iter().map(|piece| if let Piece::Hole(format) = piece { format.words() } else { 0 }).sum()
    }

    pub fn render(&self, mut words: &[u64]) -> String {
        let mut out = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => out.push_str(text),
                Piece::Hole(format) => {
                    let _ = format.write(&mut out, words);
                    words = &words[format.words()..];
                }
            }
        }
        out
    }
}

/// Shows a duration as "1.5 s" or "20 ms".
pub struct Nanoseconds(pub i64);

impl fmt::Display for Nanoseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match self.0.unsigned_abs() {
            0 | 1_000_000_000.. => (1e9, "s"),
            1_000_000.. => (1e6, "ms"),
            _ => (1e3, "µs"),
        };
        write!(f, "{} {unit}", (self.0 as f64 / scale * 1e3).round() / 1e3)
    }
}
