//! What a path knows of single bits. Flags and stored state are packed into words, so one test can stand for many.

use crate::ir::BinOp::{And, Eq, Ne, Or, Shl, Shr};
use crate::ir::Operand::Const;
use crate::ir::{Builder, Expr, Operand};

/// How far definitions are followed.
const DEPTH: u32 = 8;

/// The value `(word & mask) >> shift`.
#[derive(Clone, Copy)]
pub struct Field {
    word: Operand,
    mask: u64,
    shift: u32,
}

impl Field {
    /// An operand as a field of the earliest word that has its bits.
    pub fn of(operand: Operand, b: &Builder) -> Self {
        let mut field = Self { word: operand, mask: u64::MAX, shift: 0 };
        loop {
            let Self { word, mask, shift } = field;
            field = match b.definition(word) {
                Some(Expr::Binary(And, word, Const(kept))) => Self { word, mask: mask & kept, shift },
                Some(Expr::Binary(Shr, word, Const(by @ ..64))) if shift + (by as u32) < 64 => {
                    Self { word, mask: mask << by, shift: shift + by as u32 }
                }
                Some(Expr::Binary(Or, word, other)) if possible(other, b, DEPTH) & mask == 0 => Self { word, ..field },
                Some(Expr::Binary(Or, other, word)) if possible(other, b, DEPTH) & mask == 0 => Self { word, ..field },
                _ => return Self { mask: mask & possible(word, b, DEPTH), ..field },
            };
        }
    }

    pub fn greatest(self) -> u64 {
        self.mask >> self.shift
    }
}

/// The bits that an operand may have set.
fn possible(operand: Operand, b: &Builder, depth: u32) -> u64 {
    let of = |part| possible(part, b, depth - 1);
    match (operand, b.definition(operand).filter(|_| depth > 0)) {
        (Const(value), _) => value,
        _ if b.is_bit(operand) => 1,
        (_, Some(Expr::Binary(And, x, y))) => of(x) & of(y),
        (_, Some(Expr::Binary(Or, x, y))) => of(x) | of(y),
        (_, Some(Expr::Binary(Shl, x, Const(by @ ..64)))) => of(x) << by,
        (_, Some(Expr::Binary(Shr, x, Const(by @ ..64)))) => of(x) >> by,
        (_, Some(Expr::Read { size, .. } | Expr::Fact { size, .. })) => crate::ir::low_bits(8 * u32::from(size)),
        _ => u64::MAX,
    }
}

#[derive(Clone)]
struct Known {
    word: Operand,
    mask: u64,
    value: u64,
    untested: u64,
}

#[derive(Clone, Default)]
pub struct KnownBits(Vec<Known>);

impl KnownBits {
    pub fn learn(&mut self, Field { word, mask, shift }: Field, value: u64, proven: bool) {
        let index = self.0.iter().position(|known| known.word == word).unwrap_or(self.0.len());
        self.0.extend((index == self.0.len()).then_some(Known { word, mask: 0, value: 0, untested: 0 }));
        let known = &mut self.0[index];
        known.untested |= if proven { 0 } else { mask & !known.mask };
        (known.mask, known.value) = (known.mask | mask, known.value | value << shift & mask);
    }

    /// The constant that an operand is by what is known, or else itself.
    pub fn simplest(&self, operand: Operand, b: &Builder) -> Operand {
        let (subject, compared) = match b.definition(operand) {
            Some(Expr::Binary(op @ (Eq | Ne), subject, Const(constant))) => (subject, Some((op, constant))),
            _ => (operand, None),
        };
        let Field { word, mask, shift } = Field::of(subject, b);
        let (known, value) = match (word, self.0.iter().find(|known| known.word == word)) {
            (Const(value), _) => (mask, value),
            (_, found) => found.map_or((0, 0), |found| (found.mask & mask, found.value)),
        };
        let value = (value & known) >> shift;
        match compared {
            None if known == mask => Const(value),
            Some((op, constant)) if known == mask => Const(op.apply(value, constant)),
            Some((op, constant)) if (constant ^ value) & known >> shift != 0 => Const((op == Ne).into()),
            _ => operand,
        }
    }

    /// One condition for each word of which something is taken for granted.
    pub fn take_tests(&mut self, b: &mut Builder) -> Vec<Operand> {
        let test = |known: &mut Known| {
            let untested = std::mem::take(&mut known.untested);
            let whole = untested == possible(known.word, b, DEPTH);
            let bits = if whole { known.word } else { b.and(known.word, untested) };
            b.binary(Eq, bits, known.value & untested)
        };
        self.0.iter_mut().filter(|known| known.untested != 0).map(test).collect()
    }
}
