//! TOML values that know their name and place, so that each mistake can point at its line.

use toml::Spanned;
use toml::de::DeValue;

use crate::Mistake;

/// The longest dotted name. Every value under a table repeats the table's name, so it needs a bound.
const NAME_LIMIT: usize = 200;

#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// Its key, or the key of the list it is in.
    pub key: &'a str,
    pub value: &'a DeValue<'a>,
    offset: usize,
}

impl<'a> Item<'a> {
    pub fn new(key: &'a str, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key, value: value.get_ref(), offset: value.span().start }
    }

    pub fn mistake(self, message: impl Into<String>) -> Mistake {
        Mistake::at(self.offset, message)
    }

    pub fn mistyped(self, wanted: &str) -> Mistake {
        self.mistake(format!(
            "`{}` cannot take this {}; write {wanted}",
            self.key.escape_debug(),
            self.value.type_str()
        ))
    }

    pub fn unknown(self, valid: &str) -> Mistake {
        self.mistake(format!("unknown key `{}`; the keys here are {valid}", self.key.escape_debug()))
    }

    /// A string that is not blank, trimmed.
    pub fn text(self, wanted: &str) -> Result<&'a str, Mistake> {
        match self.value.as_str().map(str::trim) {
            Some("") => Err(self.mistake(format!("`{}` is blank; write {wanted}", self.key.escape_debug()))),
            Some(text) => Ok(text),
            None => Err(self.mistyped(wanted)),
        }
    }

    /// A text that is safe in any command.
    pub fn word(self, wanted: &str) -> Result<&'a str, Mistake> {
        let complaint = || self.unreadable(&format!("{wanted}, of letters, digits and _.:/@+,-"));
        Some(self.text(wanted)?).filter(|text| crate::is_plain_word(text)).ok_or_else(complaint)
    }

    pub fn unreadable(self, wanted: &str) -> Mistake {
        let text = self.value.as_str().unwrap_or_default();
        self.mistake(format!("`{}` cannot be {text:?}; write {wanted}", self.key.escape_debug()))
    }

    /// The tables under `[[key]]`, or the one under `[key]`.
    pub fn tables(self) -> Result<Vec<Self>, Mistake> {
        if self.value.is_table() { Ok(vec![self]) } else { Ok(self.list("a heading in double brackets")?.collect()) }
    }

    pub fn list(self, wanted: &str) -> Result<impl Iterator<Item = Self>, Mistake> {
        let list = self.value.as_array().ok_or_else(|| self.mistyped(wanted))?;
        Ok(list.iter().map(move |value| Self::new(self.key, value)))
    }

    /// The entries of a table, in the order of the file.
    pub fn entries(self, wanted: &str) -> Result<Vec<Self>, Mistake> {
        let table = self.value.as_table().ok_or_else(|| self.mistyped(wanted))?;
        let mut entries: Vec<_> = table.iter().map(|(key, value)| Self::new(key.get_ref(), value)).collect();
        entries.sort_by_key(|entry| entry.offset);
        Ok(entries)
    }

    /// Every value under a table by its dotted name, however the file nests or quotes the keys.
    pub fn leaves(self) -> Result<Vec<(String, Self)>, Mistake> {
        let mut leaves = Vec::new();
        self.gather("", &mut leaves)?;
        Ok(leaves)
    }

    fn gather(self, prefix: &str, leaves: &mut Vec<(String, Self)>) -> Result<(), Mistake> {
        for entry in self.entries("a heading in square brackets, with one `name = value` a line below it")? {
            let name = format!("{prefix}{}", entry.key);
            if name.len() > NAME_LIMIT {
                return Err(entry.mistake(format!("a name is at most {NAME_LIMIT} bytes; use the one in the contract")));
            } else if entry.value.is_table() {
                entry.gather(&format!("{name}."), leaves)?;
            } else {
                leaves.push((name, entry));
            }
        }
        Ok(())
    }
}
