//! Declare-target variables and their reference pointers.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Decoder, entry, reach};
use crate::{
    ir::{self, Global, Module, RowKind, Typed},
    model::Side,
};

impl<'a> Decoder<'_, 'a> {
    /// `reached` holds the user's symbols that device code reaches.
    pub(super) fn variables(&mut self, reached: &FxHashSet<&'a str>) -> ir::Result<()> {
        let module = self.module;
        let mut names = BTreeSet::new();
        for row in &self.rows {
            if let RowKind::Variable { name, .. } = row.kind {
                names.insert(name);
                if name.ends_with(ir::REFERENCE_SUFFIX) {
                    names.extend(module.global(name).into_iter().flat_map(Global::references));
                }
            }
        }
        let addresses = self.records.iter().filter_map(|record| record.address);
        names.extend(addresses.filter(|name| reach::is_users(module, name)));
        if self.side == Side::Device {
            // `device_type(nohost)` variables, static locals and implicit ones have no row.
            let rowless = module.globals.iter().filter(|global| {
                let name = global.symbol.name;
                let exported = global.is_defined() && global.symbol.linkage() == "external";
                (exported || reached.contains(name))
                    && reach::is_users(module, name)
                    && !global.symbol.has("alias")
                    && !name.starts_with("_ZT")
            });
            names.extend(rowless.map(|global| global.symbol.name));
        }
        let kept = kept(module);
        for global in names.into_iter().filter_map(|name| module.global(name)) {
            self.variable(global, kept.contains(global.symbol.name))?;
        }
        Ok(())
    }

    fn variable(&mut self, global: &Global<'a>, kept: bool) -> ir::Result<()> {
        let symbol = &global.symbol;
        let initializer = match self.module.initializer(global)? {
            Some(value) => self.constant(&Typed {
                ty: global.ty.clone(),
                value,
            })?,
            None => "none (declared only)".to_owned(),
        };
        let size = self
            .module
            .size_of(&global.ty)
            .map_or("unknown".to_owned(), |size| size.to_string());
        let mut properties = vec![
            ("size", size),
            ("linkage", symbol.linkage().to_owned()),
            ("visibility", symbol.visibility().to_owned()),
            ("initializer", initializer),
        ];
        let marks = [
            ("constant", symbol.has("constant")),
            (
                "thread-local",
                symbol
                    .keywords()
                    .any(|word| word.starts_with("thread_local")),
            ),
            ("kept", kept && self.side == Side::Device),
        ];
        properties.extend(
            marks
                .into_iter()
                .filter(|(_, holds)| *holds)
                .map(|(property, _)| (property, "yes".to_owned())),
        );
        properties.extend(
            (global.address_space != 0)
                .then(|| ("address-space", global.address_space.to_string())),
        );
        properties.extend(
            symbol
                .section()
                .map(|section| ("section", section.to_owned())),
        );
        self.state("variable", symbol.name, properties);
        let align = symbol.alignment().unwrap_or("none").to_owned();
        self.state_spelling(symbol.name, || {
            vec![("align", align), ("qualifiers", entry::qualifiers(symbol))]
        });
        Ok(())
    }
}

/// What `llvm.used` and `llvm.compiler.used` keep alive, directly or through a pointer.
pub(crate) fn kept<'a>(module: &Module<'a>) -> FxHashSet<&'a str> {
    let lists = ["llvm.used", "llvm.compiler.used"]
        .into_iter()
        .filter_map(|name| module.global(name));
    let mut kept: FxHashSet<_> = lists.flat_map(Global::references).collect();
    let pointers = kept
        .iter()
        .filter_map(|name| module.global(name))
        .filter(|global| !entry::is_record(global));
    let pointees: Vec<_> = pointers.flat_map(Global::references).collect();
    kept.extend(pointees);
    kept
}
