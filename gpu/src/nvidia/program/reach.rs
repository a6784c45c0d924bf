//! What each kernel reaches through calls, addresses and initializers.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{ExternalUse, Program, SOFT_STACKS, STAND_IN_PREFIX, link::Symbol};
use crate::nvidia::ptx::Space;

/// The symbols that each definition names. The library's functions come after these, and name none.
#[derive(Default)]
pub(super) struct Uses<'t> {
    pub(super) of_variables: Vec<Vec<Symbol<'t>>>,
    pub(super) of_functions: Vec<Vec<Symbol<'t>>>,
}

fn kernels(program: &Program) -> impl Iterator<Item = u32> {
    let functions = (0..).zip(&program.functions);
    functions.filter_map(|(index, own)| own.is_kernel.then_some(index))
}

impl<'t> Uses<'t> {
    fn of(&self, symbol: Symbol<'t>) -> &[Symbol<'t>] {
        let listed = match symbol {
            Symbol::Variable(index) => self.of_variables.get(index as usize),
            Symbol::Function(index) => self.of_functions.get(index as usize),
            Symbol::Undefined(_) => None,
        };
        listed.map_or(&[], Vec::as_slice)
    }

    fn reached_from(&self, mut pending: Vec<Symbol<'t>>) -> FxHashSet<Symbol<'t>> {
        let mut reached = FxHashSet::from_iter(pending.iter().copied());
        while let Some(symbol) = pending.pop() {
            pending.extend(self.of(symbol).iter().filter(|used| reached.insert(**used)));
        }
        reached
    }

    /// Each has one of its users, and a reached one if there is any.
    pub(super) fn of_externals(&self, program: &Program) -> Vec<ExternalUse> {
        let variables = (0..self.of_variables.len() as u32).map(Symbol::Variable);
        let functions = (0..self.of_functions.len() as u32).map(Symbol::Function);
        let roots = variables
            .clone()
            .chain(kernels(program).map(Symbol::Function));
        let reached = self.reached_from(roots.collect());
        let name = |symbol| match symbol {
            Symbol::Variable(index) => program.variables[index as usize].name.as_str(),
            Symbol::Function(index) => &program.functions[index as usize].name,
            Symbol::Undefined(name) => name,
        };
        let mut found = BTreeMap::<_, ExternalUse>::new();
        for user in functions.chain(variables) {
            for &used in self.of(user) {
                let is_simulated = match used {
                    Symbol::Undefined(_) => false,
                    Symbol::Function(index) if index as usize >= self.of_functions.len() => true,
                    _ => continue,
                };
                let is_reached = reached.contains(&user);
                if found
                    .get(name(used))
                    .is_none_or(|known| is_reached && !known.is_reached)
                {
                    let own = ExternalUse {
                        name: name(used).into(),
                        user: name(user).into(),
                        is_reached,
                        is_simulated,
                    };
                    found.insert(name(used), own);
                }
            }
        }
        found.into_values().collect()
    }

    pub(super) fn describe_kernels(&self, program: &mut Program) {
        for kernel in Vec::from_iter(kernels(program)) {
            let reached = self.reached_from(vec![Symbol::Function(kernel)]);
            let variables = reached.into_iter().filter_map(|symbol| match symbol {
                Symbol::Variable(index) => Some(&program.variables[index as usize]),
                _ => None,
            });
            let shared = Vec::from_iter(variables.filter(|own| {
                own.space == Space::Shared && !own.name.starts_with(STAND_IN_PREFIX)
            }));
            let kernel = &mut program.functions[kernel as usize];
            kernel.shared_bytes = shared.iter().map(|own| own.bytes).sum();
            kernel.has_soft_stack = shared.iter().any(|own| own.name == SOFT_STACKS);
        }
    }
}
