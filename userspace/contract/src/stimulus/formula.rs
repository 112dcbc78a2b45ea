//! Turns the clauses of rules into conditions on one frame, as a test that has just begun would find them.

use foldhash::HashMap;
use wirejudge_model::NodePattern;
use wirejudge_wire::address_words;

use super::workshop::Workshop;
use crate::hir::{Args, FRAME, Id, MessageId, Op, Step, Type, uses};
use crate::syntax::ast::{Operator, Quantifier};

/// What a step lies inside.
#[derive(Clone, Copy)]
pub enum Guard {
    When(Id),
    Unless(Id),
    For(u8, Id),
}

/// Each step that holds no others, with the guards around it, the outermost first.
pub fn leaves(steps: &[Step]) -> Vec<(Vec<Guard>, &Step)> {
    let inside =
        |guard: Guard, body| leaves(body).into_iter().map(move |(path, leaf)| ([vec![guard], path].concat(), leaf));
    let of_step = |step| match step {
        &Step::When(condition, ref body) => inside(Guard::When(condition), body).collect(),
        &Step::For(level, list, ref body) => inside(Guard::For(level, list), body).collect(),
        &Step::If(condition, ref then, ref otherwise) => {
            inside(Guard::When(condition), then).chain(inside(Guard::Unless(condition), otherwise)).collect()
        }
        leaf => vec![(Vec::new(), leaf)],
    };
    steps.iter().flat_map(of_step).collect()
}

impl Workshop<'_> {
    pub fn not(&mut self, condition: Id) -> Id {
        self.checker.hir.node(Op::Not, Type::Bool, &[condition])
    }

    pub fn all(&mut self, conditions: &[Id]) -> Id {
        self.checker.hir.join(Operator::And, conditions)
    }

    pub fn any(&mut self, conditions: &[Id]) -> Id {
        self.checker.hir.join(Operator::Or, conditions)
    }

    pub fn truth(&mut self, value: bool) -> Id {
        self.checker.hir.constant(Type::Bool, value.into())
    }

    /// A message of the frame, and the condition that the frame has it.
    pub fn view(&mut self, message: MessageId) -> (Id, Id) {
        let frame = self.checker.hir.node(Op::Var(0), Type::Message(FRAME), &[]);
        self.checker.related(frame, message).expect("the message lies in a frame")
    }

    /// That a frame gets past these guards with `innermost` true.
    pub fn reaching(&mut self, path: &[Guard], innermost: Id) -> Id {
        let condition = self.guarded(path, innermost);
        self.of_frame(condition, 0)
    }

    /// The same, of the rule's own message.
    pub fn guarded(&mut self, path: &[Guard], innermost: Id) -> Id {
        path.iter().rfold(innermost, |inner, guard| match *guard {
            Guard::When(condition) => self.all(&[condition, inner]),
            Guard::Unless(condition) => {
                let fails = self.not(condition);
                self.all(&[fails, inner])
            }
            Guard::For(level, list) => {
                self.checker.hir.node(Op::Quantified(Quantifier::Any, level), Type::Bool, &[list, inner])
            }
        })
    }

    /// An expression with the frame's message in place of the variable at this depth.
    pub fn of_frame(&mut self, id: Id, level: u8) -> Id {
        let (frame, _) = self.view(FRAME);
        self.substituted(id, level, frame, &mut HashMap::default())
    }

    /// An expression of a rule's message, applied to the packet that has this other message.
    pub fn seen_from(&mut self, other: Id, id: Id) -> Id {
        self.substituted(id, 0, other, &mut HashMap::default())
    }

    fn substituted(&mut self, id: Id, level: u8, packet: Id, done: &mut HashMap<Id, Id>) -> Id {
        let node = &self.hir()[id];
        let (op, ty, args) = (node.op, node.ty, node.args.clone());
        match (op, ty) {
            _ if node.free >> level & 1 == 0 => id,
            (Op::Var(_), Type::Message(message)) => self.checker.related(packet, message).map_or(id, |(view, _)| view),
            _ if let Some(&new) = done.get(&id) => new,
            _ => {
                let args: Args =
                    args.into_iter().map(|argument| self.substituted(argument, level, packet, done)).collect();
                let new = self.checker.hir.node(op, ty, &args);
                *done.entry(id).or_insert(new)
            }
        }
    }

    /// A value while no state is known, with the profile's sets of nodes written out. `None` is unknown.
    pub fn fresh(&mut self, id: Id) -> Option<Id> {
        self.refresh(id, &mut HashMap::default())
    }

    /// The same, as a node even if it is unknown.
    pub fn fresh_node(&mut self, id: Id) -> Id {
        self.fresh(id).unwrap_or_else(|| self.unknown(self.hir()[id].ty))
    }

    fn refresh(&mut self, id: Id, done: &mut HashMap<Id, Option<Id>>) -> Option<Id> {
        let node = &self.hir()[id];
        if node.uses & (uses::STATE | uses::EFFORT) == 0 {
            return Some(id);
        } else if let Some(&fresh) = done.get(&id) {
            return fresh;
        }
        let (op, ty, old) = (node.op, node.ty, node.args.clone());
        let args: Vec<Option<Id>> = old.iter().map(|&argument| self.refresh(argument, done)).collect();
        let fresh = match (op, &args[..]) {
            (Op::Entry | Op::Longest(_) | Op::Timer, _) | (Op::Quantified(..) | Op::If, [None, ..]) => None,
            (Op::Known, [None]) | (Op::Running | Op::Due, _) => Some(self.truth(false)),
            (Op::Allows(_), _) => Some(self.truth(true)),
            (Op::Listed(set), []) => Some(self.truth(!self.node_sets[set].is_empty())),
            (Op::Listed(set), &[member]) => member.map(|member| self.listed(set, member)),
            (Op::Binary(Operator::And | Operator::Or | Operator::Implies) | Op::Quantified(..) | Op::If, _) => {
                let mut known =
                    |(new, old): (&Option<Id>, &Id)| new.unwrap_or_else(|| self.unknown(self.hir()[*old].ty));
                let args: Args = args.iter().zip(&old).map(&mut known).collect();
                Some(self.checker.hir.node(op, ty, &args))
            }
            _ => args.iter().copied().collect::<Option<Args>>().map(|args| self.checker.hir.node(op, ty, &args)),
        };
        *done.entry(id).or_insert(fresh)
    }

    fn listed(&mut self, set: usize, member: Id) -> Id {
        let hir = &mut self.checker.hir;
        let test = |pattern: &NodePattern| {
            let (operator, ty, words) = match (*pattern, hir[member].ty) {
                (NodePattern::Mac(mac), Type::Mac) => (Operator::Equal, Type::Mac, [mac.0, 0, 0]),
                (NodePattern::Prefix(prefix), Type::Address) => {
                    let ([high, low], length) = (address_words(prefix.network()), prefix.prefix_len());
                    (Operator::In, Type::Prefix, [high, low, (128 - prefix.max_prefix_len() + length).into()])
                }
                _ => return None,
            };
            let constant = hir.node(Op::Const(words), ty, &[]);
            Some(hir.logic(operator, member, constant))
        };
        let tests: Vec<Id> = self.node_sets[set].0.iter().filter_map(test).collect();
        self.any(&tests)
    }

    /// It rests on a byte that no frame has.
    fn unknown(&mut self, ty: Type) -> Id {
        let (frame, _) = self.view(FRAME);
        let payload = self.checker.inherited_field(frame, "payload").expect("`frame` has this field");
        let hir = &mut self.checker.hir;
        let (beyond, any) = (hir.constant(Type::Int, 1 << 24), hir.constant(ty, 0));
        let byte = hir.node(Op::Byte, Type::Int, &[payload, beyond]);
        let condition = hir.logic(Operator::Equal, byte, beyond);
        hir.node(Op::If, ty, &[condition, any, any])
    }
}
