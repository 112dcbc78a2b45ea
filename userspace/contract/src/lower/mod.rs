//! From checked contracts to routines.

mod bundle;
mod collection;
mod dispatch;
mod expression;
mod inquiry;
mod lookout;
mod message;
mod obligation;
mod observe;
mod operator;
mod plan;
mod probe;
mod rule;
mod shape;
mod state;
mod value;
mod weave;

use foldhash::HashMap;
use wirejudge_wire::Packet;

use crate::hir::{Hir, Id, LEVELS, Op, Type, Words};
use crate::ir::{Block, Builder, Operand, Routine, Stmt};
use crate::program::{Call, Program, Tallied, slot};
use crate::selection::Selection;
pub use inquiry::inquiry;
pub use observe::{Gauge, observe};
pub use operator::MAPPED;
pub use plan::{Plan, lower};
use value::Value;

/// The most expressions that one routine may lower.
const MAX_WORK: usize = 1_000_000;

/// The value of an expression that needs no packet, if it has one.
pub fn constant(hir: &Hir, id: Id) -> Option<Words> {
    if let Op::Const(words) = hir[id].op {
        return Some(words);
    }
    let value = Lowerer::new(hir, &Program::default()).evaluate(id);
    let mut words = Words::default();
    for (word, operand) in words.iter_mut().zip(value.words) {
        let Operand::Const(constant) = operand else { return None };
        *word = constant;
    }
    (value.doubt == Operand::Const(0)).then_some(words)
}

/// An expression, the values of its variables, and how often state had changed.
type CacheKey = (Id, [u32; LEVELS], u32);

/// A kind of call, and the bounds of some bytes.
type Scan = (std::mem::Discriminant<Call>, [Operand; 2]);

/// What holds only until the end of the block being built.
#[derive(Default)]
struct BlockScope {
    cached: Vec<CacheKey>,
    counter: Option<u32>,
    /// The entries that it has loaded: each a table, a key, and the table's count of `selections` then.
    selected: Vec<(usize, Vec<Operand>, u32)>,
    /// The bytes that it has had the engine go through, and what came of it.
    scanned: Vec<(Scan, Operand)>,
    repeats: bool,
}

struct Lowerer<'a> {
    hir: &'a Hir,
    selection: &'a Selection,
    program: &'a Program,
    /// All of the routine but its code.
    routine: Routine,
    b: Builder,
    scopes: Vec<BlockScope>,
    /// The value of each variable, as an index into `bindings`.
    variables: [u32; LEVELS],
    bindings: Vec<Value>,
    binding_numbers: HashMap<Value, u32>,
    cache: HashMap<CacheKey, Value>,
    /// Expressions whose value was taken earlier: frozen ones, and the captures of an obligation.
    pinned: HashMap<Id, Value>,
    /// Counts the changes of state, which outdate what was read of it.
    epoch: u32,
    /// For each table, how often an entry of it has been loaded.
    selections: HashMap<usize, u32>,
    /// Not zero where it is unknown whether the current branch of a handler is the one taken.
    uncertainty: Operand,
    /// The shortest of the plain packets that the current routine is for, if it is only for those of one shape.
    shortest: Option<Packet>,
    /// Whether the engine fills [`slot::LISTINGS`] for the current routine.
    has_listings: bool,
    /// For the site that holds each bundle which is being opened.
    openings: HashMap<usize, bundle::Opening>,
    work: usize,
}

impl<'a> Lowerer<'a> {
    fn new(hir: &'a Hir, program: &'a Program) -> Self {
        let watching = [program.watching, program.captures].map(|slot| slot as u32);
        Self {
            hir,
            selection: &program.plan.selection,
            program,
            routine: Routine {
                slots: program.arguments,
                arguments: program.arguments as u32,
                watching,
                ..Routine::default()
            },
            b: Builder::default(),
            scopes: vec![BlockScope::default()],
            variables: [0; LEVELS],
            bindings: vec![Value::absent()],
            binding_numbers: HashMap::default(),
            cache: HashMap::default(),
            pinned: HashMap::default(),
            epoch: 0,
            selections: HashMap::default(),
            uncertainty: Operand::Const(0),
            shortest: None,
            has_listings: false,
            openings: HashMap::default(),
            work: 0,
        }
    }

    fn block(&mut self, body: impl FnOnce(&mut Self)) -> Block {
        self.b.open_block();
        self.scopes.push(BlockScope::default());
        body(self);
        for key in self.scopes.pop().unwrap_or_default().cached {
            self.cache.remove(&key);
        }
        self.b.close_block()
    }

    fn scope(&mut self) -> &mut BlockScope {
        self.scopes.last_mut().expect("a routine has a block")
    }

    fn branch(
        &mut self,
        condition: Operand,
        rare: bool,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        match self.b.truth(condition) {
            Operand::Const(0) => otherwise(self),
            Operand::Const(_) => then(self),
            truth @ Operand::Reg(_) => {
                let then = self.block(|this| {
                    this.b.assume(truth, 1);
                    then(this);
                });
                let otherwise = self.block(|this| {
                    this.b.assume(truth, 0);
                    this.b.assume(condition, 0);
                    otherwise(this);
                });
                self.b.push_if(truth, [then, otherwise], rare);
            }
        }
    }

    fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        self.branch(condition, false, then, |_| {});
    }

    fn rarely(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        self.branch(condition, true, then, |_| {});
    }

    fn unless(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        self.branch(condition, false, |_| {}, then);
    }

    fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        let body = self.block(|this| {
            this.scope().repeats = true;
            body(this);
        });
        self.b.push(Stmt::Loop(body));
    }

    fn leave_if(&mut self, condition: Operand) {
        self.when(condition, |this| this.b.push(Stmt::Break));
    }

    fn call(&mut self, call: Call, arguments: &[Operand]) {
        for (index, &argument) in arguments.iter().enumerate() {
            self.b.push(Stmt::Store((self.program.arguments + index) as u32, argument));
        }
        self.routine.slots = self.routine.slots.max(self.program.arguments + arguments.len());
        self.b.push(Stmt::Call(self.routine.calls.len() as u32));
        self.routine.calls.push(call);
    }

    fn result(&mut self, index: u32) -> Operand {
        self.b.load(slot::RESULT + index)
    }

    /// Counts that a requirement applies. All that apply in one block share one counter.
    fn count(&mut self, tallied: Tallied) {
        let counter = self.scope().counter.unwrap_or_else(|| {
            self.routine.counters.push(Vec::new());
            let counter = self.routine.counters.len() as u32 - 1;
            self.b.push(Stmt::Count(counter));
            counter
        });
        self.scope().counter = Some(counter);
        self.routine.counters[counter as usize].push(tallied);
    }

    /// Runs `body` with a variable bound to `value`.
    fn with_variable<T>(&mut self, level: u8, value: &Value, body: impl FnOnce(&mut Self) -> T) -> T {
        let number = self.binding_numbers.get(value).copied().unwrap_or_else(|| {
            self.bindings.push(value.clone());
            self.binding_numbers.insert(value.clone(), self.bindings.len() as u32 - 1);
            self.bindings.len() as u32 - 1
        });
        let outer = std::mem::replace(&mut self.variables[usize::from(level)], number);
        let result = body(self);
        self.variables[usize::from(level)] = outer;
        result
    }

    fn type_of(&self, id: Id) -> Type {
        self.hir[id].ty
    }
}
