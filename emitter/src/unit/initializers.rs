//! Ties each dynamic initializer to the variable that it is for.

use std::collections::HashSet;

use super::declared::is_nameable;
use crate::ir::{Call, Definitions, Function, Instruction, Module, Operand, text};

/// The prefix of the function that the front end writes to initialize one variable.
const INITIALIZER: &str = "__cxx_global_var_init";

/// A call of `__cxa_atexit`.
#[derive(Clone, Debug)]
pub(crate) struct Registration {
    pub(crate) destructor: String,
    pub(crate) argument: String,
}

impl Registration {
    pub(crate) fn on(line: &str) -> Option<Self> {
        let call = Call::to("__cxa_atexit", line)?;
        Some(Self {
            destructor: call.value(0)?.into(),
            argument: call.value(1)?.into(),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Initializer {
    pub(crate) function: String,
    pub(crate) variable: String,
    /// Whether it does more than register destructors.
    pub(crate) constructs: bool,
    pub(crate) destructors: Vec<Registration>,
}

pub(super) fn find(module: &Module) -> Vec<Initializer> {
    let constructors = module
        .array("llvm.global_ctors")
        .into_iter()
        .filter_map(|element| text::symbols(element).next());
    let names = constructors.flat_map(|name| {
        let body = module
            .functions
            .get(&*name)
            .into_iter()
            .flat_map(|function| &function.body);
        let called = body
            .filter_map(|line| Call::to(INITIALIZER, line))
            .map(|call| call.callee);
        called.chain(name.starts_with(INITIALIZER).then_some(name))
    });
    let mut claimed = HashSet::new();
    let initializers = names.filter_map(|name| {
        let function = module.functions.get(&*name)?;
        let variable = initialized(module, function, &claimed)?;
        claimed.insert(variable.clone());
        let destructors = function
            .body
            .iter()
            .filter_map(|line| Registration::on(line))
            .collect();
        Some(Initializer {
            function: name.into(),
            variable,
            constructs: constructs(function),
            destructors,
        })
    });
    initializers.collect()
}

fn constructs(function: &Function) -> bool {
    let bookkeeping = |line: &str| {
        ["@__cxa_atexit", "@_ZGV", "@llvm.invariant"]
            .iter()
            .any(|word| line.contains(word))
    };
    function.body.iter().any(|line| {
        matches!(Instruction::parse(line).opcode, "call" | "invoke" | "store") && !bookkeeping(line)
    })
}

/// The variable that the function initializes, which is the last one that it writes.
fn initialized(module: &Module, function: &Function, claimed: &HashSet<String>) -> Option<String> {
    let definitions = Definitions::of(&function.body);
    let is_candidate = |name: &str| {
        let defined = module
            .globals
            .get(name)
            .is_some_and(|global| global.initializer.is_some());
        defined && is_nameable(name)
    };
    let unclaimed = |text: &str| {
        text::symbols(text)
            .find(|name| is_candidate(name) && !claimed.contains(&**name))
            .map(String::from)
    };
    // A loop over an array uses a phi, whose first value is the array.
    let target = |address: &str| {
        let base = definitions.base_address(address);
        unclaimed(
            definitions
                .get(base)
                .filter(|phi| phi.opcode == "phi")
                .map_or(base, |phi| phi.rest),
        )
    };
    let written = function.body.iter().rev().find_map(|line| {
        if let Some(Registration {
            destructor,
            argument,
        }) = Registration::on(line)
        {
            let helper = module
                .functions
                .get(&*text::decode(&destructor))
                .filter(|_| argument == "null");
            return helper.map_or_else(
                || unclaimed(&argument),
                |helper| helper.body.iter().find_map(|line| unclaimed(line)),
            );
        }
        let instruction = Instruction::parse(line);
        let first_argument = || {
            instruction
                .call()?
                .arguments
                .first()
                .map(|&Operand { value, .. }| value)
        };
        target(
            instruction
                .accessed()
                .filter(|_| instruction.opcode == "store")
                .or_else(first_argument)?,
        )
    });
    written.or_else(|| function.body.iter().find_map(|line| unclaimed(line)))
}
