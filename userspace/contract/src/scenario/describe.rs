//! Puts frames into words, by the contracts' messages.

use std::sync::Arc;

use crate::check::Checker;
use crate::hir::{FRAME, MessageId, Origin};

pub struct Describer<'a>(pub(super) Checker<'a>);

impl Describer<'_> {
    /// As in "solicitation, target 2001:db8::2".
    pub fn describe(&mut self, frame: &Arc<[u8]>) -> String {
        let message = self.innermost(frame, FRAME);
        self.0.summary_of(frame, message)
    }

    /// Of the messages that a frame is, the deepest. One that is told by a single value beats one that covers a range.
    fn innermost(&mut self, frame: &Arc<[u8]>, outer: MessageId) -> MessageId {
        let mut found = Vec::new();
        for inner in 0..self.0.hir.messages.len() {
            if self.0.hir.messages[inner].parent == Some(outer) && self.0.is_message(frame, inner) {
                found.push(self.innermost(frame, inner));
            }
        }
        let hir = &self.0.hir;
        let is_exact = |message: MessageId| {
            let conditions = hir.messages[message].when.map(|when| hir.conjuncts(when));
            conditions.is_some_and(|conditions| conditions.into_iter().all(|one| hir.equation(one).is_some()))
        };
        // A message that only groups rules, with no bytes and no value of its own, says nothing about the frame.
        let is_telling = |&message: &MessageId| {
            is_exact(message)
                || hir.messages[message].fields.iter().any(|field| matches!(field.origin, Origin::Wire(_)))
        };
        let merit = |&message: &MessageId| (hir.lineage(message).count(), is_exact(message));
        found.into_iter().filter(is_telling).max_by_key(merit).unwrap_or(outer)
    }
}
