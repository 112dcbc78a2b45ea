//! Checks a few items of a library that is known to be sound, and only the declarations that they need.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::{Checker, Env};
use crate::diagnostic::Result;
use crate::hir::{Id, Op};
use crate::place::Place;
use crate::source::{Sources, Span};
use crate::syntax::ast::{self, Declaration, Expr, Item, Name};

/// The values of parameters.
#[derive(Clone, Copy)]
pub enum Parameters<'a> {
    /// A profile's, by `protocol.name`, or else their defaults.
    Given(&'a HashMap<String, ast::Expr>),
    /// Any that a profile may give. Each parameter is its default, frozen under a number of its own.
    Open,
}

static NO_OVERRIDES: LazyLock<HashMap<String, ast::Expr>> = LazyLock::new(HashMap::default);

const FIRST_PARAMETER: u32 = 1 << 31;

/// Whether an [`Op::Frozen`] with this number is an open parameter.
pub fn is_parameter(number: u32) -> bool {
    number >= FIRST_PARAMETER
}

impl<'a> Checker<'a> {
    /// The items come in the order of [`Self::run`]: declarations, requirements, handlers.
    pub fn run_part(
        sources: &'a Sources,
        files: &'a [ast::File],
        substitute: Option<(Place, &'a Item)>,
        parameters: Parameters<'a>,
        items: impl IntoIterator<Item = Place>,
    ) -> Result<Self> {
        let items: Vec<Place> = items.into_iter().collect();
        let (open_parameters, overrides) = match parameters {
            Parameters::Given(overrides) => (false, overrides),
            Parameters::Open => (true, &*NO_OVERRIDES),
        };
        let mut checker = Self { substitute, open_parameters, ..Self::new(sources, files, overrides, items.len()) };
        checker.declare_built_ins();
        let visible = checker.reachable_protocols(&items);
        for (file, ast) in files.iter().enumerate() {
            if visible.contains(&*ast.protocol.text) {
                checker.declare(file)?;
            }
        }
        let mut ids = HashMap::default();
        for place @ (file, _) in items {
            (checker.nodes, checker.old) = (0, None);
            match checker.item(place) {
                Item::Declaration(name, _) => checker.lookup(file, name).map(drop)?,
                Item::Requirement(requirement) => checker.requirement(file, requirement, &mut ids)?,
                Item::Handler(handler) => checker.handler(file, handler)?,
            }
        }
        Ok(checker)
    }

    pub(super) fn item(&self, place @ (file, index): Place) -> &'a Item {
        self.substitute.filter(|(own, _)| *own == place).map_or(&self.files[file].items[index], |(_, item)| item)
    }

    /// The protocols that these items see, those that they see in turn, and so on.
    fn reachable_protocols(&self, items: &[Place]) -> HashSet<&'a str> {
        let mut protocols = HashSet::default();
        let mut waiting: Vec<usize> = items.iter().map(|&(file, _)| file).collect();
        while let Some(file) = waiting.pop() {
            for protocol in self.visible_protocols(file).filter(|protocol| protocols.insert(*protocol)) {
                waiting.extend((0..self.files.len()).filter(|&other| self.files[other].protocol.text == protocol));
            }
        }
        protocols
    }

    /// A constant or a parameter, frozen unless it is the same under every profile.
    pub(super) fn open_constant(
        &mut self,
        file: usize,
        name: &Name,
        declaration: &Declaration,
        value: &Expr,
    ) -> Result<Id> {
        let env = Env::of_file(file);
        let (id, mut open) = (self.expression(&env, value)?, false);
        self.hir.walk(id, &mut |id| {
            open |= matches!(self.hir[id].op, Op::Frozen(_));
            !open
        });
        if !open && matches!(declaration, Declaration::Const(_)) {
            let (ty, words) = self.constant(&env, value)?;
            return Ok(self.hir.node(Op::Const(words), ty, &[]));
        }
        let number = FIRST_PARAMETER + self.namesakes(file, &name.text)[0] as u32;
        Ok(self.hir.node(Op::Frozen(number), self.hir[id].ty, &[id]))
    }

    /// The names of the declarations that something has referred to.
    pub fn used(&self) -> impl Iterator<Item = Span> {
        self.declared.iter().filter(|declared| declared.used).filter_map(|declared| Some(declared.written?.1.span))
    }
}
