//! Checks expressions: names, fields, entries and quantifiers.

use smallvec::{SmallVec, smallvec};
use wirejudge_wire::address_words;

use super::{Checker, Env, MAX_DEPTH, MAX_NODES, Symbol, too_large};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{Id, Keying, MessageId, Op, Storage, Type};
use crate::source::Span;
use crate::syntax::ast::{Binder, Expr, ExprKind, Literal, Name, Operator, Quantifier};

/// A loop variable: its depth, what it ranges over, and the condition that picks elements of the right kind.
pub struct Loop {
    pub level: u8,
    pub collection: Id,
    pub guard: Option<Id>,
}

impl<'a> Checker<'a> {
    pub fn expression(&mut self, env: &Env<'a>, expr: &Expr) -> Result<Id> {
        let id = self.bounded(expr.span, |checker| checker.unbounded(env, expr))?;
        if self.hir[id].height > MAX_DEPTH || self.hir[id].size > MAX_NODES {
            return Err(too_large(expr.span));
        }
        Ok(id)
    }

    pub(super) fn typed(&mut self, env: &Env<'a>, expr: &Expr, ty: Type) -> Result<Id> {
        let id = self.expression(env, expr)?;
        self.coerce(id, ty, expr.span)
    }

    /// Numbers convert to one another, and a message to any that it lies in.
    pub(super) fn coerce(&mut self, id: Id, ty: Type, span: Span) -> Result<Id> {
        match (self.hir[id].ty, ty) {
            (found, _) if found == ty => Ok(id),
            (found, _) if found.is_number() && ty.is_number() => Ok(self.hir.node(Op::Convert(0), ty, &[id])),
            (_, Type::Message(wanted)) if let Some(outer) = self.enclosing(id, wanted) => Ok(outer),
            (found, _) => {
                let error = self.mismatch(span, &self.describe(ty), id);
                Err(match ty {
                    Type::Duration if found.is_number() => error.help("give it a unit, as in `5s` or `lifetime * 1s`"),
                    Type::Bool if found.is_plain() => error.help("compare it with something, as in `!= 0`"),
                    _ => error,
                })
            }
        }
    }

    fn unbounded(&mut self, env: &Env<'a>, expr: &Expr) -> Result<Id> {
        match &*expr.kind {
            ExprKind::Literal(literal) => Ok(self.literal(*literal)),
            ExprKind::Name(name) => self.named(env, name),
            ExprKind::Field(owner, name) => {
                let owner = self.expression(env, owner)?;
                self.member(env, owner, name)?.ok_or_else(|| self.no_member(env, owner, name))
            }
            ExprKind::Index(owner, keys) => self.index(env, owner, keys, expr.span),
            ExprKind::Call(name, arguments) => self.call(env, name, arguments, expr.span),
            ExprKind::Not(inner) => {
                let inner = self.typed(env, inner, Type::Bool)?;
                Ok(self.hir.node(Op::Not, Type::Bool, &[inner]))
            }
            ExprKind::Binary(operator, left, right) => self.binary(env, *operator, left, right, expr.span),
            ExprKind::Is(outer, name) => {
                let (outer, message) = (self.expression(env, outer)?, self.message_named(env.file, name)?);
                Ok(self.related(outer, message).ok_or_else(|| self.unrelated(outer, name))?.1)
            }
            ExprKind::If(condition, then, otherwise) => {
                let (condition, then) = (self.typed(env, condition, Type::Bool)?, self.plain(env, then)?);
                let other = self.expression(env, otherwise)?;
                // As with an operator, one unsigned side makes the whole unsigned.
                let ty = match (self.hir[then].ty, self.hir[other].ty) {
                    (Type::Int, Type::Wide) => Type::Wide,
                    (ty, _) => ty,
                };
                let args = [condition, self.coerce(then, ty, expr.span)?, self.coerce(other, ty, otherwise.span)?];
                Ok(self.hir.node(Op::If, ty, &args))
            }
            ExprKind::Quantified(quantifier, binder, body) => self.quantified(env, *quantifier, binder, body),
            ExprKind::Range(..) | ExprKind::List(_) => {
                Err(Diagnostic::at(expr.span, "a range or a list is no value").help("test for a member: `x in 1..5`"))
            }
            ExprKind::Text(_) => Err(Diagnostic::at(expr.span, "a text is no value").help("compare bytes as numbers")),
        }
    }

    /// Checks an expression that must stand by itself.
    pub(super) fn plain(&mut self, env: &Env<'a>, expr: &Expr) -> Result<Id> {
        let id = self.expression(env, expr)?;
        if self.hir[id].ty.is_plain() {
            Ok(id)
        } else {
            Err(self.mismatch(expr.span, "a number, an address or a condition", id))
        }
    }

    fn literal(&mut self, literal: Literal) -> Id {
        let with_length = |[high, low]: [u64; 2], length: u64| [high, low, length];
        let (ty, words) = match literal {
            Literal::Int(value) => (if value > i64::MAX as u64 { Type::Wide } else { Type::Int }, [value, 0, 0]),
            Literal::Duration(value) => (Type::Duration, [value, 0, 0]),
            Literal::Mac(value) => (Type::Mac, [value, 0, 0]),
            Literal::Address(ip) => (Type::Address, with_length(address_words(ip), 0)),
            Literal::Prefix(prefix) => {
                let length = 128 - prefix.max_prefix_len() + prefix.prefix_len();
                (Type::Prefix, with_length(address_words(prefix.network()), length.into()))
            }
        };
        self.hir.node(Op::Const(words), ty, &[])
    }

    fn named(&mut self, env: &Env<'a>, name: &Name) -> Result<Id> {
        if let Some((_, value)) = env.locals.iter().rfind(|(local, _)| *local == name.text) {
            return Ok(*value);
        }
        if let Some(this) = env.this
            && let Some(member) = self.member(env, this, name)?
        {
            return Ok(member);
        }
        match self.lookup(env.file, name)? {
            Some(Symbol::Value(value)) => Ok(value),
            Some(symbol @ (Symbol::Table(_) | Symbol::Timer(_))) => self.keyed(env, symbol, &[], name.span),
            _ if name.text == "now" => {
                let event = Self::event(env, name.span)?;
                Ok(self.hir.node(Op::Now, Type::Time, &[event]))
            }
            _ => {
                let fields = env.this.or(env.event).map(|message| self.member_names(message)).unwrap_or_default();
                let owner = env.locals.iter().find(|(_, value)| Some(*value) == env.event);
                let locals = env.locals.iter().map(|(local, _)| &**local);
                let error = self.unknown(env.file, name, "value", locals.chain(fields.iter().copied()));
                Err(match owner {
                    Some((owner, _)) if fields.contains(&&*name.text) => {
                        error.help(format!("write `{owner}.{}`", name.text))
                    }
                    _ => error,
                })
            }
        }
    }

    fn event(env: &Env<'a>, span: Span) -> Result<Id> {
        env.event.ok_or_else(|| {
            Diagnostic::at(
                span,
                "state and the time can only be read in requirements, handlers and the conditions of a test",
            )
        })
    }

    /// A message and those around it, the nearest first.
    fn layers(&mut self, message: Id) -> SmallVec<[(MessageId, Id); 8]> {
        let Type::Message(innermost) = self.hir[message].ty else { return SmallVec::new() };
        let mut layers: SmallVec<[(MessageId, Id); 8]> = smallvec![(innermost, message)];
        while let Some(&(inner, id)) = layers.last()
            && let Some(parent) = self.hir.messages[inner].parent
        {
            layers.push((parent, self.hir.node(Op::Parent, Type::Message(parent), &[id])));
        }
        layers
    }

    fn enclosing(&mut self, message: Id, wanted: MessageId) -> Option<Id> {
        self.layers(message).into_iter().find(|(layer, _)| *layer == wanted).map(|(_, id)| id)
    }

    /// Another message of the same packet, and the condition under which the packet has it.
    pub fn related(&mut self, message: Id, wanted: MessageId) -> Option<(Id, Id)> {
        let lineage: Vec<MessageId> = self.hir.lineage(wanted).collect();
        let shared = |(layer, id)| Some((lineage.iter().position(|&other| other == layer)?, id));
        let (depth, mut id) = self.layers(message).into_iter().find_map(shared)?;
        let mut conditions = Vec::new();
        for &inner in lineage[..depth].iter().rev() {
            conditions.push(self.hir.node(Op::Holds(inner), Type::Bool, &[id]));
            id = self.hir.node(Op::Narrow, Type::Message(inner), &[id]);
        }
        Some((id, self.hir.join(Operator::And, &conditions)))
    }

    fn unrelated(&self, outer: Id, name: &Name) -> Diagnostic {
        Diagnostic::at(name.span, format!("{} can never be `{}`", self.describe(self.hir[outer].ty), name.text))
    }

    /// A field of the message or of the nearest one around it that has it.
    pub fn inherited_field(&mut self, message: Id, name: &str) -> Option<Id> {
        let (Type::Message(mut layer), mut element) = (self.hir[message].ty, message) else { return None };
        loop {
            let declared = &self.hir.messages[layer];
            if let Some(index) = declared.field(name) {
                return Some(self.hir.node(Op::Field(index), declared.fields[index].ty, &[element]));
            }
            let Some(parent) = declared.parent else { break };
            (layer, element) = (parent, self.hir.node(Op::Parent, Type::Message(parent), &[element]));
        }
        (layer != crate::hir::FRAME).then_some(())?;
        let (_, op) = [("kind", Op::Kind), ("position", Op::Position)].into_iter().find(|(other, _)| *other == name)?;
        Some(self.hir.node(op, Type::Int, &[element]))
    }

    fn member(&mut self, env: &Env<'a>, owner: Id, name: &Name) -> Result<Option<Id>> {
        let key = |keying: &Keying| keying.keys.iter().position(|(key, _)| *key == name.text);
        Ok(match self.hir[owner].ty {
            Type::Message(_) => {
                let found = self.inherited_field(owner, &name.text).or_else(|| {
                    let mut layers = self.layers(owner).into_iter();
                    layers.find_map(|(layer, id)| (self.hir.messages[layer].name == name.text).then_some(id))
                });
                match found {
                    None if let Some(Symbol::Message(wanted)) = self.lookup(env.file, name)? => {
                        self.related(owner, wanted).map(|(id, _)| id)
                    }
                    found => found,
                }
            }
            Type::Entry(table) => {
                let table = &self.hir.tables[table];
                match table.columns.iter().position(|column| column.name == name.text) {
                    Some(column) => Some(self.hir.node(Op::Stored(column), table.columns[column].ty, &[owner])),
                    None => key(&table.keying).and_then(|key| self.hir[owner].args.get(2 + key).copied()),
                }
            }
            Type::Expiry(site) => {
                let keying = &self.hir.sites[site].keying;
                let key = key(keying).map(|key| (key, keying.keys[key].1));
                key.map(|(key, ty)| self.hir.node(Op::Field(key), ty, &[owner]))
            }
            _ => None,
        })
    }

    fn member_names(&self, owner: Id) -> Vec<&str> {
        fn keys(keying: &Keying) -> impl Iterator<Item = &str> {
            keying.keys.iter().map(|(key, _)| key.as_str())
        }
        match self.hir[owner].ty {
            Type::Message(message) => {
                let layers = self.hir.lineage(message).map(|layer| &self.hir.messages[layer]);
                layers.flat_map(|layer| &layer.fields).map(|field| field.name.as_str()).collect()
            }
            Type::Entry(table) => {
                let table = &self.hir.tables[table];
                table.columns.iter().map(|column| column.name.as_str()).chain(keys(&table.keying)).collect()
            }
            Type::Expiry(site) => keys(&self.hir.sites[site].keying).collect(),
            _ => Vec::new(),
        }
    }

    fn no_member(&self, env: &Env<'a>, owner: Id, name: &Name) -> Diagnostic {
        let names = self.member_names(owner);
        let error =
            Diagnostic::at(name.span, format!("{} has no field `{}`", self.describe(self.hir[owner].ty), name.text));
        let error = match self.unknown(env.file, name, "", []).help {
            Some(help) if help.contains("`use ") => error.help(help),
            _ if matches!(&*name.text, "size" | "len") => error.help("write `size(...)`"),
            _ if names.is_empty() => error,
            _ => error.help(format!("its fields are {}", names.join(", "))),
        };
        error.suggest(&name.text, names)
    }

    fn index(&mut self, env: &Env<'a>, owner: &Expr, keys: &[Expr], span: Span) -> Result<Id> {
        if let ExprKind::Name(name) = &*owner.kind
            && !env.locals.iter().any(|(local, _)| *local == name.text)
            && let Some(symbol @ (Symbol::Table(_) | Symbol::Timer(_))) = self.lookup(env.file, name)?
        {
            return self.keyed(env, symbol, keys, span);
        }
        let bytes = self.typed(env, owner, Type::Bytes)?;
        let [key] = keys else { return Err(Diagnostic::at(span, "bytes take one offset, or a range of offsets")) };
        Ok(if let ExprKind::Range(first, last) = &*key.kind {
            let args = [bytes, self.typed(env, first, Type::Int)?, self.typed(env, last, Type::Int)?];
            self.hir.node(Op::Slice, Type::Bytes, &args)
        } else {
            let offset = self.typed(env, key, Type::Int)?;
            self.hir.node(Op::Byte, Type::Int, &[bytes, offset])
        })
    }

    /// An entry of a table or an instance of a timer.
    fn keyed(&mut self, env: &Env<'a>, symbol: Symbol<'a>, keys: &[Expr], span: Span) -> Result<Id> {
        let mut args = vec![Self::event(env, span)?];
        let (op, ty, wanted) = match symbol {
            Symbol::Table(table) if self.hir.tables[table].sided => {
                (Op::Entry, Type::Entry(table), vec![("side".into(), Type::Side)])
            }
            Symbol::Table(table) => {
                args.push(self.hir.constant(Type::Side, 0));
                (Op::Entry, Type::Entry(table), self.hir.tables[table].keying.keys.clone())
            }
            Symbol::Timer(site) => (Op::Timer, Type::Timer(site), self.hir.sites[site].keying.keys.clone()),
            _ => return Err(Diagnostic::at(span, "this is no table or timer")),
        };
        if wanted.len() != keys.len() {
            let names: Vec<&str> = wanted.iter().map(|(name, _)| name.as_str()).collect();
            return Err(Diagnostic::at(span, format!("this needs {} keys, not {}", wanted.len(), keys.len()))
                .help(format!("its keys are [{}]", names.join(", "))));
        }
        for (position, (key, (_, wanted))) in keys.iter().zip(wanted).enumerate() {
            let mut value = self.expression(env, key)?;
            if let (Type::Entry(table), Type::Prefix, Type::Address) = (ty, wanted, self.hir[value].ty)
                && position + 1 == keys.len()
            {
                value = self.hir.node(Op::Longest(table), Type::Prefix, &[&args[..], &[value]].concat());
            }
            args.push(self.coerce(value, wanted, key.span)?);
        }
        Ok(self.hir.node(op, ty, &args))
    }

    pub(super) fn element_type(&self, collection: Id) -> Option<Type> {
        match self.hir[collection].ty {
            Type::List(message) => Some(Type::Message(message)),
            Type::Set(table, column)
                if let Storage::Set { element, .. } = self.hir.tables[table].columns[column].storage =>
            {
                Some(element)
            }
            _ => None,
        }
    }

    /// Brings a loop's variable into `env`.
    pub(super) fn binder(&mut self, env: &mut Env<'a>, binder: &Binder) -> Result<Loop> {
        let collection = self.expression(env, &binder.collection)?;
        let ty = self.element_type(collection);
        let ty = ty.ok_or_else(|| self.mismatch(binder.collection.span, "a list or a set", collection))?;
        let level = env.level;
        let (mut value, mut guard) = (self.variable(env, ty, binder.variable.span)?, None);
        if let Some(name) = &binder.message {
            let message = self.message_named(env.file, name)?;
            let (narrowed, holds) = self.related(value, message).ok_or_else(|| self.unrelated(value, name))?;
            (value, guard) = (narrowed, Some(holds));
        }
        env.bind(&binder.variable, value);
        Ok(Loop { level, collection, guard })
    }

    fn quantified(&mut self, env: &Env<'a>, quantifier: Quantifier, binder: &Binder, body: &Expr) -> Result<Id> {
        let mut env = env.clone();
        let Loop { level, collection, guard } = self.binder(&mut env, binder)?;
        let body = self.typed(&env, body, if quantifier == Quantifier::Sum { Type::Int } else { Type::Bool })?;
        let body = match (guard, quantifier) {
            (None, _) => body,
            (Some(guard), Quantifier::All) => self.hir.logic(Operator::Implies, guard, body),
            (Some(guard), Quantifier::Any | Quantifier::Count) => self.hir.logic(Operator::And, guard, body),
            (Some(guard), Quantifier::Sum) => {
                let zero = self.hir.constant(Type::Int, 0);
                self.hir.node(Op::If, Type::Int, &[guard, body, zero])
            }
        };
        let ty = if matches!(quantifier, Quantifier::All | Quantifier::Any) { Type::Bool } else { Type::Int };
        Ok(self.hir.node(Op::Quantified(quantifier, level), ty, &[collection, body]))
    }
}
