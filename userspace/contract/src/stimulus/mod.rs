//! Stimuli from the contracts alone. `docs/generated-tests.md` is the manual.
//!
//! A case of a requirement becomes a condition on one frame (`goal`), and that a `distance`, which a `search` brings to
//! zero by changing the fields of a `recipe`. `variety` makes many packets from the one found, `validity` tells which
//! rules each breaks, and a `draft` is the scenario that sends them. There is no clock and no I/O in here.

mod confines;
mod data;
mod distance;
mod draft;
mod formula;
mod goal;
mod grammar;
mod landmarks;
mod recipe;
mod search;
mod seeds;
mod shrink;
mod story;
mod validity;
mod variety;
mod workshop;

use foldhash::HashSet;
use rayon::prelude::*;
use typed_arena::Arena;

pub use data::{Data, DataOrder, Specimen};
pub use draft::Draft;
pub use variety::Technique;
use workshop::Workshop;

use crate::program::Stance;
use crate::scenario::{Purpose, Suite};
use crate::syntax::MAX_USES;
use crate::syntax::ast::Item;
use crate::{Refusal, Sources, Span};

/// Each thread that drafts must check the contracts for itself, which pays only with this many targets.
const TARGETS_A_THREAD: usize = 16;
/// The files that stand for the scenarios to come have names that begin like this.
const SCOPE: &str = "the generated tests of ";

/// Judges frames from the tester, with no device there.
pub type Oracle<'o> = &'o (dyn Fn(&[Vec<u8>]) -> DryRun + Sync);

#[derive(Default)]
pub struct DryRun {
    /// The requirements of which the last frame opens an obligation.
    pub opened: Vec<String>,
    /// The frames that are taken for a forbidden reaction, counted from 0.
    pub forbidden: Vec<usize>,
}

/// A case of a requirement, or a requirement that has none.
#[derive(Clone, Debug)]
pub struct Target {
    pub purpose: Purpose,
    pub built_in: bool,
    /// Whether it expects or forbids a reaction.
    pub binds: bool,
    number: usize,
    branch: Option<usize>,
}

pub struct Order<'o> {
    /// The ids of the built-in requirements whose reactions the device is known to owe.
    pub trusted: &'o [&'o str],
    /// The most stimuli in a test of the user's requirements, and in one of the built-in ones.
    pub values: usize,
    pub built_in_values: usize,
    pub seed: u64,
    pub oracle: Oracle<'o>,
}

/// Why there is no test for a target. Where there are several reasons, the last of these is told.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Hindrance {
    #[error("its precondition never holds for this device and profile")]
    Never,
    #[error("it rests on a timer, and not on a packet")]
    Timer,
    #[error("it is judged against state, in whichever test gets there")]
    History,
    #[error("it allows a reaction, which a sound device need not send")]
    Optional,
    #[error("the device's reaction decides whether this case applies")]
    ChosenByDevice,
    #[error("its verdict takes more than a minute")]
    Slow,
    #[error("no `expect` obliges the device to send a `{0}` that it applies to")]
    Unprovoked(String),
    #[error("the search found no packet that meets its precondition and that the tester may send")]
    NotFound,
    #[error("it needs state that no packets were found to set up")]
    State,
    #[error("every packet found for it breaks {0}, which its precondition does not speak of")]
    Invalid(String),
}

impl Target {
    /// All of a suite's contracts, in their order.
    pub fn all(suite: &Suite) -> Vec<Self> {
        let binding = |item: &Item| match item {
            Item::Requirement(written) => {
                matches!(written.obligation.as_ref()?.stance, Stance::Expect | Stance::Forbid).then_some(written.span)
            }
            _ => None,
        };
        let binding: HashSet<Span> = suite.files.iter().flat_map(|file| &file.items).filter_map(binding).collect();
        let mut targets = Vec::new();
        for (number, provision) in suite.provisions.iter().enumerate() {
            let target = |branch: Option<usize>| Self {
                purpose: Purpose {
                    requirement: provision.requirement.clone(),
                    case: branch.map(|case| provision.cases[case].clone()),
                },
                built_in: suite.sources.is_built_in(provision.span),
                binds: binding.contains(&provision.span),
                number,
                branch,
            };
            targets.extend(provision.cases.is_empty().then(|| target(None)));
            targets.extend((0..provision.cases.len()).map(Some).map(target));
        }
        targets
    }

    pub fn protocol(&self) -> &str {
        let id = &self.purpose.requirement.id;
        id.split_once('.').map_or(id, |(protocol, _)| protocol)
    }

    /// As in `nd.generated.solicitation.answered`, where the word is `generated`.
    pub fn test_id(&self, word: &str) -> String {
        let (protocol, case) = (self.protocol(), self.purpose.case.iter().map(|case| format!(".case-{case}")));
        format!("{protocol}.{word}{}{}", &self.purpose.requirement.id[protocol.len()..], case.collect::<String>())
    }
}

/// Generates for one device.
pub struct Generator {
    /// With the examples, and for each protocol a file that sees as many others as it may.
    suite: Suite,
}

impl Generator {
    /// `sources` are those that the suite was loaded from.
    pub fn new(sources: &Sources, suite: &Suite) -> Result<Self, Refusal> {
        let mut sources = sources.clone();
        let all = distinct(suite.files.iter().map(|file| &*file.protocol.text));
        for &protocol in &all {
            let own = suite.files.iter().filter(|file| file.protocol.text == protocol);
            let ipv6 = all.iter().copied().filter(|&other| other == "ipv6");
            let others = ipv6.chain(all.iter().copied().take(MAX_USES));
            let uses = own.flat_map(|file| &file.uses).map(|name| &*name.text).chain(others);
            let mut uses = distinct(uses.filter(|other| *other != protocol));
            uses.truncate(MAX_USES);
            let uses = uses.join(", ");
            let uses = if uses.is_empty() { uses } else { format!("use {uses}") };
            sources.add_text(format!("{SCOPE}{protocol}.scenario"), format!("protocol {protocol}\n{uses}"));
        }
        Ok(Self { suite: Suite::read(&sources, &suite.profile, &suite.device, true)? })
    }

    /// A test for each target, or why there is none. The result depends on nothing but the arguments.
    pub fn draft(&self, targets: &[Target], order: &Order<'_>) -> Vec<Result<Draft, Hindrance>> {
        let provisions = self.suite.provisions.iter().enumerate();
        let (mut trusted, built_in): (Vec<_>, Vec<_>) =
            provisions.partition(|(_, one)| !self.suite.sources.is_built_in(one.span));
        trusted.extend(built_in.into_iter().filter(|(_, one)| order.trusted.contains(&&*one.requirement.id)));
        let trusted: Vec<usize> = trusted.into_iter().map(|(number, _)| number).collect();

        let threads = rayon::current_num_threads().min(targets.len().div_ceil(TARGETS_A_THREAD));
        let share = |thread| {
            let (mut own, mut drafts) =
                (targets.iter().enumerate().skip(thread).step_by(threads).peekable(), Vec::new());
            while own.peek().is_some() {
                self.work(|workshop| {
                    while let Some((index, target)) = own.next_if(|_| !workshop.is_cluttered()) {
                        drafts.push((index, workshop.draft(target, order, &trusted)));
                    }
                });
            }
            drafts
        };
        let mut drafts: Vec<_> = (0..threads).into_par_iter().flat_map_iter(share).collect();
        drafts.sort_by_key(|(index, _)| *index);
        drafts.into_iter().map(|(_, draft)| draft).collect()
    }

    /// For each test, its smaller versions, the smallest first.
    pub fn smaller(&self, drafts: &[&Draft]) -> Vec<Vec<Draft>> {
        self.work(|workshop| drafts.iter().map(|draft| workshop.smaller(draft)).collect())
    }

    pub fn data(&self, order: &DataOrder) -> Result<Data, Refusal> {
        self.work(|workshop| workshop.data(order)).map_err(|error| Refusal::new(&self.suite.sources, &[error]))
    }

    fn work<T>(&self, work: impl FnOnce(&mut Workshop<'_>) -> T) -> T {
        work(&mut Workshop::new(self, &Arena::new()))
    }

    fn is_scope(&self, file: usize) -> bool {
        self.suite.sources.files[file].name.starts_with(SCOPE)
    }
}

/// Each item once, where it first comes.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in items {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct
}
