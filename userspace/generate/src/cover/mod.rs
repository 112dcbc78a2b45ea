//! Covering arrays: few rows that hold every allowed combination of the values of any `t` parameters.
//!
//! ```
//! use wirejudge_generate::cover::{Model, Options, Syntax};
//!
//! let model = Model::from_pict("Family: 4, 6\nTransport: TCP, UDP\nTagged: yes, no", Syntax::default())?;
//! assert_eq!(model.cover(Options::default())?.rows.len(), 4);
//! # Ok::<(), wirejudge_generate::Error>(())
//! ```

mod construct;
mod formula;
mod greedy;
mod ledger;
mod model;
mod oracle;
mod pict;
mod plan;
mod shrink;
mod tree;
mod tuples;

pub use model::{Array, Model};
pub use pict::Syntax;

pub const MAX_STRENGTH: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many parameters each combination has.
    pub strength: usize,
    pub seed: u64,
    /// How long to search for a smaller array. Work grows in proportion, and 0 means no search.
    pub effort: u16,
}

impl Default for Options {
    fn default() -> Self {
        Self { strength: 2, seed: 0, effort: 10 }
    }
}

/// A value of a parameter, by its position. Parameters are columns.
type Symbol = u16;
type Row = Vec<Symbol>;
/// A column and what it holds.
type Cell = (usize, Symbol);
/// Stands in a cell that has no symbol yet.
const FREE: Symbol = Symbol::MAX;

fn write(row: &mut [Symbol], cells: &[Cell]) {
    for &(column, symbol) in cells {
        row[column] = symbol;
    }
}
