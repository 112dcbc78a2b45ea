//! Arranges the rules into routines that follow the tree of messages.

use super::Lowerer;
use super::plan::Job;
use super::value::{Value, ZERO};
use crate::hir::{FRAME, Hir, MessageId, Phase, Rule, Source, Store};
use crate::ir::Operand;
use crate::program::{Call, slot};

/// Messages this near the frame, up to TCP and UDP, are fused into the first routine. Deeper ones are seen less often
/// and get routines of their own, which are lowered and compiled only if traffic calls for it.
pub fn is_fused(hir: &Hir, message: MessageId) -> bool {
    hir.lineage(message).count() <= 3
}

impl<'a> Lowerer<'a> {
    pub(super) fn job(&mut self, job: Job) {
        self.has_listings = true;
        match job {
            Job::Message(message) => {
                let view = self.entered(message);
                self.message(message, &view);
            }
            Job::Shape(shape) => {
                self.assume_shape(shape);
                self.job(Job::Message(FRAME));
            }
            Job::Timer(site) => self.expiry(site, &self.selection.rules_on(self.hir, Source::Timer(site))),
        }
    }

    fn expiry(&mut self, site: usize, rules: &[&'a Rule]) {
        let slots = (self.program.captures as u32..).take(self.program.sites[site].capture_words);
        let keys: Vec<Operand> = slots.map(|slot| self.b.load(slot)).collect();
        self.select_keyless_of(rules);
        self.with_variable(0, &Value::new(&keys, 0), |this| this.stateful_rules(rules));
    }

    /// Judges a message that is there, but may be too short to read.
    fn message(&mut self, message: MessageId, view: &Value) {
        let (short, rules): (Vec<&Rule>, _) =
            self.selection.rules_on(self.hir, Source::Message(message)).into_iter().partition(|rule| rule.covers_short);
        self.with_variable(0, view, |this| short.iter().for_each(|rule| this.rule(rule)));

        let region = view.region();
        let readable = self.readable(region, region.start, self.hir.messages[message].fixed.into());
        let unreadable = self.b.not(readable);
        let readable = view.clone().assumed_readable();
        let judge = |this: &mut Self| {
            this.with_variable(0, &readable, |this| this.judge_readable(message, &readable, rules));
            this.inner_messages(message, &readable);
        };
        self.branch(unreadable, true, |this| this.turn_blind(message, view.header()), judge);
    }

    fn judge_readable(&mut self, message: MessageId, view: &Value, rules: Vec<&'a Rule>) {
        // Plain packets are so common that a loop which only some of them need must not be run for all.
        if self.shortest.is_none() {
            self.survey_lists(&rules);
        }
        let (stateful, stateless): (Vec<&Rule>, Vec<_>) =
            rules.into_iter().partition(|rule| rule.stateful || rule.phase >= Phase::Handler);
        self.requirements(stateless);
        self.select_keyless_of(&stateful);
        self.watch(message, view);
        if !stateful.is_empty() {
            let copy = self.b.load(slot::COPY);
            self.unless(copy, |this| this.stateful_rules(&stateful));
        }
    }

    /// Loads once the entries that each of these rules would load for itself.
    fn select_keyless_of(&mut self, rules: &[&'a Rule]) {
        let mut keyless: Vec<usize> = rules
            .iter()
            .flat_map(|rule| rule.stores(self.hir))
            .filter_map(|store| match store {
                Store::Table(table) if self.hir.tables[table].keying.keys.is_empty() => Some(table),
                _ => None,
            })
            .collect();
        keyless.sort_unstable();
        // A table that only one rule uses may be behind a rare condition.
        for uses in keyless.chunk_by(|a, b| a == b).filter(|uses| uses.len() > 1) {
            self.select_key(uses[0], Vec::new());
        }
    }

    fn stateful_rules(&mut self, rules: &[&'a Rule]) {
        let of = |phases: &'static [Phase]| rules.iter().copied().filter(move |rule| phases.contains(&rule.phase));
        self.bundling(of(&[Phase::Essential, Phase::Before]).collect());
        of(&[Phase::After]).flat_map(|rule| &rule.old).for_each(|&old| self.freeze(old));
        // A broken packet tells nothing that can be relied on.
        let broken = self.b.load(slot::BROKEN);
        self.unless(broken, |this| {
            of(&[Phase::Handler]).for_each(|rule| this.rule(rule));
            this.requirements(of(&[Phase::After]));
        });
        self.pinned.clear();
    }

    fn inner_messages(&mut self, outer: MessageId, view: &Value) {
        let selection = self.selection;
        let mut inner: Vec<MessageId> = (0..self.hir.messages.len())
            .filter(|&inner| self.hir.messages[inner].parent == Some(outer) && selection.is_judged(inner))
            .collect();
        // That a packet is broken must be known before it is judged as anything else, or as the `ip` that it carries.
        let can_break = |inner| {
            selection.rules_on(self.hir, Source::Message(inner)).iter().any(|rule| rule.phase == Phase::Essential)
        };
        inner.sort_by_cached_key(|&inner| (inner == crate::hir::IP, !can_break(inner)));
        for inner in inner {
            let (found, holds) = self.inner_message(view, inner);
            let present = self.is_true(&holds);
            let enter = |this: &mut Self| match this.program.plan.entries.get(&inner) {
                Some(&routine) => this.call(Call::Enter(routine), &[]),
                None => this.message(inner, &Value { doubt: ZERO, ..found }),
            };
            self.branch(present, false, enter, |this| this.turn_blind(inner, holds.doubt));
        }
    }

    /// Finds a message again, in a routine that only runs when it is there.
    fn entered(&mut self, message: MessageId) -> Value {
        let Some(parent) = self.hir.messages[message].parent else { return self.frame() };
        let outer = self.entered(parent).assumed_readable();
        Value { doubt: ZERO, ..self.inner_message(&outer, message).0 }
    }

    /// Tells the engine when a packet that cannot be read may have been a reaction.
    fn turn_blind(&mut self, message: MessageId, doubt: Operand) {
        if self.selection.is_watched(message) {
            self.rarely(doubt, |this| this.call(Call::Blind(None), &[doubt]));
        }
    }
}
