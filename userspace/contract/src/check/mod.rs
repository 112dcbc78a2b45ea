//! From syntax trees to checked contracts.

mod call;
mod detail;
mod expression;
mod handler;
mod message;
mod names;
mod obligation;
mod operator;
mod part;
mod probe;
mod requirement;
mod scope;
mod state;

use foldhash::HashMap;
use indexmap::IndexMap;

pub use names::{Env, Symbol};
pub use part::{Parameters, is_parameter};
pub use scope::{Binding, ScopeId};

use crate::coverage::Decisions;
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{Args, Hir, Id, MessageId, Op, Type, Words};
use crate::place::{Place, items};
use crate::source::{Sources, Span};
use crate::syntax::ast::{self, Item};

/// How many nodes one declaration or rule may have once its functions are expanded.
const MAX_NODES: u32 = 50_000;
const MAX_DEPTH: u32 = 200;
/// How many all of them may have together.
const MAX_ALL_NODES: u32 = 10_000_000;
/// Checking ends at this many mistakes. Some may be one mistake, met again.
const MAX_MISTAKES: usize = 100;
const NODES_AN_ITEM: usize = 16;

/// A function, its caller's event and level, and its arguments.
type Invocation = (usize, Option<Id>, u8, Args);

pub struct Checker<'a> {
    pub hir: Hir,
    pub sources: &'a Sources,
    /// The decisions to put probes on, if coverage is measured.
    pub decisions: Option<Decisions>,
    pub scopes: scope::Scopes<'a>,
    /// What is legal, but cannot have been meant.
    pub slips: IndexMap<Span, Diagnostic>,
    files: &'a [ast::File],
    /// An item that takes the place of one in the files.
    substitute: Option<(Place, &'a Item)>,
    declared: Vec<names::Declared<'a>>,
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
    written_messages: HashMap<MessageId, (usize, &'a ast::Message)>,
    /// The profile's values for parameters, by `protocol.name`.
    overrides: &'a HashMap<String, ast::Expr>,
    /// Whether constants keep showing which parameters they depend on.
    open_parameters: bool,
    /// For each table, the requirements that always hold of its entries.
    invariants: HashMap<usize, Vec<requirement::Written<'a>>>,
    /// The value of each call, and how many nodes that took.
    expansions: HashMap<Invocation, (Id, u32)>,
    /// The `old(...)` values of the rule being checked, where they are allowed.
    old: Option<Vec<Id>>,
    frozen: u32,
    depth: u32,
    nodes: u32,
}

impl<'a> Checker<'a> {
    /// `items` is about how many will be checked.
    fn new(
        sources: &'a Sources,
        files: &'a [ast::File],
        overrides: &'a HashMap<String, ast::Expr>,
        items: usize,
    ) -> Self {
        Self {
            hir: Hir::with_room_for(NODES_AN_ITEM * items),
            sources,
            decisions: None,
            scopes: scope::Scopes::default(),
            slips: IndexMap::new(),
            files,
            substitute: None,
            declared: Vec::new(),
            by_name: HashMap::default(),
            written_messages: HashMap::default(),
            overrides,
            open_parameters: false,
            invariants: HashMap::default(),
            expansions: HashMap::default(),
            old: None,
            frozen: 0,
            depth: 0,
            nodes: 0,
        }
    }

    /// For files that have passed [`Self::run`]. Each name but a message's is checked when it is first needed.
    pub fn lazy(sources: &'a Sources, files: &'a [ast::File], overrides: &'a HashMap<String, ast::Expr>) -> Self {
        let mut checker = Self::new(sources, files, overrides, items(files).count());
        checker.declare_built_ins();
        for file in 0..files.len() {
            checker.declare(file).expect("the files have been checked");
        }
        checker.define_messages();
        checker
    }

    /// Checks everything, and reports the first mistake in each declaration and rule.
    pub fn run(
        sources: &'a Sources,
        files: &'a [ast::File],
        overrides: &'a HashMap<String, ast::Expr>,
    ) -> std::result::Result<Self, Vec<Diagnostic>> {
        Self::run_probed(sources, files, overrides, None)
    }

    pub fn run_probed(
        sources: &'a Sources,
        files: &'a [ast::File],
        overrides: &'a HashMap<String, ast::Expr>,
        decisions: Option<Decisions>,
    ) -> std::result::Result<Self, Vec<Diagnostic>> {
        let mut checker = Self { decisions, ..Self::new(sources, files, overrides, items(files).count()) };
        let (mut errors, mut mistakes, mut all_nodes) = (Vec::new(), 0, 0);
        let mut attempt = |checker: &mut Self, work: &mut dyn FnMut(&mut Self) -> Result<()>| {
            if mistakes == MAX_MISTAKES || all_nodes > MAX_ALL_NODES {
                return;
            }
            (checker.nodes, checker.old) = (0, None);
            if let Err(error) = work(checker) {
                mistakes += 1;
                if errors.len() < 20 && !errors.iter().any(|earlier: &Diagnostic| earlier.span == error.span) {
                    errors.push(error);
                }
            }
            all_nodes += checker.nodes;
            if all_nodes > MAX_ALL_NODES {
                let message =
                    format!("the contracts have over {MAX_ALL_NODES} terms once their functions are expanded");
                errors.push(Diagnostic::unplaced(message).help("load fewer at a time"));
            }
        };

        checker.declare_built_ins();
        for file in 0..files.len() {
            attempt(&mut checker, &mut |checker| checker.declare(file));
        }
        for index in 0..checker.declared.len() {
            attempt(&mut checker, &mut |checker| checker.check_declared(index));
        }
        let mut ids = HashMap::default();
        for ((file, _), item) in items(files) {
            if let Item::Requirement(requirement) = item {
                attempt(&mut checker, &mut |checker| checker.requirement(file, requirement, &mut ids));
            }
        }
        for ((file, _), item) in items(files) {
            if let Item::Handler(handler) = item {
                attempt(&mut checker, &mut |checker| checker.handler(file, handler));
            }
        }
        if errors.is_empty() { Ok(checker) } else { Err(errors) }
    }

    pub fn slip(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.slips.insert(span, Diagnostic::at(span, message).help(help));
    }

    /// Starts a new allowance of nodes, for work done after [`Self::run`].
    pub fn reset_budget(&mut self) {
        self.nodes = 0;
    }

    /// Guards every recursion, so that no contract can exhaust the stack or take exponential time.
    pub fn bounded<T>(&mut self, span: Span, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nodes += 1;
        if self.depth == MAX_DEPTH || self.nodes > MAX_NODES {
            return Err(too_large(span));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Checks an expression whose value is known now.
    pub fn constant(&mut self, env: &Env<'a>, expr: &ast::Expr) -> Result<(Type, Words)> {
        let id = self.expression(env, expr)?;
        let ty = self.hir[id].ty;
        let value = if ty.is_plain() && self.hir[id].free == 0 { crate::lower::constant(&self.hir, id) } else { None };
        value.map(|words| (ty, words)).ok_or_else(|| {
            Diagnostic::at(expr.span, "this must be a constant").help("use numbers, addresses, `const`s and `param`s")
        })
    }

    pub fn constant_of(&mut self, env: &Env<'a>, expr: &ast::Expr, ty: Type) -> Result<Words> {
        let (found, words) = self.constant(env, expr)?;
        let id = self.hir.node(Op::Const(words), found, &[]);
        self.coerce(id, ty, expr.span)?;
        Ok(words)
    }

    /// A constant number from 1 to `most`.
    fn amount(&mut self, env: &Env<'a>, expr: &ast::Expr, most: u64) -> Result<u64> {
        let [amount, ..] = self.constant_of(env, expr, Type::Int)?;
        if !(1..=most).contains(&amount) {
            return Err(Diagnostic::at(expr.span, format!("this must be from 1 to {most}")));
        }
        Ok(amount)
    }

    pub fn describe(&self, ty: Type) -> String {
        let message = |message: usize| &self.hir.messages[message].name;
        match ty {
            Type::Message(id) => format!("a `{}` message", message(id)),
            Type::List(id) => format!("a list of `{}`", message(id)),
            Type::Entry(table) => format!("an entry of `{}`", self.hir.tables[table].name),
            Type::Bool => "a condition".into(),
            Type::Int | Type::Wide => "a number".into(),
            Type::Serial(bits) => format!("a {bits}-bit serial number"),
            Type::Address => "an address".into(),
            Type::Prefix => "a prefix".into(),
            Type::Mac => "a MAC address".into(),
            Type::Duration => "a duration".into(),
            Type::Time => "a time".into(),
            Type::Bytes => "bytes".into(),
            Type::Set(..) => "a set".into(),
            Type::States(_) => "a machine".into(),
            Type::Timer(_) => "a timer".into(),
            Type::Expiry(_) => "a timer's expiry".into(),
            Type::Nodes(_) => "a set of nodes".into(),
            Type::Side => "`sender` or `receiver`".into(),
        }
    }

    fn mismatch(&self, span: Span, wanted: &str, found: Id) -> Diagnostic {
        Diagnostic::at(span, format!("expected {wanted}, found {}", self.describe(self.hir[found].ty)))
    }
}

fn too_large(span: Span) -> Diagnostic {
    Diagnostic::at(span, "this is too large once its functions are expanded")
        .help(format!("the limits are {MAX_NODES} terms and {MAX_DEPTH} levels; split the rule"))
}
