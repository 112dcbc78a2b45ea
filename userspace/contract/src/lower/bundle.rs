//! Lowers opening a bundle of allowances, and matching a reaction against one.

use super::Lowerer;
use super::value::ZERO;
use crate::bundle::Bundle;
use crate::hir::Rule;
use crate::ir::{BinOp, Operand, Variable};
use crate::program::Call;

/// A bundle, while the rules of its members are lowered.
pub struct Opening {
    /// A bit for each member that applies to the packet.
    applying: Variable,
    /// The sites of those that may. What the others keep need not be worked out.
    reached: Vec<usize>,
}

impl<'a> Lowerer<'a> {
    /// Lowers requirements, and then opens each bundle to which one of them has added.
    pub(super) fn bundling(&mut self, rules: Vec<&'a Rule>) {
        let sites =
            |rule: &&'a Rule| rule.obligations(self.hir).into_iter().map(|(site, _)| (site, *rule)).collect::<Vec<_>>();
        let holds = |(site, rule)| Some((self.selection.bundle(site).filter(|&(_, place)| place == 0)?.0, rule));
        let bundles: Vec<(&Bundle, &Rule)> = rules.iter().flat_map(sites).filter_map(holds).collect();
        for (bundle, _) in &bundles {
            self.openings.insert(bundle.members[0], Opening { applying: self.b.variable(0), reached: Vec::new() });
        }
        self.requirements(rules);
        for (Bundle { members, captures }, rule) in bundles {
            let opening = self.openings.remove(&members[0]).filter(|opening| !opening.reached.is_empty());
            let Some(Opening { applying, reached }) = opening else { continue };
            let applying = self.b.get(applying);
            self.when(applying, |this| {
                let mut words = vec![applying];
                for kept in captures {
                    if reached.iter().any(|&site| this.hir.obligation(site).captures.contains(kept)) {
                        words.extend(this.capture(*kept));
                    } else {
                        words.resize(words.len() + this.type_of(*kept).words() + 1, ZERO);
                    }
                }
                this.open_with(members[0], rule, words);
            });
        }
    }

    /// Says whether the site is in one.
    pub(super) fn join_bundle(&mut self, site: usize) -> bool {
        let Some((bundle, place)) = self.selection.bundle(site) else { return false };
        let opening = self.openings.get_mut(&bundle.members[0]).expect("its rules are lowered together");
        opening.reached.push(site);
        let applying = opening.applying;
        self.add_bits(applying, Operand::Const(1 << place));
        true
    }

    /// A reaction settles the earliest allowance of each member, and those may lie in different candidates: `settled`
    /// has the members that need look no further.
    pub(super) fn try_bundle(&mut self, bundle: &'a Bundle, settled: Variable, doubt: Operand) {
        let (open, before) = (self.b.load(self.program.captures as u32), self.b.get(settled));
        let unsettled = self.b.binary(BinOp::Xor, before, u64::MAX);
        let wanted = self.b.and(open, unsettled);
        let [matched, doubts] = [0, 0].map(|initial| self.b.variable(initial));
        for (&site, place) in bundle.members.iter().zip(0..) {
            let (obligation, wanted) = (self.hir.obligation(site), self.b.bits(wanted, place, 1));
            self.when(wanted, |this| {
                let watch = &obligation.watches[0];
                let (filter, residue) = (this.evaluate(watch.filter), this.evaluate(watch.residue));
                let rest = this.both(&filter, &residue);
                let (possible, doubt) = (this.may_be_true(&rest), this.b.or(doubt, rest.doubt));
                let surely = |this: &mut Self| {
                    this.judge_reaction(obligation);
                    this.add_bits(matched, Operand::Const(1 << place));
                };
                this.when(possible, |this| this.branch(doubt, true, |this| this.add_bits(doubts, doubt), surely));
            });
        }
        let (matched, doubts) = (self.b.get(matched), self.b.get(doubts));
        self.add_bits(settled, matched);
        let (concerned, doubt) = (self.b.or(matched, doubts), self.b.select(matched, 0, doubts));
        self.when(concerned, |this| this.call(Call::Matched, &[doubt, matched]));
    }

    fn add_bits(&mut self, variable: Variable, bits: Operand) {
        let old = self.b.get(variable);
        let new = self.b.or(old, bits);
        self.b.set(variable, new);
    }
}
