//! Works out what a path must test, and what follows from its tests.

use wirejudge_wire::Packet;

use super::bits::Field;
use super::path::Path;
use super::{Paver, Sample};
use crate::facts::{Place, place};
use crate::ir::BinOp::{And, Both, Either, Eq, Le, Lt, Ne, Or, Shr};
use crate::ir::Operand::Const;
use crate::ir::{Expr, Operand, Reg};

/// A field with no greater values is a state or a length. One test of its value settles all others.
const NARROW: u64 = 15;
/// How deep in a condition such a field is looked for.
const DEPTH: u32 = 8;

/// Whether one of a path's values is this constant.
#[derive(Clone, Copy)]
pub struct Test(Reg, u64);

impl Test {
    pub fn holds_in(self, run: &Sample) -> bool {
        run.value(self.0.into()) == self.1
    }
}

impl Paver<'_> {
    /// Whether a condition holds on this path, or else the test to make next.
    pub(super) fn decide(&mut self, path: &mut Path<'_>, condition: Operand) -> Result<bool, Test> {
        self.equals(path, condition, 0).map(|zero| !zero)
    }

    fn equals(&mut self, path: &mut Path<'_>, value: Operand, constant: u64) -> Result<bool, Test> {
        let number = match (value, self.translate(path, value)) {
            (Const(value), _) | (_, Const(value)) => return Ok(value == constant),
            (Operand::Reg(number), _) => number,
        };
        if let Some(&equal) = path.decided.get(&(number, constant)) {
            return Ok(equal);
        }
        let always = |path: &Path<'_>, part, holds| path.samples.iter().all(|run| (run.value(part) != 0) == holds);
        let equal = match (path.values[number.0 as usize], constant) {
            (Expr::Binary(op @ (Eq | Ne), inner, other), 0) if let Const(other) = self.translate(path, other) => {
                self.equals(path, inner, other)? == (op == Ne)
            }
            (Expr::Select(choice, a, b), _) => {
                let chosen = if self.decide(path, choice)? { a } else { b };
                self.equals(path, chosen, constant)?
            }
            (Expr::Binary(op @ (Both | Either | Or), a, b), 0) => {
                // A part that settles it in all runs spares a fork on the other.
                let decisive = op != Both;
                let swapped =
                    always(path, b, decisive) && !(always(path, a, decisive) && self.decide(path, b).is_err());
                let (first, second) = if swapped { (b, a) } else { (a, b) };
                !if self.decide(path, first)? == decisive { decisive } else { self.decide(path, second)? }
            }
            _ => return Err(self.telling_part(path, value, true, DEPTH).unwrap_or(Test(number, constant))),
        };
        path.decided.insert((number, constant), equal);
        Ok(equal)
    }

    /// A part of a value that is the same in most packets: where a header lies, or a `narrow` field.
    fn telling_part(&mut self, path: &mut Path<'_>, value: Operand, narrow: bool, depth: u32) -> Option<Test> {
        let (Operand::Reg(number), translated @ Operand::Reg(_)) = (value, self.translate(path, value)) else {
            return None;
        };
        let (expr, greatest) = (path.values[number.0 as usize], Field::of(translated, &self.b).greatest());
        let is = |Place { offset, size }| expr == Expr::Fact { offset, size };
        if is(place!(network)) || is(place!(payload)) || narrow && greatest <= NARROW && greatest.count_ones() > 1 {
            let test = Test(number, path.samples[0].value(value));
            return Some(test).filter(|_| !path.decided.contains_key(&(number, test.1)));
        }
        let narrow = narrow && !matches!(expr, Expr::Binary(And | Shr, _, Const(_)));
        let mut parts = expr.operands().filter(|_| depth > 0 && expr.is_pure());
        parts.find_map(|part| self.telling_part(path, part, narrow, depth - 1))
    }

    /// The lane's condition for a test.
    pub(super) fn condition(&mut self, path: &mut Path<'_>, Test(number, constant): Test) -> Operand {
        let subject = self.translate(path, number.into());
        self.b.binary(Eq, subject, constant)
    }

    /// Takes for granted how a test comes out. Unless that is `proven`, the lane will have to check it.
    pub(super) fn learn(
        &mut self,
        path: &mut Path<'_>,
        test @ Test(number, constant): Test,
        equal: bool,
        proven: bool,
    ) {
        let subject = self.translate(path, number.into());
        let field = Field::of(subject, &self.b);
        let (only, fits) = (field.greatest(), constant & !field.greatest() == 0);
        if !self.b.is_bit(subject) && fits && (equal || only.is_power_of_two()) {
            path.bits.learn(field, if equal { constant } else { constant ^ only }, proven);
        } else {
            let condition = self.condition(path, test);
            let condition = if equal { condition } else { self.b.not(condition) };
            if !proven {
                self.guard(path, condition);
            }
            self.b.assume(condition, 1);
        }
        path.decided.insert((number, constant), equal);
        path.translated.clear();
        path.tests += 1;
    }

    /// Of the lower bounds on one value, such as a length, only the greatest needs a test.
    fn guard(&self, path: &mut Path<'_>, condition: Operand) {
        let bound = |condition| match self.b.definition(condition)? {
            Expr::Binary(Le, Const(least), value) => Some((value, least)),
            Expr::Binary(Lt, Const(less), value) => Some((value, less.checked_add(1)?)),
            _ => None,
        };
        let rival = |&guard: &Operand| bound(guard).zip(bound(condition)).is_some_and(|(old, new)| old.0 == new.0);
        match path.guards.iter_mut().find(|guard| rival(guard)) {
            Some(guard) => *guard = std::cmp::max_by_key(*guard, condition, |&it| bound(it).map(|(_, least)| least)),
            None => path.guards.push(condition),
        }
    }

    /// The lane's operand for a value, as simple as the path allows.
    pub(super) fn translate(&mut self, path: &mut Path<'_>, value: Operand) -> Operand {
        let Operand::Reg(number) = value else { return value };
        if let Some(&known) = path.translated.get(&number) {
            return known;
        }
        let found = match path.values[number.0 as usize] {
            Expr::Copy(loaded) => self.b.resolve(loaded),
            Expr::Binary(op, a, b) => {
                let (a, b) = (self.translate(path, a), self.translate(path, b));
                self.b.binary(op, a, b)
            }
            Expr::Select(Operand::Reg(choice), a, b) if let Some(&zero) = path.decided.get(&(choice, 0)) => {
                self.translate(path, if zero { b } else { a })
            }
            Expr::Select(choice, a, b) => {
                let [choice, a, b] = [choice, a, b].map(|part| self.translate(path, part));
                self.b.select(choice, a, b)
            }
            Expr::Read { at, span, offset, size } => {
                let at = self.translate(path, at);
                self.b.pure(Expr::Read { at, span, offset, size })
            }
            simple => self.b.pure(simple),
        };
        let found = path.bits.simplest(found, &self.b);
        path.translated.insert(number, found);
        found
    }
}
