//! Which rules a run needs, given the requirements that were asked for.

use foldhash::{HashMap, HashSet};
use wirejudge_model::Profile;

use crate::Choice;
use crate::bundle::{self, Bundle};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{Hir, Id, MessageId, Op, Phase, Rule, Source, Step, Store};
use crate::program::{Provision, Scope, Stance};
use crate::syntax::ast::Operator;
use crate::traffic::Traffic;

#[derive(Default)]
pub(crate) struct Selection {
    /// The rules that are kept, by their source and in the order that they run.
    rules: HashMap<Source, Vec<usize>>,
    /// The new number of each requirement that is kept.
    numbers: Vec<Option<usize>>,
    /// For each message, the sites and watches that look at it.
    watches: HashMap<MessageId, Vec<(usize, usize)>>,
    bundles: Vec<Bundle>,
    /// For each site that is in a bundle, which that is and its place there.
    bundled: HashMap<usize, (usize, usize)>,
    /// Messages that a rule or a watch looks at, with all that they lie in.
    judged: HashSet<MessageId>,
    watched: HashSet<MessageId>,
    /// The sets of nodes that the profile leaves empty.
    empty: Vec<usize>,
    pub tailored: bool,
}

/// Whether a requirement has this id, or one that starts with it and a dot.
pub fn names(pattern: &str, id: &str) -> bool {
    id.strip_prefix(pattern.trim_end_matches(['*', '.'])).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Refuses a pattern that names no requirement.
pub(crate) fn verify(pattern: &str, requirements: &[Provision]) -> Result<()> {
    let ids = || requirements.iter().map(|provision| provision.requirement.id.as_str());
    if ids().any(|id| names(pattern, id)) {
        return Ok(());
    }
    let prefixes = ids().flat_map(|id| id.match_indices('.').map(|(dot, _)| &id[..dot]));
    Err(Diagnostic::unplaced(format!("no requirement is called `{pattern}` or starts with `{pattern}.`"))
        .help("`wirejudge rules list` shows them all")
        .suggest(pattern, ids().chain(prefixes)))
}

impl Selection {
    /// With a profile, the program is made as fast as can be for that one.
    pub fn new(hir: &Hir, Choice { only, skip, .. }: &Choice, profile: Option<&Profile>) -> Result<Self> {
        only.iter().chain(skip).try_for_each(|pattern| verify(pattern, &hir.requirements))?;
        let mut next = 0..;
        let number = |provision: &Provision| {
            let named = |patterns: &[String]| patterns.iter().any(|pattern| names(pattern, &provision.requirement.id));
            if (only.is_empty() || named(only)) && !named(skip) { next.next() } else { None }
        };
        let mut selection = Self { numbers: hir.requirements.iter().map(number).collect(), ..Self::default() };
        let kept = if only.is_empty() && skip.is_empty() { vec![true; hir.rules.len()] } else { selection.needed(hir) };
        selection.tailored = profile.is_some();
        let sets = profile.into_iter().flat_map(|profile| profile.node_sets(&hir.node_sets[2..])).enumerate();
        selection.empty = sets.filter(|(_, nodes)| nodes.is_empty()).map(|(set, _)| set).collect();

        let runs = |&(index, rule): &(usize, &Rule)| {
            let unheard =
                matches!(rule.source, Source::Message(message) if never_comes(hir, &selection.empty, message));
            // A broken packet is set aside whatever is chosen, so that the choice changes no verdict.
            (kept[index] || rule.phase == Phase::Essential) && !unheard && !is_idle(hir, &selection.empty, &rule.steps)
        };
        let running: Vec<_> = hir.rules.iter().enumerate().filter(runs).collect();
        selection.bundles = bundle::gather(hir, running.iter().map(|&(_, rule)| rule));
        for (number, bundle) in selection.bundles.iter().enumerate() {
            selection.bundled.extend(bundle.members.iter().enumerate().map(|(place, &site)| (site, (number, place))));
        }
        for (index, _) in running {
            selection.add(hir, index);
        }
        selection.rules.values_mut().for_each(|rules| rules.sort_by_key(|&rule| hir.rules[rule].phase));
        Ok(selection)
    }

    fn add(&mut self, hir: &Hir, index: usize) {
        let rule = &hir.rules[index];
        self.rules.entry(rule.source).or_default().push(index);
        if let Source::Message(message) = rule.source {
            self.judged.extend(hir.lineage(message));
        }
        for (site, obligation) in rule.obligations(hir) {
            for (index, watch) in obligation.watches.iter().enumerate() {
                let is_idle = index > 0
                    && (never_holds(hir, &self.empty, watch.residue) || never_comes(hir, &self.empty, watch.message));
                if !is_idle && self.holder(site) == site {
                    self.watches.entry(watch.message).or_default().push((site, index));
                    self.watched.extend(hir.lineage(watch.message));
                }
            }
        }
    }

    pub fn bundles(&self) -> &[Bundle] {
        &self.bundles
    }

    /// The bundle that a site is in, and its place there.
    pub fn bundle(&self, site: usize) -> Option<(&Bundle, usize)> {
        self.bundled.get(&site).map(|&(bundle, place)| (&self.bundles[bundle], place))
    }

    /// The site that keeps what is opened at this one.
    pub fn holder(&self, site: usize) -> usize {
        self.bundle(site).map_or(site, |(bundle, _)| bundle.members[0])
    }

    pub fn rules(&self) -> impl Iterator<Item = usize> {
        self.rules.values().flatten().copied()
    }

    pub fn rules_on<'h>(&self, hir: &'h Hir, source: Source) -> Vec<&'h Rule> {
        self.rules.get(&source).into_iter().flatten().map(|&rule| &hir.rules[rule]).collect()
    }

    /// For each rule, whether it is a chosen requirement's or one that they depend on.
    fn needed(&self, hir: &Hir) -> Vec<bool> {
        let chosen = |rule: &Rule| {
            let mut chosen = rule.requirement.is_some_and(|requirement| self.numbers[requirement].is_some());
            Step::walk(&rule.steps, &mut |step| {
                chosen |= matches!(step, Step::Judge(invariant) if self.numbers[invariant.requirement].is_some());
            });
            chosen
        };
        let mut kept: Vec<bool> = hir.rules.iter().map(chosen).collect();
        loop {
            let rules = || hir.rules.iter().zip(&kept).filter(|(_, kept)| **kept).map(|(rule, _)| rule);
            let stores: HashSet<Store> = rules().flat_map(|rule| rule.stores(hir)).collect();
            let protocols: HashSet<&str> = rules().map(|rule| rule.protocol.as_str()).collect();
            let has_stance = |rule: &Rule, stances: [Stance; 2]| {
                rule.obligations(hir).iter().any(|(_, open)| stances.contains(&open.stance))
            };
            let accusing = rules().any(|rule| has_stance(rule, [Stance::Forbid, Stance::Prompted]));
            let helps = |rule: &Rule| {
                let own = protocols.contains(&*rule.protocol);
                let mut helps = match rule.phase {
                    Phase::Handler => own,
                    // What is forbidden is excused by what is expected or allowed, chosen or not.
                    _ => accusing && own && has_stance(rule, [Stance::Expect, Stance::Allow]),
                };
                Step::walk(&rule.steps, &mut |step| {
                    helps |= step.changes(hir).is_some_and(|store| stores.contains(&store));
                });
                helps
            };
            let wider: Vec<bool> = hir.rules.iter().zip(&kept).map(|(rule, &kept)| kept || helps(rule)).collect();
            if wider == kept {
                return kept;
            }
            kept = wider;
        }
    }

    pub fn number(&self, requirement: usize) -> Option<usize> {
        self.numbers[requirement]
    }

    pub fn requirements(&self, hir: &Hir) -> Vec<Provision> {
        hir.requirements
            .iter()
            .zip(&self.numbers)
            .filter(|(_, number)| number.is_some())
            .map(|(kept, _)| kept.clone())
            .collect()
    }

    pub fn watches(&self, message: MessageId) -> &[(usize, usize)] {
        self.watches.get(&message).map_or(&[], Vec::as_slice)
    }

    pub fn is_empty(&self, node_set: usize) -> bool {
        self.empty.contains(&node_set)
    }

    pub fn is_watched(&self, message: MessageId) -> bool {
        self.watched.contains(&message)
    }

    pub fn is_judged(&self, message: MessageId) -> bool {
        self.judged.contains(&message) || self.is_watched(message)
    }

    /// The traffic that is needed at all, and the traffic that every worker needs.
    pub fn traffic(&self, hir: &Hir) -> (Traffic, Traffic) {
        let (mut needed, mut replicated) = (Traffic::default(), Traffic::default());
        let only_screens =
            |rule: &Rule| rule.phase == Phase::Essential && rule.requirement.and_then(|own| self.number(own)).is_none();
        let sources =
            self.rules().map(|rule| &hir.rules[rule]).filter(|rule| !only_screens(rule)).filter_map(|rule| match rule
                .source
            {
                Source::Message(message) => Some((message, rule.link_wide)),
                Source::Timer(_) => None,
            });
        let watches = self.watches.iter().flat_map(|(&message, watches)| {
            watches.iter().map(move |&(site, _)| (message, hir.sites[site].keying.scope == Scope::Link))
        });
        for (message, link_wide) in sources.chain(watches) {
            needed.add(hir, message);
            if link_wide {
                replicated.add(hir, message);
            }
        }
        (needed, replicated)
    }
}

/// Whether a condition needs a member of an empty set of nodes, or a parameter that is off.
fn never_holds(hir: &Hir, empty: &[usize], condition: Id) -> bool {
    let mut parts = hir[condition].args.iter().map(|&part| never_holds(hir, empty, part));
    match hir[condition].op {
        Op::Listed(set) => empty.contains(&set),
        Op::Binary(Operator::And) => parts.any(|never| never),
        Op::Binary(Operator::Or) => parts.all(|never| never),
        op => op == Op::Const([0; 3]),
    }
}

fn never_comes(hir: &Hir, empty: &[usize], message: MessageId) -> bool {
    hir.lineage(message).filter_map(|layer| hir.messages[layer].when).any(|when| never_holds(hir, empty, when))
}

fn is_idle(hir: &Hir, empty: &[usize], steps: &[Step]) -> bool {
    let guarded = |condition: Id, body| never_holds(hir, empty, condition) || is_idle(hir, empty, body);
    match steps {
        [Step::When(condition, body)] => guarded(*condition, body),
        [Step::If(condition, body, otherwise)] => otherwise.is_empty() && guarded(*condition, body),
        [Step::For(_, _, body)] => is_idle(hir, empty, body),
        _ => false,
    }
}
