//! Turns the IR into native code, as far as that pays.

// Entering compiled code is on the path of every packet.
#![allow(clippy::inline_always)]

mod detour;
mod native;
mod runner;
mod scout;
mod translate;

use std::sync::Arc;

use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};
use wirejudge_contract::ir::{Routine, Usage};

pub use native::{Native, Stage};
pub use runner::Runner;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot compile the contracts for this machine: {0}")]
    Backend(String),
    #[error("the contracts were lowered to an invalid routine: {0}")]
    Invalid(&'static str),
}

impl From<ModuleError> for Error {
    fn from(error: ModuleError) -> Self {
        Self::Backend(format!("{error:?}"))
    }
}

/// Compiles all of a routine but its rare blocks.
pub fn compile_expected(routine: &Arc<Routine>) -> Result<Native, Error> {
    compile(routine, &Usage::expected(routine))
}

/// Compiles a routine for the processor we run on. Blocks that have not run in `usage` are left to the interpreter.
fn compile(routine: &Arc<Routine>, usage: &Usage) -> Result<Native, Error> {
    let backend = |error: &dyn std::fmt::Display| Error::Backend(error.to_string());
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [("opt_level", "speed"), ("enable_verifier", verify), ("unwind_info", "false")] {
        flags.set(name, value).map_err(|error| backend(&error))?;
    }
    let isa = cranelift_native::builder().map_err(|error| backend(&error))?;
    let isa = isa.finish(settings::Flags::new(flags)).map_err(|error| backend(&error))?;
    let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));

    let gate = detour::define_gate(&mut module)?;
    let mut context = module.make_context();
    let gate = module.declare_func_in_func(gate, &mut context.func);
    let detours = translate::translate(routine, usage, gate, &mut context.func, module.target_config())?;
    let function = module.declare_anonymous_function(&context.func.signature)?;
    module.define_function(function, &mut context)?;
    module.finalize_definitions()?;
    Ok(Native::new(module, function, routine.clone(), detours))
}
