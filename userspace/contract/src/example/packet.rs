//! Works out the layers of a written packet, such as `solicitation(target: bob, hop_limit: 64)`, and their fields.

use foldhash::HashMap;
use wirejudge_wire::address;

use crate::check::{Binding, Checker, ScopeId, Symbol};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{FRAME, IP, MessageId, Origin, Shape, Type, Words};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Label, Name, Operator};

/// What can be said of the Ethernet frame around a packet.
const FRAME_FIELDS: [&str; 9] =
    ["src_mac", "dst_mac", "ethertype", "vlan", "payload", "trailer", "captured", "outgoing", "coalesced"];

#[derive(Clone, Copy)]
pub enum Given<'a> {
    /// An expression, and the scope it is written in.
    Written(&'a Expr, ScopeId),
    /// What the `when` of an inner message requires.
    Implied(Words),
}

pub struct Layer<'a> {
    pub message: MessageId,
    pub fields: HashMap<String, Given<'a>>,
}

pub struct Packet<'a> {
    pub span: Span,
    /// The innermost first. A list's element ends with the element's message, any other packet with the frame.
    pub layers: Vec<Layer<'a>>,
}

type Assignment<'a> = (&'a Label, Given<'a>);

impl<'a> Packet<'a> {
    pub fn written(checker: &mut Checker<'a>, file: usize, expr: &'a Expr) -> Result<Self> {
        let mut assignments = Vec::new();
        let message = expand(checker, file, expr, &mut assignments)?;
        let mut lineage: Vec<MessageId> = checker.hir.lineage(message).collect();
        let mut implied: Vec<(MessageId, String, Words)> =
            lineage.iter().flat_map(|&layer| equations(checker, layer)).collect();
        if let Some(depth) = lineage.iter().position(|&layer| layer == IP) {
            let address = last_address(checker, &assignments, &lineage[..depth]);
            let ip = carrier(checker, address, &implied, expr.span)?;
            lineage[depth] = ip;
            implied.retain(|(_, field, _)| field != "ip_version");
            implied.extend(equations(checker, ip));
            implied.iter_mut().filter(|(owner, ..)| *owner == IP).for_each(|(owner, ..)| *owner = ip);
        }
        let layers = lineage.into_iter().map(|message| Layer { message, fields: HashMap::default() }).collect();
        let mut packet = Self { span: expr.span, layers };
        for (owner, field, value) in implied {
            if let Some(layer) = packet.layers.iter_mut().find(|layer| layer.message == owner) {
                layer.fields.insert(field, Given::Implied(value));
            }
        }
        for (label, value) in assignments {
            packet.layer_of(checker, label)?.fields.insert(label.field.text.clone(), value);
        }
        Ok(packet)
    }

    /// The layer that a label names, or else the innermost that has the field.
    fn layer_of(&mut self, checker: &Checker<'a>, label: &Label) -> Result<&mut Layer<'a>> {
        let named = |layer: &&mut Layer<'a>| {
            label.message.as_ref().is_none_or(|name| checker.hir.messages[layer.message].name == name.text)
        };
        let mut known = Vec::new();
        for layer in self.layers.iter_mut().filter(named) {
            known.extend(settable(checker, layer.message));
            if known.contains(&&*label.field.text) {
                return Ok(layer);
            }
        }
        Err(Diagnostic::at(label.field.span, format!("this packet has no field `{}`", label.field.text))
            .help(format!("its fields are {}", known.join(", ")))
            .suggest(&label.field.text, known))
    }
}

/// The fields of a message that a packet may give. With a linked list, `protocol` says what follows its last element.
fn settable<'c>(checker: &'c Checker<'_>, message: MessageId) -> Vec<&'c str> {
    if message == FRAME {
        return FRAME_FIELDS.to_vec();
    }
    let mut names = Vec::new();
    for field in &checker.hir.messages[message].fields {
        if let Origin::Wire(wire) = field.origin {
            names.push(field.name.as_str());
            names.extend(matches!(wire.shape, Shape::Run { link: Some(_), .. }).then_some("protocol"));
        }
    }
    if checker.hir.messages[message].parent.is_none() {
        names.push("kind");
    }
    names
}

/// Follows named packets down to a message, gathering their fields so that later ones win.
fn expand<'a>(
    checker: &mut Checker<'a>,
    file: usize,
    expr: &'a Expr,
    assignments: &mut Vec<Assignment<'a>>,
) -> Result<MessageId> {
    let (name, arguments): (&Name, &[_]) = match &*expr.kind {
        ExprKind::Name(name) => (name, &[]),
        ExprKind::Call(name, arguments) => (name, arguments),
        _ => return Err(Diagnostic::at(expr.span, "expected a packet").help("write one as `message(field: value)`")),
    };
    let symbol = match checker.binding(file, &name.text) {
        Some(&mut Binding::Written(packet, scope)) => Some(Symbol::Packet(packet, scope)),
        _ => checker.lookup(checker.file_of(file), name)?,
    };
    let message = match symbol {
        Some(Symbol::Message(message)) => message,
        Some(Symbol::Packet(packet, file)) => {
            checker.bounded(expr.span, |checker| expand(checker, file, packet, assignments))?
        }
        _ => return Err(checker.unknown(checker.file_of(file), name, "message or packet", [])),
    };
    for argument in arguments {
        let label = argument
            .label
            .as_ref()
            .ok_or_else(|| Diagnostic::at(argument.value.span, "say which field this is: `field: value`"))?;
        assignments.push((label, Given::Written(&argument.value, file)));
    }
    Ok(message)
}

/// Values of fields that satisfy a message's `when`, as far as it has the form `field == constant`.
pub fn equations(checker: &Checker<'_>, message: MessageId) -> Vec<(MessageId, String, Words)> {
    let hir = &checker.hir;
    let conditions = hir.messages[message].when.map(|when| hir.conjuncts(when)).unwrap_or_default();
    let first_choice = |mut condition| {
        while hir[condition].op == crate::hir::Op::Binary(Operator::Or) {
            condition = hir[condition].args[0];
        }
        hir.equation(condition)
    };
    conditions
        .into_iter()
        .filter_map(first_choice)
        .map(|(owner, field, value)| (owner, field.to_owned(), value))
        .collect()
}

/// The last `src` or `dst` that is given, and that none of the `inner` layers takes for its own.
fn last_address<'a>(checker: &Checker<'a>, assignments: &[Assignment<'a>], inner: &[MessageId]) -> Option<Given<'a>> {
    let takes = |layer: MessageId, Label { message, field }: &Label| {
        message.as_ref().is_none_or(|name| name.text == checker.hir.messages[layer].name)
            && settable(checker, layer).contains(&&*field.text)
    };
    let is_address =
        |label: &Label| matches!(&*label.field.text, "src" | "dst") && !inner.iter().any(|&layer| takes(layer, label));
    assignments.iter().rfind(|(label, _)| is_address(label)).map(|&(_, given)| given)
}

/// The header that stands for `ip`: of the version that the packet requires, or else that of an address of it.
fn carrier<'a>(
    checker: &mut Checker<'a>,
    given: Option<Given<'a>>,
    implied: &[(MessageId, String, Words)],
    span: Span,
) -> Result<MessageId> {
    let mut ipv4 = false;
    if let Some(Given::Written(expr, file)) = given {
        let expr = if let ExprKind::Range(first, _) = &*expr.kind { first } else { expr };
        ipv4 = matches!(checker.value(file, expr)?, (Type::Address, [high, low, _]) if address([high, low]).is_ipv4());
    }
    if let Some((_, _, [version, ..])) = implied.iter().find(|(_, field, _)| field == "ip_version") {
        ipv4 = *version == 4;
    }
    let name = if ipv4 { "ipv4" } else { "ipv6" };
    let found = checker.hir.messages.iter().position(|message| message.name == name && message.parent == Some(FRAME));
    found.ok_or_else(|| Diagnostic::at(span, format!("no contract declares the message `{name}`")))
}
