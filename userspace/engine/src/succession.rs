//! Puts an engine under other contracts or another profile, and keeps the state that means the same under both.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use wirejudge_contract::Program;
use wirejudge_model::Reason;

use crate::clerk::Settlement;
use crate::court::Court;
use crate::{Engine, Rulebook, SHARDS, Tally};

/// For each table, site or requirement of the old program, its number in the new one, if it lives on.
type Heirs = Vec<Option<usize>>;

/// What passes from one rulebook to the next. It is worked out once, so that workers only move things over.
pub struct Succession {
    rulebook: Arc<Rulebook>,
    tables: Heirs,
    sites: Heirs,
    requirements: Heirs,
}

impl Succession {
    /// Both must have the same seed and number of workers.
    pub fn new(old: &Rulebook, new: Arc<Rulebook>) -> Self {
        let [was, is] = [old, &new].map(|rulebook| rulebook.program.fingerprints(&rulebook.profile));
        Self {
            tables: heirs(&was.tables, &is.tables),
            sites: heirs(&was.sites, &is.sites),
            requirements: heirs(&outlines(&old.program), &outlines(&new.program)),
            rulebook: new,
        }
    }

    pub fn rulebook(&self) -> &Arc<Rulebook> {
        &self.rulebook
    }

    /// How many tables, timers and kinds of obligation lose what they hold.
    pub fn forgotten(&self) -> usize {
        self.tables.iter().chain(&self.sites).filter(|heir| heir.is_none()).count()
    }
}

fn heirs<T: Eq + std::hash::Hash>(old: &[T], new: &[T]) -> Heirs {
    let mut numbers: HashMap<_, _> = new.iter().zip(0..).collect();
    old.iter().map(|one| numbers.remove(one)).collect()
}

/// All that a failure which is already in words still needs of its requirement.
fn outlines(program: &Program) -> Vec<(&str, &[String])> {
    program.requirements.iter().map(|provision| (&*provision.requirement.id, &*provision.cases)).collect()
}

impl Engine {
    /// Gives the last results under the old rulebook. Under the new one, counts start from zero.
    pub fn succeed(&mut self, succession: &Succession, worker: usize) -> (Settlement, Tally) {
        self.close_changed_sites(succession);
        let last = (self.court.clerk.take(), self.tally());

        // Tables, the agenda and the counts come from the new engine. The clock and what is known of gaps stay.
        let Self { rulebook, mut court, slots, runners, shadow, .. } = Self::new(succession.rulebook.clone(), worker);
        let old = mem::replace(&mut self.rulebook, rulebook);
        (self.slots, self.runners, self.shadow) = (slots, runners, shadow);
        self.court.bequeath(&mut court, succession);
        let sites = self.rulebook.program.sites.iter().enumerate();
        for watch in sites.filter(|&(site, _)| !self.court.agenda.is_empty(site)).flat_map(|(_, site)| &site.watches) {
            self.slots[watch.watching] |= watch.bit;
        }
        if old.profile.subjects != self.rulebook.profile.subjects {
            self.excuse_changed_subjects(&old);
        }
        last
    }

    fn close_changed_sites(&mut self, succession: &Succession) {
        let court = &mut self.court;
        for (site, _) in succession.sites.iter().enumerate().filter(|(_, heir)| heir.is_none()) {
            for handle in court.agenda.open_at(site) {
                court.agenda.get_mut(handle).excuse = Some(Reason::Reload);
                court.conclude(&self.rulebook, handle, Some(Reason::Reload));
                court.close(&self.rulebook, handle, &mut self.slots);
            }
        }
        for mut waiting in court.anteroom.take() {
            if succession.requirements[waiting.charge.requirement].is_some() {
                court.anteroom.admit(waiting);
            } else {
                let excuse = waiting.excuse.take().or(Some(Reason::Reload));
                court.clerk.charge(&self.rulebook, waiting.charge, excuse, || waiting.account);
            }
        }
    }

    /// Only a node that was a subject for a whole window can be failed for it.
    fn excuse_changed_subjects(&mut self, old: &Rulebook) {
        let changed = |address| old.is_subject(address) != self.rulebook.is_subject(address);
        for site in 0..self.rulebook.program.sites.len() {
            for handle in self.court.agenda.open_at(site) {
                let pending = self.court.agenda.get_mut(handle);
                let is_timer = pending.responsible == [0, 0];
                if changed(if is_timer { pending.origin.src } else { pending.responsible }) {
                    pending.excuse = Some(Reason::Reload);
                }
            }
        }
    }
}

impl Court {
    /// Moves what lives on into the parts of `heir` that depend on the program, and takes those for its own.
    fn bequeath(&mut self, heir: &mut Self, Succession { tables, sites, requirements, .. }: &Succession) {
        for (old, new) in pairs(tables) {
            heir.tables[new].inherit(&mut self.tables[old]);
        }
        heir.agenda.inherit(&mut self.agenda, sites);
        for (old, new) in pairs(sites) {
            heir.timers_refused[new] = self.timers_refused[old];
            heir.coverage.unmatched[new] = self.coverage.unmatched[old].clone();
        }
        if sites.contains(&None) || sites.len() != heir.timers_refused.len() {
            // A reaction may now come whose stimulus is forgotten, or was never looked for.
            (0..=SHARDS).for_each(|shard| self.coverage.unexplained.set(shard, self.clock.now(), Reason::Reload));
        }
        for mut waiting in self.anteroom.take() {
            waiting.charge.requirement = requirements[waiting.charge.requirement].expect("the others were charged");
            waiting.entries = waiting.entries.iter().filter_map(|&(table, key)| Some((tables[table]?, key))).collect();
            heir.clerk.tally.requirements[waiting.charge.requirement].applied += 1;
            self.anteroom.admit(waiting);
        }
        heir.clerk.position = self.clerk.position;
        heir.clerk.tally.subject_macs = mem::take(&mut self.clerk.tally.subject_macs);

        mem::swap(&mut self.tables, &mut heir.tables);
        mem::swap(&mut self.agenda, &mut heir.agenda);
        mem::swap(&mut self.clerk, &mut heir.clerk);
        mem::swap(&mut self.timers_refused, &mut heir.timers_refused);
        mem::swap(&mut self.coverage.unmatched, &mut heir.coverage.unmatched);
    }
}

fn pairs(heirs: &Heirs) -> impl Iterator<Item = (usize, usize)> {
    heirs.iter().enumerate().filter_map(|(old, &new)| Some((old, new?)))
}
