//! The types of parameters, and what a comparison means for each of their values.

use std::cmp::Ordering;

use itertools::Itertools;

use super::Syntax;
use crate::cover::formula::Formula;
use crate::cover::model::Parameter;

/// A value as constraints see it.
#[derive(PartialEq, PartialOrd)]
pub enum Datum {
    /// With its whole part, which tells apart the large integers that round to one float.
    Number(f64, i128),
    Text(String),
}

impl Datum {
    pub fn number(text: &str) -> Option<Self> {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite())?;
        Some(Self::Number(number, text.parse().unwrap_or(number as i128)))
    }

    /// Only a value's first name counts, without its prefix. A parameter is numeric if all its values are.
    pub fn of(parameter: &Parameter, syntax: Syntax) -> Vec<Self> {
        let names =
            parameter.values.iter().map(|it| it.names[0].strip_prefix(syntax.negative).unwrap_or(&it.names[0]).trim());
        let numbers: Option<_> = names.clone().map(Self::number).collect();
        numbers.unwrap_or_else(|| names.map(|name| Self::Text(syntax.fold(name))).collect())
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Number(..) => "a number",
            Self::Text(_) => "text",
        }
    }
}

pub type Relation = fn(Ordering) -> bool;

pub const RELATIONS: [(&str, Relation); 6] = [
    ("=", Ordering::is_eq),
    ("<>", Ordering::is_ne),
    ("<", Ordering::is_lt),
    ("<=", Ordering::is_le),
    (">", Ordering::is_gt),
    (">=", Ordering::is_ge),
];

/// For each of the values, whether it stands in this relation to `other`.
pub fn compare(values: &[Datum], relation: Relation, other: &Datum) -> Vec<bool> {
    values.iter().map(|value| value.partial_cmp(other).is_some_and(relation)).collect()
}

/// That the value of one column stands in this relation to the value of another, of the same type.
pub fn relate(data: &[Vec<Datum>], relation: Relation, columns: [usize; 2]) -> Formula {
    let all = columns.iter().flat_map(|&column| &data[column]);
    let sorted = all.sorted_by(|a, b| a.partial_cmp(b).expect("numbers are finite")).collect_vec();
    let rank = |datum| sorted.partition_point(|&other| other < datum);
    let [left, right] = columns.map(|column| (column, data[column].iter().map(rank).collect_vec()));
    let sides = [(Ordering::Less, [left.clone(), right.clone()]), (Ordering::Greater, [right, left])];
    // Of the two ways to be unequal, those for which the relation says the opposite of what it does for equal values.
    let exceptions = sides.into_iter().filter(|(order, _)| relation(*order) != relation(Ordering::Equal));
    let exception = Formula::Any(exceptions.map(|(_, sides)| Formula::Below(sides)).collect());
    if relation(Ordering::Equal) { exception.negated() } else { exception }
}
