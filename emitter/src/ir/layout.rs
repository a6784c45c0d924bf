//! Sizes, alignments and field offsets under a data layout.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Module, Operand, text};

/// Lays out the types of one module.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    types: &'a IndexMap<String, String>,
    specification: &'a str,
}

/// The structs that were laid out already.
pub(crate) type Structures<'a> = HashMap<&'a str, Option<(Vec<Field<'a>>, u64, u64)>>;

/// A field of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field<'a> {
    pub(crate) ty: &'a str,
    pub(crate) offset: u64,
}

impl<'a> Layout<'a> {
    pub(crate) fn of(module: &'a Module) -> Self {
        Self {
            types: &module.types,
            specification: &module.data_layout,
        }
    }

    /// The same types under another data layout.
    pub(crate) fn under(self, specification: &'a str) -> Self {
        Self {
            specification,
            ..self
        }
    }

    /// The first number after `key:` in the data layout, in bytes.
    fn specified(&self, key: &str) -> Option<u64> {
        self.specification.split('-').find_map(|entry| {
            let mut numbers = entry.strip_prefix(key)?.strip_prefix(':')?.split(':');
            numbers.next()?.parse::<u64>().ok().map(|bits| bits / 8)
        })
    }

    pub(crate) fn pointer_size(&self) -> u64 {
        self.specified("p").unwrap_or(8)
    }

    /// The integer type as wide as a pointer.
    pub(crate) fn size_type(&self) -> &'static str {
        if self.pointer_size() == 4 {
            "i32"
        } else {
            "i64"
        }
    }

    /// The distance between two array elements of this type.
    pub(crate) fn size(&self, ty: &'a str) -> u64 {
        self.measure(ty).0
    }

    pub(crate) fn alignment(&self, ty: &'a str) -> u64 {
        self.measure(ty).1
    }

    fn measure(&self, ty: &'a str) -> (u64, u64) {
        if let Some((_, size, alignment)) = self.structure(ty) {
            return (size, alignment);
        }
        if let Some((count, element)) = sequence(ty) {
            let (size, alignment) = self.measure(element);
            let vector = (count * size).next_power_of_two();
            return if ty.starts_with('<') {
                (vector, vector)
            } else {
                (count * size, alignment)
            };
        }
        let (key, bits): (_, u64) = match ty {
            "half" | "bfloat" => ("f16", 16),
            "float" => ("f32", 32),
            "double" => ("f64", 64),
            "x86_fp80" => ("f80", 80),
            "fp128" | "ppc_fp128" => ("f128", 128),
            _ if ty.starts_with("ptr") => return (self.pointer_size(), self.pointer_size()),
            _ => (ty, ty.trim_start_matches('i').parse().unwrap_or(0)),
        };
        let bytes = bits.div_ceil(8);
        let natural = if key == "i64" {
            4
        } else {
            bytes.next_power_of_two().min(16)
        };
        let alignment = self.specified(key).unwrap_or(natural);
        (bytes.next_multiple_of(alignment), alignment)
    }

    /// The fields, size and alignment of a struct.
    pub(crate) fn structure(&self, ty: &'a str) -> Option<(Vec<Field<'a>>, u64, u64)> {
        let body = self.types.get(ty).map_or(ty, String::as_str);
        let packed = body.starts_with("<{");
        let braces = Some(body.trim_start_matches('<')).filter(|rest| rest.starts_with('{'))?;
        let (mut fields, mut end, mut largest) = (Vec::new(), 0u64, 1);
        for ty in text::list(text::split_bracket(braces)?.0) {
            let (size, alignment) = self.measure(ty);
            let alignment = if packed { 1 } else { alignment };
            let offset = end.next_multiple_of(alignment);
            fields.push(Field { ty, offset });
            (end, largest) = (offset + size, largest.max(alignment));
        }
        Some((fields, end.next_multiple_of(largest), largest))
    }

    /// The offset that constant `getelementptr` indexes select, and the padding after that field.
    pub(crate) fn select(
        &self,
        source: &'a str,
        indexes: &[Operand],
        known: &mut Structures<'a>,
    ) -> Option<(i64, u64)> {
        let (first, rest) = indexes.split_first()?;
        let skipped = first.integer()?;
        let bytes = if skipped == 0 {
            0
        } else {
            self.size(source) as i64
        };
        let (mut offset, mut ty, mut padding) = (skipped * bytes, source, 0);
        for index in rest {
            let index = index.integer()?;
            if let Some((fields, size, _)) = known.entry(ty).or_insert_with(|| self.structure(ty)) {
                let field = fields.get(usize::try_from(index).ok()?)?;
                let next = fields
                    .get(index as usize + 1)
                    .map_or(*size, |next| next.offset);
                (ty, padding) = (field.ty, next - field.offset - self.size(field.ty));
                offset += field.offset as i64;
            } else {
                (ty, padding) = (sequence(ty)?.1, 0);
                offset += index * self.size(ty) as i64;
            }
        }
        Some((offset, padding))
    }
}

/// The length and element type of an array or vector.
fn sequence(ty: &str) -> Option<(u64, &str)> {
    let (inside, _) = text::split_bracket(Some(ty).filter(|ty| ty.starts_with(['[', '<']))?)?;
    let (count, element) = inside.split_once(" x ")?;
    Some((count.parse().ok()?, element))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_the_data_layout() {
        let module = Module::default();
        let wide = Layout::of(&module).under("e-i64:64-i128:128-f80:128");
        let narrow = wide.under("e-p:32:32-f64:32:64-f80:32");
        for (ty, sizes) in [
            ("{ i8, double, ptr }", (24, 16)),
            ("<{ i8, [3 x i64] }>", (25, 25)),
            ("{ i8, x86_fp80, i32 }", (48, 20)),
            ("[2 x { i64, i8 }]", (32, 24)),
            ("<3 x float>", (16, 16)),
        ] {
            assert_eq!((wide.size(ty), narrow.size(ty)), sizes, "{ty}");
        }
    }
}
