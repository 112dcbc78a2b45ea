//! Many packets from one: the classes and boundaries of its fields, lists, combinations, flaws and random values.

use std::net::IpAddr;

use fastrand::Rng;
use wirejudge_generate::data::{self, Draw, Weights};

use super::grammar::{Form, Slot};
use super::landmarks::Landmarks;
use super::recipe::{Content, Place, Recipe};
use super::search::{Aim, Attempt, Wish};
use super::workshop::Workshop;

/// Lists are combined from this many kinds of element, in this many places.
const KINDS_COMBINED: usize = 6;
const PLACES: usize = 3;
/// Of each field, this many values go into combinations.
const MOST_LEVELS: usize = 8;
const MOST_FIELDS: usize = 32;
const RANDOM_BYTES: usize = 48;
/// Bytes that a careless reader takes for the end, for a sign or for formatting.
const AWKWARD_BYTES: &[u8] = b"\xff\x00\x80\x7f\n%s\"";

/// Where a packet comes from.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Technique {
    /// The packet that all others are made from.
    Plain,
    Class,
    Boundary,
    List,
    Chain,
    Combination,
    Invalid,
    Random,
}

/// How far a field may be varied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Latitude {
    Fixed,
    /// To the values that the aim names.
    Named,
    Free,
}

pub struct Variety<'w, 'a> {
    pub workshop: &'w mut Workshop<'a>,
    pub aim: &'w Aim<'a>,
    pub plain: Attempt,
    /// Each meets the aim, and has any number of flaws.
    pub found: Vec<(Technique, Attempt)>,
    /// For each field, the values with which the packet has no new flaw.
    sound: Vec<(Slot<'a>, Latitude, Vec<Content>)>,
}

impl<'w, 'a> Variety<'w, 'a> {
    pub fn new(workshop: &'w mut Workshop<'a>, aim: &'w Aim<'a>, plain: Attempt) -> Self {
        Self { workshop, aim, found: vec![(Technique::Plain, plain.clone())], plain, sound: Vec::new() }
    }

    /// Varies one field at a time. With `deep`, also the fields of each element that a list can gain.
    pub fn fields(&mut self, latitude: &dyn Fn(&Slot<'a>) -> Latitude, deep: bool) {
        let plain = self.plain.recipe.clone();
        for slot in self.workshop.slots(&plain) {
            let latitude = latitude(&slot);
            let values = match (latitude, slot.form) {
                (Latitude::Fixed, _) => continue,
                (_, Form::List { .. }) => self.lists(&slot, deep && latitude == Latitude::Free),
                _ => self.field(&plain, &slot, latitude),
            };
            self.sound.push((slot, latitude, values));
        }
    }

    /// Returns the values that are sound.
    fn field(&mut self, recipe: &Recipe, slot: &Slot<'a>, latitude: Latitude) -> Vec<Content> {
        let landmarks = if latitude == Latitude::Free {
            self.workshop.landmarks.clone()
        } else {
            self.aim.landmarks.clone().into()
        };
        let mut values = match (slot.form, latitude) {
            (Form::Number { .. } | Form::Bytes, Latitude::Free) => self.partition(recipe, slot, &landmarks),
            (Form::Number { .. } | Form::Bytes, _) => {
                let edges = slot.cuts(&landmarks).into_iter().flat_map(|cut| [cut.wrapping_sub(1), cut]);
                let edges = edges.filter(|&edge| edge <= self.workshop.most(slot));
                edges.map(|edge| (Technique::Boundary, slot.measuring(recipe, edge))).collect()
            }
            _ => self
                .workshop
                .values(recipe, slot, &landmarks)
                .into_iter()
                .map(|value| (Technique::Class, value))
                .collect(),
        };
        if (slot.form, latitude) == (Form::Bytes, Latitude::Free) {
            let length = self
                .workshop
                .measure_of(recipe, slot)
                .filter(|&length| length > 0)
                .unwrap_or(AWKWARD_BYTES.len() as u64);
            values.push((
                Technique::Class,
                Content::Bytes(AWKWARD_BYTES.iter().copied().cycle().take(length as usize).collect()),
            ));
        }
        let is_sound = |(technique, value): &(Technique, Content)| {
            self.offer(*technique, recipe.with(&slot.place, Some(value.clone())))
        };
        values.into_iter().filter(is_sound).map(|(_, value)| value).collect()
    }

    /// Both ends of each class of a number or a length, then the middle of each.
    fn partition(&mut self, recipe: &Recipe, slot: &Slot<'a>, landmarks: &Landmarks<'a>) -> Vec<(Technique, Content)> {
        let (mut cuts, most) = (slot.cuts(landmarks), self.workshop.most(slot));
        if slot.form == Form::Bytes {
            // The contracts' sizes are of all kinds of things, so only the aim's are taken.
            cuts = [slot.cuts(&self.aim.landmarks), vec![1]].concat();
        } else if most > 255 {
            // Where a number that is taken for signed turns negative.
            cuts.push(most / 2 + 1);
        }
        let own = self.workshop.measure_of(recipe, slot).filter(|_| slot.tied || slot.form == Form::Bytes);
        cuts.extend(own.into_iter().flat_map(|own| [own, own.saturating_add(1)]));
        let classes = data::classes(most, cuts, |number| {
            let varied = recipe.with(&slot.place, Some(slot.measuring(recipe, number)));
            self.workshop.attempt(self.aim, varied, 0).map(|attempt| attempt.flaws)
        });
        let ends =
            classes.iter().flat_map(|class| [*class.start(), *class.end()]).map(|end| (Technique::Boundary, end));
        let wide = classes.iter().filter(|class| class.end() - class.start() > 1);
        let middles = wide.map(|class| (Technique::Class, class.start().midpoint(*class.end())));
        let mut numbers: Vec<_> = ends.chain(middles).collect();
        numbers.dedup();
        numbers.into_iter().map(|(technique, number)| (technique, slot.measuring(recipe, number))).collect()
    }

    /// No element, each sample alone and added to those there are, and each pair of kinds in either order.
    fn lists(&mut self, slot: &Slot<'a>, deep: bool) -> Vec<Content> {
        let Form::List { element, linked } = slot.form else { return Vec::new() };
        let technique = if linked { Technique::Chain } else { Technique::List };
        let plain = self.plain.recipe.clone();
        let present = plain.get(&slot.place).map_or(&[][..], Content::elements);
        let (mut sound, mut kinds) = (Vec::new(), Vec::<Recipe>::new());
        let mut offer = |this: &mut Self, elements: Vec<Recipe>| {
            let list = Content::List(elements);
            let is_sound = this.offer(technique, plain.with(&slot.place, Some(list.clone())));
            sound.extend(is_sound.then_some(list));
            is_sound
        };
        offer(self, Vec::new());
        for sample in self.workshop.elements(element) {
            offer(self, vec![sample.clone()]);
            let is_sound = offer(self, [present, std::slice::from_ref(&sample)].concat());
            if is_sound && kinds.iter().all(|kind| kind.layers != sample.layers) {
                kinds.push(sample);
            }
        }
        let combined = &kinds[..kinds.len().min(KINDS_COMBINED)];
        for row in data::combinations(&[combined.len() + 1; PLACES], 2).unwrap_or_default() {
            offer(self, row.into_iter().filter_map(|kind| combined.get(kind).cloned()).collect());
        }
        for kind in kinds.into_iter().filter(|_| deep) {
            let longer = plain.with(&slot.place, Some(Content::List([present, &[kind]].concat())));
            let inside = [&slot.place.within[..], &[(slot.place.key.clone(), present.len())]].concat();
            for inner in self.workshop.slots(&longer).iter().filter(|inner| inner.place.within == inside) {
                if !matches!(inner.form, Form::List { .. }) {
                    self.field(&longer, inner, Latitude::Free);
                }
            }
        }
        sound
    }

    /// A covering array over the sound values of the fields.
    pub fn combinations(&mut self, strength: usize) -> wirejudge_generate::Result<()> {
        let varied = self.sound.iter().filter(|(slot, _, values)| !slot.tied && values.len() > 1).take(MOST_FIELDS);
        let varied: Vec<(Place, Vec<Content>)> =
            varied.map(|(slot, _, values)| (slot.place.clone(), spread(values))).collect();
        for row in data::combinations(&varied.iter().map(|(_, values)| values.len()).collect::<Vec<_>>(), strength)? {
            let changes =
                varied.iter().zip(row).map(|((place, values), choice)| (place.clone(), values[choice].clone()));
            self.combine(Technique::Combination, &changes.collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Draws until there are this many new packets, or it is plain that there are no more.
    pub fn random(&mut self, count: usize, weights: Weights, rng: &mut Rng) {
        let wanted = self.found.len() + count;
        for _ in 0..count * 4 {
            if self.found.len() == wanted {
                break;
            }
            let draw = |(slot, latitude, values): &(Slot<'a>, Latitude, Vec<Content>)| {
                let value = match weights.draw(rng) {
                    Draw::Usual => None,
                    Draw::Any
                        if *latitude == Latitude::Free
                            && let Some(value) = any_value(slot, rng) =>
                    {
                        Some(value)
                    }
                    _ => values.get(rng.u32(..values.len().max(1) as u32) as usize).cloned(),
                };
                Some((slot.place.clone(), value?))
            };
            let changes: Vec<_> = self.sound.iter().filter(|(slot, ..)| !slot.tied).filter_map(draw).collect();
            self.combine(Technique::Random, &changes);
        }
    }

    /// For each of these flaws, a packet that has it and no other. Returns those for which none is found.
    pub fn invalid(&mut self, flaws: &[usize]) -> Vec<usize> {
        let plain = self.plain.recipe.clone();
        let seeds = [self.workshop.truncated(&plain), vec![plain]].concat();
        let is_missed = |&flaw: &usize| {
            if let Some((technique, _)) = self.found.iter_mut().find(|(_, known)| known.flaws == [flaw]) {
                *technique = Technique::Invalid;
                return false;
            }
            let aim = self.workshop.narrowed(self.aim, flaw, Wish::Broken);
            let found = aim.and_then(|aim| self.workshop.search(&aim, &seeds)).filter(|found| found.flaws == [flaw]);
            found.map(|found| self.found.push((Technique::Invalid, found))).is_none()
        };
        flaws.iter().copied().filter(is_missed).collect()
    }

    /// Makes the changes together, leaving out any that does not go with those before it.
    fn combine(&mut self, technique: Technique, changes: &[(Place, Content)]) {
        let change = |recipe: &Recipe, (place, value): &(Place, Content)| recipe.with(place, Some(value.clone()));
        let mut recipe = changes.iter().fold(self.plain.recipe.clone(), |recipe, one| change(&recipe, one));
        if !self.is_sound(&recipe) {
            recipe = changes.iter().fold(self.plain.recipe.clone(), |recipe, one| {
                Some(change(&recipe, one)).filter(|changed| self.is_sound(changed)).unwrap_or(recipe)
            });
        }
        self.offer(technique, recipe);
    }

    fn is_sound(&mut self, recipe: &Recipe) -> bool {
        self.workshop.attempt(self.aim, recipe.clone(), 0).is_some_and(|attempt| attempt.is_as_sound_as(&self.plain))
    }

    /// Keeps a packet that meets the aim, unless it has been found before. Says whether it is sound.
    fn offer(&mut self, technique: Technique, recipe: Recipe) -> bool {
        let Some(attempt) = self.workshop.attempt(self.aim, recipe, 0) else { return false };
        let is_sound = attempt.is_as_sound_as(&self.plain);
        if self.found.iter().all(|(_, known)| known.frame != attempt.frame) {
            self.found.push((technique, attempt));
        }
        is_sound
    }
}

/// A few of the values, from all over.
fn spread(values: &[Content]) -> Vec<Content> {
    values.iter().step_by(values.len().div_ceil(MOST_LEVELS)).cloned().collect()
}

/// An address is one of documentation, and never that of either end of the packet.
fn any_value(slot: &Slot<'_>, rng: &mut Rng) -> Option<Content> {
    Some(match slot.form {
        Form::Number { most } => Content::Number(rng.u64(..=most)),
        Form::Bytes => Content::Bytes((0..rng.u32(..=RANDOM_BYTES as u32)).map(|_| rng.u8(..)).collect()),
        Form::Address { .. } if matches!(&*slot.name.1, "src" | "dst") => return None,
        Form::Address { ipv4: true } => Content::Address(IpAddr::from([198, 51, 100, rng.u8(..)])),
        Form::Address { ipv4: false } => Content::Address(IpAddr::V6((0x2001_0db8 << 96 | rng.u128(..1 << 96)).into())),
        Form::Flag | Form::Mac | Form::List { .. } => return None,
    })
}
