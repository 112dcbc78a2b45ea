//! A generated test: how it is made from a goal, and its text.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::hash::BuildHasher;
use std::time::Duration;

use fastrand::Rng;
use wirejudge_generate::data::Weights;

use super::distance::State;
use super::goal::{Goal, LONGEST_WINDOW, Trigger};
use super::grammar::{Form, Slot};
use super::recipe::Recipe;
use super::search::Attempt;
use super::variety::{Latitude, Technique, Variety};
use super::workshop::Workshop;
use super::{Hindrance, Order, Target};
use crate::hir::uses;

/// Where the stimuli must be a reaction time apart.
const MOST_PACED: usize = 6;
const MARGIN: Duration = Duration::from_millis(100);

/// Protocols, each with its place in the order in which names are looked up.
pub type Uses = BTreeSet<(usize, String)>;

#[derive(Clone, Debug)]
pub struct Draft {
    pub target: Target,
    pub(super) trigger: Trigger,
    /// What prepares the device's state.
    pub(super) lead: Vec<Recipe>,
    pub(super) stimuli: Vec<Recipe>,
    uses: Uses,
    /// All after the purpose.
    steps: String,
}

impl Draft {
    pub fn packets(&self) -> usize {
        self.lead.len() + self.stimuli.len()
    }

    /// A scenario file for each protocol, with these tests. Each has a word that stands in its id, and is its tag.
    pub fn files<'d>(drafts: impl IntoIterator<Item = (&'d Self, &'d str)>) -> BTreeMap<String, String> {
        let mut protocols: BTreeMap<&str, (Uses, String)> = BTreeMap::new();
        for (draft, word) in drafts {
            let (target, (uses, tests)) = (&draft.target, protocols.entry(draft.target.protocol()).or_default());
            uses.extend(draft.uses.iter().cloned());
            let (id, sentence) = (target.test_id(word), &target.purpose.requirement.sentence);
            let (id, purpose) = (&id[target.protocol().len() + 1..], &target.purpose);
            let _ =
                write!(tests, "\ntest {id} \"{sentence}\"\n    tags {word}\n    purpose {purpose}\n{}", draft.steps);
        }
        let file = |(protocol, (uses, tests)): (&str, (Uses, String))| {
            let uses: Vec<&str> = uses.iter().map(|(_, name)| name.as_str()).collect();
            let uses = if uses.is_empty() { String::new() } else { format!("use {}\n", uses.join(", ")) };
            (protocol.to_owned(), format!("protocol {protocol}\n{uses}{tests}"))
        };
        protocols.into_iter().map(file).collect()
    }
}

impl<'a> Workshop<'a> {
    pub fn draft(&mut self, target: &Target, order: &Order<'_>, trusted: &[usize]) -> Result<Draft, Hindrance> {
        self.enter(target.protocol());
        let (mut ways, mut hindrance) = (Vec::new(), Hindrance::Never);
        for trigger in self.triggers(target, trusted)? {
            match self.first_stimulus(target, trigger, order) {
                Ok(found) => ways.push(found),
                Err(why) => hindrance = hindrance.max(why),
            }
        }
        let plainest = ways.into_iter().min_by_key(|(_, lead, plain)| (plain.flaws.len(), lead.len()));
        let (goal, lead, plain) = plainest.ok_or(hindrance)?;
        let most = if target.built_in { order.built_in_values } else { order.values };
        let most = if goal.paced { most.min(MOST_PACED) } else { most };
        let seed = foldhash::quality::FixedState::with_seed(order.seed).hash_one(target.purpose.to_string());
        let mut stimuli = self.stimuli(target, &goal, plain, most, &mut Rng::with_seed(seed));
        stimuli.retain(|stimulus| lead.is_empty() || self.opens(&goal, &lead, stimulus, order.oracle));
        if !target.built_in {
            self.drop_forbidden(&lead, &mut stimuli, order.oracle);
        }
        Ok(self.written(target, &goal, lead, stimuli))
    }

    /// With the packets that must come before it, if any.
    fn first_stimulus(
        &mut self,
        target: &Target,
        trigger: Trigger,
        order: &Order<'_>,
    ) -> Result<(Goal<'a>, Vec<Recipe>, Attempt), Hindrance> {
        let mut granted = self.goal(trigger, State::Granted).ok_or(Hindrance::Never)?;
        let seeds = self.seeds(granted.message, Some(trigger.rule));
        let mut hindrance = Hindrance::State;
        if let Some(mut goal) = self.goal(trigger, State::Fresh) {
            match self.valid_stimulus(target, &mut goal, &seeds) {
                Ok(plain) => return Ok((goal, Vec::new(), plain)),
                Err(why) => hindrance = why,
            }
        }
        // Which case applies is known only once the reaction has come, so the oracle cannot tell.
        let is_stateful = self.hir()[granted.aim.condition].uses & uses::STATE != 0;
        if !is_stateful || target.built_in || self.has_stateful_cases(trigger) {
            return Err(if is_stateful { Hindrance::State } else { hindrance });
        }
        let plain = self.valid_stimulus(target, &mut granted, &seeds)?;
        let lead = self.lead_in(&granted, &plain.recipe, order.oracle).ok_or(Hindrance::State)?;
        Ok((granted, lead, plain))
    }

    /// A device owes nothing to a packet that is wrong in a way which the precondition does not speak of.
    fn valid_stimulus(&mut self, target: &Target, goal: &mut Goal<'a>, seeds: &[Recipe]) -> Result<Attempt, Hindrance> {
        // The built-in requirements have examples to start from.
        goal.aim.thorough = !target.built_in;
        let found = self.search(&goal.aim, seeds).ok_or(Hindrance::NotFound)?;
        match found.flaws.iter().find(|&&flaw| !self.concerns(goal, flaw)) {
            Some(&flaw) => Err(Hindrance::Invalid(self.validity.flaws[flaw].name.clone())),
            None => Ok(found),
        }
    }

    fn concerns(&self, goal: &Goal<'a>, flaw: usize) -> bool {
        self.validity.flaws[flaw].landmarks.meet(&goal.reads)
    }

    /// The plain one, then one by each technique in turn.
    fn stimuli(&mut self, target: &Target, goal: &Goal<'a>, plain: Attempt, most: usize, rng: &mut Rng) -> Vec<Recipe> {
        if most == 1 {
            return vec![plain.recipe];
        }
        let mut flaws = self.possible_flaws(&plain.frame);
        flaws.retain(|&flaw| !goal.aim.answered && self.concerns(goal, flaw));
        let (own, protocols) = (self.protocols[plain.recipe.layers[0]], self.protocols.clone());
        let latitude = |slot: &Slot<'a>| match slot {
            Slot { tied: true, .. } if goal.aim.answered => Latitude::Fixed,
            _ if protocols[slot.layer] == own => Latitude::Free,
            // A plain daemon answers from whichever address its kernel chooses, and the contract may not allow for that.
            Slot { form: Form::Address { .. } | Form::Mac, .. } if !target.built_in => Latitude::Fixed,
            _ if goal.reads.of(&slot.name).is_some() => Latitude::Named,
            _ => Latitude::Fixed,
        };
        let mut variety = Variety::new(self, &goal.aim, plain.clone());
        variety.fields(&latitude, !target.built_in);
        variety.combinations(2).expect("so few values are within the limits");
        variety.random(most / 4, Weights::default(), rng);
        // To search for each takes a while, and the built-in suite has written tests for them.
        variety.invalid(if target.built_in { &[] } else { &flaws });

        let mut piles: BTreeMap<Technique, Vec<Recipe>> = BTreeMap::new();
        for (technique, attempt) in variety.found {
            if attempt.is_as_sound_as(&plain) || matches!(attempt.flaws[..], [flaw] if flaws.contains(&flaw)) {
                piles.entry(technique).or_default().push(attempt.recipe);
            }
        }
        if piles.values().map(Vec::len).sum::<usize>() > most {
            for pile in piles.values_mut() {
                rng.shuffle(pile);
            }
        }
        let turns = (0..most).flat_map(|turn| piles.values().filter_map(move |pile| pile.get(turn)));
        turns.take(most).cloned().collect()
    }

    pub fn written(&mut self, target: &Target, goal: &Goal<'a>, lead: Vec<Recipe>, stimuli: Vec<Recipe>) -> Draft {
        let reaction_time = self.reaction_time().min(LONGEST_WINDOW) + MARGIN;
        let pause = if goal.paced { format!("        wait {}ms\n", reaction_time.as_millis()) } else { String::new() };
        let block = |phase: &str, recipes: &[Recipe], between: &str| {
            let sends: Vec<String> =
                recipes.iter().map(|recipe| format!("        send {}\n", self.text(recipe))).collect();
            if sends.is_empty() { String::new() } else { format!("    {phase} {{\n{}    }}\n", sends.join(between)) }
        };
        // No sound device makes it last so long, and that bounds the wait for the last verdict.
        let limit = reaction_time * 2 * (stimuli.len() as u32 + 1) + LONGEST_WINDOW;
        let steps = format!(
            "    within {}s\n{}{}",
            limit.as_secs().min(3600),
            block("preamble", &lead, ""),
            block("body", &stimuli, &pause)
        );
        let uses = self.uses(lead.iter().chain(&stimuli));
        Draft { target: target.clone(), trigger: goal.trigger, lead, stimuli, uses, steps }
    }
}
