//! The syntax tree of scenarios.

use wirejudge_model::{Level, Role};

use super::ast::{Argument, Expr, Name, Pattern};
use crate::source::Span;

#[derive(Debug)]
pub struct Test {
    pub id: Name,
    pub sentence: String,
    pub role: Option<Role>,
    pub tags: Vec<Name>,
    pub when: Vec<Expr>,
    /// Each a requirement, and perhaps one of its cases.
    pub purposes: Vec<(Name, Option<Name>)>,
    pub level: Option<Level>,
    pub subjects: Vec<Expr>,
    pub given: Vec<(Name, Expr)>,
    pub within: Option<Expr>,
    /// The packet whose link, pair and flow are meant where a condition reads the state.
    pub about: Option<Expr>,
    pub preamble: Vec<Step>,
    /// It takes the place of the body.
    pub walk: Option<Walk>,
    pub body: Vec<Step>,
    pub postamble: Vec<Step>,
}

#[derive(Debug, Default)]
pub struct Walk {
    /// The parts of the abstract state.
    pub state: Vec<(Name, Expr)>,
    pub stimuli: Vec<Stimulus>,
    /// What follows each stimulus.
    pub then: Vec<Step>,
    pub reset: Option<Vec<Step>>,
    pub times: Option<Expr>,
}

#[derive(Debug)]
pub struct Stimulus {
    pub name: Name,
    /// Each a variable, and its range or list.
    pub iterators: Vec<(Name, Expr)>,
    pub when: Option<Expr>,
    pub steps: Vec<Step>,
}

/// A condition on what a device claims.
#[derive(Debug)]
pub struct Review {
    pub id: Name,
    pub sentence: String,
    pub condition: Expr,
}

#[derive(Debug)]
pub struct Atom {
    pub parameters: Vec<Name>,
    pub when: Option<Expr>,
    pub within: Option<Expr>,
    pub body: Vec<Step>,
}

#[derive(Debug)]
pub struct Step {
    pub span: Span,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    /// `send` waits for the reactions, and `inject` does not.
    Send {
        packets: Vec<Expr>,
        side: Option<usize>,
        waits: bool,
    },
    Await(Lookout),
    Never(Lookout),
    Wait(Expr),
    Settle,
    Ensure(Expr),
    Let(Name, Source),
    Assign(Name, Source),
    Do(Instruction),
    Call(Expr),
    Play {
        address: Expr,
        mac: Option<Expr>,
        router: bool,
        side: Option<usize>,
    },
    Mute {
        address: Expr,
        side: Option<usize>,
    },
    Sequence {
        limit: Option<Expr>,
        steps: Vec<Step>,
    },
    Parallel(Vec<Step>),
    If(Expr, Vec<Step>, Vec<Step>),
    Try(Vec<Step>, Vec<Step>),
    While(Expr, Vec<Step>),
    For(Name, Expr, Vec<Step>),
    Atom(Name, Vec<Expr>),
}

#[derive(Debug)]
pub struct Lookout {
    pub pattern: Pattern,
    pub side: Option<usize>,
    pub within: Option<Expr>,
}

/// Where a variable's value comes from.
#[derive(Debug)]
pub enum Source {
    Written(Expr),
    /// One of a range or a list, by the run's seed.
    Picked(Expr),
    Read(Instruction),
}

#[derive(Debug)]
pub struct Instruction {
    pub kind: Name,
    pub operation: Name,
    pub arguments: Vec<Argument>,
}
