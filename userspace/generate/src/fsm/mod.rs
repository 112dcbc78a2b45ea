//! Mealy machines: test sequences, their coverage, and reachability.
//!
//! ```
//! use wirejudge_generate::fsm::{Machine, Method, Options};
//!
//! let door = r#"digraph { __start0 -> shut; shut -> open [label="push/creak"]; open -> shut [label="push/bang"] }"#;
//! let machine = Machine::from_dot(door)?;
//! let suite = machine.suite(Method::T, Options::default())?;
//! assert_eq!(suite.sequences, [[0, 0]]);
//! assert_eq!(machine.inputs[0], "push");
//! # Ok::<(), wirejudge_generate::Error>(())
//! ```

mod coverage;
mod dot;
mod reach;
mod script;
mod separation;
mod suite;
mod table;
mod tour;
mod unique;

pub use coverage::{Coverage, Share};
pub use reach::{Exploration, Reach};
pub use script::{Exchange, Script};
pub use suite::{Method, Options, Suite};

/// By its position in [`Machine::states`].
pub type State = usize;
/// By its position in [`Machine::inputs`].
pub type Input = u16;
/// Inputs to apply in turn.
pub type Word = Vec<Input>;

/// It may be partial and nondeterministic. Every position must be one that its list has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Machine {
    pub states: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub start: State,
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transition {
    pub from: State,
    pub input: Input,
    pub output: usize,
    pub to: State,
}
