//! Parses DOT into nodes and edges. Of the attributes only `label` is kept.

use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::token::{Kind, Token};
use crate::error::{at_most, excerpt};
use crate::{Error, Result};

const MAX_DEPTH: usize = 50;
pub const MAX_EDGES: usize = 500_000;
const MAX_NODES: usize = 500_000;
/// One label may serve many edges, so its size has a limit of its own.
const MAX_LABEL_BYTES: usize = 10_000;

#[derive(Clone)]
pub struct Label {
    pub text: Rc<str>,
    pub html: bool,
}

pub struct Edge {
    pub line: usize,
    pub from: usize,
    pub to: usize,
    pub label: Option<Label>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: IndexMap<String, Option<Label>>,
    pub edges: Vec<Edge>,
}

pub fn parse(tokens: &[Token]) -> Result<Graph> {
    let mut parser = Parser { tokens, line: 1, graph: Graph::default() };
    parser.eat("strict");
    parser.expect("digraph")?;
    parser.name();
    parser.block(None, 0)?;
    if parser.tokens.is_empty() { Ok(parser.graph) } else { Err(parser.expected("the end of the file")) }
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    /// Of the last token taken.
    line: usize,
    graph: Graph,
}

impl<'a> Parser<'a> {
    fn take(&mut self, fits: impl Fn(&Token) -> bool) -> Option<Token<'a>> {
        let (token, rest) = self.tokens.split_first().filter(|(token, _)| fits(token))?;
        (self.tokens, self.line) = (rest, token.line);
        Some(*token)
    }

    fn sees(&self, ahead: usize, word: &str) -> bool {
        let token = self.tokens.get(ahead);
        token
            .is_some_and(|token| matches!(token.kind, Kind::Sign | Kind::Bare) && token.text.eq_ignore_ascii_case(word))
    }

    fn eat(&mut self, word: &str) -> bool {
        self.sees(0, word) && self.take(|_| true).is_some()
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        self.eat(word).then_some(()).ok_or_else(|| self.expected(&format!("`{word}`")))
    }

    fn expected(&self, what: &str) -> Error {
        let (line, found) = self.tokens.first().map_or_else(
            || (self.line, "the end of the file".into()),
            |token| (token.line, format!("`{}`", excerpt(token.text))),
        );
        Error::at(line, format!("expected {what}, found {found}"))
    }

    fn name(&mut self) -> Option<Label> {
        let first = self.take(|token| token.kind != Kind::Sign)?;
        let mut text = first.text.to_owned();
        while first.kind == Kind::Quoted && self.eat("+") {
            text += self.take(|token| token.kind == Kind::Quoted)?.text;
        }
        let html = first.kind == Kind::Html;
        Some(Label { text: if html { text.replace('\r', "").into() } else { unescape(&text).into() }, html })
    }

    fn required_name(&mut self) -> Result<Label> {
        self.name().ok_or_else(|| self.expected("a name"))
    }

    /// Gives the nodes in it. `default` is the label of an edge that has none.
    fn block(&mut self, mut default: Option<Label>, depth: usize) -> Result<Vec<usize>> {
        at_most(depth, MAX_DEPTH, "levels of subgraphs")?;
        self.expect("{")?;
        let mut nodes = Vec::new();
        while !self.eat("}") {
            if self.eat(";") {
                continue;
            }
            if self.eat("edge") {
                default = self.attributes()?.or(default);
            } else if self.eat("node") || self.eat("graph") {
                self.attributes()?;
            } else if self.sees(1, "=") {
                self.attribute()?;
            } else {
                nodes.extend(self.chain(default.as_ref(), depth)?);
            }
        }
        Ok(nodes.into_iter().unique().collect())
    }

    /// A statement of nodes, or of edges between them. Gives the nodes.
    fn chain(&mut self, default: Option<&Label>, depth: usize) -> Result<Vec<usize>> {
        let mut ends = vec![self.end(default, depth)?];
        while self.eat("->") {
            ends.push(self.end(default, depth)?);
        }
        let (line, label) = (self.line, self.attributes()?);
        if let ([nodes], Some(label)) = (&ends[..], &label) {
            for &node in nodes {
                self.graph.nodes[node] = Some(label.clone());
            }
        }
        for (&from, &to) in ends.iter().tuple_windows().flat_map(|(from, to)| from.iter().cartesian_product(to)) {
            self.graph.edges.push(Edge { line, from, to, label: label.as_ref().or(default).cloned() });
            at_most(self.graph.edges.len(), MAX_EDGES, "transitions")?;
        }
        Ok(ends.concat())
    }

    fn end(&mut self, default: Option<&Label>, depth: usize) -> Result<Vec<usize>> {
        if self.eat("subgraph") {
            self.name();
        } else if !self.sees(0, "{") {
            return self.nodes();
        }
        self.block(default.cloned(), depth + 1)
    }

    fn nodes(&mut self) -> Result<Vec<usize>> {
        let mut nodes = Vec::new();
        while nodes.is_empty() || self.eat(",") {
            let name = self.name().ok_or_else(|| self.expected("a state or `}`"))?;
            at_most(name.text.len(), MAX_LABEL_BYTES, "bytes in the name of a state")?;
            let entry = self.graph.nodes.entry(name.text.to_string());
            nodes.push(entry.index());
            entry.or_default();
            at_most(self.graph.nodes.len(), MAX_NODES, "states")?;
            // A port only says where to draw the arrow.
            while self.eat(":") {
                self.required_name()?;
            }
        }
        Ok(nodes)
    }

    /// Gives the label.
    fn attributes(&mut self) -> Result<Option<Label>> {
        let mut label = None;
        while self.eat("[") {
            while !self.eat("]") {
                label = self.attribute()?.or(label);
                while self.eat(",") || self.eat(";") {}
            }
        }
        at_most(label.as_ref().map_or(0, |label: &Label| label.text.len()), MAX_LABEL_BYTES, "bytes in one label")?;
        Ok(label)
    }

    fn attribute(&mut self) -> Result<Option<Label>> {
        let key = self.required_name()?;
        self.expect("=")?;
        Ok(Some(self.required_name()?).filter(|_| &*key.text == "label"))
    }
}

fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars().filter(|&c| c != '\r');
    while let Some(c) = characters.next() {
        match (c == '\\').then(|| characters.next()).flatten() {
            None => plain.push(c),
            Some('\n') => {}
            Some('n' | 'l' | 'r') => plain.push('\n'),
            Some(protected @ ('"' | '\\')) => plain.push(protected),
            Some(other) => plain.extend([c, other]),
        }
    }
    plain
}
