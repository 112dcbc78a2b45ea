//! Runs one routine for one worker: interpreted at first, then compiled as far as the traffic has used it, and
//! with a lane for its commonest paths.

use std::sync::Arc;

use wirejudge_contract::ir::{Host, Lane, Memory, Recorder, Routine, Usage, interpret};

use crate::native::NativeLane;
use crate::scout::Scout;
use crate::{Native, Stage};

/// Interpreting a routine this often costs about as much as compiling what those runs used.
const HOT: u64 = 200;

pub struct Runner {
    lane: Option<NativeLane>,
    scout: Scout,
    native: Option<Arc<Native>>,
    scratch: Scratch,
    compiles: bool,
    /// How often it was interpreted from the start.
    runs: u64,
    /// How many statements the interpreter may run for the compiled code before that is compiled anew.
    allowance: u64,
}

/// A routine and its memory, which is sized here and nowhere else. Compiled code relies on that.
pub(crate) struct Scratch {
    pub routine: Arc<Routine>,
    pub registers: Box<[u64]>,
    /// Those of the runs that count, and those of the others.
    pub counters: [Box<[u64]>; 2],
    pub usage: Usage,
}

impl Runner {
    /// One that `compiles` does so when that pays.
    pub fn new(routine: Arc<Routine>, compiles: bool) -> Self {
        let scratch = Scratch {
            registers: vec![0; routine.registers as usize].into(),
            counters: [(); 2].map(|()| vec![0; routine.counters.len()].into()),
            usage: Usage::of(&routine),
            routine,
        };
        Self { lane: None, scout: Scout::new(), native: None, scratch, compiles, runs: 0, allowance: 0 }
    }

    /// One that starts with the code of [`crate::compile_expected`].
    pub fn starting_with(native: Arc<Native>) -> Self {
        let mut runner = Self::new(native.routine.clone(), true);
        runner.scratch.usage = Usage::expected(&native.routine);
        Self { allowance: HOT * u64::from(native.routine.registers), native: Some(native), ..runner }
    }

    pub fn routine(&self) -> &Routine {
        &self.scratch.routine
    }

    /// The routine's counters, over the runs that counted.
    pub fn counts(&self) -> Box<[u64]> {
        let mut counts = self.scratch.counters[0].clone();
        self.lane.iter().flat_map(NativeLane::counts).for_each(|(counter, count)| counts[counter] += count);
        counts
    }

    /// Panics if there are too few slots, or if the host's frame is shorter than the routine allows.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn run<'a, H: Host<'a>>(&mut self, stage: &mut Stage<'_, H>, counts: bool) {
        if self.lane.as_mut().is_some_and(|lane| lane.run(stage, counts)) {
            return;
        }
        let Some(native) = self.native.as_ref().filter(|_| !self.scout.wants_run()) else {
            return self.interpret(&mut stage.host, stage.slots, counts);
        };
        // SAFETY: the code was compiled from the scratch's routine.
        unsafe { native.run(stage, &mut self.scratch, counts) };
        if stage.take_detoured() && self.scratch.usage.statements > self.allowance {
            self.compile();
        }
    }

    #[cold]
    fn interpret(&mut self, host: &mut dyn Host<'_>, slots: &mut [u64], counts: bool) {
        let Scratch { routine, registers, counters, usage } = &mut self.scratch;
        let memory = Memory { slots, counters: &mut counters[usize::from(!counts)], registers };
        let detoured = usage.statements;
        usage.recorder = self.native.is_some().then(Recorder::default);
        let _ = interpret(routine, &routine.body, memory, host, usage);
        if let Some(recorder) = usage.recorder.take() {
            usage.statements = detoured;
            return self.scout.observe(routine, recorder.finish()).into_iter().for_each(|lane| self.open(lane));
        }
        self.runs += 1;
        if self.runs == HOT && self.compiles {
            self.allowance = usage.statements;
            self.compile();
        }
    }

    fn open(&mut self, lane: Lane) {
        match crate::compile_expected(&lane.routine) {
            Ok(native) => {
                self.scratch.counters[0] = self.counts();
                self.lane = Some(NativeLane::new(native, lane.counters));
            }
            Err(error) => debug_assert!(false, "{error}"),
        }
    }

    /// Where the compiler fails, what we have carries on.
    #[cold]
    fn compile(&mut self) {
        self.scratch.usage.statements = 0;
        match crate::compile(&self.scratch.routine, &self.scratch.usage) {
            Ok(native) => self.native = Some(Arc::new(native)),
            Err(error) => {
                debug_assert!(false, "{error}");
                self.allowance = u64::MAX;
            }
        }
    }
}
