//! Entry records, their order, and `requires`.

use rustc_hash::FxHashMap;

use super::{Decoder, Numbering, list};
use crate::ir::{self, Global, Module, Operation, Symbol, Typed, Value};

/// The index of each field that varies between records.
struct RecordLayout {
    fields: usize,
    address: usize,
    name: usize,
    size: usize,
    flags: usize,
    data: usize,
}

const LAYOUTS: [RecordLayout; 2] = [
    RecordLayout {
        fields: 5,
        address: 0,
        name: 1,
        size: 2,
        flags: 3,
        data: 4,
    },
    RecordLayout {
        fields: 9,
        flags: 3,
        address: 4,
        name: 5,
        size: 6,
        data: 7,
    },
];

const CONSTRUCTOR: i128 = 2;
const DESTRUCTOR: i128 = 4;
/// A flag of `requires`.
const UNIFIED_SHARED_MEMORY: i128 = 8;

pub(crate) struct Record<'m, 'a> {
    global: &'m Global<'a>,
    fields: Vec<Typed<'a>>,
    /// `None` for an unknown layout. The contract then lists all its fields without names.
    layout: Option<&'static RecordLayout>,
    name_string: Option<&'m Global<'a>>,
    pub(crate) name: &'a str,
    pub(crate) address: Option<&'a str>,
}

impl Record<'_, '_> {
    pub(crate) fn is_decoded(&self) -> bool {
        self.layout.is_some()
    }

    pub(crate) fn flags(&self) -> Option<i128> {
        self.fields[self.layout?.flags].value.integer()
    }

    /// Zero for a region.
    pub(crate) fn size(&self) -> Option<i128> {
        self.fields[self.layout?.size].value.integer()
    }

    pub(crate) fn is_initializer(&self) -> bool {
        matches!(self.flags(), Some(CONSTRUCTOR | DESTRUCTOR)) && self.size() == Some(0)
    }
}

pub(crate) fn is_record(global: &Global<'_>) -> bool {
    global.symbol.name.contains("offloading.entry.")
        || global
            .symbol
            .section()
            .is_some_and(|section| section.contains("offload") && section.contains("entries"))
}

pub(crate) fn records<'m, 'a>(module: &'m Module<'a>) -> ir::Result<Vec<Record<'m, 'a>>> {
    let mut records = Vec::new();
    for global in module.globals.iter().filter(|global| is_record(global)) {
        let fields = module
            .initializer(global)?
            .map(|value| value.elements().to_vec())
            .unwrap_or_default();
        let layout = LAYOUTS.iter().find(|layout| layout.fields == fields.len());
        let name_string =
            layout.and_then(|layout| module.global(fields[layout.name].value.global()?));
        let name = match name_string
            .map(|string| module.initializer(string))
            .transpose()?
            .flatten()
        {
            Some(Value::Bytes(bytes)) => bytes.strip_suffix("\\00").unwrap_or("(unterminated)"),
            Some(Value::Zero) => "\"\"",
            _ => global.symbol.name,
        };
        let address = layout.and_then(|layout| fields[layout.address].value.global());
        records.push(Record {
            global,
            fields,
            layout,
            name_string,
            name,
            address,
        });
    }
    Ok(records)
}

/// The argument of `__tgt_register_requires`, if a global constructor calls it.
fn registered_requirements<'a>(module: &Module<'a>) -> ir::Result<Option<Typed<'a>>> {
    let constructors = module
        .global("llvm.global_ctors")
        .into_iter()
        .flat_map(Global::references);
    for instruction in constructors
        .filter_map(|name| module.function(name))
        .flat_map(|function| function.instructions())
    {
        if instruction.operands.contains("@__tgt_register_requires(")
            && let Operation::Call(call) = module.operation(&instruction)?
        {
            return Ok(call.arguments.first().cloned());
        }
    }
    Ok(None)
}

/// Whether a host module requires unified shared memory, by a record or by a call.
pub(crate) fn shares_memory(module: &Module<'_>, records: &[Record<'_, '_>]) -> ir::Result<bool> {
    let recorded = records
        .iter()
        .filter(|record| record.address.is_none())
        .filter_map(|record| record.fields[record.layout?.data].value.integer());
    let registered = registered_requirements(module)?.and_then(|flags| flags.value.integer());
    Ok(recorded
        .chain(registered)
        .any(|flags| flags & UNIFIED_SHARED_MEMORY != 0))
}

/// The keywords and attributes that the facts of a contract leave out.
pub(crate) fn qualifiers(symbol: &Symbol<'_>) -> String {
    let keywords = symbol
        .keywords()
        .filter(|word| word.ends_with("unnamed_addr") || *word == "externally_initialized");
    list(keywords.chain(symbol.in_comdat().then_some("comdat")))
}

/// Linkage, visibility and constancy in one value, as IR spells them.
pub(crate) fn storage(global: &Global<'_>) -> String {
    let words: Vec<_> = global
        .symbol
        .keywords()
        .filter(|word| *word != "dso_local")
        .collect();
    words.join(" ")
}

impl<'a> Decoder<'_, 'a> {
    pub(super) fn entries(&mut self) -> ir::Result<()> {
        let records = std::mem::take(&mut self.records);
        let mut names = Numbering::default();
        for record in &records {
            self.entry(record, &names.next(record.name))?;
        }
        let mut properties = Vec::new();
        let initializers: Vec<_> = records
            .iter()
            .filter(|record| matches!(record.flags(), Some(CONSTRUCTOR | DESTRUCTOR)))
            .collect();
        if !initializers.is_empty() {
            properties.push((
                "initializer-order",
                list(initializers.iter().map(|record| record.name)),
            ));
        }
        let orders: FxHashMap<_, _> = self
            .rows
            .iter()
            .map(|row| (row.name(), row.order))
            .collect();
        let orders: Vec<_> = records
            .iter()
            .filter_map(|record| orders.get(record.name))
            .collect();
        if !orders.is_empty() {
            properties.push((
                "entry-order",
                if orders.is_sorted() {
                    "as the rows"
                } else {
                    "not as the rows"
                }
                .to_owned(),
            ));
        }
        if let Some(flags) = registered_requirements(self.module)? {
            properties.push(("requires", self.constant(&flags)?));
        }
        self.state("module", "", properties);
        self.records = records;
        self.module_flags()
    }

    fn entry(&mut self, record: &Record<'_, 'a>, name: &str) -> ir::Result<()> {
        let symbol = &record.global.symbol;
        let mut layout = Vec::new();
        let mut properties = vec![
            ("symbol", symbol.name.to_owned()),
            ("section", symbol.section().unwrap_or("none").to_owned()),
            ("align", symbol.alignment().unwrap_or("none").to_owned()),
            ("storage", storage(record.global)),
        ];
        for (index, field) in record.fields.iter().enumerate() {
            let property = record.layout.and_then(|layout| {
                let roles = [
                    (layout.address, "address"),
                    (layout.name, "name"),
                    (layout.size, "size"),
                    (layout.flags, "flags"),
                    (layout.data, "data"),
                ];
                roles
                    .into_iter()
                    .find(|(at, _)| *at == index)
                    .map(|(_, property)| property)
            });
            layout.push(format!(
                "{} {}",
                field.ty,
                property.map_or_else(|| self.constant(field), |role| Ok(role.to_owned()))?
            ));
            match property {
                None | Some("name") => {}
                Some("data") if field.value.integer() == Some(0) => {}
                Some(property) => properties.push((property, self.address_or_number(field)?)),
            }
        }
        properties.push(("layout", format!("{{ {} }}", layout.join(", "))));
        // A region's id is a byte whose linkage decides whether two units share it.
        let is_region = record.size() == Some(0);
        if let Some(id) = record
            .address
            .and_then(|address| self.module.global(address))
            .filter(|_| is_region)
        {
            properties.push(("id", format!("{} {}", storage(id), id.ty)));
        }
        self.state("entry", name, properties);
        if let Some(string) = record.name_string {
            self.state_spelling(name, || {
                let section = string
                    .symbol
                    .section()
                    .map(|section| format!(", section \"{section}\""))
                    .unwrap_or_default();
                let spelling = format!(
                    "@{} = {}{section}",
                    ir::stem(string.symbol.name),
                    storage(string)
                );
                vec![("name-string", spelling)]
            });
        }
        Ok(())
    }

    fn address_or_number(&self, field: &Typed<'a>) -> ir::Result<String> {
        match field.value {
            Value::Global(name) => Ok(format!("@{name}")),
            _ => self.constant(field),
        }
    }

    fn module_flags(&mut self) -> ir::Result<()> {
        let mut properties = Vec::new();
        for node in self.module.named_nodes("llvm.module.flags")? {
            if let [_, key, value] = node.operands[..]
                && let Some(key) = ["openmp", "openmp-device"]
                    .into_iter()
                    .find(|known| key.string() == Some(known))
            {
                properties.push((key, value.text.to_owned()));
            }
        }
        self.state_spelling("", || properties);
        Ok(())
    }
}
