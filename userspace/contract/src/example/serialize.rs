//! Turns a packet into bytes, from the same declarations that parse it.

use std::net::IpAddr;

use wirejudge_model::{Frame, FrameFlags, Mac};
use wirejudge_wire::{Fill, address, fill_checksums, outermost};

use super::KEYS;
use super::packet::{Given, Layer, Packet};
use super::stream::Ranges;
use crate::check::{Binding, Checker, Env, ScopeId};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{FRAME, Field, Op, Origin, Shape, Type, Wire, Words};
use crate::ir::low_bits;
use crate::syntax::ast::{Expr, ExprKind, Literal};

const MAX_BYTES: usize = 1 << 17;
const CUT: &str = "only its last bits are used";
/// The link type of a bare IP packet.
const RAW_IP: u16 = 101;

/// A field's name, type and origin.
type Slot = (String, Type, Origin);

/// A field's contents while its message is put together.
#[derive(Clone)]
enum Part {
    Bits(Option<Words>),
    Run(Vec<u8>),
    Skipped,
}

/// An Ethernet frame, and its captured bytes.
pub fn frame<'a>(checker: &mut Checker<'a>, packet: Packet<'a>) -> Result<(Frame, Vec<u8>)> {
    frame_around(checker, packet, Vec::new(), None)
}

/// The same, with `cargo` at the start of the innermost payload. With `ranges`, a field may be written as a range.
pub fn frame_around<'a>(
    checker: &mut Checker<'a>,
    mut packet: Packet<'a>,
    cargo: Vec<u8>,
    ranges: Option<&mut Ranges>,
) -> Result<(Frame, Vec<u8>)> {
    let Some(frame) = packet.layers.pop_if(|layer| layer.message == FRAME) else {
        return Err(Diagnostic::at(packet.span, "this is an element of a list, not a packet"));
    };
    // A protocol above Ethernet may have a `src` and a `dst` that are no IP addresses.
    let network = ["dst", "src"].map(|name| {
        let is_address = |field: &Field| field.name == name && field.ty == Type::Address;
        (name, packet.layers.last().filter(|layer| checker.hir.messages[layer.message].fields.iter().any(is_address)))
    });
    let mut bytes = Serializer { checker, ranges };
    let mut value =
        |layer: Option<&Layer<'a>>, name: &str, ty| layer.map_or(Ok(None), |layer| bytes.given(layer, name, ty));
    let mut header = Vec::new();
    for ((mac, host), (ip, layer)) in [("dst_mac", 2), ("src_mac", 1)].into_iter().zip(network) {
        let ip = value(layer, ip, Type::Address)?.map(|[high, low, _]| address([high, low]));
        let mac = value(Some(&frame), mac, Type::Mac)?.map_or_else(|| usual_mac(ip, host), |[mac, ..]| mac);
        header.extend(&mac.to_be_bytes()[2..]);
    }
    if let Some([vlan, ..]) = value(Some(&frame), "vlan", Type::Int)? {
        header.extend((0x8100_0000 | vlan as u32).to_be_bytes());
    }
    header.extend((value(Some(&frame), "ethertype", Type::Int)?.unwrap_or_default()[0] as u16).to_be_bytes());
    let mut flag = |name| Ok(value(Some(&frame), name, Type::Bool)?.is_some_and(|[flag, ..]| flag != 0));
    let flags = FrameFlags { outgoing: flag("outgoing")?, coalesced: flag("coalesced")? };
    let captured = value(Some(&frame), "captured", Type::Int)?.map_or(usize::MAX, |[bytes, ..]| bytes as usize);
    let mut run = |name: &str| frame.fields.get(name).map_or(Ok(Vec::new()), |&given| bytes.run(given));
    let (payload, trailer) = (run("payload")?, run("trailer")?);
    let payload = if packet.layers.is_empty() { payload } else { bytes.layers(&packet.layers, cargo)? };
    let mut frame = [header, payload, trailer].concat();
    fill_checksums(&mut frame, Frame::ETHERNET, wanted_checksums(&packet.layers));
    if seal(&mut frame) {
        // ESP may lie in UDP.
        fill_checksums(&mut frame, Frame::ETHERNET, wanted_checksums(&packet.layers));
    }
    let whole = Frame { flags, ..Frame::ethernet(frame.len()) };
    frame.truncate(captured);
    Ok((whole, frame))
}

/// A scenario's packet as a frame, and whether it gives its destination and its source MAC address.
pub fn build_frame<'a>(checker: &mut Checker<'a>, scope: ScopeId, expr: &'a Expr) -> Result<(Vec<u8>, [bool; 2])> {
    let packet = Packet::written(checker, scope, expr)?;
    let gives =
        ["dst_mac", "src_mac"].map(|mac| packet.layers.last().is_some_and(|frame| frame.fields.contains_key(mac)));
    match frame(checker, packet)? {
        (whole, bytes) if bytes.len() == whole.length as usize => Ok((bytes, gives)),
        _ => Err(Diagnostic::at(expr.span, "a tester sends whole frames").help("leave out `captured`")),
    }
}

pub fn build_bytes<'a>(checker: &mut Checker<'a>, scope: ScopeId, expr: &'a Expr) -> Result<Vec<u8>> {
    Serializer { checker, ranges: None }.bytes(expr, scope)
}

/// Encrypts and signs a packet whose SPI is among the examples' keys, and says whether it was.
fn seal(frame: &mut [u8]) -> bool {
    let protected = Some(outermost(frame)).filter(|packet| KEYS.opens(packet, frame));
    protected.inspect(|packet| KEYS.seal(packet, frame)).is_some()
}

/// A group's own MAC address, or a local one that ends as the IP address does. `host` stands in for a missing address.
fn usual_mac(ip: Option<IpAddr>, host: u8) -> u64 {
    let local = |last: u8| 0x0200_0000_0000 | u64::from(if last == 0 { host } else { last });
    match ip {
        Some(ip) if let Some(Mac(mac)) = Mac::of_group(ip) => mac,
        Some(IpAddr::V6(ip)) => local(ip.octets()[15]),
        Some(IpAddr::V4(ip)) => local(ip.octets()[3]),
        None => local(host),
    }
}

/// Checksums are filled in unless the packet gives them.
fn wanted_checksums(layers: &[Layer<'_>]) -> Fill {
    let given = |name: &str| layers.iter().any(|layer| layer.fields.contains_key(name));
    Fill { header: !given("header_checksum"), upper_layer: !given("checksum") }
}

struct Serializer<'c, 'a> {
    checker: &'c mut Checker<'a>,
    ranges: Option<&'c mut Ranges>,
}

impl<'a> Serializer<'_, 'a> {
    fn given(&mut self, layer: &Layer<'a>, name: &str, ty: Type) -> Result<Option<Words>> {
        let value = layer.fields.get(name).map(|given| match *given {
            Given::Written(expr, file) if let (Some(ranges), ExprKind::Range(..)) = (&mut self.ranges, &*expr.kind) => {
                ranges.value(self.checker, layer.message, name, expr, file)
            }
            Given::Written(expr, file) => self.checker.value_of(file, expr, ty),
            Given::Implied(words) => Ok(words),
        });
        value.transpose()
    }

    fn layers(&mut self, layers: &[Layer<'a>], cargo: Vec<u8>) -> Result<Vec<u8>> {
        layers.iter().try_fold(cargo, |inner, layer| self.layer(layer, Some(inner)))
    }

    /// An inner message goes at the start of the `payload` field, or after the last field if there is none.
    fn layer(&mut self, layer: &Layer<'a>, mut inner: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let message = &self.checker.hir.messages[layer.message];
        let fields: Vec<_> = message.fields.iter().map(|field| (field.name.clone(), field.ty, field.origin)).collect();
        let mut parts = Vec::new();
        for (name, ty, origin) in &fields {
            let given = layer.fields.get(name).copied();
            let part = match origin {
                Origin::Wire(wire) => match wire.shape {
                    Shape::Bits { width, .. } => Part::Bits(self.bits(layer, name, *ty, width)?),
                    Shape::Run { .. } if wire.when.is_some() && given.is_none() && name != "payload" => Part::Skipped,
                    Shape::Run { link: Some((own, link)), .. } => {
                        let (bytes, first) = self.chain(layer, given, link)?;
                        if let Part::Bits(kind @ None) = &mut parts[own] {
                            *kind = first;
                        }
                        Part::Run(bytes)
                    }
                    Shape::Run { .. } => {
                        let inner = inner.take_if(|_| name == "payload").unwrap_or_default();
                        Part::Run([inner, given.map_or(Ok(Vec::new()), |given| self.run(given))?].concat())
                    }
                },
                _ => Part::Skipped,
            };
            parts.push(part);
        }
        let tail = inner.unwrap_or_default();
        self.drop_unwanted(layer, &fields, &mut parts, tail.len())?;
        let size = pack(&fields, &parts).len() + tail.len();
        self.fill_defaults(layer, &fields, &mut parts, size)?;
        Ok([pack(&fields, &parts), tail].concat())
    }

    /// What is given for a field of fixed width. A computed number wraps round, but a written one should fit.
    fn bits(&mut self, layer: &Layer<'a>, name: &str, ty: Type, width: u32) -> Result<Option<Words>> {
        let words = self.given(layer, name, ty)?;
        if let (Some(Given::Written(expr, _)), Some([first, second, _])) = (layer.fields.get(name), words) {
            if ty == Type::Address && width == 32 && !address([first, second]).is_ipv4() {
                self.checker.slip(expr.span, format!("`{name}` takes an IPv4 address here"), CUT);
            }
            if matches!(*expr.kind, ExprKind::Literal(Literal::Int(_))) && first > low_bits(width) {
                self.checker.slip(expr.span, format!("this does not fit `{name}`, which has {width} bits"), CUT);
            }
        }
        Ok(words)
    }

    fn fill_defaults(&mut self, layer: &Layer<'a>, fields: &[Slot], parts: &mut [Part], size: usize) -> Result<()> {
        let (file, declared) = self.checker.written_message(layer.message);
        for (index, field) in declared.fields.iter().enumerate() {
            if let (Part::Bits(None), Some(default)) = (&parts[index], &field.value) {
                let env = self.siblings(file, fields, parts, size);
                let (name, ty, origin) = &fields[index];
                let words = self.checker.constant_of(&env, default, *ty)?;
                if let (Origin::Wire(Wire { shape: Shape::Bits { width, .. }, .. }), true) =
                    (origin, default.takes_a_size())
                    && words[0] > low_bits(*width)
                {
                    self.checker.slip(default.span, format!("a packet is too long for `{name}`"), CUT);
                }
                parts[index] = Part::Bits(Some(words));
            }
        }
        Ok(())
    }

    /// Leaves out each optional field that was not given, unless the message without those says that it is there.
    fn drop_unwanted(&mut self, layer: &Layer<'a>, fields: &[Slot], parts: &mut [Part], tail: usize) -> Result<()> {
        let (file, declared) = self.checker.written_message(layer.message);
        let open: Vec<_> = (declared.fields.iter().enumerate())
            .filter(|&(index, _)| matches!(parts[index], Part::Bits(None)))
            .filter_map(|(index, field)| Some((index, field.when.as_ref()?, field.value.is_some())))
            .collect();
        let Some(&(last, ..)) = open.last() else { return Ok(()) };
        let mut draft = parts.to_vec();
        for &(index, ..) in &open {
            parts[index] = Part::Skipped;
        }
        self.fill_defaults(layer, fields, &mut draft, pack(fields, parts).len() + tail)?;
        let mut env = self.siblings(file, fields, &draft, 0);
        for field in declared.fields[..last].iter().filter(|field| field.ty.is_none()) {
            if let Some(Ok(computed)) = field.value.as_ref().map(|value| self.checker.expression(&env, value)) {
                env.bind(&field.name, computed);
            }
        }
        for (index, when, has_default) in open {
            match self.checker.constant_of(&env, when, Type::Bool) {
                Ok([1, ..]) => parts[index] = Part::Bits(None),
                Err(error) if has_default => return Err(error),
                // It may ask about the layers around the message, which are not built yet.
                _ => {}
            }
        }
        Ok(())
    }

    /// What a default value may mention: the other fields, and the size of `self`.
    fn siblings(&mut self, file: usize, fields: &[Slot], parts: &[Part], size: usize) -> Env<'a> {
        let mut env = Env::of_file(file);
        let hir = &mut self.checker.hir;
        env.locals.push(("self".into(), hir.node(Op::Const([0, size as u64, 0]), Type::Bytes, &[])));
        for ((name, ty, _), part) in fields.iter().zip(parts) {
            let (words, ty) = match part {
                Part::Bits(words) => (words.unwrap_or_default(), *ty),
                Part::Run(bytes) => ([0, bytes.len() as u64, 0], Type::Bytes),
                Part::Skipped => continue,
            };
            env.locals.push((name.clone().into(), hir.node(Op::Const(words), ty, &[])));
        }
        env
    }

    /// A linked list, and the kind of its first element or, if it has none, of what follows it.
    fn chain(&mut self, owner: &Layer<'a>, given: Option<Given<'a>>, link: usize) -> Result<(Vec<u8>, Option<Words>)> {
        let mut next = self.given(owner, "protocol", Type::Int)?;
        let Some(Given::Written(list, file)) = given else { return Ok((Vec::new(), next)) };
        let ExprKind::List(items) = &*list.kind else { return Ok((self.bytes(list, file)?, next)) };
        let mut bytes = Vec::new();
        for item in items.iter().rev() {
            let mut element = Packet::written(self.checker, file, item)?;
            let Some(outermost) = element.layers.last_mut().filter(|layer| layer.message != FRAME) else {
                return Err(Diagnostic::at(item.span, "this is no element of a list"));
            };
            if let (Some(field), Some(next)) = (self.checker.hir.messages[outermost.message].fields.get(link), next) {
                outermost.fields.entry(field.name.clone()).or_insert(Given::Implied(next));
            }
            next = self.given(outermost, "kind", Type::Int)?;
            bytes.splice(..0, self.layers(&element.layers, Vec::new())?);
        }
        Ok((bytes, next))
    }

    fn run(&mut self, given: Given<'a>) -> Result<Vec<u8>> {
        match given {
            Given::Written(expr, file) => self.bytes(expr, file),
            Given::Implied(_) => Ok(Vec::new()),
        }
    }

    /// A text, a byte, an address, `zeros(n)`, `take` or `skip(bytes, n)`, a packet without its frame, or a list.
    fn bytes(&mut self, expr: &'a Expr, file: usize) -> Result<Vec<u8>> {
        let ranges = self.ranges.as_deref_mut();
        let bytes =
            self.checker.bounded(expr.span, |checker| Serializer { checker, ranges }.unbounded_bytes(expr, file))?;
        if bytes.len() > MAX_BYTES { Err(Diagnostic::at(expr.span, "a packet has at most 128 KiB")) } else { Ok(bytes) }
    }

    fn unbounded_bytes(&mut self, expr: &'a Expr, file: usize) -> Result<Vec<u8>> {
        let count = |this: &mut Self, count: &Expr| {
            this.checker.value_of(file, count, Type::Int).map(|[count, ..]| (count as usize).min(MAX_BYTES + 1))
        };
        match &*expr.kind {
            ExprKind::Text(text) => Ok(text.clone().into_bytes()),
            ExprKind::List(items) => {
                let mut bytes = Vec::new();
                for item in items {
                    bytes.extend(self.bytes(item, file)?);
                    bytes.truncate(MAX_BYTES + 1);
                }
                Ok(bytes)
            }
            ExprKind::Call(name, arguments) if let ("zeros", [length]) = (&*name.text, &arguments[..]) => {
                Ok(vec![0; count(self, &length.value)?])
            }
            ExprKind::Call(name, arguments) if let ("take", [whole, length]) = (&*name.text, &arguments[..]) => {
                let mut bytes = self.bytes(&whole.value, file)?;
                bytes.truncate(count(self, &length.value)?);
                Ok(bytes)
            }
            ExprKind::Call(name, arguments) if let ("skip", [whole, length]) = (&*name.text, &arguments[..]) => {
                let bytes = self.bytes(&whole.value, file)?;
                Ok(bytes.get(count(self, &length.value)?..).unwrap_or_default().to_vec())
            }
            ExprKind::Name(name)
                if let Some(&mut Binding::Written(bytes, scope)) = self.checker.binding(file, &name.text) =>
            {
                self.bytes(bytes, scope)
            }
            ExprKind::Call(..) | ExprKind::Name(_) if self.checker.is_built(file, expr)? => {
                let mut packet = Packet::written(self.checker, file, expr)?;
                let network = packet.layers.pop_if(|layer| layer.message == FRAME).is_some();
                let mut bytes = self.layers(&packet.layers, Vec::new())?;
                if network {
                    fill_checksums(&mut bytes, RAW_IP, wanted_checksums(&packet.layers));
                }
                Ok(bytes)
            }
            _ if let Some(bytes) = self.checker.seen_bytes(file, expr)? => Ok(bytes),
            _ => match self.checker.value(file, expr)? {
                (Type::Int, [byte @ 0..=255, ..]) => Ok(vec![byte as u8]),
                (Type::Mac, [mac, ..]) => Ok(mac.to_be_bytes()[2..].to_vec()),
                (Type::Address, [high, low, _]) => Ok(match address([high, low]) {
                    IpAddr::V4(ip) => ip.octets().to_vec(),
                    IpAddr::V6(ip) => ip.octets().to_vec(),
                }),
                _ => Err(Diagnostic::at(expr.span, "expected bytes")
                    .help("write a text, `zeros(8)`, a packet, or a list such as [1, 2, 0xff]")),
            },
        }
    }
}

fn pack(fields: &[Slot], parts: &[Part]) -> Vec<u8> {
    let (mut bytes, mut bits) = (Vec::new(), 0);
    for ((_, ty, origin), part) in fields.iter().zip(parts) {
        match (origin, part) {
            (_, Part::Run(run)) => bytes.extend(run),
            (Origin::Wire(wire), Part::Bits(words)) if let Shape::Bits { width, little_endian } = wire.shape => {
                let value = match (words.unwrap_or_default(), *ty == Type::Address) {
                    ([high, low, _], true) => u128::from(high) << 64 | u128::from(low),
                    ([word, ..], false) if little_endian => u128::from(word.swap_bytes() >> (64 - width)),
                    ([word, ..], false) => u128::from(word),
                };
                for bit in (0..width).rev() {
                    if bits % 8 == 0 {
                        bytes.push(0);
                    }
                    let last = bytes.len() - 1;
                    bytes[last] |= ((value >> bit & 1) as u8) << (7 - bits % 8);
                    bits += 1;
                }
            }
            _ => {}
        }
    }
    bytes
}
