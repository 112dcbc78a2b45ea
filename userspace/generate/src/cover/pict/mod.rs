//! Reads the model format of PICT: parameters, then sub-models, then constraints.

mod constraint;
mod term;
mod token;

use itertools::Itertools;

use super::MAX_STRENGTH;
use super::model::{Model, Parameter, Value};
use crate::error::{at_most, excerpt};
use crate::{Error, Result};

const MAX_PARAMETERS: usize = 1000;
const MAX_VALUES: usize = 1000;
const MAX_SUBMODELS: usize = 1000;
/// Of a value, and of a parameter's name.
const MAX_NAME_BYTES: usize = 1000;
/// Reuse multiplies values, so they have a limit of their own.
const MAX_VALUE_BYTES: usize = crate::MAX_TEXT;

/// What PICT's options `/d`, `/a`, `/n` and `/c` set.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    pub separator: char,
    pub alias: char,
    pub negative: char,
    pub case_sensitive: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self { separator: ',', alias: '|', negative: '~', case_sensitive: false }
    }
}

impl Syntax {
    /// The text as it is compared.
    fn fold(self, text: &str) -> String {
        if self.case_sensitive { text.into() } else { text.to_lowercase() }
    }
}

impl Model {
    pub fn from_pict(text: &str, syntax: Syntax) -> Result<Self> {
        let mut reader =
            Reader { syntax, model: Self::default(), columns: foldhash::HashMap::default(), value_bytes: 0 };
        let mut lines = meaningful_lines(crate::admit(text)?).peekable();
        for (line, text) in lines.peeking_take_while(|(_, text)| !starts_constraint(text)) {
            let text = text.trim();
            match text.strip_prefix('{') {
                Some(rest) => reader.submodel(line, rest)?,
                None => reader.parameter(line, text)?,
            }
        }
        if reader.model.parameters.is_empty() {
            return Err(Error::Unsuitable("the model has no parameter; write each as `Name: value, value`".into()));
        }
        constraint::read(&mut reader, &token::split(lines)?)?;
        Ok(reader.model)
    }
}

/// The lines that are neither blank nor comments, with their numbers.
pub(super) fn meaningful_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(lines).filter(|(_, text)| !text.trim().is_empty() && !text.trim_start().starts_with('#'))
}

/// Whether the line reaches a term, or its end, through nothing but `IF`, `NOT` and opening parentheses.
pub(super) fn starts_constraint(line: &str) -> bool {
    let head = line.split('[').next().unwrap_or_default().to_lowercase();
    let mut words = head.split(|c: char| c.is_whitespace() || c == '(').filter(|word| !word.is_empty());
    words.find(|word| !matches!(*word, "if" | "not")).is_none_or(|word| matches!(word, "isnegative" | "ispositive"))
}

struct Reader {
    syntax: Syntax,
    model: Model,
    /// By folded name.
    columns: foldhash::HashMap<String, usize>,
    value_bytes: usize,
}

impl Reader {
    fn column(&self, line: usize, name: &str) -> Result<usize> {
        let column = self.columns.get(&self.syntax.fold(name.trim())).copied();
        column
            .ok_or_else(|| Error::at(line, format!("no parameter called `{}` is defined above", excerpt(name.trim()))))
    }

    fn parameter(&mut self, line: usize, text: &str) -> Result<()> {
        let Some((name, list)) = text.split_once(':').filter(|(name, _)| !name.is_empty()) else {
            return Err(Error::at(line, format!("expected `Name: value, value`, found `{}`", excerpt(text))));
        };
        let name = name.trim();
        at_most(name.len(), MAX_NAME_BYTES, "bytes in the name of a parameter")?;
        if list.trim().is_empty() {
            return Err(Error::at(line, format!("`{name}` has no value")));
        }
        let mut values = Vec::new();
        for item in list.split(self.syntax.separator).map(str::trim) {
            match item.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).map(|it| self.column(line, it)) {
                Some(Ok(column)) => values.extend_from_slice(&self.model.parameters[column].values),
                Some(Err(unknown)) => {
                    self.model.warnings.push(format!("{unknown}, so `{item}` is taken as a value"));
                    values.push(self.value(line, item)?);
                }
                None => values.push(self.value(line, item)?),
            }
            at_most(values.len(), MAX_VALUES, "values of one parameter")?;
        }
        self.value_bytes += values.iter().flat_map(|value| &value.names).map(|name| name.len() + 1).sum::<usize>();
        at_most(self.value_bytes, MAX_VALUE_BYTES, "bytes in all values, with those that are reused")?;
        if values.iter().all(|value| value.negative) {
            return Err(Error::at(line, format!("`{name}` has only negative values")));
        }
        if values.iter().any(|value| value.names[0].is_empty()) {
            self.model.warnings.push(format!("line {line}: `{name}` has a blank value"));
        }
        if list.contains(" # ") {
            self.model.warnings.push(format!("line {line}: `#` is part of a value; a comment takes a line of its own"));
        }
        if values.len() == 1 && list.trim().contains([';', '\t']) {
            let separator = self.syntax.separator;
            self.model
                .warnings
                .push(format!("line {line}: `{name}` has one value; only `{separator}` separates values"));
        }
        if self.columns.insert(self.syntax.fold(name), self.model.parameters.len()).is_some() {
            return Err(Error::at(line, format!("there is already a parameter called `{name}`")));
        }
        self.model.parameters.push(Parameter { name: name.into(), values });
        at_most(self.model.parameters.len(), MAX_PARAMETERS, "parameters")
    }

    fn value(&self, line: usize, text: &str) -> Result<Value> {
        at_most(text.len(), MAX_NAME_BYTES, "bytes in one value")?;
        let bracketed = text.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
        let weighted = bracketed.and_then(|(names, weight)| Some((names, weight.trim().parse().ok()?)));
        let (names, weight) = weighted.unwrap_or((text, 1));
        if weight == 0 {
            return Err(Error::at(line, format!("the weight in `{text}` must be at least 1")));
        }
        let mut names = names.split(self.syntax.alias).map(|name| name.trim().to_owned()).collect_vec();
        let prefix = self.syntax.negative;
        let negative = names[0].starts_with(prefix);
        if !negative && names.iter().any(|name| name.starts_with(prefix)) {
            return Err(Error::at(
                line,
                format!("in `{text}`, put the `{prefix}` before the first name, or before none"),
            ));
        }
        // A row shows that it is negative whichever name it gets.
        names.iter_mut().filter(|name| negative && !name.starts_with(prefix)).for_each(|name| name.insert(0, prefix));
        Ok(Value { names, negative, weight })
    }

    /// `text` is what follows the opening brace.
    fn submodel(&mut self, line: usize, text: &str) -> Result<()> {
        let malformed = || Error::at(line, "expected a sub-model like `{ A, B, C } @ 3`");
        let (names, rest) = text.rsplit_once('}').ok_or_else(malformed)?;
        let columns = names.split([',', self.syntax.separator]).map(|name| self.column(line, name));
        let columns = columns.process_results(|columns| columns.unique().collect_vec())?;
        let strength = match rest.trim() {
            "" => None,
            rest => Some(rest.strip_prefix('@').and_then(|number| number.trim().parse().ok()).ok_or_else(malformed)?),
        };
        let most = columns.len().min(MAX_STRENGTH);
        if strength.is_some_and(|strength| !(1..=most).contains(&strength)) {
            return Err(Error::at(line, format!("the strength of this sub-model must be from 1 to {most}")));
        }
        self.model.submodels.push((columns, strength));
        at_most(self.model.submodels.len(), MAX_SUBMODELS, "sub-models")
    }
}
