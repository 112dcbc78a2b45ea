//! The intermediate representation that contracts lower to.
//!
//! It works on 64-bit words only, and every operation is total: whatever a routine does, it can touch nothing but
//! its registers, the slots and the counters, and read nothing else but the frame and the packet's facts.

mod builder;
mod interpreter;
mod lane;
mod simplify;

pub(crate) use builder::{Builder, Variable};
pub use interpreter::{Usage, interpret};
pub use lane::{Lane, Recorder, Sample};
pub(crate) use simplify::low_bits;
use wirejudge_wire::Packet;

use crate::program::{Call, Tallied};

/// The longest stretch that one [`Expr::Read`] can ask to be captured.
pub const MAX_SPAN: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Const(u64),
}

impl From<Reg> for Operand {
    fn from(register: Reg) -> Self {
        Self::Reg(register)
    }
}

impl From<u64> for Operand {
    fn from(value: u64) -> Self {
        Self::Const(value)
    }
}

/// Arithmetic wraps. Comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    /// Unsigned. Dividing by zero divides by one instead.
    Div,
    And,
    Or,
    Xor,
    /// `And` and `Or` of operands that are 0 or 1, so that a branch can test one at a time.
    Both,
    Either,
    /// Shifts take their distance modulo 64.
    Shl,
    Shr,
    ShrSigned,
    Eq,
    Ne,
    Lt,
    Le,
    LtSigned,
    LeSigned,
}

impl BinOp {
    pub fn apply(self, a: u64, b: u64) -> u64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a / b.max(1),
            Self::And | Self::Both => a & b,
            Self::Or | Self::Either => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.wrapping_shl(b as u32),
            Self::Shr => a.wrapping_shr(b as u32),
            Self::ShrSigned => (a as i64).wrapping_shr(b as u32) as u64,
            Self::Eq => u64::from(a == b),
            Self::Ne => u64::from(a != b),
            Self::Lt => u64::from(a < b),
            Self::Le => u64::from(a <= b),
            Self::LtSigned => u64::from((a as i64) < b as i64),
            Self::LeSigned => u64::from(a as i64 <= b as i64),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Copy(Operand),
    Binary(BinOp, Operand, Operand),
    /// The second operand if the first is not zero, else the third.
    Select(Operand, Operand, Operand),
    /// A big-endian number of 1, 2, 4 or 8 bytes at `at + offset`, or zero unless all `span` bytes from `at` were
    /// captured. The fields of one header share a span, so they share one bounds check.
    Read {
        at: Operand,
        span: u16,
        offset: u16,
        size: u8,
    },
    /// A field of the [`Packet`].
    Fact {
        offset: u8,
        size: u8,
    },
    /// How many bytes of the frame were captured.
    Captured,
    Slot(u32),
}

impl Expr {
    pub fn operands(self) -> impl Iterator<Item = Operand> {
        let operands = match self {
            Self::Copy(a) | Self::Read { at: a, .. } => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [a, b, c].map(Some),
            Self::Fact { .. } | Self::Captured | Self::Slot(_) => [None; 3],
        };
        operands.into_iter().flatten()
    }

    /// Whether its value depends on nothing that changes, so that it can be computed later, again, or not at all.
    pub fn is_pure(self) -> bool {
        !matches!(self, Self::Copy(_) | Self::Slot(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stmt {
    Set(Reg, Expr),
    Store(u32, Operand),
    Count(u32),
    /// Asks the host for a service; arguments and results are in the slots.
    Call(u32),
    /// Runs the first block if the condition is not zero, else the second. `rare` says that the first seldom runs.
    If {
        number: u32,
        condition: Operand,
        blocks: [Block; 2],
        rare: bool,
    },
    Loop(Block),
    /// Leaves the loop around it, or else the routine.
    Break,
}

pub type Block = Vec<Stmt>;

/// Calls `visit` on each statement of a block and of the blocks inside it.
pub fn walk<'a>(block: &'a Block, visit: &mut impl FnMut(&'a Stmt)) {
    for statement in block {
        visit(statement);
        match statement {
            Stmt::If { blocks, .. } => blocks.iter().for_each(|block| walk(block, visit)),
            Stmt::Loop(body) => walk(body, visit),
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub registers: u32,
    /// How many [`Stmt::If`] it has.
    pub branches: u32,
    /// How many slots it needs.
    pub slots: usize,
    /// The first slot of arguments, and the bounds of those that say where something is open.
    pub arguments: u32,
    pub watching: [u32; 2],
    /// It may only be run on a frame of at least this many bytes.
    pub captured: usize,
    /// What each [`Stmt::Call`] asks for.
    pub calls: Vec<Call>,
    /// For each counter, the requirements or cases that apply whenever it counts.
    pub counters: Vec<Vec<Tallied>>,
    pub body: Block,
}

/// What a routine can change.
pub struct Memory<'a> {
    pub slots: &'a mut [u64],
    pub counters: &'a mut [u64],
    pub registers: &'a mut [u64],
}

/// Gives a routine its event, and serves its calls.
pub trait Host<'a> {
    /// The captured bytes of the frame, and the packet in them.
    fn event(&self) -> (&'a [u8], &'a Packet);

    fn call(&mut self, call: &Call, slots: &mut [u64]);

    /// A shorter way to [`Call::SelectKeyless`], which most packets need.
    fn select_keyless(&mut self, table: usize, slots: &mut [u64]);
}
