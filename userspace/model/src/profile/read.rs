//! What each key of a profile means.

use std::collections::{BTreeMap, HashSet};

use jiff::SignedDuration;
use jiff::civil::{Date, date};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml::value::{Datetime, Offset};

use super::item::Item;
use super::{device, equipment};
use crate::{Mistake, NodePattern, NodeSet, Profile, Time, Waiver};

const KEYS: [&str; 13] = [
    "format",
    "subjects",
    "local",
    "groups",
    "editions",
    "keys",
    "policy",
    "parameters",
    "waiver",
    "device",
    "equipment",
    "instance",
    "expected_failures",
];

pub fn profile(text: &str) -> Result<Profile, Mistake> {
    let document = DeTable::parse(text).map_err(|error| Mistake {
        offset: error.span().map_or(0, |span| span.start),
        message: format!(
            "{}; a profile is TOML, with addresses, durations and other text in \"quotes\"",
            error.message()
        ),
    })?;
    let document = Spanned::new(document.span(), DeValue::Table(document.into_inner()));

    let mut profile = Profile::default();
    let (mut kinds, mut instances) = (None, None);
    for item in Item::new("profile", &document).entries("a table")? {
        match item.key {
            "format" if integer(item) == Some(1) => {}
            "format" => return Err(item.mistake("this version reads only `format = 1`; write that, or upgrade")),
            "subjects" => profile.subjects = nodes(item, subject)?,
            "local" => profile.local = nodes(item, node)?,
            "groups" => profile.groups = groups(item)?,
            "keys" => profile.keys = Some(key_file(item)?.into()),
            "policy" => profile.policy = named(item, |set| nodes(set, node))?,
            "editions" => profile.parameters.extend(editions(item)?),
            "parameters" => profile.parameters.extend(named(item, expression)?),
            "waiver" => {
                let waivers = item.list("`[[waiver]]`, in double brackets, above each waiver")?;
                profile.waivers = waivers.map(waiver).collect::<Result<_, _>>()?;
            }
            "device" => profile.devices = device::devices(item)?,
            "equipment" => kinds = Some(item),
            "instance" => instances = Some(item),
            "expected_failures" => {
                profile.expected_failures =
                    named(item, |test| test.text("why it fails, in quotes").map(str::to_owned))?;
            }
            _ => return Err(item.unknown(&KEYS.join(", "))),
        }
    }
    profile.equipment = equipment::equipment(kinds, instances)?;
    Ok(profile)
}

/// The value is not quoted in the error: it may be the keys themselves.
fn key_file(item: Item<'_>) -> Result<&str, Mistake> {
    item.value.as_str().ok_or_else(|| item.mistake("`keys` is the path of a key file, in quotes"))
}

pub fn integer(item: Item) -> Option<i128> {
    let integer = item.value.as_integer()?;
    i128::from_str_radix(integer.as_str(), integer.radix()).ok()
}

pub fn nodes(item: Item, read: fn(Item) -> Result<NodePattern, Mistake>) -> Result<NodeSet, Mistake> {
    item.list(r#"a list, such as ["2001:db8::1", "192.0.2.0/24"]"#)?.map(read).collect::<Result<_, _>>().map(NodeSet)
}

pub fn node(item: Item) -> Result<NodePattern, Mistake> {
    item.text("an address or a prefix in quotes")?
        .parse::<NodePattern>()
        .map_err(|error| item.mistake(error.to_string()))
}

fn subject(item: Item) -> Result<NodePattern, Mistake> {
    match node(item)? {
        NodePattern::Mac(mac) => Err(item.mistake(format!("the subject {mac} is a MAC address; write its IP address"))),
        prefix @ NodePattern::Prefix(_) => Ok(prefix),
    }
}

/// Claiming an earlier edition of a standard turns on the parameter that the contracts have for it.
fn editions(item: Item) -> Result<Vec<(String, String)>, Mistake> {
    const WANTED: &str = "a list of RFC numbers, such as [2460, 2461]";
    let claim = |rfc: Item| {
        let number = integer(rfc).ok_or_else(|| rfc.mistyped(WANTED))?;
        Ok((format!("{}{number}", Profile::EDITION), "true".to_owned()))
    };
    item.list(WANTED)?.map(claim).collect()
}

fn groups(item: Item) -> Result<Vec<Vec<String>>, Mistake> {
    const WANTED: &str = r#"lists of interface names, such as [["eth1", "eth2"]]"#;
    let mut grouped = HashSet::new();
    let mut groups = Vec::new();
    for group in item.list(WANTED)? {
        let mut names = Vec::new();
        for port in group.list(WANTED)? {
            let name = port.text(WANTED)?;
            if !grouped.insert(name) {
                return Err(port.mistake(format!("{name:?} is named twice; a port belongs to one group")));
            }
            names.push(name.to_owned());
        }
        groups.push(names);
    }
    Ok(groups)
}

fn named<T>(table: Item, read: fn(Item) -> Result<T, Mistake>) -> Result<BTreeMap<String, T>, Mistake> {
    let mut values = BTreeMap::new();
    for (name, item) in table.leaves()? {
        if KEYS.contains(&name.as_str()) {
            return Err(item.mistake(format!("`{name}` is under [{}]; move it above the first heading", table.key)));
        } else if values.contains_key(&name) {
            return Err(item.mistake(format!("`{}` is set twice; remove one", name.escape_debug())));
        }
        values.insert(name, read(item)?);
    }
    Ok(values)
}

fn expression(item: Item) -> Result<String, Mistake> {
    match (item.value.as_bool(), integer(item)) {
        (Some(flag), _) => Ok(flag.to_string()),
        (_, Some(number)) => Ok(number.to_string()),
        _ => item.text(r#"a whole number, true, false, or a value in quotes such as "1500ms""#).map(str::to_owned),
    }
}

fn waiver(table: Item) -> Result<Waiver, Mistake> {
    let (mut requirement, mut reason, mut expires) = (None, None, None);
    let mut excused = NodeSet::default();
    for item in table.entries("`[[waiver]]` above each waiver")? {
        match item.key {
            "requirement" => requirement = Some(requirement_id(item)?),
            "reason" => reason = Some(item.text("why the failure is accepted, in quotes")?),
            "expires" => expires = Some(expiry(item)?),
            "nodes" => {
                excused = nodes(item, node)?;
                if excused.is_empty() {
                    return Err(item.mistake("`nodes` is empty; name some, or leave the key out to excuse every node"));
                }
            }
            _ => return Err(item.unknown("requirement, nodes, reason, expires")),
        }
    }
    let missing =
        |key, example| table.mistake(format!("this waiver has no `{key}`; add a line like {key} = {example}"));
    Ok(Waiver {
        requirement: requirement.ok_or_else(|| missing("requirement", r#""nd.solicitation.hop-limit""#))?.to_owned(),
        nodes: excused,
        reason: reason.ok_or_else(|| missing("reason", r#""fixed in the next firmware""#))?.to_owned(),
        expires: expires.ok_or_else(|| missing("expires", "2030-06-30"))?,
    })
}

fn requirement_id(item: Item<'_>) -> Result<&str, Mistake> {
    const WANTED: &str = r#"an id such as "nd.solicitation.hop-limit", or its start such as "nd.solicitation""#;
    let id = item.text(WANTED)?;
    if id.split('.').any(|part| part.is_empty() || part.contains(['*', '?', ',', ' '])) {
        return Err(item.mistake(format!("{id:?} is no requirement id; write {WANTED}")));
    }
    Ok(id)
}

fn expiry(item: Item) -> Result<Time, Mistake> {
    const WANTED: &str = "a date such as 2030-06-30, or a time such as 2030-06-30T18:00:00Z";
    let written = match item.value.as_datetime() {
        Some(&written) => Some(written),
        None => item.text(WANTED)?.parse().ok(),
    };
    written.and_then(end_of).ok_or_else(|| item.mistake(format!("`expires` is not a date; write {WANTED}")))
}

/// The instant of a date-time, or the midnight that ends a date. Without an offset it is UTC.
fn end_of(written: Datetime) -> Option<Time> {
    let day = written.date?;
    let midnight = Date::new(day.year as i16, day.month as i8, day.day as i8).ok()?.duration_since(date(1970, 1, 1));
    let into_day = written.time.map_or(SignedDuration::from_hours(24), |time| {
        let seconds = (i64::from(time.hour) * 60 + i64::from(time.minute)) * 60 + i64::from(time.second.unwrap_or(0));
        SignedDuration::new(seconds, time.nanosecond.unwrap_or(0) as i32)
    });
    let offset = match written.offset {
        Some(Offset::Custom { minutes }) => SignedDuration::from_mins(minutes.into()),
        Some(Offset::Z) | None => SignedDuration::ZERO,
    };
    Some(Time((midnight + into_day - offset).as_nanos().clamp(0, u64::MAX.into()) as u64))
}
