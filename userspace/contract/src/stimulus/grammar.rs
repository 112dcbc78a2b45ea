//! The fields of a recipe that can be changed, and values worth giving them.

use std::net::IpAddr;

use wirejudge_model::Mac;

use super::distinct;
use super::landmarks::{self, FieldName, Landmarks};
use super::recipe::{Content, Place, Recipe};
use super::workshop::Workshop;
use crate::hir::{FRAME, Id, MessageId, Op, Origin, Shape, Type, Wire};
use crate::ir::low_bits;
use crate::lower::observe;
use crate::scenario::Extra;
use crate::syntax::ast::Expr;

const GROUP_MACS: [u64; 2] = [0xffff_ffff_ffff, 0x3333_0000_0001];
/// Lengths that fields of a fixed size tend to have.
const USUAL_LENGTHS: [u64; 13] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 14, 16, 32, 64];
/// A search tunes this many bytes at the start of a field.
const TUNED_BYTES: usize = 16;
const MOST_ELEMENTS: usize = 32;

#[derive(Clone)]
pub struct Slot<'a> {
    pub place: Place,
    /// The message that declares it.
    pub layer: MessageId,
    pub name: FieldName<'a>,
    pub form: Form,
    /// Its value follows from the rest of the packet, as a length does.
    pub tied: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Number { most: u64 },
    Flag,
    Address { ipv4: bool },
    Mac,
    Bytes,
    List { element: MessageId, linked: bool },
}

impl<'a> Slot<'a> {
    pub fn is_read(&self, landmarks: &Landmarks<'a>) -> bool {
        let is_run = matches!(self.form, Form::Bytes | Form::List { .. });
        landmarks.of(&self.name).is_some() || is_run && landmarks.of(&landmarks::size()).is_some()
    }

    fn is_of_ip(&self) -> bool {
        self.name.0 == crate::PRELUDE
    }

    /// Where the conditions cut its values, or for bytes their lengths.
    pub fn cuts(&self, landmarks: &Landmarks<'a>) -> Vec<u64> {
        let name = if self.form == Form::Bytes { landmarks::size() } else { self.name.clone() };
        landmarks.of(&name).map(|marks| marks.cuts.iter().copied().collect()).unwrap_or_default()
    }

    /// The number itself, or bytes of that length.
    pub fn measuring(&self, recipe: &Recipe, number: u64) -> Content {
        if self.form != Form::Bytes {
            return Content::Number(number);
        }
        let mut bytes =
            if let Some(Content::Bytes(bytes)) = recipe.get(&self.place) { bytes.clone() } else { Vec::new() };
        bytes.resize(number as usize, 0);
        Content::Bytes(bytes)
    }
}

impl<'a> Workshop<'a> {
    /// Those of the innermost layer first, and a list's before its elements'.
    pub fn slots(&self, recipe: &Recipe) -> Vec<Slot<'a>> {
        let mut slots = Vec::new();
        for (depth, &layer) in recipe.layers.iter().enumerate() {
            for (field, form, tied) in self.fields(recipe, depth) {
                let name =
                    if field.contains("checksum") { landmarks::checksum() } else { self.field_name(layer, field) };
                let key = (depth, field.to_owned());
                slots.push(Slot { place: Place { within: Vec::new(), key: key.clone() }, layer, name, form, tied });
                for (index, element) in recipe.fields.get(&key).map_or(&[][..], Content::elements).iter().enumerate() {
                    for mut slot in self.slots(element) {
                        slot.place.within.insert(0, (key.clone(), index));
                        slots.push(slot);
                    }
                }
            }
        }
        slots
    }

    /// Those of a layer that the layers inside it leave open, and whether each is tied.
    fn fields(&self, recipe: &Recipe, depth: usize) -> Vec<(&str, Form, bool)> {
        let (hir, layer) = (self.hir(), recipe.layers[depth]);
        if layer == FRAME {
            return vec![("dst_mac", Form::Mac, false)];
        }
        let (message, declared) = (&hir.messages[layer], self.checker.written_message(layer).1);
        let whens = recipe.layers[..depth].iter().filter_map(|&inner| hir.messages[inner].when);
        let fixed: Vec<&str> =
            whens.flat_map(|when| hir.conjuncts(when)).filter_map(|part| Some(hir.equation(part)?.1)).collect();
        let is_measured = |index: usize| declared.fields[index].value.as_ref().is_some_and(Expr::takes_a_size);
        let wires = || {
            message.fields.iter().enumerate().filter_map(|(index, field)| match field.origin {
                Origin::Wire(wire) => Some((index, field, wire.shape)),
                _ => None,
            })
        };
        let sizes = wires().filter_map(|(.., shape)| if let Shape::Run { size, .. } = shape { size } else { None });
        let sizing = self.landmarks_of(&sizes.chain(message.size).collect::<Vec<Id>>());
        let link = wires().find_map(|(.., shape)| if let Shape::Run { link, .. } = shape { link } else { None });
        let adapts = wires().any(|(index, ..)| is_measured(index));

        let mut fields = Vec::new();
        for (index, field, shape) in wires().filter(|(_, field, _)| !fixed.contains(&&*field.name)) {
            let form = match (field.ty, shape) {
                (Type::Bytes, _) if depth > 0 => continue,
                (Type::List(element), Shape::Run { link, .. }) => Form::List { element, linked: link.is_some() },
                (Type::Bool, _) => Form::Flag,
                (Type::Mac, _) => Form::Mac,
                (Type::Address, Shape::Bits { width, .. }) => Form::Address { ipv4: width == 32 },
                (_, Shape::Bits { width, .. }) => Form::Number { most: low_bits(width) },
                _ => Form::Bytes,
            };
            let tied = match shape {
                Shape::Run { size, .. } => size.is_some() && !adapts,
                Shape::Bits { .. } => {
                    field.name.contains("checksum")
                        || is_measured(index)
                        || sizing.of(&self.field_name(layer, &field.name)).is_some()
                        || link.is_some_and(|(own, _)| own == index)
                        || self.is_link(layer, index)
                }
            };
            fields.push((field.name.as_str(), form, tied));
        }
        if depth == 0 && link.is_some() {
            fields.push(("protocol", Form::Number { most: 255 }, false));
        }
        fields
    }

    /// Whether a field of a list's element gives the kind of the next one.
    fn is_link(&self, element: MessageId, index: usize) -> bool {
        self.hir().messages.iter().flat_map(|message| &message.fields).any(|field| {
            field.ty == Type::List(element)
                && matches!(field.origin, Origin::Wire(Wire { shape: Shape::Run { link: Some((_, link)), .. }, .. }) if link == index)
        })
    }

    /// The largest number, or the most bytes, that a slot can hold.
    pub fn most(&self, slot: &Slot<'a>) -> u64 {
        if let Form::Number { most } = slot.form { most } else { self.confines.device.ports[0].mtu.into() }
    }

    /// The number in a slot, or its length. In a list's element, only one that is given is known.
    pub fn measure_of(&mut self, recipe: &Recipe, slot: &Slot<'a>) -> Option<u64> {
        match (recipe.get(&slot.place), slot.form) {
            (Some(Content::Number(number)), _) => return Some(*number),
            (Some(Content::Bytes(bytes)), _) => return Some(bytes.len() as u64),
            (None, Form::Number { .. }) if slot.place.within.is_empty() => {}
            _ => return None,
        }
        let (built, index) = (self.build(recipe)?, self.hir().messages[slot.layer].field(&slot.place.key.1)?);
        let (view, ty) = (self.view(slot.layer).0, self.hir().messages[slot.layer].fields[index].ty);
        let field = self.checker.hir.node(Op::Field(index), ty, &[view]);
        observe(self.hir(), field, &[&built.frame]).ok().flatten().map(|[number, ..]| number)
    }

    /// Values on either side of each landmark, and one of each class. A list gains or loses an element.
    pub fn values(&mut self, recipe: &Recipe, slot: &Slot<'a>, landmarks: &Landmarks<'a>) -> Vec<Content> {
        let marks = landmarks.of(&slot.name).cloned().unwrap_or_default();
        match slot.form {
            Form::Number { .. } | Form::Bytes => {
                let most = self.most(slot);
                let usual = if slot.form == Form::Bytes { &USUAL_LENGTHS[..] } else { &[0, 1, most] };
                let near = slot.cuts(landmarks).into_iter().flat_map(|cut| [cut.wrapping_sub(1), cut]);
                let numbers = distinct(near.chain(usual.iter().copied()).filter(|&number| number <= most));
                numbers.into_iter().map(|number| slot.measuring(recipe, number)).collect()
            }
            Form::Flag => vec![Content::Flag(false), Content::Flag(true)],
            Form::Address { ipv4 } => {
                let addresses = distinct(self.confines.addresses().into_iter().chain(marks.addresses));
                addresses.into_iter().filter(|address| address.is_ipv4() == ipv4).map(Content::Address).collect()
            }
            Form::Mac => {
                let Mac(spare) = Extra::spare_mac(self.confines.device, 1);
                [spare].into_iter().chain(GROUP_MACS).chain(marks.macs).map(Content::Mac).collect()
            }
            Form::List { element, .. } => {
                let present = recipe.get(&slot.place).map_or(&[][..], Content::elements);
                let mut lists: Vec<Vec<Recipe>> =
                    (0..present.len()).map(|index| [&present[..index], &present[index + 1..]].concat()).collect();
                for sample in self.elements(element).into_iter().filter(|_| present.len() < MOST_ELEMENTS) {
                    lists.push([present, std::slice::from_ref(&sample)].concat());
                    lists.extend((!present.is_empty()).then(|| [&[sample], present].concat()));
                }
                lists.into_iter().map(Content::List).collect()
            }
        }
    }

    /// Values a power of two away from the present one, or with one byte that is.
    pub fn steps(&mut self, recipe: &Recipe, slot: &Slot<'a>) -> Vec<Content> {
        if let (Some(&Content::Address(IpAddr::V6(own))), false) = (recipe.get(&slot.place), slot.is_of_ip()) {
            let bits =
                (0..128).flat_map(|bit| [own.to_bits().wrapping_add(1 << bit), own.to_bits().wrapping_sub(1 << bit)]);
            return bits.map(|bits| Content::Address(IpAddr::V6(bits.into()))).collect();
        } else if !matches!(slot.form, Form::Number { .. } | Form::Bytes) {
            return Vec::new();
        }
        let around = |number: u64, most: u64| {
            let powers = (0..64).map(|bit| 1 << bit).take_while(move |&power| power <= most);
            powers
                .flat_map(move |power| [number.checked_add(power), number.checked_sub(power)])
                .flatten()
                .filter(move |&other| other <= most)
        };
        let numbers = around(self.measure_of(recipe, slot).unwrap_or(0), self.most(slot));
        let mut steps: Vec<Content> = numbers.map(|number| slot.measuring(recipe, number)).collect();
        if let Some(Content::Bytes(bytes)) = recipe.get(&slot.place) {
            for (index, &byte) in bytes.iter().enumerate().take(TUNED_BYTES) {
                let with = |byte: u64| Content::Bytes([&bytes[..index], &[byte as u8], &bytes[index + 1..]].concat());
                steps.extend(around(byte.into(), 255).map(with));
            }
        }
        steps
    }

    /// Samples of a list's elements: those that the contracts name, then each kind with its defaults.
    pub fn elements(&mut self, element: MessageId) -> Vec<Recipe> {
        let is_element = |recipe: &&Recipe| recipe.layers.last() == Some(&element);
        let mut samples: Vec<Recipe> =
            self.samples.iter().map(|(_, sample)| sample).filter(is_element).cloned().collect();
        for message in 0..self.hir().messages.len() {
            if self.hir().lineage(message).last() == Some(element) {
                samples.extend(self.bare(message));
            }
        }
        samples.retain(|sample| self.can_name(sample));
        distinct(samples)
    }
}
