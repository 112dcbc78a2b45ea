//! From a case of a requirement to the condition that a stimulus must meet to reach it.

use std::ops::Range;
use std::time::Duration;

use super::distance::State;
use super::formula::{Guard, leaves};
use super::landmarks::Landmarks;
use super::search::Aim;
use super::validity::Branches;
use super::workshop::Workshop;
use super::{Hindrance, Target};
use crate::hir::{IP, Id, MessageId, Obligation, Op, Source, Step, Type, uses};
use crate::logic::Reasoner;
use crate::lower::constant;
use crate::program::Stance;
use crate::syntax::ast::Operator;

/// The longest that a generated test waits for a verdict.
pub const LONGEST_WINDOW: Duration = Duration::from_mins(1);
/// Of the ways to provoke a message, this many are tried.
const MOST_TRIGGERS: usize = 6;
const SUBJECTS: usize = 0;

/// A rule that expects or forbids a reaction to a message, perhaps with one of its cases.
#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    pub rule: usize,
    pub case: Option<usize>,
}

/// The parts of a trigger's rule.
struct Duty {
    message: MessageId,
    path: Vec<Guard>,
    site: usize,
    branches: Branches,
}

pub struct Goal<'a> {
    pub trigger: Trigger,
    pub message: MessageId,
    pub aim: Aim<'a>,
    /// Those of its precondition alone.
    pub reads: Landmarks<'a>,
    /// Its precondition reads the clock, as one does that allows for a rate limit.
    pub paced: bool,
}

impl<'a> Workshop<'a> {
    /// The ways to reach a target, the most direct first. Only the obligations that are `trusted` provoke a message.
    pub fn triggers(&mut self, target: &Target, trusted: &[usize]) -> Result<Vec<Trigger>, Hindrance> {
        let (mut triggers, mut hindrance) = (Vec::new(), Hindrance::History);
        for rule in self.rules_of(target.number) {
            match self.triggers_of_rule(rule, target.branch, trusted) {
                Ok(found) => triggers.extend(found),
                Err(why) => hindrance = why,
            }
        }
        if triggers.is_empty() { Err(hindrance) } else { Ok(triggers) }
    }

    /// Rules lie in the order of their requirements, and handlers last.
    fn rules_of(&self, requirement: usize) -> Range<usize> {
        let first = |of| self.hir().rules.partition_point(|rule| rule.requirement.is_some_and(|own| own < of));
        first(requirement)..first(requirement + 1)
    }

    fn triggers_of_rule(
        &mut self,
        rule: usize,
        case: Option<usize>,
        trusted: &[usize],
    ) -> Result<Vec<Trigger>, Hindrance> {
        let Source::Message(message) = self.hir().rules[rule].source else { return Err(Hindrance::Timer) };
        let Some(duty) = self.duty(rule).filter(|duty| self.obligation(duty).stance != Stance::Prompted) else {
            return self.provoking(rule, message, case, trusted);
        };
        let applies = self.applying(&duty.branches, case);
        let (hir, obligation) = (self.hir(), self.obligation(&duty));
        let window = (hir[obligation.within].free == 0).then(|| constant(hir, obligation.within)).flatten();
        match obligation.stance {
            Stance::Allow => Err(Hindrance::Optional),
            _ if hir[applies].free >> obligation.level != 0 => Err(Hindrance::ChosenByDevice),
            _ if window.is_some_and(|[window, ..]| Duration::from_nanos(window) > LONGEST_WINDOW) => {
                Err(Hindrance::Slow)
            }
            _ => Ok(vec![Trigger { rule, case }]),
        }
    }

    fn duty(&self, rule: usize) -> Option<Duty> {
        let rule = &self.hir().rules[rule];
        let (Source::Message(message), (path, &Step::Open(site))) = (rule.source, leaves(&rule.steps).pop()?) else {
            return None;
        };
        Some(Duty {
            message,
            path,
            site,
            branches: Branches::of(&self.hir().sites[site].obligation.as_ref()?.judgement),
        })
    }

    fn obligation(&self, duty: &Duty) -> &Obligation {
        self.hir().sites[duty.site].obligation.as_ref().expect("a duty is no timer")
    }

    /// The triggers whose expected reaction is certain to be judged by a rule on what the device sends.
    fn provoking(
        &mut self,
        rule: usize,
        message: MessageId,
        case: Option<usize>,
        trusted: &[usize],
    ) -> Result<Vec<Trigger>, Hindrance> {
        let judged = &self.hir().rules[rule];
        let (path, branches) = match leaves(&judged.steps).pop() {
            Some((path, Step::Judge(judgement))) if judged.uses & uses::STATE == 0 => {
                (path, Some(Branches::of(judgement)))
            }
            Some((path, Step::Open(_))) => (path, None),
            _ => return Err(Hindrance::History),
        };
        let applies = branches.map_or(self.truth(true), |branches| self.applying(&branches, case));
        let condition = self.guarded(&path, applies);
        let mut triggers = Vec::new();
        let rules: Vec<usize> = trusted.iter().flat_map(|&requirement| self.rules_of(requirement)).collect();
        for expecting in rules {
            if triggers.len() == MOST_TRIGGERS {
                break;
            }
            let Some(duty) = self.duty(expecting).filter(|duty| self.obligation(duty).stance == Stance::Expect) else {
                continue;
            };
            for case in [None].into_iter().chain((0..duty.branches.cases.len()).map(Some)) {
                let direct = self.triggers_of_rule(expecting, case, &[]).unwrap_or_default();
                if !direct.is_empty() && self.reaction_meets(expecting, &duty, case, message, condition) {
                    triggers.extend(direct);
                    break;
                }
            }
        }
        if triggers.is_empty() {
            Err(Hindrance::Unprovoked(self.hir().messages[message].name.clone()))
        } else {
            Ok(triggers)
        }
    }

    /// Whether it is proved that a sound device's reaction is a `message` for which the condition holds.
    fn reaction_meets(
        &mut self,
        rule: usize,
        duty: &Duty,
        case: Option<usize>,
        message: MessageId,
        condition: Id,
    ) -> bool {
        let (level, kind) = (self.obligation(duty).level, self.obligation(duty).watches[0].message);
        let own: Vec<MessageId> = self.hir().lineage(kind).collect();
        let others: Vec<MessageId> = self.hir().lineage(message).take_while(|layer| !own.contains(layer)).collect();
        let hir = self.hir();
        let equations = |layers: &[MessageId]| -> Vec<_> {
            let whens = layers.iter().filter_map(|&layer| hir.messages[layer].when);
            whens.flat_map(|when| hir.conjuncts(when)).filter_map(|part| hir.equation(part)).collect()
        };
        // Most messages plainly exclude one another, and the solver would be slow to say so.
        let (fixed, needed) = (equations(&own), equations(&others));
        let clash = fixed.iter().any(|a| needed.iter().any(|b| (a.0, a.1) == (b.0, b.1) && a.2 != b.2));
        if clash || others.iter().any(|&layer| hir.messages[layer].parent <= Some(IP) && own.len() > 2) {
            return false;
        }
        let reaction = self.checker.hir.node(Op::Var(level), Type::Message(kind), &[]);
        let mut wanted: Vec<Id> = others.iter().filter_map(|&layer| self.hir().messages[layer].when).collect();
        wanted.push(condition);
        let wanted = self.all(&wanted);
        let wanted = self.seen_from(reaction, wanted);

        let mut given: Vec<Id> = duty
            .path
            .iter()
            .filter_map(|guard| if let Guard::When(when) = guard { Some(*when) } else { None })
            .collect();
        given.extend([duty.branches.ensured(None), duty.branches.ensured(case)].concat());
        given.push(self.applying(&duty.branches, case));
        let source =
            self.checker.inherited_field(reaction, "src").filter(|&source| self.hir()[source].ty == Type::Address);
        given.extend(source.map(|source| self.is_subject(source)));
        let given = self.all(&given);

        let (hir, mut reasoner) = (self.hir(), Reasoner::new());
        let mut context = reasoner.enter(hir, &hir.rules[rule]);
        context.extend(reasoner.matching(hir, level, &self.obligation(duty).watches[0]));
        let premises = [reasoner.all_hold(hir, &context), reasoner.condition(hir, given).holds];
        let conclusion = reasoner.condition(hir, wanted).holds;
        reasoner.impossible(&[premises[0], premises[1], !conclusion]) && !reasoner.impossible(&premises)
    }

    /// Whether state has a say in which case applies.
    pub fn has_stateful_cases(&mut self, trigger: Trigger) -> bool {
        let applies = self.duty(trigger.rule).map(|duty| self.applying(&duty.branches, trigger.case));
        applies.is_some_and(|applies| self.hir()[applies].uses & uses::STATE != 0)
    }

    pub fn is_subject(&mut self, address: Id) -> Id {
        self.checker.hir.node(Op::Listed(SUBJECTS), Type::Bool, &[address])
    }

    /// `None` if the trigger's precondition is plainly never true.
    pub fn goal(&mut self, trigger: Trigger, state: State) -> Option<Goal<'a>> {
        let duty = self.duty(trigger.rule)?;
        let &Obligation { from, within, stance, .. } = self.obligation(&duty);
        let longest = self.checker.hir.constant(Type::Duration, LONGEST_WINDOW.as_nanos() as u64);
        let is_soon = self.checker.hir.logic(Operator::AtMost, within, longest);
        let innermost = [self.is_subject(from), self.applying(&duty.branches, trigger.case)];
        let innermost = self.all(&innermost);
        let precondition = self.reaching(&duty.path, innermost);
        let arriving = self.arriving(duty.message);
        let (reads, landmarks) = (self.landmarks_of(&[precondition]), self.landmarks_of(&[arriving, precondition]));
        let innermost = self.all(&[innermost, is_soon]);
        let parts = [arriving, self.whole(duty.message), self.reaching(&duty.path, innermost)];
        let condition = self.all(&parts);
        let mut paced = false;
        self.hir().walk(precondition, &mut |id| {
            paced |= self.hir()[id].op == Op::Now;
            !paced
        });
        let aim = self.aim(condition, landmarks, state, stance == Stance::Expect)?;
        Some(Goal { trigger, message: duty.message, aim, reads, paced })
    }

    /// That a frame is a message. Where that may have a port at either end, it goes to the port.
    pub fn arriving(&mut self, message: MessageId) -> Id {
        let mut conditions = vec![self.presence(message)];
        let hir = self.hir();
        for when in hir.lineage(message).filter_map(|layer| hir.messages[layer].when) {
            let mut choices = hir.conjuncts(when);
            while let Some(choice) = choices.pop() {
                if hir[choice].op == Op::Binary(Operator::Or) {
                    choices.extend(&hir[choice].args);
                } else if hir.equation(choice).is_some_and(|(_, field, _)| field == "dst_port") {
                    conditions.push(choice);
                }
            }
        }
        let (present, ports) = (conditions[0], &conditions[1..]);
        let to_port = if ports.is_empty() { self.truth(true) } else { self.any(ports) };
        let to_port = self.reaching(&[], to_port);
        self.all(&[present, to_port])
    }
}
