//! Classification trees, lowered to PICT's format.
//!
//! A tree is an outline whose levels alternate between classifications and their classes. Each classification becomes
//! a parameter. One that refines a class has the value `-` exactly when that class is not chosen.

use itertools::Itertools;

use super::formula::Formula;
use super::pict::{meaningful_lines, starts_constraint};
use super::{Model, Syntax};
use crate::{Error, Result};

/// Lets a class have commas in its name.
const SEPARATOR: char = '\u{1f}';
const ABSENT: &str = "-";

struct Classification<'a> {
    line: usize,
    name: &'a str,
    classes: Vec<&'a str>,
    /// The classification and the class that this one refines, by position.
    parent: Option<(usize, usize)>,
}

impl Model {
    /// Sub-models and constraints in PICT's format may follow the outline.
    pub fn from_tree(text: &str, syntax: Syntax) -> Result<Self> {
        let mut lines = meaningful_lines(crate::admit(text)?).peekable();
        let outline = lines.peeking_take_while(|(_, text)| !starts_constraint(text) && !text.trim().starts_with('{'));
        let classifications = classifications(outline)?;
        let parameters = classifications.iter().map(|it| {
            let absent = it.parent.map(|_| &ABSENT);
            (it.line, format!("{}: {}", it.name, it.classes.iter().chain(absent).join(&SEPARATOR.to_string())))
        });
        // Each line keeps its number, for messages.
        let (mut lowered, mut last) = (String::new(), 1);
        for (line, text) in parameters.chain(lines.map(|(line, text)| (line, text.into()))) {
            lowered.extend(std::iter::repeat_n('\n', line - std::mem::replace(&mut last, line)));
            lowered += &text;
        }
        let mut model = Self::from_pict(&lowered, Syntax { separator: SEPARATOR, ..syntax })?;
        for (column, Classification { line, classes, parent, .. }) in classifications.iter().enumerate() {
            if model.parameters[column].values.len() != classes.len() + usize::from(parent.is_some()) {
                return Err(Error::at(*line, "a class cannot stand for the classes of another classification"));
            }
            if let Some((above, class)) = *parent {
                let (chosen, absent) = (model.holds(above, class), model.holds(column, classes.len()));
                model.constraints.push(chosen.clone().implies(absent.clone().negated()));
                model.constraints.push(chosen.negated().implies(absent));
            }
        }
        Ok(model)
    }

    fn holds(&self, column: usize, value: usize) -> Formula {
        Formula::In(column, (0..self.parameters[column].values.len()).map(|other| other == value).collect())
    }
}

fn classifications<'a>(outline: impl Iterator<Item = (usize, &'a str)>) -> Result<Vec<Classification<'a>>> {
    let mut found: Vec<Classification> = Vec::new();
    // The lines above the current one in the tree: the indentation of each, and the classification it is or is in.
    let mut path: Vec<(&str, usize)> = Vec::new();
    for (line, text) in outline {
        let (indent, name) = (&text[..text.len() - text.trim_start().len()], text.trim());
        let depth =
            path.iter().take_while(|(above, _)| indent.len() > above.len() && indent.starts_with(above)).count();
        if path.get(depth).is_some_and(|(sibling, _)| *sibling != indent) {
            return Err(Error::at(line, "the indentation matches that of no line above"));
        }
        path.truncate(depth);
        let above = path.last().map(|&(_, above)| above);
        if let Some(above) = above.filter(|_| depth % 2 == 1) {
            found[above].classes.push(name);
            path.push((indent, above));
        } else if name.contains(':') {
            return Err(Error::at(line, "a classification has no colon; its classes go on indented lines below it"));
        } else {
            let parent = above.map(|above| (above, found[above].classes.len() - 1));
            path.push((indent, found.len()));
            found.push(Classification { line, name, classes: Vec::new(), parent });
        }
    }
    match found.iter().find(|it| it.classes.is_empty()) {
        Some(empty) => Err(Error::at(empty.line, format!("the classification `{}` has no class", empty.name))),
        None => Ok(found),
    }
}
