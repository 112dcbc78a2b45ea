//! Finds the headings. All that comes before the first, such as the abstract and the contents, is dropped.

use super::page::{Gap, Line};

/// How the titles of sections begin that say nothing of the protocol.
const BOILERPLATE: [&str; 14] = [
    "acknowledg",
    "author's address",
    "authors' address",
    "authors address",
    "contributors",
    "copyright",
    "disclaimer",
    "editor's address",
    "full copyright",
    "informative references",
    "intellectual property",
    "normative references",
    "references",
    "table of contents",
];

/// A longer line is no heading.
const MAX_HEADING_BYTES: usize = 200;

/// A section's heading and its own lines, without those of its subsections.
pub struct Part<'a> {
    pub name: String,
    pub title: String,
    pub body: &'a [Line],
}

impl Part<'_> {
    pub fn is_boilerplate(&self) -> bool {
        is_boilerplate(&self.title)
    }
}

fn is_boilerplate(title: &str) -> bool {
    let title = title.to_lowercase();
    // "Acknowledgment Number" and its like are matter.
    BOILERPLATE
        .iter()
        .filter_map(|start| Some((start, title.strip_prefix(start)?)))
        .any(|(start, rest)| !rest.contains(' ') || start.contains(' ') || *start == "copyright")
}

struct Heading {
    line: usize,
    name: String,
    title: String,
}

pub fn parts(lines: &[Line]) -> Vec<Part<'_>> {
    let styles = [numbered, underlined, outdented];
    let mut headings = styles.iter().map(|style| style(lines)).find(|found| !found.is_empty()).unwrap_or_default();
    headings.retain(|heading| lines[heading.line].text.len() <= MAX_HEADING_BYTES);
    let ends = headings.iter().skip(1).map(|next| next.line).chain([lines.len()]);
    let part = |(Heading { line, name, title }, end): (&Heading, usize)| Part {
        name: name.clone(),
        title: title.clone(),
        body: &lines[line + 1..end],
    };
    headings.iter().zip(ends).map(part).collect()
}

/// A section's number, part by part. Appendices count on from [`Number::APPENDIX`], so that they sort last.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Number(Vec<u32>);

impl Number {
    const APPENDIX: u32 = 100;

    /// Reads `4.3`, `A.1` or `A1`.
    fn parse(name: &str) -> Option<Self> {
        let letter = name.bytes().next().filter(u8::is_ascii_uppercase);
        let digits = if letter.is_some() { name[1..].trim_start_matches('.') } else { name };
        let appendix = letter.map(|letter| Some(Self::APPENDIX + u32::from(letter - b'A')));
        let parts = digits.split_terminator('.').map(|part| part.parse().ok().filter(|&part| part < Self::APPENDIX));
        appendix.into_iter().chain(parts).collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty()).map(Self)
    }

    /// Whether it can come next, given that authors skip a number now and then.
    fn follows(&self, last: &Self) -> bool {
        let shared = self.0.iter().zip(&last.0).take_while(|(a, b)| a == b).count();
        let Some((&first, rest)) = self.0[shared..].split_first() else { return false };
        let before = last.0.get(shared).copied().unwrap_or(0);
        first > before && (first - before <= 3 || first == Self::APPENDIX) && rest.iter().all(|&part| part <= 1)
    }
}

fn numbered(lines: &[Line]) -> Vec<Heading> {
    let mut headings: Vec<Heading> = Vec::new();
    let mut last = Number::default();
    for (index, line) in lines.iter().enumerate() {
        let after_heading = headings.last().is_some_and(|heading| heading.line + 1 == index);
        if line.gap == Gap::None && !after_heading || is_in_contents(line) {
            continue;
        }
        if let Some((number, name, title)) = number_and_title(line, &last) {
            last = number;
            headings.push(Heading { line: index, name: name.to_owned(), title: title.to_owned() });
        } else if !headings.is_empty() && (line.indent == 0 || is_capitals(&line.text)) && is_boilerplate(&line.text) {
            headings.push(titled(index, line));
        }
    }
    headings
}

fn number_and_title<'a>(line: &'a Line, last: &Number) -> Option<(Number, &'a str, &'a str)> {
    let appendix = ["Appendix ", "APPENDIX "].iter().find_map(|word| line.text.strip_prefix(word));
    let text = appendix.map_or(&*line.text, str::trim_start);
    let (first, title) = text.split_once(' ').unwrap_or((text, ""));
    let (name, title) = (first.trim_end_matches(['.', ':']), title.trim_start_matches([' ', '-']));
    let number = Number::parse(name)?;
    let is_subsection = number.0.len() > 1;
    // An indented "2." is more often an item of a list, and a lone "A" a word.
    let stands_out = if appendix.is_some() {
        !last.0.is_empty() && (line.indent == 0 || is_capitals(&line.text))
    } else if is_subsection {
        !title.is_empty() && (line.indent == 0 || !last.0.is_empty() && !title.starts_with(char::is_lowercase))
    } else {
        !title.is_empty()
            && (number.0[0] < Number::APPENDIX || first != name)
            && (line.indent == 0 || is_capitals(title))
    };
    (stands_out && number.follows(last)).then_some((number, name, title))
}

fn is_in_contents(line: &Line) -> bool {
    line.text.contains("....") || line.text.contains(". . .")
}

/// Words in capitals, as opposed to prose or a row of a diagram.
fn is_capitals(text: &str) -> bool {
    let is_prose_or_drawn = text.contains(|c: char| c.is_lowercase() || "<>=|".contains(c)) || text.contains("   ");
    text.starts_with(char::is_uppercase) && !is_prose_or_drawn
}

/// Titles with a row of dashes under them, as in RFC 768.
fn underlined(lines: &[Line]) -> Vec<Heading> {
    let is_rule = |line: &Line| line.gap == Gap::None && line.text.bytes().all(|byte| byte == b'-');
    let pairs = lines.windows(2).enumerate().filter(|(_, pair)| pair[0].indent == 0 && is_rule(&pair[1]));
    pairs.map(|(index, pair)| titled(index, &pair[0])).collect()
}

/// Titles that stand alone at the margin of an indented text, as in RFC 792.
fn outdented(lines: &[Line]) -> Vec<Heading> {
    let stands_alone = |pair: &[Line]| pair.iter().all(|line| line.gap != Gap::None) && pair[1].indent > 0;
    let pairs = lines.windows(2).enumerate().filter(|(_, pair)| pair[0].indent == 0 && stands_alone(pair));
    pairs.map(|(index, pair)| titled(index, &pair[0])).collect()
}

fn titled(index: usize, line: &Line) -> Heading {
    let words = line.text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let title = line.text.trim_end_matches(':').to_owned();
    Heading { line: index, name: words.collect::<Vec<_>>().join("-"), title }
}
