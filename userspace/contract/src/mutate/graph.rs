//! What each requirement rests on: the handlers that write its state, and the declarations that all of them use.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::check::{Checker, Parameters};
use crate::hir::{Hir, Phase, Step, Store};
use crate::place::{Place, items, places};
use crate::program::{Provision, Stance};
use crate::syntax::ast::{self, Declaration, File, Item};
use crate::{Diagnostic, Sources, Span};

/// How a requirement bears on the verdicts of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A packet that fails it is blamed for nothing else.
    Essential,
    /// It expects or allows packets.
    Explains,
    /// It fails packets that nothing explains.
    Accuses,
    Plain,
}

pub struct Requirement {
    pub place: Place,
    pub role: Role,
    handlers: BTreeSet<Place>,
    /// Those that are numbered in the order in which they are checked.
    declarations: Vec<Place>,
}

pub struct Graph {
    pub provisions: Vec<Provision>,
    pub numbers: HashMap<String, usize>,
    pub requirements: Vec<Requirement>,
    /// Those whose role is to accuse.
    pub accusers: Vec<usize>,
    /// For each item, the requirements that rest on it. A requirement rests on itself.
    pub users: BTreeMap<Place, Vec<usize>>,
}

/// What rules pass on to one another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Channel<'a> {
    Store(Store),
    /// A protocol's signs of loss, which cast doubt on its failures that rest on state.
    Loss(&'a str),
}

#[derive(Default)]
struct Channels<'a> {
    read_by: HashMap<Place, HashSet<Channel<'a>>>,
    writers: HashMap<Channel<'a>, BTreeSet<Place>>,
}

impl Graph {
    pub fn new(sources: &Sources, files: &[File]) -> Result<Self, Vec<Diagnostic>> {
        let hir = Checker::run(sources, files, &HashMap::default())?.hir;
        let places = places(files);
        let channels = Channels::new(&hir, &places);
        let declarations = declarations(sources, &places)?;
        let (mut requirements, mut users) = (Vec::new(), BTreeMap::<Place, Vec<usize>>::new());
        for (place, item) in items(files) {
            let Item::Requirement(requirement) = item else { continue };
            let handlers = channels.feeding(place);
            let rules = || handlers.iter().chain([&place]);
            let used: BTreeSet<Place> = rules().chain(rules().flat_map(|rule| &declarations[rule])).copied().collect();
            for &used in &used {
                users.entry(used).or_default().push(requirements.len());
            }
            let is_numbered = |&(file, item): &Place| {
                matches!(&files[file].items[item], Item::Declaration(_, declaration)
                    if !matches!(declaration, Declaration::Function(_) | Declaration::Const(_) | Declaration::Parameter(Some(_))))
            };
            let declarations = used.into_iter().filter(is_numbered).collect();
            requirements.push(Requirement { place, role: role(requirement), handlers, declarations });
        }
        let numbers = hir.requirements.iter().map(|provision| provision.requirement.id.clone()).zip(0..).collect();
        let accusers = (0..requirements.len()).filter(|&number| requirements[number].role == Role::Accuses).collect();
        Ok(Self { provisions: hir.requirements, numbers, requirements, accusers, users })
    }

    /// The items to check for these requirements. Messages, tables and the like keep their order, whatever a mutant uses.
    pub fn part(&self, requirements: &[usize]) -> impl Iterator<Item = Place> {
        let mut part: [BTreeSet<Place>; 3] = Default::default();
        for Requirement { place, handlers, declarations, .. } in requirements.iter().map(|&at| &self.requirements[at]) {
            part[0].extend(declarations);
            part[1].insert(*place);
            part[2].extend(handlers);
        }
        part.into_iter().flatten()
    }
}

impl<'a> Channels<'a> {
    fn new(hir: &'a Hir, places: &HashMap<Span, Place>) -> Self {
        let mut channels = Self::default();
        for rule in &hir.rules {
            let (place, stores) = (places[&rule.span], rule.stores(hir));
            let loss = Channel::Loss(&rule.protocol);
            let reads = stores.iter().map(|&store| Channel::Store(store)).chain(rule.stateful.then_some(loss));
            channels.read_by.entry(place).or_default().extend(reads);
            if rule.phase != Phase::Handler {
                continue;
            }
            Step::walk(&rule.steps, &mut |step| {
                let written = match *step {
                    Step::Note(noted) => hir.traits[noted].means_loss.then_some(loss),
                    // An invariant is judged inside the handlers that change its table.
                    Step::Judge(ref invariant) => {
                        let reads = channels.read_by.entry(places[&hir.requirements[invariant.requirement].span]);
                        return reads.or_default().extend(stores.iter().map(|&store| Channel::Store(store)));
                    }
                    _ => step.changes(hir).map(Channel::Store),
                };
                if let Some(written) = written {
                    channels.writers.entry(written).or_default().insert(place);
                }
            });
        }
        channels
    }

    /// The handlers that write what a rule reads, and so on.
    fn feeding(&self, rule: Place) -> BTreeSet<Place> {
        let (mut handlers, mut waiting) = (BTreeSet::new(), vec![rule]);
        let mut seen = HashSet::default();
        while let Some(reader) = waiting.pop() {
            let channels = self.read_by.get(&reader).into_iter().flatten().filter(|&channel| seen.insert(channel));
            let writers = channels.filter_map(|channel| self.writers.get(channel)).flatten();
            waiting.extend(writers.filter(|&&writer| handlers.insert(writer)));
        }
        handlers
    }
}

/// For each requirement and handler, the declarations that it uses, found by checking it alone.
fn declarations(
    sources: &Sources,
    places: &HashMap<Span, Place>,
) -> Result<HashMap<Place, Vec<Place>>, Vec<Diagnostic>> {
    let mut files = crate::parse(sources)?;
    files.iter_mut().flat_map(|file| &mut file.items).for_each(silence);
    let rules: Vec<Place> =
        items(&files).filter(|(_, item)| !matches!(item, Item::Declaration(..))).map(|(place, _)| place).collect();
    let used = |rule: Place| {
        let checker = Checker::run_part(sources, &files, None, Parameters::Open, [rule]).map_err(|error| [error])?;
        Ok((rule, checker.used().map(|name| places[&name]).collect()))
    };
    rules.into_par_iter().map(used).collect()
}

/// Removes the words of a requirement's findings: what only they use has no bearing on a verdict.
fn silence(item: &mut Item) {
    let Item::Requirement(requirement) = item else { return };
    let ast::Requirement { ensures, cases, obligation, .. } = &mut **requirement;
    for ensure in ensures.iter_mut().chain(cases.iter_mut().flat_map(|case| &mut case.ensures)) {
        ensure.detail = None;
    }
    if let Some(obligation) = obligation {
        obligation.description = None;
    }
}

fn role(requirement: &ast::Requirement) -> Role {
    match requirement.obligation.as_ref().map(|obligation| obligation.stance) {
        Some(Stance::Expect | Stance::Allow) => Role::Explains,
        Some(_) => Role::Accuses,
        None if requirement.essential => Role::Essential,
        None => Role::Plain,
    }
}
