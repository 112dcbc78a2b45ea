//! Our own format: a TOML table `[[sa]]` for each security association.

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use wirejudge_model::Mistake;

use super::entry::{Entry, SETTINGS};

const LAYOUT: &str = "a key file has only security associations, each under the heading `[[sa]]`";

pub fn entries(text: &str) -> Result<Vec<Entry>, Mistake> {
    let document = DeTable::parse(text).map_err(|error| {
        let message = "this is not TOML; write `name = value` once for each setting, with keys and text in \"quotes\"";
        Mistake::at(error.span().map_or(0, |span| span.start), message)
    })?;
    let mut entries = Vec::new();
    for (name, value) in document.get_ref() {
        let tables = value.get_ref().as_array().filter(|_| name.get_ref() == "sa");
        for table in tables.ok_or_else(|| Mistake::at(name.span().start, LAYOUT))? {
            entries.push(entry(table)?);
        }
    }
    Ok(entries)
}

fn entry(table: &Spanned<DeValue>) -> Result<Entry, Mistake> {
    let offset = table.span().start;
    let settings =
        table.get_ref().as_table().ok_or_else(|| Mistake::at(offset, LAYOUT))?.iter().map(|(name, value)| {
            let offset = name.span().start;
            let name = SETTINGS.into_iter().find(|known| known == name.get_ref());
            let name =
                name.ok_or_else(|| Mistake::at(offset, format!("no such setting; there are {}", SETTINGS.join(", "))))?;
            let text = match value.get_ref() {
                DeValue::String(text) => text.to_string(),
                DeValue::Boolean(flag) => flag.to_string(),
                DeValue::Integer(number) if number.radix() == 16 => format!("0x{}", number.as_str()),
                DeValue::Integer(number) if number.radix() == 10 => number.as_str().to_owned(),
                _ => return Err(Mistake::at(offset, format!("`{name}` must be one number, or text in quotes"))),
            };
            Ok((name, (offset, text)))
        });
    Ok(Entry { offset, settings: settings.collect::<Result<_, _>>()? })
}
