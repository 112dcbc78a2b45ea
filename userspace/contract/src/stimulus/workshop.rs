//! Builds recipes into frames, and takes recipes from the packets that the contracts write.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;
use typed_arena::Arena;
use wirejudge_model::{Frame, NodeSet};
use wirejudge_wire::{address, decode};

use super::Generator;
use super::confines::Confines;
use super::landmarks::Landmarks;
use super::recipe::{self, Content, Recipe};
use super::validity::Validity;
use crate::PRELUDE;
use crate::check::{Checker, ScopeId, Symbol};
use crate::example::packet::{Given, Packet};
use crate::example::{build_bytes, build_frame};
use crate::hir::{FRAME, Hir, IP, MessageId, Type};
use crate::scenario::{Extra, mac_at};
use crate::syntax::ast::{Declaration, Expr, ExprKind, Item, Literal};

const ETHERNET_HEADER: usize = 14;
/// Each takes some kilobytes, for as long as its workshop lasts.
const MOST_BUILT: usize = 30_000;

/// A recipe's frame.
#[derive(Clone)]
pub struct Built {
    pub frame: Rc<[u8]>,
    pub source: Option<IpAddr>,
}

/// What one thread generates with.
pub struct Workshop<'a> {
    pub generator: &'a Generator,
    pub checker: Checker<'a>,
    pub confines: Confines<'a>,
    /// The file in which the names of recipes are looked up.
    scope: ScopeId,
    /// For each message, the protocol that declares it.
    pub protocols: Vec<&'a str>,
    pub node_sets: Vec<NodeSet>,
    pub landmarks: Rc<Landmarks<'a>>,
    pub validity: Validity<'a>,
    /// The named packets and elements, each with its file.
    pub samples: Vec<(usize, Recipe)>,
    expressions: &'a Arena<Expr>,
    built: HashMap<Recipe, Option<Built>>,
}

impl<'a> Workshop<'a> {
    pub fn new(generator: &'a Generator, expressions: &'a Arena<Expr>) -> Self {
        let suite = &generator.suite;
        let checker = Checker::run(&suite.sources, &suite.files, &suite.overrides).expect("the suite has been checked");
        let protocol = |message| {
            if message <= IP { PRELUDE } else { &*suite.files[checker.written_message(message).0].protocol.text }
        };
        let mut workshop = Self {
            generator,
            confines: Confines::new(&suite.device),
            scope: 0,
            protocols: (0..checker.hir.messages.len()).map(protocol).collect(),
            node_sets: suite.profile.node_sets(&checker.hir.node_sets[2..]).collect(),
            landmarks: Rc::default(),
            validity: Validity::default(),
            samples: Vec::new(),
            expressions,
            built: HashMap::default(),
            checker,
        };
        workshop.landmarks = workshop.all_landmarks().into();
        workshop.validity = workshop.validity_rules();
        workshop.samples = workshop.named_packets();
        workshop
    }

    pub fn hir(&self) -> &Hir {
        &self.checker.hir
    }

    /// Whether it is time for a new one.
    pub fn is_cluttered(&self) -> bool {
        self.built.len() > MOST_BUILT
    }

    /// From now on, names mean what they do in a scenario of this protocol.
    pub fn enter(&mut self, protocol: &str) {
        let files = &self.generator.suite.files;
        let is_scope = |file: &usize| files[*file].protocol.text == protocol && self.generator.is_scope(*file);
        self.scope = (0..files.len()).find(is_scope).expect("each protocol has a scope");
    }

    /// The protocols that a scenario must use for these recipes, each with its place in the order of looking up.
    pub fn uses<'r>(&self, recipes: impl Iterator<Item = &'r Recipe>) -> BTreeSet<(usize, String)> {
        let needed: Vec<&str> = recipes.flat_map(Recipe::messages).map(|message| self.protocols[message]).collect();
        let all = self.generator.suite.files[self.scope].uses.iter().map(|name| name.text.clone()).enumerate();
        all.filter(|(_, name)| needed.contains(&name.as_str())).collect()
    }

    pub fn reaction_time(&mut self) -> Duration {
        self.checker.reaction_time(self.scope).unwrap_or_default()
    }

    pub fn text(&self, recipe: &Recipe) -> String {
        let files = &self.generator.suite.files;
        let is_casts = |name: &str| {
            self.checker.declaration(self.scope, name).is_some_and(|(file, ..)| files[file].protocol.text == PRELUDE)
        };
        let cast: Vec<_> = self.confines.cast.iter().filter(|(_, name)| is_casts(name)).cloned().collect();
        recipe::print(&recipe.expression(self.hir()), &cast)
    }

    /// `None` unless a scenario can write it, and the tester may send it.
    pub fn build(&mut self, recipe: &Recipe) -> Option<Built> {
        if !self.can_name(recipe) {
            return None;
        }
        if let Some(built) = self.built.get(recipe) {
            return built.clone();
        }
        let built = self.build_anew(recipe);
        self.built.insert(recipe.clone(), built.clone());
        built
    }

    pub fn can_name(&mut self, recipe: &Recipe) -> bool {
        recipe.messages().into_iter().all(|message| {
            let name = recipe::name(&self.hir().messages[message].name);
            matches!(self.checker.lookup(self.scope, &name), Ok(Some(Symbol::Message(found))) if found == message)
        })
    }

    fn build_anew(&mut self, recipe: &Recipe) -> Option<Built> {
        let expr = self.expressions.alloc(recipe.expression(self.hir()));
        self.checker.reset_budget();
        self.checker.slips.clear();
        let built = build_frame(&mut self.checker, self.scope, expr).ok();
        // A length that has wrapped round makes another packet than the recipe says.
        let (mut frame, [gives_destination, _]) = built.filter(|_| self.checker.slips.is_empty())?;
        let (device, port) = (self.confines.device, &self.confines.device.ports[0]);
        if !mac_at(&frame, 0).is_multicast() {
            if gives_destination && mac_at(&frame, 0) != port.mac {
                return None;
            }
            frame[..6].copy_from_slice(&port.mac.octets());
        }
        let sender = Extra::spare_mac(device, frame[11]);
        frame[6..12].copy_from_slice(&sender.octets());

        let mut packets = Vec::new();
        decode(&Frame::ethernet(frame.len()), &frame, 0, &mut packets);
        // What comes out of a tunnel has no sender that the contracts know for a tester.
        let [packet] = packets[..] else { return None };
        let source = (packet.ip_version != 0).then(|| address(packet.src));
        let is_allowed = frame.len() <= ETHERNET_HEADER + port.mtu as usize
            && source.is_none_or(|source| self.confines.allow(source, address(packet.dst)));
        is_allowed.then(|| Built { frame: frame.into(), source })
    }

    /// A message with its defaults: over IPv6, and over IPv4 if it can be.
    pub fn bare(&mut self, message: MessageId) -> Vec<Recipe> {
        let plain = Recipe { layers: self.hir().lineage(message).collect(), fields: BTreeMap::new() };
        let mut recipes = vec![plain.clone()];
        if let Some(depth) = plain.layers.iter().position(|&layer| layer == IP) {
            let end = |(field, node): (&str, &str)| match self.confines.cast.iter().find(|(_, name)| name == node)? {
                (Literal::Address(address), _) => Some(((depth, field.to_owned()), Content::Address(*address))),
                _ => None,
            };
            let fields: Option<_> = [("src", "alice4"), ("dst", "bob4")].into_iter().map(end).collect();
            recipes.extend(fields.map(|fields| Recipe { fields, ..plain }));
        }
        let mut read_back = |recipe: Recipe| {
            let expr = self.expressions.alloc(recipe.expression(self.hir()));
            self.recipe(self.scope, expr)
        };
        recipes.into_iter().filter_map(&mut read_back).collect()
    }

    fn named_packets(&mut self) -> Vec<(usize, Recipe)> {
        let mut samples = Vec::new();
        for (file, ast) in self.generator.suite.files.iter().enumerate() {
            for item in &ast.items {
                if let Item::Declaration(_, Declaration::Packet(expr)) = item {
                    samples.extend(self.stimulus(file, expr).map(|recipe| (file, recipe)));
                }
            }
        }
        samples
    }

    /// A written packet. If bob sends it, alice sends the like to bob.
    pub fn stimulus(&mut self, scope: ScopeId, expr: &'a Expr) -> Option<Recipe> {
        let recipe = self.recipe(scope, expr)?;
        let is_bobs = recipe.fields.iter().any(|((_, field), content)| {
            field == "src" && matches!(content, Content::Address(source) if self.confines.is_devices(*source))
        });
        if !is_bobs {
            return Some(recipe);
        }
        Some(recipe.given().into_iter().fold(recipe.clone(), |mirrored, (place, content)| {
            let counterpart = match *content {
                Content::Address(address) => self.confines.counterpart(Literal::Address(address)),
                Content::Mac(mac) => self.confines.counterpart(Literal::Mac(mac)),
                _ => return mirrored,
            };
            match counterpart {
                Literal::Address(address) => mirrored.with(&place, Some(Content::Address(address))),
                Literal::Mac(mac) => mirrored.with(&place, Some(Content::Mac(mac))),
                _ => mirrored,
            }
        }))
    }

    /// `None` for a packet that says things of its capture, such as a snap length.
    fn recipe(&mut self, scope: ScopeId, expr: &'a Expr) -> Option<Recipe> {
        self.checker.reset_budget();
        let packet = Packet::written(&mut self.checker, scope, expr).ok()?;
        let mut fields = BTreeMap::new();
        for (depth, layer) in packet.layers.iter().enumerate() {
            for (name, given) in &layer.fields {
                let Given::Written(expr, scope) = *given else { continue };
                let message = &self.hir().messages[layer.message];
                let ty = match (layer.message, name.as_str()) {
                    (FRAME, "src_mac") => continue,
                    (FRAME, "dst_mac") => Type::Mac,
                    (FRAME, _) => return None,
                    _ => message.field(name).map_or(Type::Int, |field| message.fields[field].ty),
                };
                fields.insert((depth, name.clone()), self.content(scope, expr, ty)?);
            }
        }
        Some(Recipe { layers: packet.layers.iter().map(|layer| layer.message).collect(), fields })
    }

    fn content(&mut self, scope: ScopeId, expr: &'a Expr, ty: Type) -> Option<Content> {
        if let (Type::List(element), ExprKind::List(items)) = (ty, &*expr.kind) {
            let of_list = |recipe: &Recipe| recipe.layers.last() == Some(&element);
            let elements: Option<_> = items.iter().map(|item| self.recipe(scope, item).filter(of_list)).collect();
            if let Some(elements) = elements {
                return Some(Content::List(elements));
            }
        }
        if !ty.is_plain() {
            return build_bytes(&mut self.checker, scope, expr).ok().map(Content::Bytes);
        }
        let [first, second, _] = self.checker.value_of(scope, expr, ty).ok()?;
        Some(match ty {
            Type::Bool => Content::Flag(first != 0),
            Type::Address => Content::Address(address([first, second])),
            Type::Mac => Content::Mac(first),
            _ => Content::Number(first),
        })
    }
}
