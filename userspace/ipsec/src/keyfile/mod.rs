//! Reads a key file. Anything in it may be a key in the wrong place, so no error quotes any of it.

mod entry;
mod toml;
mod wireshark;

use std::path::Path;

use foldhash::HashSet;
use wirejudge_model::{Mistake, TextError, TextFile};

use crate::keyring::Keyring;

const FILE: TextFile = TextFile { name: "key file", mebibytes: 4 };
/// Associations that share an SPI are searched one by one.
const MOST_UNDER_ONE_SPI: usize = 256;

impl Keyring {
    pub fn load(path: &Path) -> Result<Self, TextError> {
        Self::parse(&FILE.read(path)?, path)
    }

    /// `path` is what errors call the file.
    pub fn parse(text: &str, path: &Path) -> Result<Self, TextError> {
        let text = text.trim_start_matches('\u{feff}');
        read(text).map_err(|mistake| mistake.within(text, path))
    }
}

fn read(text: &str) -> Result<Keyring, Mistake> {
    let entries = if wireshark::recognises(text) { wireshark::entries(text) } else { toml::entries(text) }?;
    if entries.is_empty() {
        return Err(Mistake::at(0, "the file has no security association; start each with `[[sa]]`"));
    }
    let mut seen = foldhash::HashMap::<_, HashSet<_>>::default();
    let mut associations = Vec::new();
    for entry in entries {
        let association = entry.association()?;
        let ends = seen.entry((association.protocol, association.spi)).or_default();
        if !ends.insert((association.src, association.dst)) {
            return Err(Mistake::at(entry.offset, "an earlier association has this SPI and these addresses; keep one"));
        }
        if ends.len() > MOST_UNDER_ONE_SPI {
            return Err(Mistake::at(entry.offset, format!("at most {MOST_UNDER_ONE_SPI} associations share an SPI")));
        }
        associations.push(association);
    }
    Ok(Keyring::new(associations))
}
