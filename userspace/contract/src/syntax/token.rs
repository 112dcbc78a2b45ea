//! Splits source text into tokens.

use super::ast::Literal;
use super::literal;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 32] = [
    "==", "!=", "<=", ">=", "<<", ">>", "+=", "-=", "->", "..", "{", "}", "(", ")", "[", "]", "<", ">", "=", "+", "-",
    "*", "/", "%", "&", "|", "^", ",", ":", ".", ";", "§",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    /// Anything that starts with a digit and is no address; the parser gives it a meaning.
    Number,
    Address(Literal),
    Text,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The tokens of `text`, which lies at `whole`. The last one is [`Kind::End`]. Examples are half of the library, and
/// can be left out of a text that is laid out as the built-in ones are.
pub fn tokenize(text: &str, whole: Span, examples: bool) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        if !examples && begins_examples(rest) {
            // They reach to the next line that is not indented.
            let ends = |&(at, _): &(usize, _)| !rest[at + 1..].starts_with([' ', '\n', '\r']);
            rest = &rest[rest.match_indices('\n').find(ends).map_or(rest.len(), |(at, _)| at)..];
        }
        rest = rest.trim_ascii_start();
        if !rest.starts_with(|c: char| c.is_ascii_graphic()) {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        }
        let start = whole.end - rest.len() as u32;
        let span = |length: usize| Span { start, end: start + length as u32, ..whole };
        let Some(first) = rest.chars().next() else {
            let end = tokens.last().map_or(start, |last: &Token| last.span.end);
            tokens.push(Token { kind: Kind::End, span: Span { start: end, end, ..whole } });
            return Ok(tokens);
        };
        if first == '#' || rest.starts_with("//") {
            rest = &rest[rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len())..];
            continue;
        }
        let (kind, length) = scan(rest, first).ok_or_else(|| stray(first, span(first.len_utf8())))?;
        tokens.push(Token { kind, span: span(length) });
        rest = &rest[length..];
    }
}

fn begins_examples(text: &str) -> bool {
    let starts = |line: &str| ["passes ", "fails ", "doubts ", "ignores "].iter().any(|word| line.starts_with(word));
    text.strip_prefix("\n    ").is_some_and(starts)
}

fn scan(text: &str, first: char) -> Option<(Kind, usize)> {
    if let Some((address, length)) = literal::address(text) {
        Some((Kind::Address(address), length))
    } else if first == '"' {
        text[1..].find('"').map(|end| (Kind::Text, end + 2))
    } else if first.is_ascii_digit() {
        let mut length = word_length(text);
        while text[length..].strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            length += 1 + word_length(&text[length + 1..]);
        }
        Some((Kind::Number, length))
    } else if is_word_character(first) {
        Some((Kind::Word, word_length(text)))
    } else {
        SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map(|symbol| (Kind::Symbol, symbol.len()))
    }
}

pub fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn word_length(text: &str) -> usize {
    text.bytes().position(|byte| !is_word_character(byte.into())).unwrap_or(text.len())
}

fn stray(character: char, span: Span) -> Diagnostic {
    let error = Diagnostic::at(span, format!("unexpected character {character:?}"));
    match character {
        '"' => Diagnostic::at(span, "this text has no closing quotation mark"),
        '\'' | '“' | '”' | '‘' | '’' => error.help("text goes between straight double quotes: \"like this\""),
        '!' => error.help("write `not`"),
        '\0' => error.help("save the file as UTF-8"),
        _ => error,
    }
}
