//! Expressions that read the contracts' model of the device: their tables, machines and timers.

use std::time::Duration;

use super::Patience;
use super::perform::{Outcome, Performer};
use crate::check::ScopeId;
use crate::diagnostic::Diagnostic;
use crate::hir::{Id, Type, Words, uses};
use crate::lower;
use crate::syntax::ast::Expr;

/// Stands for a link where the test is `about` no packet.
const BARE_FRAME: [u8; 14] = [0; 14];

impl Performer<'_, '_> {
    /// Whether a condition is known to hold.
    pub async fn holds(&self, scope: ScopeId, condition: &Expr) -> Outcome<bool> {
        let inquiry = self.checker().inquiry(scope, condition, Some(Type::Bool))?;
        match inquiry {
            Some(id) => Ok(self.consult(id, condition).await?.is_some_and(|[truth, ..]| truth != 0)),
            None => Ok(self.checker().holds(scope, condition)?),
        }
    }

    /// A value in words. That of a machine is the states that it may be in.
    pub async fn shown(&self, scope: ScopeId, expr: &Expr) -> Outcome<String> {
        let Some(id) = self.checker().inquiry(scope, expr, None)? else {
            let (ty, words) = self.checker().value(scope, expr)?;
            return Ok(self.checker().show(ty, words));
        };
        let ty = self.checker().hir[id].ty;
        Ok(self.consult(id, expr).await?.map_or_else(|| "unknown".into(), |words| self.checker().show(ty, words)))
    }

    /// The value once all that has happened so far is judged.
    async fn consult(&self, id: Id, expr: &Expr) -> Outcome<Option<Words>> {
        let (side, frame) = match self.test.about.as_ref() {
            Some(packet) => self.frame(self.file, packet, None)?,
            None if self.checker().hir[id].uses & uses::LOCAL_STATE == 0 => (0, BARE_FRAME.into()),
            None => {
                let error = Diagnostic::at(expr.span, "this reads what belongs to a pair or a flow, but to which?");
                return Err(error.help("name one of its packets in the test's heading, as in `about ping`").into());
            }
        };
        self.stage().look_out(Some(side));
        let (now, never) = (self.now(), (Duration::MAX, Duration::MAX));
        let nothing = Patience { opened: never, prohibitions: false, deadlines: never };
        self.until(now + self.reaction_time, || self.stage().is_stationary(now, nothing).then_some(())).await;

        let checker = self.checker();
        let slots = self.stage().inquire(side, &frame, &|running| lower::inquiry(&checker.hir, id, running));
        let [0, value @ ..] = &slots[..] else { return Ok(None) };
        let words = &value[..checker.hir[id].ty.words()];
        Ok(Some(std::array::from_fn(|index| words.get(index).copied().unwrap_or(0))))
    }
}
