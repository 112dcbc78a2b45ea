//! Says which rows the constraints allow: by evaluation for a whole row, and with a SAT solver for part of one.

use std::cmp::Reverse;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use fastrand::Rng;
use foldhash::HashSet;
use itertools::Itertools;

use super::formula::Formula;
use super::{Cell, MAX_STRENGTH, Row, Symbol, write};
use crate::{Error, Result, below};

/// What the questions that must be answered may take together.
const MAX_CONFLICTS: u64 = 150_000;
const MAX_WORK: u64 = 8_000_000_000;
/// What a question may take whose answer would only save rows.
const CONFLICTS_PER_TRY: u64 = 100;
/// The cost of the solver's steps, in the searches' units of work.
const PROPAGATION: u64 = 25;
const CONFLICT: u64 = 5_000;

struct ConflictsLeft(u64);

impl Callbacks for ConflictsLeft {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.0 = self.0.saturating_sub(matches!(kind, ClauseKind::Learnt).into());
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

#[derive(Clone)]
struct Constraint<'a> {
    formula: &'a Formula,
    /// The work of evaluating it.
    cost: u64,
    /// The columns that it names. Where they are more than a tuple has, the rest are left out.
    columns: Vec<usize>,
}

pub struct Oracle<'a> {
    /// For each column, the constraints that name it.
    constraints: Vec<Vec<Constraint<'a>>>,
    solver: Solver<ConflictsLeft>,
    /// A literal for each symbol of each constrained column.
    literals: Vec<Vec<Lit>>,
    /// Cells that no row can hold together.
    clashes: HashSet<Vec<Cell>>,
    /// The allowed row that the solver found last.
    last_witness: Option<Row>,
    proof_conflicts: u64,
    proof_work: u64,
    /// All the work done so far.
    pub work: u64,
}

impl<'a> Oracle<'a> {
    pub fn new(levels: &[usize], constraints: &'a [Formula]) -> Self {
        let mut oracle = Self {
            constraints: vec![Vec::new(); levels.len()],
            solver: Solver::new(SolverOpts::default(), ConflictsLeft(0)),
            literals: vec![Vec::new(); levels.len()],
            clashes: HashSet::default(),
            last_witness: None,
            proof_conflicts: 0,
            proof_work: 0,
            work: 0,
        };
        for formula in constraints {
            let terms = formula.columns();
            let columns = terms.iter().copied().unique().take(MAX_STRENGTH + 1).collect();
            let constraint = Constraint { formula, cost: 3 * terms.len() as u64, columns };
            for column in terms.into_iter().unique() {
                oracle.constraints[column].push(constraint.clone());
                if oracle.literals[column].is_empty() {
                    oracle.literals[column] = oracle.exactly_one(levels[column]);
                }
            }
            let holds = oracle.encode(formula);
            oracle.require(vec![holds]);
        }
        oracle
    }

    /// Whether a row that was allowed still is, after a change in this column.
    pub fn allows(&mut self, row: &[Symbol], changed: usize) -> bool {
        self.constraints[changed].iter().all(|constraint| {
            self.work += constraint.cost;
            constraint.formula.holds(row)
        })
    }

    /// Makes `row` an allowed one that holds the tuple, or proves that there is none.
    pub fn witness(&mut self, row: &mut Row, tuple: &[Cell]) -> Result<bool> {
        let bound = self.constrained(tuple.iter().copied());
        if bound.iter().copied().powerset().any(|part| self.clashes.contains(&part)) {
            return Ok(false);
        }
        let work = self.work;
        let answer = self.evaluate(row, tuple).or_else(|| self.prove(row, tuple, &bound));
        self.proof_work += self.work - work;
        answer.filter(|_| self.proof_work <= MAX_WORK).ok_or_else(|| {
            let message = "the constraints are too hard: the solver reached its limit before it knew what they allow";
            Error::Unsuitable(message.into())
        })
    }

    /// Answers without the solver if the tuple fits into the last witness, or breaks a constraint by itself.
    fn evaluate(&mut self, row: &mut Row, tuple: &[Cell]) -> Option<bool> {
        row.clone_from(self.last_witness.as_ref()?);
        write(row, tuple);
        let mut answer = Some(true);
        for Constraint { formula, cost, columns } in tuple.iter().flat_map(|&(column, _)| &self.constraints[column]) {
            let named = tuple.iter().copied().filter(|(column, _)| columns.contains(column));
            let is_decided = named.clone().count() == columns.len();
            self.work += if is_decided || answer.is_some() { *cost } else { 3 };
            if is_decided && !formula.holds(row) {
                self.clashes.insert(named.collect());
                return Some(false);
            }
            answer = answer.filter(|_| is_decided || formula.holds(row));
        }
        answer
    }

    /// `bound` is the part of the tuple that constraints name.
    fn prove(&mut self, row: &mut Row, tuple: &[Cell], bound: &[Cell]) -> Option<bool> {
        let conflicts = self.solver.num_conflicts();
        let answer = self.solve(bound, MAX_CONFLICTS.saturating_sub(self.proof_conflicts));
        self.proof_conflicts += self.solver.num_conflicts() - conflicts;
        if answer == lbool::TRUE {
            self.read_into(row, tuple);
            self.last_witness = Some(row.clone());
        } else if answer == lbool::FALSE {
            self.clashes.insert(bound.iter().copied().filter(|&cell| self.blames(cell)).collect());
        }
        (answer != lbool::UNDEF).then_some(answer == lbool::TRUE)
    }

    /// Tries briefly to make `row` an allowed one that holds the `fixed` cells, and as many `liked` ones as is easy.
    pub fn adjust(&mut self, row: &mut Row, fixed: &[Cell], liked: &[Cell], rng: &mut Rng) -> bool {
        let mut bound = self.constrained(fixed.iter().copied());
        let kept = bound.len();
        bound.extend(self.constrained(liked.iter().copied()));
        loop {
            let answer = self.solve(&bound, CONFLICTS_PER_TRY);
            if answer == lbool::TRUE {
                self.read_into(row, fixed);
                return true;
            }
            let blamed = (kept..bound.len()).filter(|&index| self.blames(bound[index])).collect_vec();
            if answer == lbool::UNDEF || blamed.is_empty() {
                return false;
            }
            bound.swap_remove(blamed[below(rng, blamed.len())]);
        }
    }

    fn constrained(&self, cells: impl Iterator<Item = Cell>) -> Vec<Cell> {
        cells.filter(|&(column, _)| !self.literals[column].is_empty()).collect()
    }

    fn literal(&self, (column, symbol): Cell) -> Lit {
        self.literals[column][usize::from(symbol)]
    }

    fn blames(&self, cell: Cell) -> bool {
        self.solver.unsat_core_contains_var(self.literal(cell).var())
    }

    fn solve(&mut self, cells: &[Cell], conflicts: u64) -> lbool {
        let spent = |solver: &Solver<_>| solver.num_propagations() * PROPAGATION + solver.num_conflicts() * CONFLICT;
        let assumptions = cells.iter().map(|&cell| self.literal(cell)).collect_vec();
        let before = spent(&self.solver);
        self.solver.cb_mut().0 = conflicts;
        let answer = self.solver.solve_limited(&assumptions);
        self.work += spent(&self.solver) - before + 200;
        answer
    }

    fn read_into(&self, row: &mut Row, fixed: &[Cell]) {
        for (cell, literals) in row.iter_mut().zip(&self.literals) {
            if let Some(symbol) = literals.iter().position(|&literal| self.solver.value_lit(literal) == lbool::TRUE) {
                *cell = symbol as Symbol;
            }
        }
        write(row, fixed);
    }

    fn require(&mut self, mut clause: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut clause);
    }

    fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    fn exactly_one(&mut self, count: usize) -> Vec<Lit> {
        let literals = (0..count).map(|_| self.fresh()).collect_vec();
        self.require(literals.clone());
        if count <= 16 {
            literals.iter().tuple_combinations().for_each(|(&one, &other)| self.require(vec![!one, !other]));
        } else {
            let several = self.several(&literals);
            self.require(vec![!several]);
        }
        literals
    }

    /// A literal that is true exactly when the formula is.
    fn encode(&mut self, formula: &Formula) -> Lit {
        let mut each = |parts: &[Formula]| parts.iter().map(|part| self.encode(part)).collect_vec();
        match formula {
            Formula::In(column, marked) => {
                // A column holds exactly one symbol, so the shorter of the two lists will do.
                let few = 2 * marked.iter().filter(|&&mark| mark).count() <= marked.len();
                let listed = marked.iter().positions(|&mark| mark == few).map(|symbol| self.literals[*column][symbol]);
                let any = self.any(&listed.collect_vec());
                if few { any } else { !any }
            }
            Formula::Below(sides) => self.below(sides),
            Formula::Not(inner) => !self.encode(inner),
            Formula::All(parts) => {
                let failures = each(parts).into_iter().map(|part| !part).collect_vec();
                !self.any(&failures)
            }
            Formula::Any(parts) => {
                let parts = each(parts);
                self.any(&parts)
            }
            Formula::AtMostOne(parts) => {
                let parts = each(parts);
                !self.several(&parts)
            }
        }
    }

    /// Goes down the ranks, with a literal for "the second column ranks higher than this", so that its size is linear.
    fn below(&mut self, sides: &[(usize, Vec<usize>); 2]) -> Lit {
        let ranked = |side: usize| {
            let (column, ranks) = &sides[side];
            ranks.iter().zip(&self.literals[*column]).map(move |(&rank, &literal)| (Reverse(rank), side, literal))
        };
        let symbols = ranked(0).chain(ranked(1)).sorted();
        let (mut higher, mut ways) = (self.any(&[]), Vec::new());
        for (_, side, literal) in symbols {
            if side == 0 {
                ways.push(!self.any(&[!literal, !higher]));
            } else {
                higher = self.any(&[higher, literal]);
            }
        }
        self.any(&ways)
    }

    fn any(&mut self, parts: &[Lit]) -> Lit {
        if let [only] = parts {
            return *only;
        }
        let any = self.fresh();
        self.require([parts, &[!any]].concat());
        for &part in parts {
            self.require(vec![!part, any]);
        }
        any
    }

    fn several(&mut self, parts: &[Lit]) -> Lit {
        let mut earlier = self.any(&[]);
        let mut repeats = Vec::new();
        for &part in parts {
            repeats.push(!self.any(&[!earlier, !part]));
            earlier = self.any(&[earlier, part]);
        }
        self.any(&repeats)
    }
}
