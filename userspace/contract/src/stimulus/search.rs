//! Local search for a packet that makes a condition true, and breaks as few rules as it can.

use std::rc::Rc;

use super::distance::State;
use super::grammar::{Form, Slot};
use super::landmarks::Landmarks;
use super::recipe::{Content, Recipe};
use super::workshop::Workshop;
use crate::hir::Id;
use crate::lower::Gauge;

/// How many packets one climb may try.
const PATIENCE: u32 = 10_000;
/// How many more a thorough search may try, where it is stuck.
const PERSISTENCE: u32 = 50_000;
/// From how many of the best seeds a search starts.
const STARTS: usize = 3;

/// A condition on a frame, ready to be measured.
pub struct Aim<'a> {
    pub condition: Id,
    pub state: State,
    /// Whether the device must be able to answer the sender.
    pub answered: bool,
    /// Whether a search for it goes on where no single change helps.
    pub thorough: bool,
    pub landmarks: Landmarks<'a>,
    /// The flaw that it asks for.
    flaw: Option<usize>,
    distance: Gauge,
}

#[derive(Clone)]
pub struct Attempt {
    pub recipe: Recipe,
    pub frame: Rc<[u8]>,
    pub distance: u64,
    pub flaws: Vec<usize>,
}

impl Attempt {
    /// Whether it has no flaw that the other lacks.
    pub fn is_as_sound_as(&self, other: &Self) -> bool {
        self.flaws.iter().all(|flaw| other.flaws.contains(flaw))
    }

    fn cost(&self) -> (u64, usize) {
        (self.distance, self.flaws.len())
    }
}

/// What is to become of a flaw's rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Broken,
    /// It applies, and holds.
    Kept,
    /// It is not broken, perhaps as it does not apply. That way is always near, and hides how near the other is.
    Evaded,
}

/// Tells the fields that a climb leaves alone.
type Held<'h, 'a> = &'h dyn Fn(&Slot<'a>) -> bool;

/// What a climb changes. The kind that helped last is tried first.
#[derive(Clone, Copy)]
enum Moves {
    /// The fields that are read get the values of their landmarks.
    Landmarks,
    /// So do the others.
    Elsewhere,
    /// The numbers and lengths that are read move by a power of two.
    Steps,
}

impl<'a> Workshop<'a> {
    /// `None` if the condition is plainly never true.
    pub fn aim(&mut self, condition: Id, landmarks: Landmarks<'a>, state: State, answered: bool) -> Option<Aim<'a>> {
        let distance = self.distance(condition, state)?;
        let distance = Gauge::new(self.hir(), &[distance]);
        Some(Aim { condition, state, answered, thorough: false, landmarks, flaw: None, distance })
    }

    /// The same aim with one more condition, about a flaw.
    pub fn narrowed(&mut self, aim: &Aim<'a>, number: usize, wish: Wish) -> Option<Aim<'a>> {
        let (flaw, mut landmarks) = (&self.validity.flaws[number], aim.landmarks.clone());
        landmarks.add(&flaw.landmarks);
        let (message, condition) = (flaw.message, if wish == Wish::Kept { flaw.kept } else { flaw.condition });
        let kind = self.presence(message);
        let further = self.all(&[kind, condition]);
        let further = if wish == Wish::Evaded { self.not(further) } else { further };
        let condition = self.all(&[aim.condition, further]);
        let narrowed = self.aim(condition, landmarks, aim.state, aim.answered)?;
        Some(Aim { flaw: (wish == Wish::Broken).then_some(number).or(aim.flaw), ..narrowed })
    }

    /// `None` if it cannot be sent, or is farther than `farthest`.
    pub fn attempt(&mut self, aim: &Aim<'a>, recipe: Recipe, farthest: u64) -> Option<Attempt> {
        let built = self.build(&recipe)?;
        if aim.answered && built.source.is_some_and(|source| !self.confines.is_answerable(source)) {
            return None;
        }
        let distance = aim.distance.read(&built.frame)[0].filter(|&distance| distance <= farthest)?;
        Some(Attempt { recipe, distance, flaws: self.flaws_of(&built.frame), frame: built.frame })
    }

    /// The plainest packet found for which the condition is true.
    pub fn search(&mut self, aim: &Aim<'a>, seeds: &[Recipe]) -> Option<Attempt> {
        let mut starts: Vec<Attempt> =
            seeds.iter().filter_map(|seed| self.attempt(aim, seed.clone(), u64::MAX)).collect();
        starts.sort_by_key(Attempt::cost);
        let (mut best, mut persistence) = (None::<Attempt>, if aim.thorough { PERSISTENCE } else { 0 });
        for start in starts.into_iter().take(STARTS) {
            let mut reached = self.climb(aim, start);
            while let Some(nearer) = self.leap(aim, &reached, &mut persistence) {
                reached = self.climb(aim, nearer);
            }
            if reached.distance == 0 {
                let reached = self.repair(aim, reached);
                best = best.filter(|best| best.cost() <= reached.cost()).or(Some(reached));
            }
            if best.as_ref().is_some_and(|best| best.flaws.iter().all(|&flaw| Some(flaw) == aim.flaw)) {
                break;
            }
        }
        best.map(|best| self.prune(aim, best))
    }

    /// Changes one field at a time, for as long as that brings the aim nearer.
    fn climb(&mut self, aim: &Aim<'a>, start: Attempt) -> Attempt {
        let (kinds, patience) = (&mut [Moves::Landmarks, Moves::Elsewhere, Moves::Steps], &mut { PATIENCE });
        // A length is best changed by changing what it measures.
        let start = if aim.thorough { self.climb_by(aim, start, kinds, &|slot| slot.tied, patience) } else { start };
        self.climb_by(aim, start, kinds, &|_| false, patience)
    }

    fn climb_by(
        &mut self,
        aim: &Aim<'a>,
        mut best: Attempt,
        kinds: &mut [Moves],
        held: Held<'_, 'a>,
        patience: &mut u32,
    ) -> Attempt {
        while best.distance > 0 {
            let Some(good) = kinds.iter().position(|&moves| self.improve(aim, &mut best, moves, held, patience)) else {
                break;
            };
            kinds[..=good].rotate_right(1);
        }
        best
    }

    /// Makes a change that is no good by itself, holds it, and lets the other fields follow. So an element is added and
    /// then tuned, or two fields move that must stay equal.
    fn leap(&mut self, aim: &Aim<'a>, stuck: &Attempt, patience: &mut u32) -> Option<Attempt> {
        const MOVES: [Moves; 2] = [Moves::Landmarks, Moves::Steps];
        if stuck.distance == 0 || *patience == 0 {
            return None;
        }
        let slots = self.slots(&stuck.recipe);
        for (moves, slot) in MOVES.into_iter().flat_map(|moves| slots.iter().map(move |slot| (moves, slot))) {
            for content in self.moves(aim, &stuck.recipe, slot, moves) {
                *patience = patience.checked_sub(1)?;
                let changed = self.attempt(aim, stuck.recipe.with(&slot.place, Some(content)), u64::MAX);
                let Some(changed) = changed.filter(|changed| changed.frame != stuck.frame) else { continue };
                let reached = self.climb_by(aim, changed, &mut { MOVES }, &|other| other.place == slot.place, patience);
                if reached.distance < stuck.distance {
                    return Some(reached);
                }
            }
        }
        None
    }

    /// Makes the best move of all, and says whether that is any good.
    fn improve(
        &mut self,
        aim: &Aim<'a>,
        best: &mut Attempt,
        moves: Moves,
        held: Held<'_, 'a>,
        patience: &mut u32,
    ) -> bool {
        let (start, before) = (best.recipe.clone(), best.distance);
        for slot in self.slots(&start).into_iter().filter(|slot| !held(slot)) {
            for content in self.moves(aim, &start, &slot, moves) {
                if *patience == 0 || best.cost() == (0, 0) {
                    return best.distance == 0;
                }
                *patience -= 1;
                let attempt = self.attempt(aim, start.with(&slot.place, Some(content)), best.distance);
                if let Some(attempt) = attempt.filter(|attempt| attempt.cost() < best.cost()) {
                    *best = attempt;
                }
            }
        }
        best.distance < before
    }

    fn moves(&mut self, aim: &Aim<'a>, recipe: &Recipe, slot: &Slot<'a>, moves: Moves) -> Vec<Content> {
        match (moves, slot.is_read(&aim.landmarks) || aim.thorough && slot.form == Form::Bytes) {
            (Moves::Landmarks, true) | (Moves::Elsewhere, false) => self.values(recipe, slot, &aim.landmarks),
            (Moves::Steps, true) => self.steps(recipe, slot),
            _ => Vec::new(),
        }
    }

    /// Gets rid of each flaw that the aim can do without.
    fn repair(&mut self, aim: &Aim<'a>, mut best: Attempt) -> Attempt {
        let mut tried = Vec::from_iter(aim.flaw);
        while let Some(&flaw) = best.flaws.iter().find(|flaw| !tried.contains(*flaw)) {
            tried.push(flaw);
            for wish in [Wish::Kept, Wish::Evaded] {
                let Some(without) = self.narrowed(aim, flaw, wish) else { continue };
                let Some(start) = self.attempt(&without, best.recipe.clone(), u64::MAX) else { continue };
                let repaired = self.climb(&without, start);
                if repaired.distance == 0 && !repaired.flaws.contains(&flaw) && repaired.flaws.len() <= best.flaws.len()
                {
                    best = repaired;
                    break;
                }
            }
        }
        best
    }

    /// Leaves out the fields that make no difference to the frame.
    fn prune(&mut self, aim: &Aim<'a>, mut best: Attempt) -> Attempt {
        for (place, _) in best.recipe.clone().given().into_iter().rev() {
            let plainer = best.recipe.with(&place, None);
            let frames = [&plainer, &best.recipe].map(|recipe| self.build(recipe).map(|built| built.frame));
            if frames[0] == frames[1] {
                best = self.attempt(aim, plainer, 0).unwrap_or(best);
            }
        }
        best
    }
}
