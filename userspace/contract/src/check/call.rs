//! Checks calls: of the language's own functions, of declared ones, and of messages.

use super::state::{event, plain_type};
use super::{Checker, Env, Symbol};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{Args, FRAME, IP, Id, Op, Type};
use crate::source::Span;
use crate::syntax::ast::{Argument, Declaration, Expr, ExprKind, Function, Name};

/// Each built-in function, and how it is called.
const BUILT_IN: [(&str, &str); 21] = [
    ("size", "a message, bytes or a list"),
    ("offset", "a whole element, as in `o.option`, and its list"),
    ("whole", "a message"),
    ("well_formed", "a list"),
    ("all_zero", "bytes"),
    ("digest", "bytes"),
    ("known", "a value or a set"),
    ("old", "a value"),
    ("given", "a set of nodes"),
    ("running", "a timer"),
    ("due", "a timer"),
    ("allows", "a machine and the name of an event"),
    ("number", "a condition, a serial number, a MAC address, a duration or a time"),
    ("hex", "a number"),
    ("high", "an address"),
    ("low", "an address"),
    ("mac", "a number"),
    ("address", "a prefix, or two numbers: the high and the low half"),
    ("prefix", "an address and a length"),
    ("serial32", "a number"),
    ("serial16", "a number"),
];

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, env: &Env<'a>, name: &Name, arguments: &[Argument], span: Span) -> Result<Id> {
        if let Some(label) = arguments.iter().find_map(|argument| argument.label.as_ref()) {
            return Err(Diagnostic::at(label.field.span, "arguments have labels only in the packets of examples"));
        }
        if let ("allows", [machine, Argument { value: Expr { kind, .. }, .. }]) = (&*name.text, arguments)
            && let ExprKind::Name(named) = &**kind
            && let stored = self.expression(env, &machine.value)?
            && let Type::States(machine) = self.hir[stored].ty
        {
            let event = event(&self.hir.machines[machine], named)?;
            return Ok(self.hir.node(Op::Allows(event), Type::Bool, &[stored]));
        }
        let values =
            arguments.iter().map(|argument| self.expression(env, &argument.value)).collect::<Result<Vec<_>>>()?;
        match (self.lookup(env.file, name)?, &values[..]) {
            (Some(Symbol::Function), _) => self.call_declared(env, name, &values, span),
            (Some(Symbol::Message(message)), &[bytes]) if self.hir[bytes].ty == Type::Bytes && message > IP => {
                Ok(self.hir.node(Op::Cast, Type::Message(message), &[bytes]))
            }
            _ => match BUILT_IN.iter().find(|(other, _)| *other == name.text) {
                Some((_, wanted)) => {
                    self.call_built_in(name, &values)?.ok_or_else(|| self.misfit(span, name, wanted, &values))
                }
                None => Err(self.unknown(env.file, name, "function", BUILT_IN.map(|(name, _)| name))),
            },
        }
    }

    fn misfit(&self, span: Span, name: &Name, wanted: &str, values: &[Id]) -> Diagnostic {
        let found: Vec<String> = values.iter().map(|&value| self.describe(self.hir[value].ty)).collect();
        let found = if found.is_empty() { "nothing".to_owned() } else { found.join(" and ") };
        Diagnostic::at(span, format!("`{}` cannot be called with {found}", name.text))
            .help(format!("it takes {wanted}"))
    }

    fn call_built_in(&mut self, name: &Name, values: &[Id]) -> Result<Option<Id>> {
        use Type::*;
        let types: Vec<Type> = values.iter().map(|&value| self.hir[value].ty).collect();
        let (op, ty) = match (name.text.as_str(), &types[..]) {
            ("size", [Message(_) | Bytes | List(_)]) => (Op::Size, Int),
            ("offset", [Message(message), List(element)]) if message == element => (Op::Offset, Int),
            ("whole", [Message(_)]) => (Op::Whole, Bool),
            ("well_formed", [List(_)]) => (Op::WellFormed, Bool),
            ("all_zero", [Bytes]) => (Op::AllZero, Bool),
            ("digest", [Bytes]) => (Op::Digest, Wide),
            ("known", &[ty]) if ty.is_plain() || matches!(ty, Set(..) | Bytes | List(_)) => (Op::Known, Bool),
            ("old", [ty]) if ty.is_plain() => return self.old_value(values[0], name.span).map(Some),
            ("given", &[Nodes(set)]) => return Ok(Some(self.hir.node(Op::Listed(set), Bool, &[]))),
            ("running", [Timer(_)]) => (Op::Running, Bool),
            ("due", [Timer(_)]) => (Op::Due, Bool),
            ("number", [Bool | Int | Wide | Serial(_) | Mac | Duration | Time]) => (Op::Convert(0), Int),
            ("hex", [Int | Wide | Serial(_)]) => (Op::Hex, Wide),
            ("high", [Address]) => (Op::Convert(0), Wide),
            ("low", [Address]) => (Op::Convert(1), Wide),
            ("mac", [Int | Wide]) => (Op::Convert(0), Mac),
            ("address", [Prefix]) => (Op::Convert(0), Address),
            ("address", [Int | Wide, Int | Wide]) => (Op::MakeAddress, Address),
            ("prefix", [Address, Int]) => (Op::MakePrefix, Prefix),
            ("serial32", [Int | Wide]) => (Op::Convert(0), Serial(32)),
            ("serial16", [Int | Wide]) => (Op::Convert(0), Serial(16)),
            _ => return Ok(None),
        };
        Ok(Some(self.hir.node(op, ty, values)))
    }

    fn old_value(&mut self, value: Id, span: Span) -> Result<Id> {
        let frozen = self.freeze(value);
        match &mut self.old {
            Some(old) if self.hir[value].free <= 1 => old.push(frozen),
            _ => {
                return Err(Diagnostic::at(span, "`old` cannot be used here")
                    .help("it belongs in a requirement that starts with `after`, and cannot mention a loop variable"));
            }
        }
        Ok(frozen)
    }

    pub(super) fn freeze(&mut self, value: Id) -> Id {
        self.frozen += 1;
        self.hir.node(Op::Frozen(self.frozen), self.hir[value].ty, &[value])
    }

    /// Expands the first function of this name that takes these values as they are, or else after conversion.
    fn call_declared(&mut self, env: &Env<'a>, name: &Name, values: &[Id], span: Span) -> Result<Id> {
        let mut signatures = Vec::new();
        for exact in [true, false] {
            for index in self.namesakes(env.file, &name.text) {
                let Some((file, _, Declaration::Function(function))) = self.declared[index].written else { continue };
                if let Some(values) = self.fit(file, function, values, exact)? {
                    self.declared[index].used = true;
                    return self.expand(env, file, index, function, &values).map_err(|error| error.called_at(span));
                }
                let parameters = function.parameters.iter().map(|(name, ty)| ty.as_ref().unwrap_or(name).text.as_str());
                signatures.extend(exact.then(|| format!("({})", parameters.collect::<Vec<_>>().join(", "))));
            }
        }
        Err(self.misfit(span, name, &signatures.join(" or "), values))
    }

    fn fit(&mut self, file: usize, function: &Function, values: &[Id], exact: bool) -> Result<Option<Vec<Id>>> {
        let mut fitted = Vec::new();
        for ((name, ty), &value) in function.parameters.iter().zip(values) {
            let ty = ty.as_ref().map_or(Ok(self.hir[value].ty), |ty| self.parameter_type(file, ty))?;
            fitted.extend(self.coerce(value, ty, name.span).ok().filter(|&fitted| !exact || fitted == value));
        }
        Ok((fitted.len() == values.len() && values.len() == function.parameters.len()).then_some(fitted))
    }

    fn parameter_type(&mut self, file: usize, name: &Name) -> Result<Type> {
        match plain_type(name) {
            Ok((ty, _)) => Ok(ty),
            Err(_) if name.text == "bytes" => Ok(Type::Bytes),
            Err(_) => self.message_named(file, name).map(Type::Message),
        }
    }

    fn expand(
        &mut self,
        caller: &Env<'a>,
        file: usize,
        index: usize,
        function: &Function,
        values: &[Id],
    ) -> Result<Id> {
        if caller.calls.contains(&index) {
            return Err(Diagnostic::at(function.body.span, "this function calls itself")
                .help("contracts have no recursion; use `all`, `any`, `count` or `sum` over a list"));
        }
        let key = (index, caller.event, caller.level, Args::from_slice(values));
        if let Some(&(id, nodes)) = self.expansions.get(&key) {
            self.nodes += nodes;
            return self.bounded(function.body.span, |_| Ok(id));
        }
        let calls = [&caller.calls[..], &[index]].concat();
        let mut env = Env { event: caller.event, level: caller.level, calls, ..Env::of_file(file) };
        for ((name, _), &value) in function.parameters.iter().zip(values) {
            env.bind(name, value);
        }
        let (nodes, frozen) = (self.nodes, self.frozen);
        let id = self.expression(&env, &function.body)?;
        // Each `old` is a value of its own, and outside rules a message may still be gaining fields.
        if self.frozen == frozen && caller.event.is_some() {
            self.expansions.insert(key, (id, self.nodes.saturating_sub(nodes + 1)));
        }
        Ok(id)
    }

    /// Checks a function by itself, so that its mistakes show even if nothing calls it. That needs every type.
    pub(super) fn check_function(&mut self, file: usize, index: usize, function: &Function) -> Result<()> {
        let mut env = Env::of_file(file);
        env.event = Some(self.variable(&mut env, Type::Message(FRAME), function.body.span)?);
        let mut values = Vec::new();
        for (_, ty) in &function.parameters {
            let Some(ty) = ty else { return Ok(()) };
            let ty = self.parameter_type(file, ty)?;
            values.push(self.hir.node(Op::Var(0), ty, &[]));
        }
        self.old = Some(Vec::new());
        self.expand(&env, file, index, function, &values).map(drop)
    }
}
