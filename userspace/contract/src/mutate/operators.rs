//! Finds the places where a writer could have slipped, and the slips.

use super::text::{DIRECTIONS, Direction, next_duration, next_number, number_like, with_keyword};
use super::{Fault, Mutant};
use crate::syntax::ast::{
    Cause, Clause, Declaration, Expr, ExprKind, Item, Literal, Obligation, Operator, Quantifier, Requirement,
    Statement, Trigger,
};
use crate::{Sources, Span};

pub fn mutants(sources: &Sources, item: &Item) -> Vec<Mutant> {
    let mut finder = Finder { sources, mutants: Vec::new(), in_deadline: false };
    match item {
        Item::Requirement(requirement) => finder.requirement(requirement),
        Item::Handler(handler) => {
            finder.trigger(&handler.trigger);
            finder.statements(&handler.body);
        }
        Item::Declaration(_, declaration) => finder.declaration(declaration),
    }
    finder.mutants.sort_by_key(|mutant| mutant.context.start);
    finder.mutants
}

struct Finder<'s> {
    sources: &'s Sources,
    mutants: Vec<Mutant>,
    /// A deadline moves as a whole, so the durations that it is made of stay.
    in_deadline: bool,
}

impl Finder<'_> {
    fn replace(&mut self, fault: Fault, context: Span, part: Span, texts: &[&str]) {
        if texts[0] != self.sources.text(part) {
            let replacements = texts.iter().map(ToString::to_string).collect();
            self.mutants.push(Mutant { fault, context, span: part, replacements });
        }
    }

    fn drop(&mut self, span: Span, neutral: &str) {
        self.replace(Fault::Drop, span, span, &[neutral]);
    }

    /// Drops each of several items, with a comma beside it.
    fn drop_each(&mut self, context: Span, items: &[Span]) {
        for pair in items.windows(2) {
            self.replace(Fault::Drop, context, Span { end: pair[1].start, ..pair[0] }, &[""]);
        }
        if let [.., before, last] = *items {
            self.replace(Fault::Drop, context, Span { start: before.end, ..last }, &[""]);
        }
    }

    fn declaration(&mut self, declaration: &Declaration) {
        match declaration {
            Declaration::Const(value) | Declaration::Parameter(Some(value)) => self.expression(value.span, value),
            Declaration::Function(function) => self.expression(function.body.span, &function.body),
            Declaration::Machine(machine) => {
                for transition in &machine.transitions {
                    for states in [&transition.from, &transition.to].into_iter().filter(|states| states.len() > 1) {
                        let states: Vec<Span> = states.iter().map(|state| state.span).collect();
                        self.drop_each(states[0].to(states[states.len() - 1]), &states);
                    }
                    if let Cause::Hidden(Some(window)) = &transition.cause {
                        self.window("after", window);
                    }
                }
            }
            _ => {}
        }
    }

    fn requirement(&mut self, requirement: &Requirement) {
        self.trigger(&requirement.trigger);
        if let Some(obligation) = &requirement.obligation {
            self.obligation(obligation);
        }
        let ensures = requirement.ensures.iter().chain(requirement.cases.iter().flat_map(|case| &case.ensures));
        let cases = requirement.cases.iter().filter_map(|case| case.when.as_ref());
        ensures.map(|ensure| &ensure.condition).chain(cases).for_each(|condition| self.condition(condition));
    }

    fn trigger(&mut self, trigger: &Trigger) {
        let sources: Vec<Span> = trigger.sources.iter().map(|name| name.span).collect();
        self.drop_each(sources[0].to(trigger.variable.span), &sources);
        for clause in &trigger.clauses {
            match clause {
                Clause::When(condition) => self.condition(condition),
                Clause::Let(_, value) => self.expression(value.span, value),
                Clause::For(binder) => self.expression(binder.collection.span, &binder.collection),
            }
        }
    }

    fn obligation(&mut self, obligation: &Obligation) {
        self.window("within", &obligation.within);
        obligation.after.iter().for_each(|after| self.window("after", after));
        obligation.from.iter().for_each(|from| self.expression(from.span, from));
        if let Some(times) = &obligation.times {
            self.bound(with_keyword(self.sources, "times", times.span), times);
        }
        for pattern in obligation.reaction.iter().chain(&obligation.unless) {
            pattern.matching.iter().for_each(|matching| self.condition(matching));
        }
        for unless in &obligation.unless {
            let last = unless.matching.as_ref().map_or(unless.variable.span, |matching| matching.span);
            self.drop(with_keyword(self.sources, "unless", unless.message.span.to(last)), "");
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            let sources = self.sources;
            let after = |keyword: &str, first: &Expr, last: Span| with_keyword(sources, keyword, first.span.to(last));
            let (span, operands) = match statement {
                Statement::Assign(target, _, value) => (target.span.to(value.span), vec![target, value]),
                Statement::Step(target, event) => (after("step", target, event.span), vec![target]),
                Statement::Forget(target) => (after("forget", target, target.span), vec![target]),
                Statement::Cancel(timer) => (after("cancel", timer, timer.span), vec![timer]),
                Statement::Start(timer, window) => {
                    self.window("for", window);
                    (after("start", timer, window.span), vec![timer])
                }
                Statement::Let(_, value) => {
                    self.expression(value.span, value);
                    continue;
                }
                Statement::If(condition, then, otherwise) => {
                    self.condition(condition);
                    for block in [then, otherwise] {
                        self.statements(block);
                    }
                    continue;
                }
                Statement::For(_, body) => {
                    self.statements(body);
                    continue;
                }
                Statement::Note(_) => continue,
            };
            self.drop(span, "");
            for operand in operands {
                self.expression(span, operand);
            }
        }
    }

    /// A deadline, or the two ends of a window.
    fn window(&mut self, keyword: &str, window: &Expr) {
        let (context, (first, last)) = (with_keyword(self.sources, keyword, window.span), window.ends());
        self.in_deadline = true;
        for end in [first].into_iter().chain((first.span != last.span).then_some(last)) {
            self.deadline(context, end);
            self.expression(context, end);
        }
        self.in_deadline = false;
    }

    fn deadline(&mut self, context: Span, duration: &Expr) {
        for direction in DIRECTIONS {
            self.replace(Fault::Deadline, context, duration.span, &[&next_duration(self.sources, duration, direction)]);
        }
    }

    fn bound(&mut self, context: Span, bound: &Expr) {
        if let ExprKind::Literal(Literal::Duration(_)) = *bound.kind {
            return self.deadline(context, bound);
        }
        for direction in DIRECTIONS {
            let (number, duration) =
                (next_number(self.sources, bound, direction), next_duration(self.sources, bound, direction));
            self.replace(Fault::Bound, context, bound.span, &[&number, &duration]);
        }
        self.compared(context, bound);
    }

    /// A number that is compared needs no mutant of its own: the comparison has them.
    fn compared(&mut self, context: Span, operand: &Expr) {
        if !matches!(*operand.kind, ExprKind::Literal(Literal::Int(_))) {
            self.expression(context, operand);
        }
    }

    /// Something that must hold for a rule to go on.
    fn condition(&mut self, condition: &Expr) {
        self.link(Operator::And, condition);
    }

    /// An operand of `and` or `or`. A chain of them loses one link at a time.
    fn link(&mut self, chain: Operator, link: &Expr) {
        if !matches!(*link.kind, ExprKind::Binary(operator, ..) if operator == chain) {
            self.drop(link.span, if chain == Operator::And { "true" } else { "false" });
        }
        self.expression(link.span, link);
    }

    fn expression(&mut self, context: Span, expr: &Expr) {
        let span = expr.span;
        match &*expr.kind {
            ExprKind::Literal(literal) => self.literal(context, expr, *literal),
            ExprKind::Binary(operator, left, right) => self.binary(span, *operator, left, right),
            ExprKind::Not(inner) => {
                match &*inner.kind {
                    ExprKind::Binary(Operator::In, left, right) if self.between(left, right).1.contains("not") => {
                        self.replace(Fault::Flip, span, self.between(left, right).0, &[" in "]);
                    }
                    _ => self.replace(Fault::Flip, span, span, &[self.sources.text(inner.span)]),
                }
                self.expression(span, inner);
            }
            ExprKind::If(condition, then, otherwise) => {
                self.drop(condition.span, "false");
                match &*condition.kind {
                    // Where the least or the greatest of two is chosen, a tie can go either way.
                    ExprKind::Binary(operator, a, b) if self.same_pair([a, b], [then, otherwise]) => {
                        self.drop(condition.span, "true");
                        self.flip(condition.span, *operator, a, b);
                    }
                    _ => self.condition(condition),
                }
                for branch in [then, otherwise] {
                    self.expression(span, branch);
                }
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                let first = binder.message.as_ref().unwrap_or(&binder.variable).span;
                for (swapped, from, to) in [(Quantifier::All, "all", "any"), (Quantifier::Any, "any", "all")] {
                    let keyword = Span { end: first.start, ..with_keyword(self.sources, from, first) };
                    if *quantifier == swapped {
                        self.replace(Fault::Flip, span, keyword, &[&format!("{to} ")]);
                    }
                }
                self.expression(span, &binder.collection);
                if *quantifier == Quantifier::Sum { self.expression(span, body) } else { self.condition(body) }
            }
            ExprKind::Field(owner, _) | ExprKind::Is(owner, _) => self.expression(span, owner),
            ExprKind::Range(first, last) => [first, last].into_iter().for_each(|end| self.expression(context, end)),
            ExprKind::Index(owner, keys) => keys.iter().chain([owner]).for_each(|part| self.expression(span, part)),
            ExprKind::Call(_, arguments) => arguments.iter().for_each(|given| self.expression(span, &given.value)),
            ExprKind::List(_) | ExprKind::Text(_) | ExprKind::Name(_) => {}
        }
    }

    fn literal(&mut self, context: Span, expr: &Expr, literal: Literal) {
        match literal {
            Literal::Int(_) => {
                self.replace(Fault::Value, context, expr.span, &[&next_number(self.sources, expr, Direction::Up)]);
            }
            Literal::Duration(_) if !self.in_deadline => self.deadline(context, expr),
            Literal::Prefix(prefix) => {
                for length in [-1, 1].into_iter().filter_map(|step| prefix.prefix_len().checked_add_signed(step)) {
                    self.replace(Fault::Bound, context, expr.span, &[&format!("{}/{length}", prefix.addr())]);
                }
            }
            _ => {}
        }
    }

    fn binary(&mut self, span: Span, operator: Operator, left: &Expr, right: &Expr) {
        use Operator::*;
        // `-x` is read as `0 - x`.
        if self.sources.text(left.span) == "-" {
            return self.expression(span, right);
        }
        self.flip(span, operator, left, right);
        match (operator, &*right.kind) {
            (And | Or, _) => [left, right].into_iter().for_each(|link| self.link(operator, link)),
            (Implies, _) => {
                self.condition(left);
                self.expression(span, right);
            }
            (Equal | NotEqual, _) => [left, right].into_iter().for_each(|side| self.compared(span, side)),
            (Less | AtMost | Greater | AtLeast, _) => {
                let (value, bound) = if let ExprKind::Literal(_) = *left.kind { (right, left) } else { (left, right) };
                self.expression(span, value);
                self.bound(span, bound);
            }
            (In, _) => {
                self.expression(span, left);
                self.members(span, right);
            }
            (BitAnd, &ExprKind::Literal(Literal::Int(mask @ 1..))) => {
                let narrower = number_like(self.sources.text(right.span), mask ^ 1 << mask.ilog2());
                self.replace(Fault::Value, span, right.span, &[&narrower]);
                self.expression(span, left);
            }
            _ => [left, right].into_iter().for_each(|side| self.expression(span, side)),
        }
    }

    fn flip(&mut self, span: Span, operator: Operator, left: &Expr, right: &Expr) {
        use Operator::*;
        let opposites = [(Equal, NotEqual), (Less, AtLeast), (Greater, AtMost), (Add, Subtract)];
        for (from, to) in opposites.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            if from == operator {
                self.replace(Fault::Flip, span, self.between(left, right).0, &[&format!(" {to} ")]);
            }
        }
    }

    /// What follows `in`.
    fn members(&mut self, context: Span, of: &Expr) {
        let members = if let ExprKind::List(members) = &*of.kind { &members[..] } else { std::slice::from_ref(of) };
        self.drop_each(context, &members.iter().map(|member| member.span).collect::<Vec<_>>());
        for member in members {
            match &*member.kind {
                ExprKind::Range(first, last) => {
                    for end in [first, last] {
                        self.bound(context, end);
                    }
                }
                _ => self.compared(context, member),
            }
        }
    }

    fn between(&self, left: &Expr, right: &Expr) -> (Span, &str) {
        let span = Span { start: left.span.end, end: right.span.start, ..left.span };
        (span, self.sources.text(span))
    }

    fn same_pair(&self, a: [&Expr; 2], b: [&Expr; 2]) -> bool {
        let [a, b] = [a, b].map(|pair| pair.map(|expr| self.sources.text(expr.span)));
        a == b || a == [b[1], b[0]]
    }
}
