//! The syntax tree.

use std::net::IpAddr;

use wirejudge_model::Level;

use super::script::{Atom, Review, Step, Test};
use crate::program::{Scope, Stance};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub struct File {
    pub protocol: Name,
    pub uses: Vec<Name>,
    pub items: Vec<Item>,
    /// Where each item is written.
    pub extents: Vec<Span>,
    /// It comes before that of each test.
    pub preamble: Vec<Step>,
    pub tests: Vec<Test>,
    pub reviews: Vec<Review>,
    /// What is legal, but cannot have been meant.
    pub slips: Vec<crate::Diagnostic>,
}

#[derive(Debug)]
pub enum Item {
    Declaration(Name, Declaration),
    Handler(Handler),
    Requirement(Box<Requirement>),
}

#[derive(Debug)]
pub enum Declaration {
    Const(Expr),
    /// A set of nodes has no default: only a profile gives it.
    Parameter(Option<Expr>),
    Function(Function),
    Message(Message),
    State(State),
    Machine(Machine),
    Timer(Keying),
    Trait {
        explanation: String,
        means_loss: bool,
    },
    Packet(Expr),
    Atom(Atom),
}

#[derive(Debug)]
pub struct Function {
    pub parameters: Vec<(Name, Option<Name>)>,
    pub body: Expr,
}

/// As in `u16` or `set<mac, 8>`.
#[derive(Debug)]
pub struct TypeName {
    pub name: Name,
    pub element: Option<Name>,
    pub capacity: Option<Expr>,
}

#[derive(Debug)]
pub struct Message {
    pub parent: Option<Name>,
    pub when: Option<Expr>,
    pub size: Option<Expr>,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub struct Field {
    pub name: Name,
    /// `None` for a derived field, whose expression is `value`.
    pub ty: Option<TypeName>,
    pub size: Option<Expr>,
    pub when: Option<Expr>,
    pub linked_by: Option<Name>,
    pub shown: bool,
    /// What the packet builder puts here unless told otherwise.
    pub value: Option<Expr>,
}

/// How the entries of a table or the instances of a timer are told apart.
#[derive(Debug)]
pub struct Keying {
    pub scope: Scope,
    pub sided: bool,
    pub keys: Vec<(Name, Name)>,
    pub capacity: Option<Expr>,
}

#[derive(Debug)]
pub struct State {
    pub keying: Keying,
    pub lifetime: Expr,
    pub fields: Vec<(Name, TypeName)>,
}

#[derive(Debug)]
pub struct Machine {
    pub states: Vec<Name>,
    pub transitions: Vec<Transition>,
}

#[derive(Debug)]
pub struct Transition {
    pub cause: Cause,
    /// Empty for `any`.
    pub from: Vec<Name>,
    pub to: Vec<Name>,
}

#[derive(Debug)]
pub enum Cause {
    Input(Name),
    Output(Name),
    Hidden(Option<Expr>),
}

#[derive(Debug)]
pub struct Trigger {
    pub moment: Moment,
    pub sources: Vec<Name>,
    pub variable: Name,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// `on`: with the state as it was before the message.
    On,
    /// `after`: once the handlers have run.
    After,
    /// `always`: on each changed entry of a table.
    Always,
}

#[derive(Debug)]
pub enum Clause {
    When(Expr),
    Let(Name, Expr),
    For(Binder),
}

/// As in `prefix_information p in a.options`.
#[derive(Debug)]
pub struct Binder {
    pub message: Option<Name>,
    pub variable: Name,
    pub collection: Expr,
}

#[derive(Debug)]
pub struct Handler {
    pub trigger: Trigger,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub enum Statement {
    Let(Name, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Binder, Vec<Statement>),
    Assign(Expr, Option<Operator>, Expr),
    Step(Expr, Name),
    Forget(Expr),
    Start(Expr, Expr),
    Cancel(Expr),
    Note(Name),
}

#[derive(Debug)]
pub struct Requirement {
    pub span: Span,
    pub level: Level,
    pub id: Name,
    pub rfc: Option<u32>,
    pub section: String,
    pub role: Option<Name>,
    pub essential: bool,
    pub subjects_only: bool,
    pub sentence: String,
    pub trigger: Trigger,
    pub obligation: Option<Obligation>,
    pub ensures: Vec<Ensure>,
    pub cases: Vec<Case>,
    pub examples: Vec<Example>,
}

#[derive(Debug)]
pub struct Obligation {
    pub span: Span,
    pub stance: Stance,
    pub reaction: Option<Pattern>,
    pub scope: Scope,
    pub anywhere: bool,
    pub from: Option<Expr>,
    pub after: Option<Expr>,
    pub within: Expr,
    pub times: Option<Expr>,
    pub description: Option<Span>,
    pub unless: Vec<Pattern>,
}

#[derive(Debug)]
pub struct Pattern {
    pub message: Name,
    pub variable: Name,
    pub matching: Option<Expr>,
}

#[derive(Debug)]
pub struct Ensure {
    pub condition: Expr,
    /// The inside of a text with `{expression}` holes.
    pub detail: Option<Span>,
}

#[derive(Debug)]
pub struct Case {
    pub name: Name,
    /// `None` for `otherwise`.
    pub when: Option<Expr>,
    pub ensures: Vec<Ensure>,
}

#[derive(Debug)]
pub struct Example {
    pub span: Span,
    pub outcome: Outcome,
    pub steps: Vec<ExampleStep>,
}

/// What an example says will happen to its requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Outcome {
    /// It passes, and no requirement at all fails.
    Passes,
    Fails,
    /// It is inconclusive, and does not fail.
    Doubts,
    /// It gives no verdict.
    Ignores,
}

#[derive(Debug)]
pub enum ExampleStep {
    Subject(Expr),
    Given(Name, Expr),
    Wait(Expr),
    Gap,
    /// A trait, and whether the example shows it.
    Noted(Name, bool),
    Send(Expr),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
    pub height: u32,
}

impl Expr {
    /// The two ends of `a .. b`; a single value is both.
    pub fn ends(&self) -> (&Self, &Self) {
        match &*self.kind {
            ExprKind::Range(first, last) => (first, last),
            _ => (self, self),
        }
    }

    pub fn takes_a_size(&self) -> bool {
        match &*self.kind {
            ExprKind::Call(name, arguments) => {
                name.text == "size" || arguments.iter().any(|it| it.value.takes_a_size())
            }
            ExprKind::Binary(_, a, b) | ExprKind::If(_, a, b) => a.takes_a_size() || b.takes_a_size(),
            _ => false,
        }
    }
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Literal),
    Text(String),
    Name(Name),
    Field(Expr, Name),
    Index(Expr, Vec<Expr>),
    Call(Name, Vec<Argument>),
    Not(Expr),
    Binary(Operator, Expr, Expr),
    Is(Expr, Name),
    Range(Expr, Expr),
    /// `(a, b)` or `[a, b]`.
    List(Vec<Expr>),
    If(Expr, Expr, Expr),
    Quantified(Quantifier, Box<Binder>, Expr),
}

/// Arguments have labels, such as `ipv6.hop_limit:`, only where a packet is built.
#[derive(Debug)]
pub struct Argument {
    pub label: Option<Label>,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Label {
    pub message: Option<Name>,
    pub field: Name,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Int(u64),
    Duration(u64),
    Address(IpAddr),
    Prefix(ipnet::IpNet),
    Mac(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Quantifier {
    All,
    Any,
    Count,
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Operator {
    Implies,
    Or,
    And,
    In,
    #[strum(serialize = "==")]
    Equal,
    #[strum(serialize = "!=")]
    NotEqual,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    AtLeast,
    #[strum(serialize = "|")]
    BitOr,
    #[strum(serialize = "^")]
    BitXor,
    #[strum(serialize = "&")]
    BitAnd,
    #[strum(serialize = "<<")]
    ShiftLeft,
    #[strum(serialize = ">>")]
    ShiftRight,
    #[strum(serialize = "+")]
    Add,
    #[strum(serialize = "-")]
    Subtract,
    #[strum(serialize = "*")]
    Multiply,
    #[strum(serialize = "/")]
    Divide,
    #[strum(serialize = "%")]
    Remainder,
}
