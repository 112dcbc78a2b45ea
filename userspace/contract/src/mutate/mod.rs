//! Changes contracts in one place at a time, to learn whether their examples would notice.
//!
//! A mutant is an edit of a contract's text. Only that item is parsed again, and only the requirements that are asked for
//! are compiled, with what they rest on. `docs/mutation.md` is the manual.

mod equivalence;
mod graph;
mod operators;
mod text;

use std::collections::BTreeSet;

use foldhash::HashMap;
use wirejudge_model::Profile;

use crate::check::{Checker, Parameters};
use crate::hir::Hir;
use crate::place::Place;
use crate::selection::{self, Selection, names};
use crate::source::one_line;
use crate::syntax::ast::{self, Declaration, Item};
use crate::{Choice, Diagnostic, Program, Refusal, Sources, Span, lower, syntax};
use graph::Graph;
pub use graph::Role;

/// How many requirements get the first try at a mutant that many would notice.
const NEAREST: usize = 6;

/// The kinds of mistake that mutants imitate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Fault {
    Flip,
    Drop,
    Bound,
    Deadline,
    Value,
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub fault: Fault,
    /// The stretch around the change that is shown with it.
    pub context: Span,
    pub span: Span,
    /// What to write there instead. Where that depends on a type, it is the first of these that compiles.
    pub replacements: Vec<String>,
}

impl Mutant {
    /// Its context before and after the change, each on one line.
    pub fn change(&self, sources: &Sources, replacement: &str) -> [String; 2] {
        let changed = text::spliced(sources, self.context, self.span, replacement);
        [sources.text(self.context), &changed].map(one_line)
    }
}

/// A requirement, handler or declaration with its mutants. Requirements are known by their number in the library.
#[derive(Debug)]
pub struct Target {
    pub protocol: String,
    /// A requirement's id, or as in `fn valid` and `on solicitation`.
    pub name: String,
    pub mutants: Vec<Mutant>,
    /// The requirements whose verdicts it can change, and the few of them that are likeliest to show it.
    pub observers: Vec<usize>,
    pub nearest: Vec<usize>,
}

/// Contracts that are parsed once, and compiled in parts.
pub struct Library<'s> {
    sources: &'s Sources,
    files: Vec<ast::File>,
    graph: Graph,
}

/// A library with one item edited.
pub struct Variant {
    sources: Sources,
    place: Place,
    item: Item,
}

impl<'s> Library<'s> {
    pub fn new(sources: &'s Sources) -> Result<Self, Refusal> {
        let refuse = |errors: Vec<Diagnostic>| Refusal::new(sources, &errors);
        let files = crate::parse(sources).map_err(refuse)?;
        let graph = Graph::new(sources, &files).map_err(refuse)?;
        Ok(Self { sources, files, graph })
    }

    pub fn sources(&self) -> &Sources {
        self.sources
    }

    pub fn requirement(&self, id: &str) -> Option<usize> {
        self.graph.numbers.get(id).copied()
    }

    pub fn role(&self, requirement: usize) -> Role {
        self.graph.requirements[requirement].role
    }

    pub fn protocol(&self, requirement: usize) -> &str {
        self.protocol_at(self.graph.requirements[requirement].place)
    }

    fn protocol_at(&self, (file, _): Place) -> &str {
        &self.files[file].protocol.text
    }

    /// What can be mutated in the user's files or in the built-in ones. A pattern names a protocol, or requirements
    /// with what they use of their own protocol.
    pub fn targets(&self, patterns: &[String], built_in: bool) -> Result<Vec<Target>, Refusal> {
        let provisions = &self.graph.provisions;
        for pattern in patterns {
            if !self.files.iter().any(|file| names(pattern, &file.protocol.text)) {
                selection::verify(pattern, provisions).map_err(|error| Refusal::new(self.sources, &[error]))?;
            }
        }
        let named = |id: &str| patterns.is_empty() || patterns.iter().any(|pattern| names(pattern, id));
        let chosen = |&(&place, users): &(&Place, &Vec<usize>)| {
            let protocol = self.protocol_at(place);
            let named_user = |&user: &usize| self.protocol(user) == protocol && named(&provisions[user].requirement.id);
            self.sources.files[place.0].is_built_in() == built_in && (named(protocol) || users.iter().any(named_user))
        };
        let targets = self.graph.users.iter().filter(chosen).map(|(&place, users)| self.target(place, users));
        Ok(targets.filter(|target| !target.mutants.is_empty()).collect())
    }

    fn target(&self, place: Place, users: &[usize]) -> Target {
        let (protocol, item) = (self.protocol_at(place), &self.files[place.0].items[place.1]);
        let name = match item {
            Item::Requirement(requirement) => format!("{protocol}.{}", requirement.id.text),
            Item::Handler(handler) => format!("on {}", handler.trigger.sources[0].text),
            Item::Declaration(name, Declaration::Function(_)) => format!("fn {}", name.text),
            Item::Declaration(name, _) => name.text.clone(),
        };
        let mut nearest = users.to_vec();
        nearest.sort_by_key(|&user| {
            let (file, item) = self.graph.requirements[user].place;
            (self.protocol(user) != protocol, file != place.0, item.abs_diff(place.1))
        });
        nearest.truncate(NEAREST);

        // What is expected or allowed excuses what is forbidden.
        let explaining = users.iter().filter(|&&user| self.role(user) == Role::Explains);
        let explained: BTreeSet<&str> = explaining.map(|&user| self.protocol(user)).collect();
        let accusers = self.graph.accusers.iter().copied().filter(|&other| explained.contains(self.protocol(other)));
        let observers = users.iter().copied().chain(accusers).collect::<BTreeSet<_>>().into_iter().collect();
        let mutants = operators::mutants(self.sources, item);
        Target { protocol: protocol.to_owned(), name, mutants, observers, nearest }
    }

    /// `None` if the edit leaves no valid syntax.
    pub fn edit(&self, span: Span, replacement: &str) -> Option<Variant> {
        let (file, mut sources) = (span.file as usize, self.sources.clone());
        let extents = &self.files[file].extents;
        let index = extents.partition_point(|extent| extent.end < span.end);
        let mut extent = extents[index];
        // The examples' packets have been built already.
        if let Item::Requirement(requirement) = &self.files[file].items[index] {
            extent.end = requirement.examples.first().map_or(extent.end, |example| example.span.start);
        }
        let edited = sources.add_snippet("a mutant", text::spliced(self.sources, extent, span, replacement));
        let item = syntax::parse_item(&sources, edited).ok()?;
        Some(Variant { sources, place: (file, index), item })
    }

    /// Compiles some requirements with the handlers that they rest on, and nothing else.
    pub fn compile(
        &self,
        requirements: &[usize],
        variant: Option<&Variant>,
        profile: &Profile,
    ) -> Result<Program, Diagnostic> {
        let mut sources = variant.map_or(self.sources, |variant| &variant.sources).clone();
        let overrides: HashMap<_, _> = crate::overrides(&mut sources, profile)?;
        let hir = self.check(&sources, requirements, variant, Parameters::Given(&overrides))?;
        let selection = Selection::new(&hir, &Choice::default(), None)?;
        lower::lower(hir, selection, &sources)
    }

    /// Whether it can be proved that no traffic and no profile makes these requirements tell a variant from the original.
    pub fn is_equivalent(&self, requirements: &[usize], variant: &Variant) -> bool {
        let original = self.check(self.sources, requirements, None, Parameters::Open);
        let mutant = self.check(&variant.sources, requirements, Some(variant), Parameters::Open);
        matches!((original, mutant), (Ok(original), Ok(mutant)) if equivalence::proved(&original, &mutant))
    }

    fn check(
        &self,
        sources: &Sources,
        requirements: &[usize],
        variant: Option<&Variant>,
        parameters: Parameters<'_>,
    ) -> Result<Hir, Diagnostic> {
        let substitute = variant.map(|variant| (variant.place, &variant.item));
        Ok(Checker::run_part(sources, &self.files, substitute, parameters, self.graph.part(requirements))?.hir)
    }
}
