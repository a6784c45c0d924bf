//! Sizes and offsets under a module's data layout.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{MAX_NESTING, Module, Result, Type, lex};

/// ABI alignments in bytes, by width in bits or by address space.
#[derive(Debug)]
pub(super) struct DataLayout {
    integers: BTreeMap<u64, u64>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    /// Size and alignment.
    pointers: BTreeMap<u64, (u64, u64)>,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            integers: [(8, 1), (16, 2), (32, 4), (64, 4)].into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            pointers: [(0, (8, 8))].into(),
        }
    }
}

impl DataLayout {
    pub(super) fn parse(text: &str) -> Self {
        let mut layout = Self::default();
        for specification in text.split('-') {
            let numbers =
                specification.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
            let numbers: Vec<u64> = numbers
                .split(':')
                .map(|number| number.parse().unwrap_or(0))
                .collect();
            let bytes = |bits: u64| (bits / 8).max(1);
            match (specification.as_bytes().first(), &numbers[..]) {
                (Some(b'p'), &[space, size, align, ..]) => {
                    _ = layout.pointers.insert(space, (bytes(size), bytes(align)))
                }
                (Some(b'i'), &[bits, align, ..]) => _ = layout.integers.insert(bits, bytes(align)),
                (Some(b'f'), &[bits, align, ..]) => _ = layout.floats.insert(bits, bytes(align)),
                (Some(b'v'), &[bits, align, ..]) => _ = layout.vectors.insert(bits, bytes(align)),
                _ => {}
            }
        }
        layout
    }
}

impl<'a> Module<'a> {
    /// The bytes that a value of the type takes in an array. `None` for a type without a size.
    pub(crate) fn size_of(&self, ty: &Type<'_>) -> Option<u64> {
        self.extent(ty).map(|(size, _)| size)
    }

    /// The definition of a named type; any other type itself.
    pub(crate) fn resolve<'t>(&'t self, ty: &'t Type<'a>) -> &'t Type<'a> {
        match ty {
            Type::Named(name) => self.types.get(name).unwrap_or(ty),
            _ => ty,
        }
    }

    /// The offset and type of an aggregate's element.
    pub(crate) fn element<'t>(
        &'t self,
        aggregate: &'t Type<'a>,
        index: i64,
    ) -> Option<(i64, &'t Type<'a>)> {
        match self.resolve(aggregate) {
            Type::Array(_, element) | Type::Vector(_, element) => Some((
                i64::try_from(self.size_of(element)?)
                    .ok()?
                    .checked_mul(index)?,
                element,
            )),
            Type::Struct { fields, packed } => {
                let (field, before) = fields.get(..=usize::try_from(index).ok()?)?.split_last()?;
                let (end, _) = self.lay_out(before, *packed)?;
                let align = if *packed { 1 } else { self.extent(field)?.1 };
                Some((end.checked_next_multiple_of(align)?.try_into().ok()?, field))
            }
            _ => None,
        }
    }

    /// Where the last field ends, and the strictest alignment.
    fn lay_out(&self, fields: &[Type<'_>], packed: bool) -> Option<(u64, u64)> {
        fields
            .iter()
            .try_fold((0_u64, 1), |(end, strictest), field| {
                let (size, align) = self.extent(field)?;
                let align = if packed { 1 } else { align };
                Some((
                    end.checked_next_multiple_of(align)?.checked_add(size)?,
                    align.max(strictest),
                ))
            })
    }

    fn extent(&self, ty: &Type<'_>) -> Option<(u64, u64)> {
        let layout = &self.layout;
        let natural = |table: &BTreeMap<u64, u64>, bits: u64| {
            let bytes = bits.div_ceil(8);
            Some((
                bytes,
                table
                    .get(&bits)
                    .copied()
                    .or(bytes.checked_next_power_of_two())?,
            ))
        };
        let (size, align) = match ty {
            Type::Integer(bits) => {
                let bits = u64::from(*bits);
                let (_, align) = layout
                    .integers
                    .range(bits..)
                    .next()
                    .or(layout.integers.last_key_value())?;
                (bits.div_ceil(8), *align)
            }
            Type::Float(_, bits) => natural(&layout.floats, u64::from(*bits))?,
            Type::Pointer(space) => *layout
                .pointers
                .get(&u64::from(*space))
                .or(layout.pointers.get(&0))?,
            Type::Array(count, element) => {
                let (size, align) = self.extent(element)?;
                (size.checked_mul(*count)?, align)
            }
            Type::Vector(count, element) => {
                let bits = match **element {
                    Type::Integer(bits) | Type::Float(_, bits) => u64::from(bits),
                    _ => self.size_of(element)?.checked_mul(8)?,
                };
                natural(&layout.vectors, bits.checked_mul(*count)?)?
            }
            Type::Struct { fields, packed } => self.lay_out(fields, *packed)?,
            Type::Named(name) => *self.extents.get(name)?,
            Type::Unsized(_) => return None,
        };
        Some((size.checked_next_multiple_of(align)?, align))
    }

    /// Measures each named type once, so that sharing among types costs nothing later.
    pub(super) fn measure_types(&mut self) -> Result<()> {
        let mut seen = FxHashSet::default();
        for (name, line) in self.type_lines.clone() {
            self.measure(&Type::Named(name), &mut seen, 0)
                .map_err(|error| self.locate(error, line))?;
        }
        Ok(())
    }

    fn measure(
        &mut self,
        ty: &Type<'a>,
        seen: &mut FxHashSet<&'a str>,
        depth: usize,
    ) -> Result<()> {
        if depth > 2 * MAX_NESTING {
            return Err(lex::too_deep());
        }
        match ty {
            Type::Array(_, element) | Type::Vector(_, element) => {
                self.measure(element, seen, depth + 1)?
            }
            Type::Struct { fields, .. } => fields
                .iter()
                .try_for_each(|field| self.measure(field, seen, depth + 1))?,
            Type::Named(name) if seen.insert(name) => {
                if let Some(definition) = self.types.get(name).cloned() {
                    self.measure(&definition, seen, depth + 1)?;
                    let extent = self.extent(&definition);
                    self.extents.extend(extent.map(|extent| (*name, extent)));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
