//! From text to a syntax tree. Line breaks mean nothing, and no word is reserved.

pub mod ast;
mod declaration;
mod expression;
mod lengths;
mod literal;
mod parser;
mod rule;
mod scenario;
pub mod script;
mod token;
mod walk;

use crate::diagnostic::Result;
use crate::source::{Sources, Span};
pub use declaration::MAX_USES;
use parser::Parser;
pub use scenario::STEPS;

/// The examples of an embedded file are read only if they are wanted.
pub fn parse_file(sources: &Sources, file: usize, examples: bool) -> Result<ast::File> {
    Parser::new(sources, sources.whole(file), examples || !sources.is_embedded(file))?.file(sources.is_scenario(file))
}

/// Parses a stretch of source that holds one expression and nothing else.
pub fn parse_expression(sources: &Sources, span: Span) -> Result<ast::Expr> {
    let mut parser = Parser::new(sources, span, true)?;
    let expression = parser.expression()?;
    if parser.at_end() { Ok(expression) } else { Err(parser.unexpected("the end of the expression")) }
}

/// The same for a requirement, a handler or a declaration.
pub fn parse_item(sources: &Sources, span: Span) -> Result<ast::Item> {
    let mut parser = Parser::new(sources, span, true)?;
    let item = parser.item()?;
    if parser.at_end() { Ok(item) } else { Err(parser.unexpected("the end of the item")) }
}
