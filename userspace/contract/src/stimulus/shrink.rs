//! Smaller versions of a generated test, one of which may still fail.

use wirejudge_generate::data::{reductions, smaller_numbers};

use super::distance::State;
use super::goal::Goal;
use super::recipe::{Content, Place, Recipe};
use super::search::Attempt;
use super::workshop::Workshop;
use super::{Draft, distinct};

/// The packets of a test are made plainer once it has no more than this.
const FEW: usize = 4;

impl<'a> Workshop<'a> {
    /// The smallest first. Their stimuli still meet the precondition, and have no new flaw.
    pub fn smaller(&mut self, draft: &Draft) -> Vec<Draft> {
        self.enter(draft.target.protocol());
        let state = if draft.lead.is_empty() { State::Fresh } else { State::Granted };
        let Some(goal) = self.goal(draft.trigger, state) else { return Vec::new() };
        let mut bodies = reductions(&draft.stimuli);
        for (index, stimulus) in draft.stimuli.iter().enumerate().filter(|_| draft.stimuli.len() <= FEW) {
            let with = |plainer: Recipe| [&draft.stimuli[..index], &[plainer], &draft.stimuli[index + 1..]].concat();
            bodies.extend(self.plainer(&goal, stimulus).into_iter().map(with));
        }
        bodies.into_iter().map(|stimuli| self.written(&draft.target, &goal, draft.lead.clone(), stimuli)).collect()
    }

    fn plainer(&mut self, goal: &Goal<'a>, recipe: &Recipe) -> Vec<Recipe> {
        let Some(original) = self.attempt(&goal.aim, recipe.clone(), 0) else { return Vec::new() };
        let given = recipe.given();
        let kept = [None].into_iter().chain(given.iter().map(|(place, _)| Some(place)));
        let mut candidates: Vec<Recipe> = kept.map(|kept| self.stripped(goal, &original, kept)).collect();
        candidates.extend(given.iter().map(|(place, _)| recipe.with(place, None)));
        for (place, content) in &given {
            candidates.extend(lesser(content).into_iter().map(|content| recipe.with(place, Some(content))));
        }
        candidates.retain(|candidate| candidate != recipe && self.stands_in(goal, candidate, &original));
        distinct(candidates)
    }

    /// With the default in every field that can have it, except for one.
    fn stripped(&mut self, goal: &Goal<'a>, original: &Attempt, kept: Option<&Place>) -> Recipe {
        let places = original.recipe.given().into_iter().map(|(place, _)| place).filter(|place| Some(place) != kept);
        places.fold(original.recipe.clone(), |recipe, place| {
            Some(recipe.with(&place, None)).filter(|plainer| self.stands_in(goal, plainer, original)).unwrap_or(recipe)
        })
    }

    fn stands_in(&mut self, goal: &Goal<'a>, recipe: &Recipe, original: &Attempt) -> bool {
        self.attempt(&goal.aim, recipe.clone(), 0).is_some_and(|attempt| attempt.is_as_sound_as(original))
    }
}

fn lesser(content: &Content) -> Vec<Content> {
    match content {
        Content::Number(number) => smaller_numbers(*number).into_iter().map(Content::Number).collect(),
        Content::List(elements) => reductions(elements).into_iter().map(Content::List).collect(),
        Content::Bytes(bytes) if bytes.iter().all(|&byte| byte == 0) => smaller_numbers(bytes.len() as u64)
            .into_iter()
            .map(|length| Content::Bytes(vec![0; length as usize]))
            .collect(),
        Content::Bytes(bytes) => {
            [vec![0; bytes.len()]].into_iter().chain(reductions(bytes)).map(Content::Bytes).collect()
        }
        Content::Flag(_) | Content::Address(_) | Content::Mac(_) => Vec::new(),
    }
}
