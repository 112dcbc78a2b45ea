//! Parses constraints into formulas. `NOT` binds tighter than `AND`, and `AND` than `OR`.

use std::cmp::Ordering;

use wildmatch::WildMatch;

use super::Reader;
use super::term::{Datum, RELATIONS, Relation, compare, relate};
use super::token::{Kind, Token};
use crate::cover::formula::Formula;
use crate::error::{at_most, excerpt};
use crate::{Error, Result};

const MAX_DEPTH: usize = 100;
const MAX_COMPARISONS: usize = 5_000_000;
/// About how many comparisons it takes to rank one value among those of two parameters.
const PER_RANK: usize = 10;

pub fn read(reader: &mut Reader, tokens: &[Token]) -> Result<()> {
    let data: Vec<_> = reader.model.parameters.iter().map(|parameter| Datum::of(parameter, reader.syntax)).collect();
    let mut parser = Parser { reader, data: &data, tokens, line: 0, comparisons: 0 };
    while !parser.tokens.is_empty() {
        parser.constraint()?;
    }
    Ok(())
}

struct Parser<'a> {
    reader: &'a mut Reader,
    /// The values of each column.
    data: &'a [Vec<Datum>],
    tokens: &'a [Token],
    /// Of the last token taken.
    line: usize,
    comparisons: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, kind: Kind, fits: impl Fn(&str) -> bool) -> Option<&'a str> {
        let (token, rest) = self.tokens.split_first().filter(|(token, _)| token.kind == kind && fits(&token.text))?;
        (self.tokens, self.line) = (rest, token.line);
        Some(&token.text)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.take(Kind::Bare, |text| text.eq_ignore_ascii_case(word)).is_some()
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        match self.tokens.first() {
            Some(token) => Error::at(token.line, format!("expected {what}, found `{}`", excerpt(&token.text))),
            None => Error::at(self.line, format!("expected {what}, found the end of the model")),
        }
    }

    fn constraint(&mut self) -> Result<()> {
        let conditional = self.eat("IF");
        let mut formula = self.any(0)?;
        if conditional {
            self.expect("THEN")?;
            let consequence = self.any(0)?;
            if self.eat("ELSE") {
                let alternative = formula.clone().negated().implies(self.any(0)?);
                self.reader.model.constraints.push(alternative);
            }
            formula = formula.implies(consequence);
        }
        self.reader.model.constraints.push(formula);
        self.expect(";")
    }

    fn any(&mut self, depth: usize) -> Result<Formula> {
        self.joined("OR", Formula::Any, |parser| parser.joined("AND", Formula::All, |parser| parser.clause(depth)))
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Formula>) -> Formula,
        part: impl Fn(&mut Self) -> Result<Formula>,
    ) -> Result<Formula> {
        let mut parts = vec![part(self)?];
        while self.eat(word) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn clause(&mut self, depth: usize) -> Result<Formula> {
        at_most(depth, MAX_DEPTH, "levels of nesting in a constraint")?;
        if self.eat("NOT") {
            Ok(self.clause(depth + 1)?.negated())
        } else if self.eat("(") {
            let inner = self.any(depth + 1)?;
            self.expect(")").map(|()| inner)
        } else if self.eat("IsNegative") {
            self.is_negative()
        } else if self.eat("IsPositive") {
            Ok(self.is_negative()?.negated())
        } else {
            let column = self.parameter()?.ok_or_else(|| self.expected("a parameter in square brackets"))?;
            if self.eat("NOT") { Ok(self.membership(column)?.negated()) } else { self.term(column) }
        }
    }

    /// Of the parameter in parentheses, or of any parameter if they are empty.
    fn is_negative(&mut self) -> Result<Formula> {
        self.expect("(")?;
        let words: Vec<_> = std::iter::from_fn(|| self.take(Kind::Bare, |word| word != ")")).collect();
        let named =
            if words.is_empty() { self.parameter()? } else { Some(self.reader.column(self.line, &words.join(" "))?) };
        self.expect(")")?;
        let columns = named.map_or(0..self.data.len(), |column| column..column + 1);
        let term = |column: usize| {
            self.charge(column, 1)?;
            let values = &self.reader.model.parameters[column].values;
            Ok(Formula::In(column, values.iter().map(|value| value.negative).collect()))
        };
        columns.map(term).collect::<Result<_>>().map(Formula::Any)
    }

    fn parameter(&mut self) -> Result<Option<usize>> {
        self.take(Kind::Parameter, |_| true).map(|name| self.reader.column(self.line, name)).transpose()
    }

    fn term(&mut self, column: usize) -> Result<Formula> {
        let Some((sign, relation)) = RELATIONS.into_iter().find(|(sign, _)| self.eat(sign)) else {
            return self.membership(column);
        };
        let Some(other) = self.parameter()? else {
            return self.against_literal(column, relation, matches!(sign, "=" | "<>"));
        };
        self.check_type(column, &self.data[other][0])?;
        self.charge(column, PER_RANK)?;
        self.charge(other, PER_RANK)?;
        Ok(relate(self.data, relation, [column, other]))
    }

    fn membership(&mut self, column: usize) -> Result<Formula> {
        if self.eat("IN") {
            self.expect("{")?;
            let any = self.joined(",", Formula::Any, |parser| parser.against_literal(column, Ordering::is_eq, true))?;
            return self.expect("}").map(|()| any);
        }
        if !self.eat("LIKE") {
            return Err(self.expected("`=`, `<>`, `<`, `<=`, `>`, `>=`, `IN` or `LIKE`"));
        }
        let pattern = self.take(Kind::Text, |_| true).ok_or_else(|| self.expected("a pattern in quotes"))?;
        self.check_type(column, &Datum::Text(String::new()))?;
        self.charge(column, 1 + pattern.len())?;
        let pattern = WildMatch::new(&self.reader.syntax.fold(pattern));
        let matches = |value: &Datum| matches!(value, Datum::Text(text) if pattern.matches(text));
        Ok(Formula::In(column, self.data[column].iter().map(matches).collect()))
    }

    fn against_literal(&mut self, column: usize, relation: Relation, names_a_value: bool) -> Result<Formula> {
        let (written, datum) = if let Some(text) = self.take(Kind::Text, |_| true) {
            (text, Datum::Text(self.reader.syntax.fold(text)))
        } else {
            let number = self.take(Kind::Bare, |word| Datum::number(word).is_some());
            number.zip(number.and_then(Datum::number)).ok_or_else(|| self.expected("a number, or text in quotes"))?
        };
        self.check_type(column, &datum)?;
        self.charge(column, 1)?;
        if names_a_value && !self.data[column].contains(&datum) {
            let (line, model) = (self.line, &mut self.reader.model);
            let name = excerpt(&model.parameters[column].name);
            model.warnings.push(format!("line {line}: `{name}` has no value `{}`", excerpt(written)));
        }
        Ok(Formula::In(column, compare(&self.data[column], relation, &datum)))
    }

    fn check_type(&self, column: usize, other: &Datum) -> Result<()> {
        let (name, ours, theirs) =
            (&self.reader.model.parameters[column].name, self.data[column][0].kind(), other.kind());
        if ours == theirs {
            return Ok(());
        }
        Err(Error::at(self.line, format!("`{name}` is {ours}, and cannot be compared with {theirs}")))
    }

    fn charge(&mut self, column: usize, times: usize) -> Result<()> {
        self.comparisons += self.data[column].len() * times;
        at_most(self.comparisons, MAX_COMPARISONS, "comparisons of values in the constraints")
    }
}
