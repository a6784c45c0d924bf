//! Finds the globals that a task in a region uses without capturing them.
//!
//! The front end captures a global in a task only if a clause names it. Otherwise the task uses the
//! symbol itself, and not the copy that the region has mapped.

use super::{
    names::variable_name,
    outlined::{is_outlined, with_outlined},
};
use crate::{
    directive::marker,
    ir::{Call, Module, text},
};

/// The index of each marked task, with the name in the source of each such variable.
pub(crate) fn uncaptured_globals(module: &Module) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    if !module.has_symbol(marker::TASK) {
        return found;
    }
    for function in module.functions.values() {
        for (at, line) in function.body.iter().enumerate() {
            let Some(task) = Call::to(marker::TASK, line).and_then(|call| call.integer(0)) else {
                continue;
            };
            let mut later = function.body[at..]
                .iter()
                .flat_map(|own| text::symbols(own));
            let entry = later.find(|symbol| is_outlined(symbol)).unwrap_or_default();
            let lines = with_outlined(module, &entry)
                .into_iter()
                .flat_map(|(_, own)| &own.body);
            let variables = lines.flat_map(|own| text::symbols(own)).filter(|symbol| {
                let global = module.globals.get(&**symbol);
                global.is_some_and(|own| !own.constant && !own.is_thread_local())
            });
            found.extend(variables.map(|symbol| (task as usize, variable_name(&symbol))));
        }
    }
    found
}
