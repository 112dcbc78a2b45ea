//! Test equipment: the instruction set of each kind, and the instances that carry instructions out.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Equipment {
    /// The operations of each kind, by name.
    pub kinds: BTreeMap<String, BTreeMap<String, Operation>>,
    pub instances: Vec<Instance>,
}

impl Equipment {
    /// What a command may name besides its operation's parameters: the device, and its own names for its ports.
    pub const CONTEXT: [&str; 3] = ["device", "port", "right_port"];

    pub fn operation(&self, kind: &str, name: &str) -> Option<&Operation> {
        self.kinds.get(kind)?.get(name)
    }

    /// Adds another profile's equipment. Its operations replace those of the same name, and its instances come first.
    pub fn extend(&mut self, other: &Self) {
        for (kind, operations) in &other.kinds {
            self.kinds.entry(kind.clone()).or_default().extend(operations.clone());
        }
        self.instances.splice(..0, other.instances.iter().cloned());
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operation {
    pub parameters: BTreeMap<String, ParameterType>,
    pub returns: Option<ParameterType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ParameterType {
    Bool,
    Number,
    Address,
    Prefix,
    Mac,
    Duration,
    Word,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    pub kind: String,
    pub name: String,
    /// The devices that it can serve; empty for all.
    pub devices: Vec<String>,
    /// A shell command that succeeds while the instance is in the pool.
    pub ready: Option<String>,
    /// A shell command for each operation that it has, with `{parameter}` holes.
    pub commands: BTreeMap<String, String>,
}

impl Instance {
    pub fn serves(&self, device: &str) -> bool {
        self.devices.is_empty() || self.devices.iter().any(|served| served == device)
    }

    /// A command in pieces: each is text, and then the name of the hole that follows it, if one does.
    pub fn pieces(mut command: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
        std::iter::from_fn(move || {
            let rest = std::mem::take(&mut command);
            let hole = rest.match_indices('{').find_map(|(open, _)| {
                let inside = &rest[open + 1..];
                let (name, after) = inside.split_at(inside.find(|c: char| !c.is_ascii_lowercase() && c != '_')?);
                let after = after.strip_prefix('}')?;
                // `${name}` is the shell's own.
                (!name.is_empty() && !rest[..open].ends_with('$')).then_some((&rest[..open], name, after))
            });
            let Some((text, name, after)) = hole else { return (!rest.is_empty()).then_some((rest, None)) };
            command = after;
            Some((text, Some(name)))
        })
    }
}

/// Whether a text is one word to any number of shells, with no need for quotes, and is no option.
pub fn is_plain_word(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:/@+,-".contains(&byte);
    !text.is_empty() && !text.starts_with('-') && text.bytes().all(is_plain)
}
