//! The examples written beside requirements, turned into traffic.

pub(crate) mod packet;
mod serialize;
pub(crate) mod stream;

use std::sync::{Arc, LazyLock};

use wirejudge_ipsec::Keyring;
use wirejudge_model::{Batch, Event, Gap, GapCause, Port, Profile, Record, Time};

use crate::check::{Checker, Env, Symbol};
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::Type;
use crate::source::Span;
use crate::syntax::ast::{self, Declaration, ExampleStep, Item, Outcome};
pub(crate) use serialize::{build_bytes, build_frame};

/// 2027-01-01, so that an example's capture is the same every time.
const START: u64 = 1_798_761_600_000_000_000;
/// Between two packets with no `wait`.
const SPACING: u64 = 1_000_000;
/// Of the packets of all examples together.
const MAX_BYTES: usize = 64 << 20;

static KEYS: LazyLock<Arc<Keyring>> = LazyLock::new(|| {
    Keyring::parse(include_str!("keys.toml"), "keys.toml".as_ref()).expect("the examples' keys are sound").into()
});

#[derive(Clone, Debug)]
pub struct Example {
    pub requirement: String,
    pub span: Span,
    pub outcome: Outcome,
    /// Its subjects and parameters.
    pub profile: Profile,
    /// Its Ethernet frames and gaps. The capture stops at the watermark.
    pub batch: Batch,
    /// Traits, each with whether the traffic must show it or must not.
    pub traits: Vec<(String, bool)>,
}

impl Example {
    pub fn frames(&self) -> impl Iterator<Item = (Time, &[u8])> {
        self.batch.records.iter().filter_map(|record| match &record.event {
            Event::Frame(frame) => Some((record.time, self.batch.data(frame))),
            _ => None,
        })
    }

    /// The security associations that every example is built and judged with.
    pub fn keys() -> Arc<Keyring> {
        KEYS.clone()
    }
}

pub(crate) fn build_all<'a>(checker: &mut Checker<'a>, files: &'a [ast::File]) -> Vec<Result<Example>> {
    let (mut examples, mut room) = (Vec::new(), Some(MAX_BYTES));
    for (file, ast) in files.iter().enumerate() {
        for item in &ast.items {
            let Item::Requirement(requirement) = item else { continue };
            let id = checker.qualified(file, &requirement.id);
            for example in &requirement.examples {
                examples.push(build(checker, file, &id, example, &mut room));
                if room.is_none() {
                    return examples;
                }
            }
        }
    }
    examples
}

/// `room` is how many more bytes of packets there may be.
fn build<'a>(
    checker: &mut Checker<'a>,
    file: usize,
    requirement: &str,
    ast: &'a ast::Example,
    room: &mut Option<usize>,
) -> Result<Example> {
    let env = Env::of_file(file);
    let mut profile = Profile::default();
    let (mut batch, mut traits, port) = (Batch::default(), Vec::new(), Port::default());
    let (mut now, mut spacing) = (START, 0);
    for step in &ast.steps {
        checker.reset_budget();
        match step {
            ExampleStep::Subject(subject) => profile.subjects.0.push(checker.node_pattern(file, subject)?),
            ExampleStep::Given(name, value) => match checker.declaration(file, &name.text) {
                Some((_, _, Declaration::Parameter(None))) => {
                    profile.policy.entry(name.text.clone()).or_default().0.push(checker.node_pattern(file, value)?);
                }
                Some((owner, name, Declaration::Parameter(Some(_)))) => {
                    profile
                        .parameters
                        .insert(checker.qualified(owner, name), checker.sources.text(value.span).to_owned());
                }
                _ => return Err(checker.unknown(file, name, "parameter", [])),
            },
            ExampleStep::Wait(duration) => {
                let [duration, ..] = checker.constant_of(&env, duration, Type::Duration)?;
                (now, spacing) = (now.saturating_add(duration), 0);
            }
            ExampleStep::Send(expr) => {
                (now, spacing) = (now.saturating_add(spacing), SPACING);
                let packet = packet::Packet::written(checker, file, expr)?;
                let (frame, bytes) = serialize::frame(checker, packet)?;
                *room = room.and_then(|room| room.checked_sub(bytes.len()));
                room.ok_or_else(|| Diagnostic::at(expr.span, "the packets of all examples are over 64 MiB"))?;
                batch.push_frame(Time(now), port, frame, &bytes);
            }
            ExampleStep::Gap => {
                let event = Event::Gap(Gap { until: Time(now), lost: 1, cause: GapCause::RingFull });
                batch.records.push(Record { time: Time(now), port, event });
                spacing = SPACING;
            }
            ExampleStep::Noted(name, seen) => match checker.lookup(file, name)? {
                Some(Symbol::Trait(_)) => traits.push((name.text.clone(), *seen)),
                _ => return Err(checker.unknown(file, name, "trait", [])),
            },
        }
    }
    batch.watermark = Time(now);
    Ok(Example { requirement: requirement.to_owned(), span: ast.span, outcome: ast.outcome, profile, batch, traits })
}
