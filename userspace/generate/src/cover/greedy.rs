//! Builds a complete array a row at a time, and learns on the way which tuples the constraints rule out.

use std::cmp::Reverse;

use fastrand::Rng;
use itertools::Itertools;

use super::oracle::Oracle;
use super::tuples::Tuples;
use super::{Cell, FREE, Row, Symbol, write};
use crate::{Result, below};

/// Past this much work on constraints, a cell takes only symbols that need no other cell to change.
const SOLVER_ALLOWANCE: u64 = 600_000_000;

/// Completes the `outline`, whose rows may have free cells, and adds rows until every `wanted` tuple is covered.
/// Tuples that no allowed row can hold stop being wanted.
pub fn build(
    tuples: &Tuples,
    oracle: &mut Oracle,
    wanted: &mut [bool],
    outline: Vec<Row>,
    rng: &mut Rng,
) -> Result<Vec<Row>> {
    let missing = wanted.to_vec();
    let gaps = tuples.sets.iter().map(|set| missing[set.tuples()].iter().filter(|&&is| is).count() as u32).collect();
    let mut builder = Builder { tuples, oracle, missing, gaps, rng };
    let mut rows = builder.complete(outline);
    while let Some(neediest) = builder.neediest_set() {
        for set in (neediest..tuples.sets.len()).chain(0..neediest) {
            if let Some(row) = builder.row_for(set, wanted)? {
                rows.push(row);
                break;
            }
        }
    }
    Ok(rows)
}

struct Builder<'a, 'c> {
    tuples: &'a Tuples,
    oracle: &'a mut Oracle<'c>,
    missing: Vec<bool>,
    /// How many tuples are missing in each set.
    gaps: Vec<u32>,
    rng: &'a mut Rng,
}

impl Builder<'_, '_> {
    fn neediest_set(&self) -> Option<usize> {
        self.gaps.iter().position_max().filter(|&set| self.gaps[set] > 0)
    }

    fn strike(&mut self, set: usize, tuple: usize) {
        self.gaps[set] -= u32::from(std::mem::take(&mut self.missing[tuple]));
    }

    /// Strikes the tuples that the row holds in cells that are not free.
    fn record(&mut self, row: &[Symbol]) {
        let whole = !row.contains(&FREE);
        for (index, set) in self.tuples.sets.iter().enumerate() {
            if self.gaps[index] > 0 && (whole || set.columns().all(|column| row[column] != FREE)) {
                self.strike(index, set.tuple_in(row));
            }
        }
    }

    /// Frees the cells that break constraints, and only then fills: a free cell should add what no other row has.
    fn complete(&mut self, outline: Vec<Row>) -> Vec<Row> {
        let mut drafts = Vec::new();
        for mut row in outline {
            let mut witness = row.iter().map(|&symbol| if symbol == FREE { 0 } else { symbol }).collect();
            if self.oracle.work < 2 * SOLVER_ALLOWANCE && self.oracle.adjust(&mut witness, &[], &chosen(&row), self.rng)
            {
                row.iter_mut()
                    .zip(&witness)
                    .filter(|(cell, allowed)| **cell != **allowed)
                    .for_each(|(cell, _)| *cell = FREE);
                self.record(&row);
                drafts.push((row, witness));
            }
        }
        drafts.into_iter().map(|(row, witness)| self.fill(row, witness)).collect()
    }

    /// A row with one of the set's missing tuples, if any is allowed.
    fn row_for(&mut self, index: usize, wanted: &mut [bool]) -> Result<Option<Row>> {
        let set = &self.tuples.sets[index];
        let range = set.tuples();
        let start = range.start + below(self.rng, range.len());
        for tuple in (start..range.end).chain(range.start..start) {
            if self.missing[tuple] {
                if let Some(row) = self.row_around(&set.cells(tuple))? {
                    return Ok(Some(row));
                }
                wanted[tuple] = false;
                self.strike(index, tuple);
            }
        }
        Ok(None)
    }

    fn row_around(&mut self, tuple: &[Cell]) -> Result<Option<Row>> {
        let mut witness = vec![0; self.tuples.levels.len()];
        if !self.oracle.witness(&mut witness, tuple)? {
            return Ok(None);
        }
        let mut row = vec![FREE; witness.len()];
        write(&mut row, tuple);
        Ok(Some(self.fill(row, witness)))
    }

    /// Gives each free cell the allowed symbol that covers most. `witness` is an allowed row that agrees with `row`.
    fn fill(&mut self, mut row: Row, mut witness: Row) -> Row {
        let free = row.iter().positions(|&symbol| symbol == FREE);
        let order = free.map(|column| (Reverse(self.tuples.levels[column]), self.rng.u32(..), column)).sorted();
        for (.., column) in order {
            let mut merits = self.merits(&row, column);
            while let Some(best) = merits.iter().position_max() {
                if self.admits(&row, &mut witness, (column, best as Symbol)) {
                    break;
                }
                merits[best] = 0;
            }
            row[column] = witness[column];
        }
        self.record(&row);
        row
    }

    /// For each symbol, how many missing tuples it would cover; the low half is random and never 0, to break ties.
    fn merits(&mut self, row: &[Symbol], column: usize) -> Vec<u64> {
        let mut merits = (0..self.tuples.levels[column]).map(|_| u64::from(self.rng.u32(..) | 1)).collect_vec();
        for (first, step) in self.tuples.sets_with(column).filter_map(|set| set.line(row, column)) {
            for (symbol, merit) in merits.iter_mut().enumerate() {
                *merit += u64::from(self.missing[first + symbol * step]) << 32;
            }
        }
        merits
    }

    /// Moves the witness to one that also holds this cell, if it finds one.
    fn admits(&mut self, row: &[Symbol], witness: &mut Row, (column, symbol): Cell) -> bool {
        let before = std::mem::replace(&mut witness[column], symbol);
        if before == symbol || self.oracle.allows(witness, column) {
            return true;
        }
        witness[column] = before;
        self.oracle.work < SOLVER_ALLOWANCE
            && self.oracle.adjust(witness, &[chosen(row), vec![(column, symbol)]].concat(), &[], self.rng)
    }
}

fn chosen(row: &[Symbol]) -> Vec<Cell> {
    row.iter().copied().enumerate().filter(|&(_, symbol)| symbol != FREE).collect()
}
