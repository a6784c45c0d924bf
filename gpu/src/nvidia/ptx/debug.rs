//! Where a unit's DWARF puts the variables on the stack. LLVM writes it only without optimization.

use gimli::{
    Abbreviations, AttributeValue, DebugAbbrev, DebugInfo, DebuggingInformationEntry, EndianSlice,
    LittleEndian, Operation, UnitHeader,
};
use rustc_hash::FxHashMap;

type Reader<'s> = EndianSlice<'s, LittleEndian>;
type Entry<'s> = DebuggingInformationEntry<Reader<'s>>;

/// Bounds the search through typedefs, which a damaged unit may make endless.
const MOST_ALIASES: usize = 16;

#[derive(Debug, PartialEq)]
pub(crate) struct Local {
    pub(crate) name: String,
    /// In its function's depot.
    pub(crate) offset: u64,
    pub(crate) line: Option<u64>,
    pub(crate) is_array: bool,
}

/// The variables in each depot, by its name.
pub(crate) type Locals<'t> = FxHashMap<&'t str, Vec<Local>>;

/// The sections' bytes, in which the address of a depot is its number.
#[derive(Default)]
pub(super) struct Sections<'t> {
    pub(super) info: Vec<u8>,
    pub(super) abbreviations: Vec<u8>,
    depots: Vec<&'t str>,
}

impl<'t> Sections<'t> {
    pub(super) fn address_of(&mut self, symbol: &'t str) -> u64 {
        if !symbol.starts_with(super::DEPOT) {
            return 0;
        }
        self.depots.push(symbol);
        self.depots.len() as u64
    }

    pub(super) fn read_into(&self, locals: &mut Locals<'t>) -> gimli::Result<()> {
        let abbreviations = DebugAbbrev::new(&self.abbreviations, LittleEndian);
        let mut units = DebugInfo::new(&self.info, LittleEndian).units();
        while let Some(header) = units.next()? {
            let abbreviations = header.abbreviations(&abbreviations)?;
            let mut entries = header.entries(&abbreviations);
            while let Some(entry) = entries.next_dfs()? {
                if let Some((depot, local)) = self.local(&header, &abbreviations, entry) {
                    locals.entry(depot).or_default().push(local);
                }
            }
        }
        Ok(())
    }

    fn local(
        &self,
        header: &UnitHeader<Reader<'_>>,
        abbreviations: &Abbreviations,
        entry: &Entry<'_>,
    ) -> Option<(&'t str, Local)> {
        let location = entry.attr(gimli::DW_AT_location)?.exprloc_value()?;
        let mut steps = location.operations(header.encoding());
        let Operation::Address { address } = steps.next().ok()?? else {
            return None;
        };
        let depot = self.depots.get((address as usize).checked_sub(1)?)?;
        let offset = match (steps.next().ok()?, steps.next().ok()?) {
            (None, _) => 0,
            (Some(Operation::PlusConstant { value }), None) => value,
            _ => return None,
        };
        let AttributeValue::String(name) = entry.attr_value(gimli::DW_AT_name)? else {
            return None;
        };
        let line = entry.attr(gimli::DW_AT_decl_line);
        let local = Local {
            name: name.to_string_lossy().into_owned(),
            offset,
            line: line.and_then(|line| line.udata_value()),
            is_array: is_array(header, abbreviations, entry),
        };
        Some((depot, local))
    }
}

fn is_array(
    header: &UnitHeader<Reader<'_>>,
    abbreviations: &Abbreviations,
    variable: &Entry<'_>,
) -> bool {
    let type_of = |entry: &Entry<'_>| match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => header.entry(abbreviations, offset).ok(),
        _ => None,
    };
    let aliases = [
        gimli::DW_TAG_typedef,
        gimli::DW_TAG_const_type,
        gimli::DW_TAG_volatile_type,
    ];
    std::iter::successors(type_of(variable), type_of)
        .take(MOST_ALIASES)
        .map(|entry| entry.tag())
        .find(|tag| !aliases.contains(tag))
        == Some(gimli::DW_TAG_array_type)
}
