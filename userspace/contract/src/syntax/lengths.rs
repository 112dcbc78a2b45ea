//! Gives a length field with no default the one that its use implies: `name: bytes size n * 2` means `n = size(name) / 2`.

use super::ast::{Argument, Expr, ExprKind, Literal, Message, Name, Operator};
use crate::source::Span;

pub fn imply(message: &mut Message) {
    let runs = message.fields.iter().filter(|field| field.when.is_none() && field.ty.is_some());
    let runs = runs.filter_map(|field| Some((&*field.name.text, field.size.as_ref()?)));
    let solved = |(name, size): (&str, &Expr)| solve(size, size_of(name, size.span));
    let implied: Vec<_> = runs.chain(message.size.iter().map(|size| ("self", size))).filter_map(solved).collect();
    for (name, value) in implied {
        if let Some(field) = message.fields.iter_mut().find(|field| field.name.text == name && field.when.is_none()) {
            field.value.get_or_insert(value);
        }
    }
}

/// The one name in `size`, and what it must be for that to give `wanted`.
fn solve(size: &Expr, wanted: Expr) -> Option<(String, Expr)> {
    use Operator::*;
    let (operator, unknown, number) = match &*size.kind {
        ExprKind::Name(name) => return Some((name.text.clone(), wanted)),
        ExprKind::Binary(operator, left, right) => match (&*left.kind, &*right.kind) {
            (_, &ExprKind::Literal(Literal::Int(number @ 1..))) => (operator, left, number),
            (&ExprKind::Literal(Literal::Int(number @ 1..)), _) if matches!(operator, Add | Multiply) => {
                (operator, right, number)
            }
            _ => return None,
        },
        _ => return None,
    };
    let inverses = [(Add, Subtract), (Multiply, Divide), (ShiftLeft, ShiftRight)];
    let (_, inverse) = inverses.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|(own, _)| own == operator)?;
    let (number, height) = (node(ExprKind::Literal(Literal::Int(number)), size.span, 0), wanted.height + 1);
    solve(unknown, node(ExprKind::Binary(inverse, wanted, number), size.span, height))
}

fn size_of(run: &str, span: Span) -> Expr {
    let name = |text: &str| Name { text: text.into(), span };
    let value = node(ExprKind::Name(name(run)), span, 0);
    node(ExprKind::Call(name("size"), vec![Argument { label: None, value }]), span, 1)
}

fn node(kind: ExprKind, span: Span, height: u32) -> Expr {
    Expr { kind: Box::new(kind), span, height }
}
