//! Finds device code that would miss a region's copy of a global.
//!
//! A global that is not declare target is defined on the device if a function there uses it. The
//! runtime does not know that definition, so a region that maps or captures the global gets another.

use std::collections::HashSet;

use crate::{
    ir::{Function, text},
    unit::{Root, Unit, variable_name},
};

pub(super) struct MappedGlobals<'a> {
    unit: &'a Unit,
    /// The symbols that a construct maps or captures.
    symbols: HashSet<&'a str>,
}

impl<'a> MappedGlobals<'a> {
    pub(super) fn of(unit: &'a Unit) -> Self {
        let maps = unit.sites.iter().flat_map(|site| &site.maps);
        let mapped = maps.filter_map(|map| match &map.path.root {
            Root::Variable { symbol, .. } => symbol.as_deref(),
            Root::This => None,
        });
        let captures = unit.entries().flat_map(|(_, region)| &region.captures);
        let captured = captures.filter_map(|capture| capture.symbol.as_deref());
        Self {
            unit,
            symbols: mapped.chain(captured).collect(),
        }
    }

    /// The name of a variable whose own definition the function uses, in place of a region's copy.
    pub(super) fn bypassed_by(&self, name: &str, function: &Function) -> Option<String> {
        let unit = self.unit;
        let used = function.body.iter().flat_map(|line| text::symbols(line));
        let mut undeclared = used.filter(|symbol| {
            let global = unit.module.globals.get(&**symbol);
            global.is_some_and(|own| !own.constant && own.initializer.is_some())
                && !unit.declared.contains_key(&**symbol)
        });
        // The front end does not capture a global that only a lambda in the region uses.
        let is_lambda = name.starts_with("_ZZ") && name.contains("cl");
        let is_in_region = |symbol: &str| {
            let (variable, program) = (variable_name(symbol), &unit.program);
            let regions = unit
                .entries()
                .map(|own| &program.constructs[own.0.construct]);
            let mut names = regions.flat_map(|region| program.names_in(region));
            !symbol.starts_with("_ZZ") && names.any(|(own, _)| own == variable)
        };
        let found =
            undeclared.find(|own| self.symbols.contains(&**own) || is_lambda && is_in_region(own));
        found.map(|symbol| variable_name(&symbol))
    }
}
