//! Tells whether state that one program built means the same to another.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use wirejudge_model::Profile;

use crate::hir::{Hir, Op, Rule, Step, Store, uses};
use crate::syntax::ast;
use crate::{PRELUDE, Program, Sources};

/// Equal in two programs only if the table or site is declared alike, and the same rules change it.
pub struct Fingerprints {
    pub tables: Vec<u64>,
    pub sites: Vec<u64>,
}

/// For each protocol, a hash of its text and parameters, and of those of all the protocols that it uses.
#[derive(Clone, Default)]
pub(crate) struct Digests(BTreeMap<String, u64>);

impl Digests {
    pub fn new(sources: &Sources, files: &[ast::File], profile: &Profile) -> Self {
        let mut protocols = BTreeMap::<&str, (u64, Vec<&str>)>::new();
        for (file, source) in files.iter().zip(&sources.files) {
            let (digest, used) = protocols.entry(&file.protocol.text).or_default();
            *digest = hash((*digest, &source.text));
            used.extend(file.uses.iter().map(|name| name.text.as_str()));
        }
        for parameter @ (name, _) in &profile.parameters {
            protocols.entry(protocol_of(name)).and_modify(|(digest, _)| *digest = hash((*digest, parameter)));
        }
        let with_all_it_uses = |protocol| {
            let (mut found, mut digests, mut next) = (BTreeSet::new(), Vec::new(), vec![PRELUDE, protocol]);
            while let Some(name) = next.pop() {
                if let Some((digest, used)) = protocols.get(name).filter(|_| found.insert(name)) {
                    digests.push(digest);
                    next.extend(used);
                }
            }
            hash(digests)
        };
        Self(protocols.keys().map(|&protocol| (protocol.to_owned(), with_all_it_uses(protocol))).collect())
    }
}

impl Program {
    /// Changes with the text of any contract, and with the values of the parameters.
    pub fn version(&self) -> String {
        format!("{:012x}", hash(&self.digests.0) >> 16)
    }

    /// `profile` is the one that the program was compiled with.
    pub fn fingerprints(&self, profile: &Profile) -> Fingerprints {
        let (hir, Digests(digests)) = (self.plan.hir(), &self.digests);
        let declared = |name: &str| hash((name, digests.get(protocol_of(name))));
        let mut tables: Vec<_> = self.tables.iter().map(|table| declared(&table.name)).collect();
        let mut sites: Vec<_> = self.sites.iter().map(|site| declared(&site.name) ^ site.salt).collect();

        let sets: Vec<_> = profile.node_sets(&self.node_sets[2..]).map(|set| hash(format!("{set:?}"))).collect();
        for rule in self.plan.rules() {
            let mut changed = Vec::new();
            Step::walk(&rule.steps, &mut |step| changed.extend(step.changes(hir)));
            if changed.is_empty() {
                continue;
            }
            let members: Vec<_> = sets_read(hir, rule).into_iter().map(|set| sets[set]).collect();
            let own = hash((digests.get(&rule.protocol), members));
            for store in changed {
                let fingerprint = match store {
                    Store::Table(table) => &mut tables[table],
                    Store::Site(site) => &mut sites[site],
                };
                // A sum, because the rules come in no particular order.
                *fingerprint = fingerprint.wrapping_add(own);
            }
        }
        for bundle in self.plan.bundles() {
            sites[bundle.members[0]] = hash(bundle.members.iter().map(|&member| sites[member]).collect::<Vec<_>>());
        }
        Fingerprints { tables, sites }
    }
}

fn sets_read(hir: &Hir, rule: &Rule) -> BTreeSet<usize> {
    let mut sets = BTreeSet::new();
    Step::walk(&rule.steps, &mut |step| {
        for id in step.expressions(&hir.sites) {
            hir.walk(id, &mut |id| {
                if let Op::Listed(set) = hir[id].op {
                    sets.insert(set);
                }
                hir[id].uses & uses::EFFORT != 0
            });
        }
    });
    sets
}

fn protocol_of(qualified: &str) -> &str {
    qualified.split_once('.').map_or(qualified, |(protocol, _)| protocol)
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}
