//! The contract of a host/device pair: what the offload runtime relies on, as facts. No I/O.

mod code;
mod compare;
mod debug;
mod entry;
mod facts;
mod host;
mod initializer;
mod interface;
mod kernel;
mod map_type;
pub(crate) mod reach;
#[cfg(test)]
mod tests;
mod variable;

use std::{collections::BTreeMap, fmt};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use compare::{Change, compare};
pub(crate) use debug::subprogram_types;
pub(crate) use entry::{Record, records, shares_memory};
pub(crate) use facts::{Facts, ParseError, is_detail};
pub(crate) use host::{HostCalls, MapSlot, RuntimeCall, Site};
pub(crate) use variable::kept;

use crate::ir::{self, Accidents, Module, Row, RowKind};
use crate::model::KernelName;
use crate::model::Side;

const STEP_SEPARATOR: &str = "; ";

/// What a fact is about, such as the host's entry named `counter`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject {
    pub(crate) side: Side,
    pub(crate) kind: Text,
    /// Empty for the module itself.
    pub(crate) name: String,
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.name.is_empty() { "" } else { " " };
        write!(out, "{} {}{space}{}", self.side, self.kind, self.name)
    }
}

pub(crate) type Text = std::borrow::Cow<'static, str>;
/// Properties whose names are fixed.
type Summary = Vec<(&'static str, String)>;
type Properties = Vec<(Text, String)>;

/// Where a region is in the source.
#[derive(Debug)]
pub(crate) struct RegionPlace {
    pub(crate) parent: String,
    pub(crate) line: u32,
    /// False for a region in a header.
    pub(crate) in_source: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Contract {
    pub(crate) facts: Facts,
    /// Details of the offload layer's IR that the runtime does not rely on, if they were asked for.
    pub(crate) layer: Option<Facts>,
    /// The place of each region, by its kernel's name.
    pub(crate) places: FxHashMap<String, RegionPlace>,
    kernels: usize,
    launched_regions: usize,
    /// Whether a module has an entry or the function of a region, which the facts may not show.
    has_entries_or_regions: bool,
}

/// Decodes one side into a contract.
struct Decoder<'m, 'a> {
    module: &'m Module<'a>,
    side: Side,
    accidents: &'m Accidents,
    rows: Vec<Row<'a>>,
    records: Vec<entry::Record<'m, 'a>>,
    contract: &'m mut Contract,
}

impl Contract {
    /// `calls` are the host's.
    pub(crate) fn decode<'a>(
        [host, device]: [Option<&Module<'a>>; 2],
        calls: &mut HostCalls<'a>,
        accidents: &Accidents,
        with_layer: bool,
    ) -> ir::Result<Self> {
        let mut contract = Self {
            layer: with_layer.then(Facts::default),
            ..Self::default()
        };
        let host_rows = host.map(Module::rows).transpose()?;
        for (side, module) in [(Side::Host, host), (Side::Device, device)] {
            let Some(module) = module else { continue };
            let mut decoder = Decoder {
                module,
                side,
                accidents,
                rows: module.rows()?,
                records: entry::records(module)?,
                contract: &mut contract,
            };
            let mut functions = module.functions.iter();
            // The record of a `requires` directive has no address, and is no offload code.
            decoder.contract.has_entries_or_regions |= decoder
                .records
                .iter()
                .any(|record| record.address.is_some())
                || functions.any(|function| KernelName::parse(function.symbol.name).is_some());
            decoder.state("module", "", vec![("triple", module.triple.to_owned())]);
            decoder.entries()?;
            decoder.rows(host_rows.as_deref());
            let reached = match side {
                Side::Host => decoder.launches(calls).map(|()| FxHashSet::default())?,
                Side::Device => decoder.kernels()?,
            };
            decoder.variables(&reached)?;
            decoder.interface();
            if side == Side::Device {
                decoder.exported_functions();
            }
        }
        Ok(contract)
    }

    /// How many target regions were decoded, on the side that has more of them.
    pub(crate) fn kernels(&self) -> usize {
        self.kernels.max(self.launched_regions)
    }

    /// Whether the modules hold a region, a data operation or a declare-target symbol.
    pub(crate) fn has_offload_code(&self) -> bool {
        self.has_entries_or_regions
            || self
                .facts
                .subjects
                .keys()
                .any(|subject| match &*subject.kind {
                    "module" | "entry" | "interface" | "routine" => false,
                    // flang leaves every global on the device. Its declare-target ones have a row.
                    "variable" => !subject.name.starts_with("_Q"),
                    _ => true,
                })
    }
}

impl Decoder<'_, '_> {
    fn subject(&self, kind: &'static str, name: &str) -> Subject {
        // A name must be a single word in a fact's line, so its spaces are escaped.
        Subject {
            side: self.side,
            kind: kind.into(),
            name: self.accidents.scrub(name).replace(' ', "\\20"),
        }
    }

    fn state<P: Into<Text>>(
        &mut self,
        kind: &'static str,
        name: &str,
        properties: impl IntoIterator<Item = (P, String)>,
    ) {
        self.contract
            .facts
            .add(self.subject(kind, name), properties, self.accidents);
    }

    fn state_spelling(&mut self, name: &str, properties: impl FnOnce() -> Summary) {
        if let Some(mut layer) = self.contract.layer.take() {
            layer.add(self.subject("ir", name), properties(), self.accidents);
            self.contract.layer = Some(layer);
        }
    }

    fn rows(&mut self, host_rows: Option<&[Row<'_>]>) {
        let rows = std::mem::take(&mut self.rows);
        let mut names = Numbering::default();
        for row in &rows {
            let name = row.name();
            let operands = match row.kind {
                RowKind::Region {
                    parent,
                    line,
                    count,
                    file,
                } => {
                    let place = RegionPlace {
                        parent: self.accidents.scrub(parent).into_owned(),
                        line,
                        in_source: self.accidents.ids.is_first(file),
                    };
                    self.contract
                        .places
                        .insert(self.accidents.scrub(&name).into_owned(), place);
                    let count = count.map(|count| format!(", {count}")).unwrap_or_default();
                    format!(
                        "0, D, {}, \"{parent}\", {line}{count}",
                        self.accidents.ids.file_token(file)
                    )
                }
                RowKind::Variable { name, flags } => format!("1, \"{name}\", {flags}"),
                RowKind::Unknown(text) => text.to_owned(),
            };
            self.state("row", &names.next(&name), vec![("operands", operands)]);
        }
        if !rows.is_empty() {
            let order = row_order(&rows, host_rows.filter(|_| self.side == Side::Device));
            self.state("module", "", vec![("row-order", order.to_owned())]);
        }
        self.rows = rows;
    }
}

/// Says whether the order numbers are sound. The numbers themselves vary from run to run.
fn row_order(rows: &[Row<'_>], host_rows: Option<&[Row<'_>]>) -> &'static str {
    let mut orders: Vec<_> = rows.iter().map(|row| row.order as usize).collect();
    orders.sort_unstable();
    if !orders.into_iter().eq(0..rows.len()) {
        return "has holes or repeats";
    }
    let host: BTreeMap<_, _> = host_rows
        .unwrap_or_default()
        .iter()
        .map(|row| (&row.kind, row.order))
        .collect();
    if rows
        .iter()
        .any(|row| host.get(&row.kind).is_some_and(|order| *order != row.order))
    {
        return "differs from the host's";
    }
    "sound"
}

/// Tells apart subjects that share a name: `name`, then `name#2`.
#[derive(Default)]
struct Numbering(FxHashMap<String, usize>);

impl Numbering {
    fn count(&mut self, name: &str) -> usize {
        let seen = self.0.entry(name.to_owned()).or_default();
        *seen += 1;
        *seen
    }

    fn next(&mut self, name: &str) -> String {
        match self.count(name) {
            1 => name.to_owned(),
            count => format!("{name}#{count}"),
        }
    }
}

/// Formats a list as the value of a fact.
fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "none".to_owned()
    } else {
        items.join(", ")
    }
}

/// Formats a list whose order matters, and whose items may hold commas.
fn steps(items: Vec<String>) -> String {
    items.join(STEP_SEPARATOR)
}

fn yes_or_no(holds: bool) -> String {
    if holds { "yes" } else { "no" }.to_owned()
}
