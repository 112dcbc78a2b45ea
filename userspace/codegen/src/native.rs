//! The boundary between Rust and compiled code.

#![allow(unsafe_code)]

use std::ptr::{from_mut, null_mut};
use std::sync::{Arc, Mutex};

use cranelift_jit::JITModule;
use cranelift_module::FuncId;
use wirejudge_contract::ir::{Block, Host, Memory, Routine, interpret};
use wirejudge_contract::program::Call;
use wirejudge_wire::Packet;

use crate::runner::Scratch;

/// The parameters that [`crate::translate`] gives every function.
type Entry = unsafe extern "C" fn(
    frame: *const u8,
    captured: usize,
    packet: *const Packet,
    slots: *mut u64,
    counters: *mut u64,
    services: *mut Services,
) -> u64;

/// A compiled routine.
pub struct Native {
    entry: Entry,
    /// The routine's own, at hand for each run.
    slots: usize,
    captured: usize,
    /// The code holds the addresses of the routine's calls and of the detours.
    pub(crate) routine: Arc<Routine>,
    detours: Vec<Arc<Block>>,
    /// Owns the code. It is locked only to make the routine shareable between threads.
    module: Mutex<Option<JITModule>>,
}

/// A host and its slots, ready for any number of runs.
#[repr(C)]
pub struct Stage<'s, H> {
    services: Services,
    pub host: H,
    pub slots: &'s mut Vec<u64>,
}

/// The part of a [`Stage`] that compiled code uses.
#[repr(C)]
pub(crate) struct Services {
    pub serve: unsafe extern "C" fn(*mut Self, call: *const Call),
    pub select_keyless: unsafe extern "C" fn(*mut Self, table: usize),
    pub detour: unsafe extern "C" fn(*mut Self, detour: *const Block),
    /// Zero until a detour is taken, and then odd if the last one ended in a break.
    pub detoured: u64,
    /// The interpreter's, through which values go to a detour and come back.
    pub registers: *mut u64,
    counters: *mut u64,
    scratch: *mut Scratch,
}

impl<'s, 'a, H: Host<'a>> Stage<'s, H> {
    pub fn new(host: H, slots: &'s mut Vec<u64>) -> Self {
        let services = Services {
            serve: serve::<H>,
            select_keyless: select_keyless::<H>,
            detour: detour::<H>,
            detoured: 0,
            registers: null_mut(),
            counters: null_mut(),
            scratch: null_mut(),
        };
        Self { services, host, slots }
    }

    /// Whether a detour was taken since this was last asked.
    #[inline(always)]
    pub(crate) fn take_detoured(&mut self) -> bool {
        self.services.detoured != 0 && std::mem::take(&mut self.services.detoured) != 0
    }
}

impl Native {
    pub(crate) fn new(module: JITModule, function: FuncId, routine: Arc<Routine>, detours: Vec<Arc<Block>>) -> Self {
        // SAFETY: the function was defined with the parameters of `Entry` and the platform's calling convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(function)) };
        let Routine { slots, captured, .. } = *routine;
        Self { entry, slots, captured, routine, detours, module: Mutex::new(Some(module)) }
    }

    /// Does what [`interpret`] does.
    ///
    /// # Safety
    ///
    /// `scratch` must be for this routine.
    #[inline(always)]
    pub(crate) unsafe fn run<'a, H: Host<'a>>(&self, stage: &mut Stage<'_, H>, scratch: &mut Scratch, counts: bool) {
        let counters = scratch.counters[usize::from(!counts)].as_mut_ptr();
        let services = &mut stage.services;
        (services.registers, services.counters) = (scratch.registers.as_mut_ptr(), counters);
        services.scratch = scratch;
        // SAFETY: the scratch has the routine's counters and registers.
        unsafe { self.enter(stage, counters) };
    }

    /// Says whether the routine ended in a break.
    ///
    /// # Safety
    ///
    /// There must be as many `counters` as the routine has. If it has detours, the services must point to its scratch.
    #[inline(always)]
    unsafe fn enter<'a, H: Host<'a>>(&self, stage: &mut Stage<'_, H>, counters: *mut u64) -> bool {
        let ((frame, packet), slots) = (stage.host.event(), stage.slots.as_mut_ptr());
        assert!(stage.slots.len() >= self.slots && frame.len() >= self.captured);
        // SAFETY: translation checked that the code stays within the packet and within the routine's slots, counters
        // and registers, and that it reads the frame only within the routine's `captured` or behind a check.
        unsafe { (self.entry)(frame.as_ptr(), frame.len(), packet, slots, counters, from_mut(stage).cast()) != 0 }
    }
}

/// A compiled [`Lane`](wirejudge_contract::ir::Lane), and how often each of its leaves was reached.
pub(crate) struct NativeLane {
    native: Native,
    /// By the runs that count, and by the others.
    reached: [Box<[u64]>; 2],
    /// For each leaf, the counters of the whole routine that it stands for.
    meanings: Vec<Vec<u32>>,
}

impl NativeLane {
    pub fn new(native: Native, meanings: Vec<Vec<u32>>) -> Self {
        assert!(native.detours.is_empty(), "a lane has no rare blocks");
        Self { reached: [(); 2].map(|()| vec![0; native.routine.counters.len()].into()), native, meanings }
    }

    /// Says whether it has judged the packet.
    #[inline(always)]
    pub fn run<'a, H: Host<'a>>(&mut self, stage: &mut Stage<'_, H>, counts: bool) -> bool {
        // SAFETY: `new` sized the counters, and made sure that there are no detours.
        unsafe { self.native.enter(stage, self.reached[usize::from(!counts)].as_mut_ptr()) }
    }

    /// What it has to add to counters of the whole routine.
    pub fn counts(&self) -> impl Iterator<Item = (usize, u64)> {
        let leaves = self.meanings.iter().zip(&self.reached[0]);
        leaves.flat_map(|(counters, &count)| counters.iter().map(move |&counter| (counter as usize, count)))
    }
}

/// # Safety
///
/// `services` must begin the stage that [`Native::run`] passed to the code which now waits for us.
#[inline(always)]
unsafe fn stage<'s, H>(services: *mut Services) -> &'s mut Stage<'s, H> {
    // SAFETY: as the caller promises.
    unsafe { &mut *services.cast() }
}

unsafe extern "C" fn serve<'a, H: Host<'a>>(services: *mut Services, call: *const Call) {
    // SAFETY: compiled code passes on its stage, and one of the calls of the routine that it keeps alive.
    let (stage, call) = unsafe { (stage::<H>(services), &*call) };
    stage.host.call(call, stage.slots);
}

unsafe extern "C" fn select_keyless<'a, H: Host<'a>>(services: *mut Services, table: usize) {
    // SAFETY: compiled code passes on its stage.
    let stage = unsafe { stage::<H>(services) };
    stage.host.select_keyless(table, stage.slots);
}

unsafe extern "C" fn detour<'a, H: Host<'a>>(services: *mut Services, detour: *const Block) {
    // SAFETY: compiled code passes on its stage and one of its detours, and `run` has set the stage's pointers to a
    // scratch with all the routine's registers and counters.
    unsafe {
        let Stage { services, host, slots } = stage::<H>(services);
        let (routine, usage) = (&(*services.scratch).routine, &mut (*services.scratch).usage);
        let registers = std::slice::from_raw_parts_mut(services.registers, routine.registers as usize);
        let counters = std::slice::from_raw_parts_mut(services.counters, routine.counters.len());
        let ending = interpret(routine, &*detour, Memory { slots, counters, registers }, host, usage);
        services.detoured = 2 | u64::from(ending.is_break());
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.module.get_mut().map(Option::take) {
            // SAFETY: `entry` is the only pointer into the code, and nobody can be running it while we are dropped.
            unsafe { module.free_memory() };
        }
    }
}
