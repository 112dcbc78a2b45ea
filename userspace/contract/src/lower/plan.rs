//! Lays out a program: its slots, and which routines it has.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use wirejudge_wire::Shape;

use super::dispatch::is_fused;
use super::{Lowerer, MAX_WORK};
use crate::bundle::Bundle;
use crate::diagnostic::{Diagnostic, Result};
use crate::fingerprint::hash;
use crate::hir::{self, FRAME, Hir, MessageId, Source, Store, Watch};
use crate::ir::Routine;
use crate::program::{self, Program, Stance, slot};
use crate::selection::Selection;
use crate::source::Sources;
use crate::template::Template;

/// What it takes to lower a program's routines.
#[derive(Default)]
pub struct Plan {
    hir: Hir,
    pub(super) selection: Selection,
    pub routines: Vec<(Job, OnceLock<Lowered>)>,
    /// The routine of each message that has its own.
    pub(super) entries: HashMap<MessageId, usize>,
}

/// A routine, and whether it is whole: one that is too large is not.
type Lowered = (Arc<Routine>, bool);

#[derive(Clone, Copy)]
pub enum Job {
    Message(MessageId),
    Shape(Shape),
    Timer(usize),
}

pub fn lower(hir: Hir, selection: Selection, sources: &Sources) -> Result<Program> {
    let mut program = describe(&hir, &selection);
    let mut plan = Plan { hir, selection, ..Plan::default() };
    plan.add(Job::Message(FRAME));
    if plan.selection.tailored {
        program.shapes = Shape::all().map(|shape| plan.add(Job::Shape(shape))).collect();
    }
    for message in 0..plan.hir.messages.len() {
        if plan.selection.is_judged(message) && !is_fused(&plan.hir, message) {
            let routine = plan.add(Job::Message(message));
            plan.entries.insert(message, routine);
        }
    }
    for (index, site) in program.sites.iter_mut().enumerate() {
        if !plan.selection.rules_on(&plan.hir, Source::Timer(index)).is_empty() {
            site.routine = Some(plan.add(Job::Timer(index)));
        }
    }
    program.plan = Arc::new(plan);
    program.plan.verify(&program, sources)?;
    Ok(program)
}

impl Plan {
    pub fn hir(&self) -> &Hir {
        &self.hir
    }

    /// The rules that run.
    pub fn rules(&self) -> impl Iterator<Item = &hir::Rule> {
        self.selection.rules().map(|rule| &self.hir.rules[rule])
    }

    pub fn bundles(&self) -> &[Bundle] {
        self.selection.bundles()
    }

    fn add(&mut self, job: Job) -> usize {
        self.routines.push((job, OnceLock::new()));
        self.routines.len() - 1
    }

    pub fn lowered(&self, program: &Program, number: usize) -> &Lowered {
        let (job, routine) = &self.routines[number];
        routine.get_or_init(|| {
            let mut lowerer = Lowerer::new(&self.hir, program);
            lowerer.job(*job);
            (Arc::new(lowerer.b.finish(lowerer.routine)), lowerer.work <= MAX_WORK)
        })
    }

    /// Lowers now the routines that a user's rules have a part in, so that one which is too large is refused.
    fn verify(&self, program: &Program, sources: &Sources) -> Result<()> {
        let of_message = |message| self.entries.get(&message).copied().unwrap_or(0);
        for rule in self.hir.rules.iter().filter(|rule| !sources.is_built_in(rule.span)) {
            let mut routines = Vec::from_iter(match rule.source {
                Source::Message(message) => Some(of_message(message)),
                Source::Timer(site) => program.sites[site].routine,
            });
            let watches = rule.obligations(&self.hir).into_iter().flat_map(|(_, obligation)| &obligation.watches);
            routines.extend(watches.map(|watch| of_message(watch.message)));
            if !routines.into_iter().all(|routine| self.lowered(program, routine).1) {
                return Err(Diagnostic::at(rule.span, "the rules on this message are too large to compile")
                    .help("load fewer, or nest them less"));
            }
        }
        Ok(())
    }
}

/// All of a program but its routines.
fn describe(hir: &Hir, selection: &Selection) -> Program {
    let mut next = slot::FIRST_FREE as usize;
    let mut take = |slots: usize| {
        next += slots;
        next - slots
    };
    let table = |table: &hir::Table| {
        let words = table.words as usize * if table.sided { 2 } else { 1 };
        program::Table {
            name: table.name.clone(),
            scope: table.keying.scope,
            sided: table.sided,
            key_words: table.keying.words(),
            words,
            row: take(1 + words) + 1,
            lifetime: table.lifetime,
            capacity: table.keying.capacity,
        }
    };
    let tables = hir.tables.iter().map(table).collect();
    let watching = take(0);
    let mut sites: Vec<_> = hir.sites.iter().map(|site| timer(site, take(site.obligation.is_none().into()))).collect();
    for rule in &hir.rules {
        for (number, obligation) in rule.obligations(hir) {
            let site = &mut sites[number];
            let key_words = |watch: &Watch| watch.keys.iter().map(|&(kept, _)| hir[kept].ty.words()).sum();
            (site.stance, site.anywhere, site.times) = (obligation.stance, obligation.anywhere, obligation.times);
            site.stateful = rule.stores(hir).iter().any(|store| matches!(store, Store::Table(_)));
            if let Source::Message(message) = rule.source {
                // One requirement has a site for each message that it is on.
                site.salt = hash((site.salt, &hir.messages[message].name));
            }
            site.requirement = selection.number(obligation.judgement.requirement);
            let idle = |key_words| program::Watch { key_words, idle: true, ..Default::default() };
            site.watches = obligation.watches.iter().map(key_words).map(idle).collect();
            let bundle = selection.bundle(number).filter(|&(_, place)| place == 0).map(|(bundle, _)| bundle);
            let requirement = |&member| selection.number(hir.obligation(member).judgement.requirement);
            site.members = bundle.iter().flat_map(|bundle| &bundle.members).map(requirement).collect();
            let captures = bundle.map_or(&obligation.captures, |bundle| &bundle.captures);
            site.capture_words =
                usize::from(bundle.is_some()) + captures.iter().map(|&kept| hir[kept].ty.words() + 1).sum::<usize>();
            (site.summary, site.description) = (hir.template(&rule.summary), hir.template(&obligation.description));
            site.kept_words = site.capture_words + site.summary.words() + site.description.words();
            if let Some(reaction) = obligation.watches.first() {
                site.reaction = hir.messages[reaction.message].name.replace('_', " ");
            }
        }
    }
    let (needed, replicated) = selection.traffic(hir);
    Program {
        watching,
        lookouts: super::lookout::gather(hir, selection, &mut sites, || take(1)),
        captures: take(sites.iter().map(|site| site.capture_words).max().unwrap_or(0)),
        arguments: take(0),
        requirements: selection.requirements(hir),
        tables,
        machines: hir.machines.clone(),
        sites,
        traits: hir.traits.clone(),
        node_sets: hir.node_sets.clone(),
        needed,
        replicated,
        ..Program::default()
    }
}

fn timer(site: &hir::Site, watching: usize) -> program::Site {
    program::Site {
        name: site.name.clone(),
        salt: hash(&site.name),
        stance: Stance::Timer,
        scope: site.keying.scope,
        anywhere: false,
        stateful: true,
        requirement: None,
        members: Vec::new(),
        times: 1,
        capacity: site.keying.capacity,
        watches: vec![program::Watch { key_words: site.keying.words(), bit: 1, watching, ..Default::default() }],
        capture_words: site.keying.words(),
        kept_words: site.keying.words(),
        summary: Template::default(),
        description: Template::default(),
        reaction: String::new(),
        routine: None,
    }
}
