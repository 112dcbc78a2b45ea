//! What takes several packets: preparing the state that a precondition needs, and keeping stimuli from clashing.

use super::Oracle;
use super::distance::State;
use super::formula::leaves;
use super::goal::Goal;
use super::recipe::Recipe;
use super::workshop::Workshop;
use crate::hir::{IP, Id, MessageId, Phase, Source};
use crate::program::Stance;

/// Of the packets that write the state, this many are tried, alone and in pairs.
const MOST_LEADS: usize = 8;

impl<'a> Workshop<'a> {
    /// One or two packets after which the stimulus opens the goal's obligation.
    pub fn lead_in(&mut self, goal: &Goal<'a>, stimulus: &Recipe, oracle: Oracle<'_>) -> Option<Vec<Recipe>> {
        let leads = self.leads(goal.trigger.rule);
        let pairs = leads.iter().flat_map(|first| leads.iter().map(move |second| vec![first.clone(), second.clone()]));
        let mut stories = leads.iter().map(|lead| vec![lead.clone()]).chain(pairs);
        stories.find(|story| self.opens(goal, story, stimulus, oracle))
    }

    pub fn opens(&mut self, goal: &Goal<'a>, story: &[Recipe], stimulus: &Recipe, oracle: Oracle<'_>) -> bool {
        let opened = oracle(&self.frames(story.iter().chain([stimulus]))).opened;
        let requirement = self.hir().rules[goal.trigger.rule].requirement;
        requirement.is_some_and(|number| opened.contains(&self.hir().requirements[number].requirement.id))
    }

    /// Drops the stimuli that the device would be blamed for, as they match what an earlier one forbids it to send.
    pub fn drop_forbidden(&mut self, lead: &[Recipe], stimuli: &mut Vec<Recipe>, oracle: Oracle<'_>) {
        while stimuli.len() > 1 {
            let (forbidden, before) = (oracle(&self.frames(lead.iter().chain(&*stimuli))).forbidden, stimuli.len());
            let mut frames = lead.len()..;
            stimuli.retain(|_| frames.next().is_some_and(|frame| frame == lead.len() || !forbidden.contains(&frame)));
            if stimuli.len() == before {
                break;
            }
        }
    }

    fn frames<'r>(&mut self, recipes: impl Iterator<Item = &'r Recipe>) -> Vec<Vec<u8>> {
        recipes.filter_map(|recipe| Some(self.build(recipe)?.frame.to_vec())).collect()
    }

    /// A valid packet for each way into a handler that changes what a rule reads, or what such a handler reads.
    fn leads(&mut self, rule: usize) -> Vec<Recipe> {
        let hir = self.hir();
        let handlers = || {
            hir.rules.iter().filter(|other| other.phase == Phase::Handler && other.protocol == hir.rules[rule].protocol)
        };
        let (mut stores, mut ways) = (hir.rules[rule].stores(hir), Vec::new());
        for _ in 0..2 {
            ways.clear();
            for handler in handlers() {
                let Source::Message(message) = handler.source else { continue };
                let writes =
                    |(_, step): &(_, &crate::hir::Step)| step.changes(hir).is_some_and(|store| stores.contains(&store));
                let paths: Vec<_> =
                    leaves(&handler.steps).into_iter().filter(writes).map(|(path, _)| (message, path)).collect();
                stores.extend(paths.first().map(|_| handler.stores(hir)).unwrap_or_default());
                ways.extend(paths);
            }
        }
        let mut leads = Vec::new();
        for (message, path) in ways {
            let (always, reaction) = (self.truth(true), self.like_reaction(rule, message));
            let mut parts =
                vec![self.arriving(message), self.whole(message), self.reaching(&path, always), self.not(reaction)];
            let (ip, _) = self.view(IP);
            let destination = self
                .checker
                .inherited_field(ip, "dst")
                .filter(|_| self.hir().lineage(message).any(|layer| layer == IP));
            parts.extend(destination.map(|destination| self.is_subject(destination)));
            let condition = self.all(&parts);
            let Some(aim) = self.aim(condition, self.landmarks_of(&[condition]), State::Granted, true) else {
                continue;
            };
            let seeds = self.seeds(message, Some(rule));
            let lead = self.search(&aim, &seeds).filter(|lead| lead.flaws.is_empty() && !leads.contains(&lead.recipe));
            leads.extend(lead.map(|lead| lead.recipe));
            if leads.len() == MOST_LEADS {
                break;
            }
        }
        leads
    }

    /// That a message may be what the protocol has a device answer with. Were the tester to send one, the contracts
    /// would believe in a state that the device is not in.
    fn like_reaction(&mut self, rule: usize, message: MessageId) -> Id {
        let hir = self.hir();
        let rules = hir.rules.iter().filter(|other| other.protocol == hir.rules[rule].protocol);
        let answers = rules
            .flat_map(|other| other.obligations(hir))
            .filter(|(_, open)| matches!(open.stance, Stance::Expect | Stance::Allow));
        let watched: Vec<_> =
            answers.map(|(_, open)| (open.watches[0].message, open.watches[0].filter, open.level)).collect();
        let mut conditions = Vec::new();
        for (kind, filter, level) in watched {
            let is_akin = self.hir().lineage(message).any(|layer| layer == kind)
                || self.hir().lineage(kind).any(|layer| layer == message);
            if is_akin {
                let parts = [self.presence(kind), self.of_frame(filter, level)];
                conditions.push(self.all(&parts));
            }
        }
        self.any(&conditions)
    }
}
