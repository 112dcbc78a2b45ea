//! A cursor over tokens, shared by the parsers of declarations, rules and expressions.

use std::str::FromStr;

use smallvec::SmallVec;

use super::ast::Name;
use super::token::{Kind, Token, tokenize};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::{Sources, Span};

const MAX_NESTING: u32 = 48;
const MAX_NAME_BYTES: u32 = 200;
/// Names within braces are looked up one by one.
const MAX_ITEMS: usize = 10_000;

pub struct Parser<'a> {
    sources: &'a Sources,
    tokens: Vec<Token>,
    position: usize,
    nesting: u32,
    pub slips: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    pub fn new(sources: &'a Sources, span: Span, examples: bool) -> Result<Self> {
        let tokens = tokenize(sources.text(span), span, examples)?;
        Ok(Self { sources, tokens, position: 0, nesting: 0, slips: Vec::new() })
    }

    pub fn peek(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek_text(&self, ahead: usize) -> &'a str {
        self.sources.text(self.peek(ahead).span)
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek(0);
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        token
    }

    pub fn at_end(&self) -> bool {
        self.peek(0).kind == Kind::End
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.saturating_sub(1)].span)
    }

    /// Whether the next token is this symbol or keyword. Keywords match in any letter case.
    #[inline]
    pub fn at(&self, text: &str) -> bool {
        let Span { start, end, .. } = self.tokens[self.position].span;
        (end - start) as usize == text.len() && self.peek_text(0).eq_ignore_ascii_case(text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    /// Parses `then` if `keyword` comes next.
    pub fn after<T>(&mut self, keyword: &str, then: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(keyword).then(|| then(self)).transpose()
    }

    /// Parses what follows the keyword just taken, which should not have been given before.
    pub fn once<T>(&mut self, slot: &mut Option<T>, then: impl FnOnce(&mut Self) -> Result<T>) -> Result<()> {
        if slot.is_some() {
            self.slips.push(twice(self.sources, self.tokens[self.position - 1].span));
        }
        *slot = Some(then(self)?);
        Ok(())
    }

    /// Notes a name that stands twice in a list.
    pub fn unique<'n>(&mut self, names: impl IntoIterator<Item = &'n Name>) {
        let mut names: SmallVec<[&Name; 8]> = names.into_iter().collect();
        names.sort_by_key(|name| &name.text);
        let second = names.windows(2).find(|pair| pair[0].text == pair[1].text);
        self.slips.extend(second.map(|pair| twice(self.sources, pair[1].span)));
    }

    pub fn name(&mut self) -> Result<Name> {
        if self.peek(0).kind != Kind::Word {
            return Err(self.unexpected("a name"));
        }
        let span = self.advance().span;
        self.name_at(span)
    }

    /// One token, as a number or a choice among keywords.
    pub fn word<T: FromStr>(&mut self, wanted: &str) -> Result<T> {
        let word = self.peek_text(0).parse().map_err(|_| self.unexpected(wanted))?;
        self.advance();
        Ok(word)
    }

    /// Everything up to the next space, as in the id `solicitation.hop-limit` or the section `7.2.4`.
    pub fn label(&mut self, what: &str) -> Result<Name> {
        if !matches!(self.peek(0).kind, Kind::Word | Kind::Number | Kind::Address(_)) {
            return Err(self.unexpected(what));
        }
        let mut span = self.advance().span;
        while self.peek(0).span.start == span.end
            && !matches!(self.peek(0).kind, Kind::End | Kind::Text)
            && !self.at(",")
        {
            span = span.to(self.advance().span);
        }
        self.name_at(span)
    }

    fn name_at(&self, span: Span) -> Result<Name> {
        if span.end - span.start > MAX_NAME_BYTES {
            return Err(Diagnostic::at(span, format!("a name has at most {MAX_NAME_BYTES} bytes")));
        }
        Ok(Name { text: self.sources.text(span).to_owned(), span })
    }

    /// The inside of a quoted text.
    pub fn quoted(&mut self, what: &str) -> Result<Span> {
        if self.peek(0).kind != Kind::Text {
            return Err(self.unexpected(&format!("{what} in double quotes")));
        }
        let span = self.advance().span;
        Ok(Span { start: span.start + 1, end: span.end - 1, ..span })
    }

    /// A quoted text, which may run over several lines, as one line.
    pub fn sentence(&mut self, what: &str) -> Result<String> {
        let span = self.quoted(what)?;
        Ok(self.sources.words(span))
    }

    /// One or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items with commas between them, up to and including `close`.
    pub fn listed<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        // Most calls have one argument or two, and the library has thousands.
        let mut items = Vec::with_capacity(if self.peek_text(1) == close { 1 } else { 2 });
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.at(close) {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Items between braces. A comma or semicolon after each is optional.
    pub fn braced<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let open = self.peek(0).span;
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("}") {
            if self.at_end() {
                return Err(Diagnostic::at(open, "this `{` is never closed").help("add a `}`"));
            } else if items.len() == MAX_ITEMS {
                return Err(Diagnostic::at(open, format!("these braces hold more than {MAX_ITEMS} items")));
            }
            items.push(self.nested(&mut item)?);
            let _ = self.eat(",") || self.eat(";");
        }
        Ok(items)
    }

    /// Guards every recursion, so that no input can exhaust the stack.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(Diagnostic::at(self.peek(0).span, format!("this is nested more than {MAX_NESTING} deep"))
                .help("move a part of it into a function"));
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = match self.peek(0).kind {
            Kind::End => "the end of the file".to_owned(),
            Kind::Text => "a text".to_owned(),
            _ => format!("`{:.40}`", self.peek_text(0)),
        };
        let error = Diagnostic::at(self.peek(0).span, format!("expected {wanted}, found {found}"));
        match self.peek_text(0) {
            "=" => error.help("to compare, write `==`"),
            "&" => error.help("write `and`, not `&&`"),
            "|" => error.help("write `or`, not `||`"),
            found => error.suggest(found, wanted.split('`').skip(1).step_by(2).filter(|word| word.len() > 1)),
        }
    }
}

fn twice(sources: &Sources, second: Span) -> Diagnostic {
    Diagnostic::at(second, format!("`{}` is given twice", sources.text(second))).help("remove or change one of them")
}
