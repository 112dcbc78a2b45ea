//! The rules that a packet can break by itself.

use std::collections::BTreeMap;

use wirejudge_model::Level;

use super::formula::leaves;
use super::landmarks::Landmarks;
use super::workshop::Workshop;
use crate::hir::{FRAME, IP, Id, Judgement, MessageId, Op, Origin, Phase, Shape, Source, Step, Type};
use crate::lower::Gauge;

/// One way to be invalid.
pub struct Flaw<'a> {
    /// The requirement's id, or the field that is malformed.
    pub name: String,
    pub message: MessageId,
    /// Whether a requirement says so. Otherwise the message's declaration does.
    pub stated: bool,
    /// A packet that has it is blamed for nothing else.
    essential: bool,
    pub condition: Id,
    /// That its rule applies, and holds.
    pub kept: Id,
    pub landmarks: Landmarks<'a>,
}

#[derive(Default)]
pub struct Validity<'a> {
    pub flaws: Vec<Flaw<'a>>,
    /// Each message that can have some: their numbers, and a gauge of them once a frame is such a message.
    messages: Vec<(MessageId, Vec<usize>, Option<Gauge>)>,
    /// Which of those messages a frame is.
    kinds: Option<Gauge>,
}

impl<'a> Workshop<'a> {
    pub fn validity_rules(&mut self) -> Validity<'a> {
        let mut flaws: Vec<Flaw<'a>> = (0..self.hir().rules.len()).filter_map(|rule| self.stated_flaw(rule)).collect();
        for message in IP + 1..self.hir().messages.len() {
            if self.hir().lineage(message).last() == Some(FRAME) {
                flaws.extend(self.declared_flaws(message));
            }
        }
        let mut messages: BTreeMap<MessageId, Vec<usize>> = BTreeMap::new();
        for (number, flaw) in flaws.iter().enumerate() {
            messages.entry(flaw.message).or_default().push(number);
        }
        let kinds: Vec<Id> = messages.keys().map(|&message| self.presence(message)).collect();
        let messages = messages.into_iter().map(|(message, flaws)| (message, flaws, None)).collect();
        Validity { flaws, messages, kinds: Some(Gauge::new(self.hir(), &kinds)) }
    }

    /// That a frame has a message. One whose condition reads a set of nodes is never the tester's to send.
    pub fn presence(&mut self, message: MessageId) -> Id {
        let hir = self.hir();
        let mut reads_nodes = false;
        for when in hir.lineage(message).filter_map(|layer| hir.messages[layer].when) {
            hir.walk(when, &mut |id| {
                reads_nodes |= matches!(hir[id].op, Op::Listed(_));
                !reads_nodes
            });
        }
        if reads_nodes { self.truth(false) } else { self.view(message).1 }
    }

    /// The numbers of the flaws that a frame may have, as it is their message.
    pub fn possible_flaws(&self, frame: &[u8]) -> Vec<usize> {
        self.kinds_of(frame).into_iter().flat_map(|kind| self.validity.messages[kind].1.clone()).collect()
    }

    /// The numbers of a frame's flaws. That a field is malformed counts only where no requirement is broken.
    pub fn flaws_of(&mut self, frame: &[u8]) -> Vec<usize> {
        let mut found = Vec::new();
        for kind in self.kinds_of(frame) {
            let numbers = self.validity.messages[kind].1.clone();
            let gauge = self.validity.messages[kind].2.take().unwrap_or_else(|| {
                let conditions: Vec<Id> =
                    numbers.iter().map(|&flaw| self.fresh_node(self.validity.flaws[flaw].condition)).collect();
                Gauge::new(self.hir(), &conditions)
            });
            let values = gauge.read(frame);
            found.extend(numbers.into_iter().zip(values).filter(|(_, value)| *value == Some(1)).map(|(flaw, _)| flaw));
            self.validity.messages[kind].2 = Some(gauge);
        }
        let flaws = &self.validity.flaws;
        if let Some(&essential) = found.iter().find(|&&flaw| flaws[flaw].essential) {
            // The layers around the broken one have been judged by then.
            let outer: Vec<_> = self.hir().lineage(flaws[essential].message).skip(1).collect();
            let is_outer = |message| {
                outer.contains(&message) || outer.contains(&IP) && self.hir().messages[message].parent == Some(FRAME)
            };
            found.retain(|&flaw| flaw == essential || flaws[flaw].stated && is_outer(flaws[flaw].message));
        } else if found.iter().any(|&flaw| flaws[flaw].stated) {
            found.retain(|&flaw| flaws[flaw].stated);
        }
        found
    }

    fn kinds_of(&self, frame: &[u8]) -> Vec<usize> {
        let values = self.validity.kinds.iter().flat_map(|kinds| kinds.read(frame));
        values.enumerate().filter(|(_, value)| *value == Some(1)).map(|(kind, _)| kind).collect()
    }

    fn stated_flaw(&mut self, number: usize) -> Option<Flaw<'a>> {
        let rule = &self.hir().rules[number];
        let requirement = &self.hir().requirements[rule.requirement?].requirement;
        let (Source::Message(message), Some((path, Step::Judge(judgement)))) = (rule.source, leaves(&rule.steps).pop())
        else {
            return None;
        };
        if rule.stateful || requirement.level == Level::May {
            return None;
        }
        let (name, covers_short, branches) = (requirement.id.clone(), rule.covers_short, Branches::of(judgement));
        let (essential, mut ways) = (rule.phase == Phase::Essential, Vec::new());
        for case in [None].into_iter().chain((0..branches.cases.len()).map(Some)) {
            let (applies, ensured) = (self.applying(&branches, case), self.all(branches.ensured(case)));
            let broken = self.not(ensured);
            ways.push(self.all(&[applies, broken]));
        }
        let broken = self.any(&ways);
        let sound = self.not(broken);
        let (condition, kept) = (self.reaching(&path, broken), self.reaching(&path, sound));
        let landmarks = self.landmarks_of(&[condition]);
        let whole = if covers_short { self.truth(true) } else { self.whole(message) };
        let (condition, kept) = (self.all(&[whole, condition]), self.all(&[whole, kept]));
        Some(Flaw { name, message, stated: true, essential, condition, kept, landmarks })
    }

    pub fn whole(&mut self, message: MessageId) -> Id {
        let (view, _) = self.view(message);
        self.checker.hir.node(Op::Whole, Type::Bool, &[view])
    }

    /// A list that its elements do not fill, and bytes that reach past the message.
    fn declared_flaws(&mut self, message: MessageId) -> Vec<Flaw<'a>> {
        let (view, mut flaws) = (self.view(message).0, Vec::new());
        for index in 0..self.hir().messages[message].fields.len() {
            let hir = &mut self.checker.hir;
            let field = &hir.messages[message].fields[index];
            let Origin::Wire(wire) = field.origin else { continue };
            let (ty, name) = (field.ty, format!("malformed {}.{}", hir.messages[message].name, field.name));
            let read = hir.node(Op::Field(index), ty, &[view]);
            let sound = match (ty, wire.shape, wire.when) {
                (Type::List(_), ..) => hir.node(Op::WellFormed, Type::Bool, &[read]),
                (Type::Bytes, Shape::Run { size: Some(_), .. }, None) => {
                    let size = hir.node(Op::Size, Type::Int, &[read]);
                    hir.node(Op::Known, Type::Bool, &[size])
                }
                _ => continue,
            };
            let condition = self.not(sound);
            flaws.push(Flaw {
                name,
                message,
                stated: false,
                essential: false,
                kept: sound,
                condition,
                landmarks: self.landmarks_of(&[condition]),
            });
        }
        flaws
    }

    /// That a case is the first whose condition holds. With no case, true.
    pub fn applying(&mut self, branches: &Branches, case: Option<usize>) -> Id {
        let Some(case) = case else { return self.truth(true) };
        let mut conditions: Vec<Id> = branches.cases[..case].iter().map(|(earlier, _)| self.not(*earlier)).collect();
        conditions.push(branches.cases[case].0);
        self.all(&conditions)
    }
}

/// The conditions of a judgement.
#[derive(Clone)]
pub struct Branches {
    always: Vec<Id>,
    /// When each case holds, and what it ensures.
    pub cases: Vec<(Id, Vec<Id>)>,
}

impl Branches {
    pub fn of(judgement: &Judgement) -> Self {
        let conditions = |assertions: &[crate::hir::Assertion]| assertions.iter().map(|one| one.condition).collect();
        let cases = judgement.cases.iter().map(|(when, assertions)| (*when, conditions(assertions))).collect();
        Self { always: conditions(&judgement.assertions), cases }
    }

    /// What a case ensures, or what is ensured outside the cases.
    pub fn ensured(&self, case: Option<usize>) -> &[Id] {
        case.map_or(&self.always, |case| &self.cases[case].1)
    }
}
