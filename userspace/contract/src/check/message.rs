//! Checks message declarations and lays out their fields.

use super::{Checker, Env};
use crate::diagnostic::{Diagnostic, Result};
use crate::facts;
use crate::hir::{FRAME, Field, IP, Id, Message, MessageId, Op, Origin, Shape, Type, Wire};
use crate::ir::MAX_SPAN;
use crate::syntax::ast::{self, Name, Operator};

const MAX_FIELDS: usize = 128;

/// Where the next field starts.
#[derive(Default)]
struct Cursor {
    anchor: Option<usize>,
    offset: u32,
    /// A field has taken all that was left.
    exhausted: bool,
}

/// The type and width of `u16`, `serial32` and the like.
pub fn sized_number(name: &str) -> Option<(Type, u32)> {
    let width = |prefix: &str| name.strip_prefix(prefix)?.parse().ok().filter(|width| (1..=64).contains(width));
    match (width("u"), width("serial")) {
        (Some(64), _) => Some((Type::Wide, 64)),
        (Some(width), _) => Some((Type::Int, width)),
        (_, width) => width.map(|width| (Type::Serial(width), width)),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn add_built_in_messages(&mut self) {
        for (name, parent, facts) in [("frame", None, facts::of_frame()), ("ip", Some(FRAME), facts::of_ip())] {
            let field = |(name, fact): (&str, facts::Fact)| Field {
                name: name.to_owned(),
                ty: fact.ty(),
                origin: Origin::Fact(fact),
                shown: false,
            };
            let fields = facts.into_iter().map(field).collect();
            self.hir.messages.push(Message { name: name.to_owned(), parent, fields, ..Message::default() });
        }
        let this = self.hir.node(Op::Var(0), Type::Message(IP), &[]);
        let version = self.inherited_field(this, "ip_version").expect("`frame` has this field");
        let none = self.hir.constant(Type::Int, 0);
        self.hir.messages[IP].when = Some(self.hir.logic(Operator::NotEqual, version, none));
    }

    pub(super) fn message(&mut self, file: usize, name: &Name, ast: &ast::Message) -> Result<MessageId> {
        let parent = ast.parent.as_ref().map(|parent| self.parent(file, parent)).transpose()?;
        let id = self.hir.messages.len();
        let height = parent.map_or(0, |parent| self.hir.messages[parent].height + 1);
        self.hir.messages.push(Message { name: name.text.clone(), parent, height, ..Message::default() });

        let mut env = Env::of_file(file);
        let this = self.variable(&mut env, Type::Message(id), name.span)?;
        env.this = Some(this);
        let mut cursor = Cursor::default();
        for field in &ast.fields {
            self.add_field(&env, id, field, &mut cursor)?;
        }
        if cursor.offset % 8 != 0 {
            return Err(Diagnostic::at(name.span, "the fields of this message do not end on a whole byte")
                .help(format!("add `reserved: u{}`", 8 - cursor.offset % 8)));
        }
        self.hir.messages[id].when = self.declared_expression(&env, ast.when.as_ref(), Type::Bool)?;
        if let (Some(size), Some(_)) = (&ast.size, parent) {
            return Err(Diagnostic::at(size.span, "only the elements of a list have a size of their own")
                .help("give the last field a size instead: `payload: bytes size length - 8`"));
        }
        env.locals.push(("rest".into(), self.hir.node(Op::Size, Type::Int, &[this])));
        let size = self.declared_expression(&env, ast.size.as_ref(), Type::Int)?;
        self.hir.messages[id].size = size.or_else(|| parent.is_none().then(|| self.sum_of_fields(&env, id))?);
        Ok(id)
    }

    /// The size of an element that states none, unless that is fixed. A run of no stated size is empty.
    fn sum_of_fields(&mut self, env: &Env<'a>, id: MessageId) -> Option<Id> {
        let (mut bits, mut parts, none) = (0, Vec::new(), self.hir.constant(Type::Int, 0));
        for index in 0..self.hir.messages[id].fields.len() {
            let Origin::Wire(Wire { shape, when, .. }) = self.hir.messages[id].fields[index].origin else { continue };
            let size = match shape {
                Shape::Bits { width, .. } if when.is_none() => {
                    bits += width;
                    continue;
                }
                Shape::Bits { width, .. } => self.hir.constant(Type::Int, (width / 8).into()),
                Shape::Run { size: Some(size), .. } => size,
                Shape::Run { size: None, .. } => continue,
            };
            parts.push(when.map_or(size, |when| self.hir.node(Op::If, Type::Int, &[when, size, none])));
        }
        if parts.is_empty() {
            return None;
        }
        parts.push(self.hir.constant(Type::Int, (bits / 8).into()));
        let sum =
            parts.into_iter().reduce(|sum, part| self.hir.node(Op::Binary(Operator::Add), Type::Int, &[sum, part]));
        sum.inspect(|&sum| self.deepen(env, sum))
    }

    fn parent(&mut self, file: usize, name: &Name) -> Result<MessageId> {
        let parent = self.message_named(file, name)?;
        if self.hir.messages[parent].payload().is_none() {
            let help = "give it a field `payload: bytes`; a protocol above IPv4 or IPv6 is `in ip when protocol == N`";
            return Err(Diagnostic::at(name.span, format!("`{}` has no payload to lie in", name.text)).help(help));
        }
        if self.hir.lineage(parent).count() > 16 {
            return Err(Diagnostic::at(name.span, "messages lie at most 16 deep in one another"));
        }
        Ok(parent)
    }

    /// Checks an expression of the message being declared.
    fn declared_expression(&mut self, env: &Env<'a>, expr: Option<&ast::Expr>, ty: Type) -> Result<Option<Id>> {
        let id = expr.map(|expr| self.typed(env, expr, ty)).transpose()?;
        Ok(id.inspect(|&id| self.deepen(env, id)))
    }

    fn deepen(&mut self, env: &Env<'a>, by: Id) {
        if let Some(Type::Message(message)) = env.this.map(|this| self.hir[this].ty) {
            self.hir.messages[message].height = self.hir.messages[message].height.max(self.hir[by].height) + 1;
        }
    }

    fn note_idle_options(&mut self, field: &ast::Field) {
        let list = field.ty.as_ref().filter(|ty| ty.name.text == "list");
        if let (Some(link), None) = (&field.linked_by, list) {
            self.slip(link.span, "`linked by` has no effect here", "only a list can be linked");
        }
        if let Some(capacity) = list.and_then(|list| list.capacity.as_ref()) {
            self.slip(capacity.span, "this number has no effect", "a list is as long as its `size`");
        }
        if let (None, Some(option)) = (&field.ty, field.when.as_ref().or(field.size.as_ref())) {
            let help = "write `let name = if condition then a else b`";
            self.slip(option.span, "`when` and `size` have no effect on a computed field", help);
        }
    }

    fn add_field(&mut self, env: &Env<'a>, id: MessageId, ast: &ast::Field, cursor: &mut Cursor) -> Result<()> {
        let error = |message: &str| Diagnostic::at(ast.name.span, message);
        let index = self.hir.messages[id].fields.len();
        if self.hir.messages[id].field(&ast.name.text).is_some() {
            return Err(error("the message already has a field of this name").help("rename one of them"));
        }
        if index == MAX_FIELDS || cursor.offset as usize > (MAX_SPAN - 16) * 8 {
            return Err(error(&format!("a message has at most {MAX_FIELDS} fields")));
        }
        self.note_idle_options(ast);
        let (ty, origin) = match (&ast.ty, &ast.value) {
            (None, Some(value)) => {
                let value = self.expression(env, value)?;
                self.deepen(env, value);
                (self.hir[value].ty, Origin::Derived(value))
            }
            (Some(_), _) if cursor.exhausted => {
                return Err(error("an earlier field takes the rest of the message").help("give that field a `size`"));
            }
            (Some(ty), _) => {
                let (ty, shape) = self.shape(env, id, ty, ast)?;
                let when = self.declared_expression(env, ast.when.as_ref(), Type::Bool)?;
                let wire = Wire { anchor: cursor.anchor, offset: cursor.offset, shape, when };
                if !cursor.advance(&wire, ty, index) {
                    return Err(error("this field must start on a whole byte, and if it is optional also end on one")
                        .help("check the widths of the fields before it"));
                }
                if cursor.anchor.is_none() {
                    self.hir.messages[id].fixed = (cursor.offset / 8) as u16;
                }
                (ty, Origin::Wire(wire))
            }
            (None, None) => return Err(error("this field has no type")),
        };
        if ast.shown && !ty.is_plain() {
            return Err(error("only numbers, addresses and conditions can be `shown`"));
        }
        self.hir.messages[id].fields.push(Field { name: ast.name.text.clone(), ty, origin, shown: ast.shown });
        Ok(())
    }

    fn shape(&mut self, env: &Env<'a>, id: MessageId, ty: &ast::TypeName, ast: &ast::Field) -> Result<(Type, Shape)> {
        let size = self.declared_expression(env, ast.size.as_ref(), Type::Int)?;
        let name = ty.name.text.as_str();
        let little_endian = matches!(name, "u16le" | "u32le" | "u64le");
        let (ty, width) = match (name, &ty.element) {
            ("bytes", None) => return Ok((Type::Bytes, Shape::Run { size, link: None })),
            ("list", Some(name)) => {
                let element = self.element(env.file, name)?;
                let link = ast.linked_by.as_ref().map(|name| self.link(name, id, element)).transpose()?;
                return Ok((Type::List(element), Shape::Run { size, link }));
            }
            ("bool", None) => (Type::Bool, 1),
            ("ipv4", None) => (Type::Address, 32),
            ("ipv6", None) => (Type::Address, 128),
            ("mac", None) => (Type::Mac, 48),
            (_, None) if let Some(number) = sized_number(if little_endian { &name[..3] } else { name }) => number,
            _ => {
                return Err(Diagnostic::at(ty.name.span, "this is no type of field").help(
                    "use u1 to u64, u16le, u32le, u64le, serial32, bool, ipv4, ipv6, mac, bytes or list<message>",
                ));
            }
        };
        match &ast.size {
            Some(size) => Err(Diagnostic::at(size.span, "only bytes and lists take a size")),
            None => Ok((ty, Shape::Bits { width, little_endian })),
        }
    }

    fn element(&mut self, file: usize, name: &Name) -> Result<MessageId> {
        let element = self.message_named(file, name)?;
        if self.hir.messages[element].parent.is_some() || self.hir.messages[element].fixed == 0 {
            return Err(Diagnostic::at(name.span, format!("`{}` cannot be an element of a list", name.text))
                .help("an element is a message with no `in`, whose first field has a fixed width"));
        }
        Ok(element)
    }

    fn link(&self, name: &Name, owner: MessageId, element: MessageId) -> Result<(usize, usize)> {
        let number = |message: MessageId| {
            let message = &self.hir.messages[message];
            message.field(&name.text).filter(|&index| message.fields[index].ty == Type::Int)
        };
        number(owner).zip(number(element)).ok_or_else(|| {
            Diagnostic::at(name.span, format!("both this message and the list's element need a number `{}`", name.text))
        })
    }
}

impl Cursor {
    /// Moves past a field. False if the field does not sit on the byte boundaries it needs.
    fn advance(&mut self, wire: &Wire, ty: Type, index: usize) -> bool {
        let aligned = self.offset.is_multiple_of(8);
        match wire.shape {
            Shape::Bits { width, little_endian } if wire.when.is_none() => {
                let loose = (ty.is_number() || ty == Type::Bool) && !little_endian && self.offset % 8 + width <= 64;
                self.offset += width;
                aligned || loose
            }
            shape => {
                let exhausted = matches!(shape, Shape::Run { size: None, .. });
                *self = Self { anchor: Some(index), offset: 0, exhausted };
                aligned && !matches!(shape, Shape::Bits { width, .. } if width % 8 != 0)
            }
        }
    }
}
