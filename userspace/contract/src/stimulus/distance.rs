//! How far a frame is from making a condition true, as a number that a search can bring down to zero.

use foldhash::HashMap;

use super::workshop::Workshop;
use crate::hir::{Id, Op, Type, uses};
use crate::syntax::ast::{Operator, Quantifier};

/// What a comparison that is not met costs, besides the gap between its sides, which counts for as much at most.
const MISS: u64 = 1 << 40;
const FARTHEST: u64 = 1 << 56;
/// A part that lies deeper in a condition is only true or false.
const MOST_DEPTH: u32 = 24;

/// What to make of the parts of a condition that read state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// None is known, as when a test begins.
    Fresh,
    /// They are as needed.
    Granted,
}

/// An expression that is never unknown, and about the most that it can be.
#[derive(Clone, Copy)]
struct Distance(Id, u64);

/// One walk over a condition. An `if` asks about its own condition both ways, so each answer is kept.
struct Survey {
    state: State,
    done: HashMap<(Id, bool), Option<Distance>>,
}

impl Workshop<'_> {
    /// `None` if the condition is plainly never true.
    pub fn distance(&mut self, condition: Id, state: State) -> Option<Id> {
        self.measure(condition, true, &mut Survey { state, done: HashMap::default() }, 0).map(|Distance(id, _)| id)
    }

    fn measure(&mut self, id: Id, wanted: bool, survey: &mut Survey, depth: u32) -> Option<Distance> {
        if let Some(&distance) = survey.done.get(&(id, wanted)) {
            return distance;
        }
        let (op, args, state) = (self.hir()[id].op, self.hir()[id].args.clone(), survey.state);
        let mut part = |this: &mut Self, part: Id, wanted: bool| this.measure(part, wanted, survey, depth + 1);
        let distance = match (op, &args[..]) {
            _ if depth == MOST_DEPTH => self.atom(id, wanted, state),
            (Op::Not, &[inner]) => part(self, inner, !wanted),
            (Op::Binary(operator @ (Operator::And | Operator::Or | Operator::Implies)), &[a, b]) => {
                let (a, b) = (part(self, a, wanted != (operator == Operator::Implies)), part(self, b, wanted));
                if wanted == (operator == Operator::And) { self.both(a, b) } else { self.nearer(a, b) }
            }
            (Op::If, &[condition, then, otherwise]) => {
                let [then, otherwise] = [(true, then), (false, otherwise)].map(|(taken, branch)| {
                    let (taken, branch) = (part(self, condition, taken), part(self, branch, wanted));
                    self.both(taken, branch)
                });
                self.nearer(then, otherwise)
            }
            (Op::Quantified(quantifier, level), &[list, body]) if self.hir()[list].uses & uses::STATE == 0 => {
                let body = part(self, body, wanted);
                if wanted == (quantifier == Quantifier::Any) {
                    body.map(|body| self.for_some(level, list, body))
                } else {
                    let body = body.unwrap_or_else(|| Distance(self.number(MISS), MISS));
                    Some(self.for_each(level, list, body))
                }
            }
            _ => self.atom(id, wanted, state),
        };
        *survey.done.entry((id, wanted)).or_insert(distance)
    }

    fn atom(&mut self, id: Id, wanted: bool, state: State) -> Option<Distance> {
        let zero = self.number(0);
        if state == State::Granted && self.hir()[id].uses & uses::STATE != 0 {
            return Some(Distance(zero, 0));
        }
        let id = self.fresh(id)?;
        if let Some([value, ..]) = (self.hir()[id].free == 0).then(|| crate::lower::constant(self.hir(), id)).flatten()
        {
            return ((value != 0) == wanted).then_some(Distance(zero, 0));
        }
        let (miss, gap) = (self.number(MISS), self.gap(id));
        let missed = self.arithmetic(Operator::Add, miss, gap);
        let distance = if wanted { self.choose(id, zero, missed) } else { self.choose(id, missed, zero) };
        Some(Distance(self.or_else(distance, 3 * MISS), 3 * MISS))
    }

    /// Between the sides of a comparison of numbers.
    fn gap(&mut self, comparison: Id) -> Id {
        let [zero, half, shift] = [0, MISS / 2, (65 - MISS.ilog2()).into()].map(|value| self.number(value));
        let hir = &mut self.checker.hir;
        let (Op::Binary(_), &[a, b]) = (hir[comparison].op, &hir[comparison].args[..]) else { return zero };
        if !hir[a].ty.is_number() && hir[a].ty != Type::Duration {
            return zero;
        }
        let [a, b] = [a, b].map(|side| hir.node(Op::Convert(0), Type::Int, &[side]));
        let (ahead, behind) = (self.arithmetic(Operator::Subtract, a, b), self.arithmetic(Operator::Subtract, b, a));
        let is_behind = self.checker.hir.logic(Operator::Less, ahead, zero);
        let gap = self.choose(is_behind, behind, ahead);
        let gap = self.checker.hir.node(Op::Convert(0), Type::Wide, &[gap]);
        let is_small = self.checker.hir.logic(Operator::Less, gap, half);
        // A large one is told by its leading bits.
        let coarse = self.checker.hir.node(Op::Binary(Operator::ShiftRight), Type::Wide, &[gap, shift]);
        let [gap, coarse] = [gap, coarse].map(|gap| self.checker.hir.node(Op::Convert(0), Type::Int, &[gap]));
        let coarse = self.arithmetic(Operator::Add, half, coarse);
        self.choose(is_small, gap, coarse)
    }

    fn both(&mut self, a: Option<Distance>, b: Option<Distance>) -> Option<Distance> {
        let (Distance(a, most_a), Distance(b, most_b)) = (a?, b?);
        Some(Distance(self.arithmetic(Operator::Add, a, b), (most_a + most_b).min(FARTHEST)))
    }

    fn nearer(&mut self, a: Option<Distance>, b: Option<Distance>) -> Option<Distance> {
        let (Some(Distance(first, most_first)), Some(Distance(second, most_second))) = (a, b) else { return a.or(b) };
        let is_first = self.checker.hir.logic(Operator::Less, first, second);
        Some(Distance(self.choose(is_first, first, second), most_first.min(most_second)))
    }

    /// The mean over the elements, unless one is there. An empty list is the farthest.
    fn for_some(&mut self, level: u8, list: Id, Distance(body, most): Distance) -> Distance {
        let (zero, always, most) = (self.number(0), self.truth(true), most + MISS);
        let hir = &mut self.checker.hir;
        let is_there = hir.logic(Operator::Equal, body, zero);
        let found = hir.node(Op::Quantified(Quantifier::Any, level), Type::Bool, &[list, is_there]);
        let sum = hir.node(Op::Quantified(Quantifier::Sum, level), Type::Int, &[list, body]);
        let count = hir.node(Op::Quantified(Quantifier::Count, level), Type::Int, &[list, always]);
        let is_empty = hir.logic(Operator::Equal, count, zero);
        let (mean, farthest) = (self.arithmetic(Operator::Divide, sum, count), self.number(most));
        let missed = self.choose(is_empty, farthest, mean);
        let distance = self.choose(found, zero, missed);
        Distance(self.or_else(distance, most), most)
    }

    fn for_each(&mut self, level: u8, list: Id, Distance(body, most): Distance) -> Distance {
        let sum = self.checker.hir.node(Op::Quantified(Quantifier::Sum, level), Type::Int, &[list, body]);
        let most = (4 * most + MISS).min(FARTHEST);
        Distance(self.or_else(sum, most), most)
    }

    fn or_else(&mut self, number: Id, if_unknown: u64) -> Id {
        let (known, otherwise) = (self.checker.hir.node(Op::Known, Type::Bool, &[number]), self.number(if_unknown));
        self.choose(known, number, otherwise)
    }

    fn choose(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.checker.hir.node(Op::If, Type::Int, &[condition, then, otherwise])
    }

    fn arithmetic(&mut self, operator: Operator, a: Id, b: Id) -> Id {
        self.checker.hir.node(Op::Binary(operator), Type::Int, &[a, b])
    }

    fn number(&mut self, value: u64) -> Id {
        self.checker.hir.constant(Type::Int, value)
    }
}
