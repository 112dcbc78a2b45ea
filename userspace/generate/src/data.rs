//! Test data: classes of a field's values, their combinations, weighted draws, and smaller versions of what failed.

use std::ops::RangeInclusive;
use std::str::FromStr;

use itertools::Itertools;

use crate::cover::{Model, Options, Syntax};
use crate::{Error, Result, below};

/// How often one stretch between two cuts is divided further.
const MOST_SPLITS: usize = 4;
/// A sequence is cut into this many parts at most when it is reduced.
const PARTS: usize = 16;

/// Divides `0..=most` into equivalence classes. One begins at each of the `cuts`, and wherever bisection finds that
/// `kind` changes between two of them.
pub fn classes<K: PartialEq>(
    most: u64,
    cuts: impl IntoIterator<Item = u64>,
    mut kind: impl FnMut(u64) -> K,
) -> Vec<RangeInclusive<u64>> {
    let starts = cuts.into_iter().filter(|&cut| cut <= most).chain([0]).sorted().dedup().collect_vec();
    let ends = starts.iter().skip(1).map(|next| next - 1).chain([most]);
    let mut classes = Vec::new();
    for (mut first, last) in starts.iter().copied().zip(ends) {
        for _ in 0..MOST_SPLITS {
            let own = kind(first);
            if first == last || kind(last) == own {
                break;
            }
            let (mut inside, mut outside) = (first, last);
            while outside - inside > 1 {
                let middle = inside.midpoint(outside);
                *if kind(middle) == own { &mut inside } else { &mut outside } = middle;
            }
            classes.push(first..=inside);
            first = outside;
        }
        classes.push(first..=last);
    }
    classes
}

/// Rows of a choice for each parameter, in which all choices of any `strength` parameters meet.
pub fn combinations(levels: &[usize], strength: usize) -> Result<Vec<Vec<usize>>> {
    if levels.is_empty() {
        return Ok(Vec::new());
    }
    let text =
        levels.iter().enumerate().map(|(column, &level)| format!("p{column}: {}\n", (0..level).join(","))).join("");
    let model = Model::from_pict(&text, Syntax::default())?;
    let array = model.cover(Options { strength: strength.min(levels.len()), seed: 0, effort: 0 })?;
    Ok(array.rows.iter().map(|row| row.iter().filter_map(|choice| choice.parse().ok()).collect()).collect())
}

/// What a random draw gives a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Draw {
    /// The value that it has in a plain message.
    Usual,
    Boundary,
    Any,
}

/// The odds of each [`Draw`], in its order.
#[derive(Clone, Copy, Debug)]
pub struct Weights([u16; 3]);

impl Default for Weights {
    fn default() -> Self {
        Self([2, 1, 1])
    }
}

impl Weights {
    pub fn draw(self, rng: &mut fastrand::Rng) -> Draw {
        let [usual, boundary, any] = self.0.map(usize::from);
        match below(rng, usual + boundary + any) {
            lot if lot < usual => Draw::Usual,
            lot if lot < usual + boundary => Draw::Boundary,
            _ => Draw::Any,
        }
    }
}

impl FromStr for Weights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let odds: Option<Vec<u16>> = text.split(',').map(|odds| odds.trim().parse().ok()).collect();
        let odds = odds.and_then(|odds| odds.try_into().ok()).filter(|odds| *odds != [0; 3]);
        odds.map(Self)
            .ok_or_else(|| Error::Unsuitable("give three numbers up to 65535, not all zero, as in 2,1,1".into()))
    }
}

/// Shorter versions of a sequence, the shortest first, as delta debugging tries them: each part alone, then all but
/// each part. Those of a short sequence include all that lack one item.
pub fn reductions<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    if items.len() < 2 {
        return Vec::new();
    }
    let parts = items.chunks(items.len().div_ceil(PARTS)).collect_vec();
    let without = |left_out: usize| [parts[..left_out].concat(), parts[left_out + 1..].concat()].concat();
    let complements = (0..parts.len()).filter(|_| parts.len() > 2).map(without);
    parts.iter().map(|part| part.to_vec()).chain(complements).collect()
}

/// Smaller numbers, the smallest first. Taking the first that still fails, again and again, ends at a threshold.
pub fn smaller_numbers(number: u64) -> Vec<u64> {
    let powers = (0..64).map(|bit| 1 << bit).take_while(|&power| power <= number);
    let smaller = powers.flat_map(|power| [power, number - power]).chain([0]).filter(|&other| other < number);
    smaller.sorted().dedup().collect()
}
