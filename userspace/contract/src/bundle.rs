//! Allowances that one packet opens for the same reaction. They are kept as one, with a bit for each that applies.
//!
//! A router's contracts have some twenty for every packet that it forwards.

use foldhash::{HashMap, HashSet};

use crate::hir::{Hir, Id, Obligation, Phase, Rule, Step, Watch};
use crate::program::Stance;

pub struct Bundle {
    /// Their sites. The first one holds the bundle, and its watches look for all.
    pub members: Vec<usize>,
    /// All that the members keep of their stimulus.
    pub captures: Vec<Id>,
}

struct Allowance<'h> {
    site: usize,
    rule: &'h Rule,
    obligation: &'h Obligation,
    /// The conditions on the reaction alone.
    filters: Vec<Id>,
}

pub fn gather<'h>(hir: &'h Hir, rules: impl Iterator<Item = &'h Rule>) -> Vec<Bundle> {
    let mut allowances: Vec<_> = rules.filter_map(|rule| Allowance::of(hir, rule, &rule.steps)).collect();
    allowances.sort_by_key(|allowance| (allowance.filters.len(), allowance.site));
    let mut groups = HashMap::<_, Vec<Vec<Allowance>>>::default();
    for allowance in allowances {
        let alike = groups.entry(allowance.outline(hir)).or_default();
        match alike.iter_mut().find(|group| group.len() < u64::BITS as usize && group[0].covers(&allowance)) {
            Some(group) => group.push(allowance),
            None => alike.push(vec![allowance]),
        }
    }
    let bundle = |group: Vec<Allowance>| {
        let mut captures: Vec<Id> = group.iter().flat_map(|member| &member.obligation.captures).copied().collect();
        let mut seen = HashSet::default();
        captures.retain(|&kept| seen.insert(kept));
        Bundle { members: group.iter().map(|member| member.site).collect(), captures }
    };
    let mut bundles: Vec<_> = groups.into_values().flatten().filter(|group| group.len() > 1).map(bundle).collect();
    bundles.sort_by_key(|bundle| bundle.members[0]);
    bundles
}

impl<'h> Allowance<'h> {
    /// That of a rule which opens one at most, for one reaction.
    fn of(hir: &'h Hir, rule: &'h Rule, steps: &[Step]) -> Option<Self> {
        match *steps {
            [Step::When(_, ref body)] => Self::of(hir, rule, body),
            [Step::Open(site)] if rule.phase == Phase::Before => {
                let obligation = hir.obligation(site);
                let mut filters = hir.conjuncts(obligation.watches.first()?.filter);
                filters
                    .retain(|&filter| hir[filter].free != 0 || crate::lower::constant(hir, filter) != Some([1, 0, 0]));
                let is_single = obligation.stance == Stance::Allow && obligation.times == 1;
                is_single.then_some(Self { site, rule, obligation, filters })
            }
            _ => None,
        }
    }

    /// What all members of a bundle have in common.
    fn outline(&self, hir: &Hir) -> impl std::hash::Hash + Eq + use<'h> {
        let Obligation { anywhere, from, after, within, ref watches, .. } = *self.obligation;
        let cancels: Vec<_> = watches[1..].iter().map(|watch| (watch.filter, watch.residue)).collect();
        let sought: Vec<_> = watches.iter().map(|Watch { message, keys, .. }| (*message, &keys[..])).collect();
        (self.rule.source, hir.sites[self.site].keying.scope as u8, anywhere, [from, after, within], sought, cancels)
    }

    /// Whether it is shown every packet that may be the other's reaction.
    fn covers(&self, other: &Self) -> bool {
        self.filters.iter().all(|filter| other.filters.contains(filter))
    }
}
