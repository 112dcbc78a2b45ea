//! Gathers lines into paragraphs, items of lists and descriptions of fields.

use super::page::{Gap, Line};
use super::sentence;

/// A line that reaches this column was probably broken for lack of room.
const FULL_LINE: usize = 56;
const MAX_LABEL_WORDS: usize = 6;
/// Each sentence of a description keeps a copy of its label.
const MAX_LABEL_BYTES: usize = 80;

#[derive(Debug)]
pub struct Paragraph {
    /// Where its first line starts, and where the others do.
    pub indent: usize,
    pub hang: usize,
    pub bulleted: bool,
    /// The field or term that it describes. It may be all there is, with the description in the next paragraphs.
    pub label: Option<String>,
    /// With no bullet or label. The end of a line is two spaces, like the end of a sentence.
    pub text: String,
}

pub fn split(lines: &[Line]) -> Vec<Paragraph> {
    let mut groups: Vec<Vec<&Line>> = Vec::new();
    for line in lines.iter().filter(|line| !is_drawing(&line.text)) {
        match groups.last_mut() {
            Some(group) if continues(group, line) => group.push(line),
            _ => groups.push(vec![line]),
        }
    }
    groups.iter().map(|group| paragraph(group)).collect()
}

fn is_drawing(text: &str) -> bool {
    let drawn = text.matches('|').count() > 1 || text.contains("+-") || !text.contains(char::is_alphanumeric);
    drawn && sentence::level(text).is_none()
}

fn continues(group: &[&Line], line: &Line) -> bool {
    let (first, last) = (group[0], group[group.len() - 1]);
    let closed = last.text.trim_end_matches([')', '"']).ends_with(['.', ':']);
    if bullet(&line.text).is_some() {
        // Otherwise it is a dash or a number that happens to begin a line.
        let sibling = bullet(&first.text).is_some() && line.indent <= first.indent;
        let announced = line.indent != last.indent && last.text.ends_with([',', ';']) || closed;
        if sibling || announced || line.gap != Gap::None {
            return false;
        }
    }
    let outdented = group.len() > 1 && line.indent < last.indent;
    match line.gap {
        Gap::None => !(outdented && (closed || line.indent <= first.indent)),
        Gap::Blank => false,
        Gap::Page => {
            let wrapped = last.indent + last.text.len() >= FULL_LINE && !outdented && !closed;
            wrapped || !closed && line.text.starts_with(char::is_lowercase)
        }
    }
}

/// The text after a leading `-`, `o`, `3.`, `b)` or `(e.1)`.
fn bullet(text: &str) -> Option<&str> {
    let (mark, rest) = text.split_once(' ')?;
    let is_counter = |counter: &str| {
        counter.split('.').all(|part| match part.as_bytes() {
            [only] => only.is_ascii_alphanumeric(),
            [first, _] if first.is_ascii_digit() => true,
            [_, _] | [_, _, _] => is_roman(part),
            _ => false,
        })
    };
    let bracketed = mark.strip_suffix(')').map(|counter| counter.trim_start_matches('('));
    let counted = bracketed.or_else(|| mark.strip_suffix('.').filter(|counter| !counter.contains('.')));
    (["-", "o", "*", "+", "--"].contains(&mark) || counted.is_some_and(is_counter)).then(|| rest.trim_start())
}

fn is_roman(text: &str) -> bool {
    text.chars().all(|letter| "ivxIVX".contains(letter))
}

fn paragraph(lines: &[&Line]) -> Paragraph {
    let first = lines[0];
    let after_bullet = bullet(&first.text);
    let (label, start) = match after_bullet {
        Some(rest) => (None, rest),
        None => label(first, lines.get(1).copied()),
    };
    let mut text = start.to_owned();
    for line in &lines[1..] {
        let broken_word = text.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_alphanumeric));
        text += if broken_word { "" } else { "  " };
        text += &line.text;
    }
    let hang = lines.get(1).map_or(first.indent + first.text.len() - start.len(), |second| second.indent);
    Paragraph { indent: first.indent, hang, bulleted: after_bullet.is_some(), label: label.map(str::to_owned), text }
}

/// Parts the name of a field from the start of its description, which lies beside or below it.
fn label<'a>(first: &'a Line, second: Option<&Line>) -> (Option<&'a str>, &'a str) {
    let text = &*first.text;
    let column = match second {
        Some(second) if second.indent <= first.indent => return (None, text),
        Some(second) => Some(second.indent - first.indent).filter(|&column| column > 5),
        None => None,
    };
    let aligned = column.and_then(|column| text.split_at_checked(column)).filter(|(name, _)| name.ends_with(' '));
    let (name, rest) = text.split_once("   ").or(aligned).unwrap_or((text, ""));
    let is_name = name.split_whitespace().count() <= MAX_LABEL_WORDS
        && name.len() <= MAX_LABEL_BYTES
        && !name.trim_end().ends_with(['.', ',', ';'])
        && sentence::level(name).is_none();
    if is_name { (Some(name.trim_end_matches([' ', ':'])), rest.trim_start()) } else { (None, text) }
}
