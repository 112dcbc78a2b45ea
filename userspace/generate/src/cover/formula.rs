//! Constraints on a row, free of names and types.

use super::Symbol;

#[derive(Clone, Debug)]
pub enum Formula {
    /// The column holds one of the symbols that are marked.
    In(usize, Vec<bool>),
    /// The symbol of the first column ranks below that of the second. Each column comes with the ranks of its symbols.
    Below([(usize, Vec<usize>); 2]),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
    AtMostOne(Vec<Formula>),
}

impl Formula {
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn implies(self, consequence: Self) -> Self {
        Self::Any(vec![self.negated(), consequence])
    }

    pub fn holds(&self, row: &[Symbol]) -> bool {
        match self {
            Self::In(column, marked) => marked[usize::from(row[*column])],
            Self::Below([(a, ours), (b, theirs)]) => ours[usize::from(row[*a])] < theirs[usize::from(row[*b])],
            Self::Not(inner) => !inner.holds(row),
            Self::All(parts) => parts.iter().all(|part| part.holds(row)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(row)),
            Self::AtMostOne(parts) => parts.iter().filter(|part| part.holds(row)).nth(1).is_none(),
        }
    }

    /// The column of each term, repeats included.
    pub fn columns(&self) -> Vec<usize> {
        match self {
            Self::In(column, _) => vec![*column],
            Self::Below([(a, _), (b, _)]) => vec![*a, *b],
            Self::Not(inner) => inner.columns(),
            Self::All(parts) | Self::Any(parts) | Self::AtMostOne(parts) => {
                parts.iter().flat_map(Self::columns).collect()
            }
        }
    }

    /// The same for columns that keep only these symbols, numbered anew.
    pub fn restricted(&self, kept: &[Vec<Symbol>]) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.restricted(kept)).collect();
        match self {
            Self::In(column, marked) => Self::In(*column, pick(marked, &kept[*column])),
            Self::Below(sides) => {
                Self::Below(sides.each_ref().map(|(column, ranks)| (*column, pick(ranks, &kept[*column]))))
            }
            Self::Not(inner) => inner.restricted(kept).negated(),
            Self::All(parts) => Self::All(each(parts)),
            Self::Any(parts) => Self::Any(each(parts)),
            Self::AtMostOne(parts) => Self::AtMostOne(each(parts)),
        }
    }
}

fn pick<T: Copy>(by_symbol: &[T], symbols: &[Symbol]) -> Vec<T> {
    symbols.iter().map(|&symbol| by_symbol[usize::from(symbol)]).collect()
}
