//! One item of a call's map arrays, as the audit judges it and as the contract prints it.

use std::fmt;

use crate::{
    contract::map_type::MapType,
    ir::{
        self,
        symbolic::{Evaluator, Place, Term, UNKNOWN},
    },
};

/// Each dimension of a strided section is an offset, a count and a stride, of 8 bytes each.
const DIMENSION_BYTES: i64 = 24;
const MAX_DIMENSIONS: i64 = 64;

/// `to+param, base = x, start = x + 8*lo, size = 8*n`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SlotText {
    pub(crate) ty: String,
    /// In the order of [`Self::FIELDS`].
    pub(crate) values: [String; 3],
}

impl SlotText {
    pub(crate) const FIELDS: [&str; 3] = ["base", "start", "size"];

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (ty, rest) = text.split_once(", base = ")?;
        let (base, rest) = rest.split_once(", start = ")?;
        let (start, size) = rest.split_once(", size = ")?;
        Some(Self {
            ty: ty.to_owned(),
            values: [base, start, size].map(str::to_owned),
        })
    }
}

impl fmt::Display for SlotText {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [base, start, size] = &self.values;
        write!(
            out,
            "{}, base = {base}, start = {start}, size = {size}",
            self.ty
        )
    }
}

pub(crate) struct MapSlot<'a> {
    pub(crate) ty: Option<MapType>,
    pub(crate) text: SlotText,
    /// Each is `None` if nothing was stored there.
    pub(crate) base: Option<Term>,
    pub(crate) start: Option<Term>,
    pub(crate) size: Option<Term>,
    /// The variables that the base and the start are in.
    pub(crate) places: [Option<Place<'a>>; 2],
    /// The global variable whose own bytes it maps.
    pub(crate) variable: Option<&'a str>,
    /// The global that holds those bytes, or that points to them.
    pub(crate) base_global: Option<&'a str>,
    /// Whether it is a member that is reached through another pointer than its parent is.
    pub(crate) is_apart_from_parent: bool,
    /// For a strided section, how many bytes after its start its dimensions make the copy begin.
    pub(crate) stride_error: Option<i64>,
}

impl<'a> MapSlot<'a> {
    /// `cells` are the addresses of its base, start, size and type.
    pub(super) fn read(
        evaluator: &mut Evaluator<'_, 'a>,
        cells: [Term; 4],
        earlier: &[Self],
    ) -> ir::Result<Self> {
        let [base, start, size, bits] = cells.map(|cell| evaluator.read(cell));
        let (base, start, size, bits) = (base?, start?, size?, bits?);
        let ty = bits.and_then(Term::number).map(|bits| MapType(bits as u64));
        let terms = &evaluator.terms;
        // With these bits, the base is a pointer to the data and not their container.
        let indirect = ty.is_none_or(|ty| ty.has("ptr-and-obj") || ty.has("attach"));
        let [base_global, start_global] = [base, start].map(|term| terms.global(term?));
        let parent = ty.and_then(|ty| earlier.get(ty.parent()?)?.start);
        let inside = if indirect { base } else { start };
        let mut slot = Self {
            ty,
            text: SlotText {
                ty: ty.map_or_else(|| terms.text_of(bits), |ty| ty.to_string()),
                values: [base, start, size].map(|term| terms.text_of(term)),
            },
            base,
            start,
            size,
            places: [base, start].map(|term| evaluator.place(term?)),
            variable: start_global.or(base_global.filter(|_| !indirect)),
            base_global,
            is_apart_from_parent: parent
                .zip(inside)
                .is_some_and(|(parent, own)| terms.are_unrelated(parent, own)),
            stride_error: None,
        };
        if let Some(dimensions) = start.filter(|_| ty.is_some_and(|ty| ty.has("non-contiguous"))) {
            // clang stores the section's start, and then replaces it with the dimensions.
            let meant = evaluator.replaced(cells[1]).filter(|_| !indirect);
            slot.read_dimensions(evaluator, dimensions, meant)?;
        }
        Ok(slot)
    }

    /// States where the copy begins as the slot's base, and the counts and strides as its start.
    fn read_dimensions(
        &mut self,
        evaluator: &mut Evaluator<'_, 'a>,
        list: Term,
        meant: Option<Term>,
    ) -> ir::Result<()> {
        let mut dimensions = Vec::new();
        for index in 0..MAX_DIMENSIONS {
            let [offset, count, stride] =
                [0, 8, 16].map(|field| evaluator.read(list.plus(index * DIMENSION_BYTES + field)));
            match [offset?, count?, stride?] {
                [None, None, None] => break,
                fields => dimensions.push(fields),
            }
        }
        // The last dimension is the element. Up to release 22 its count is 1, and an offset is a
        // number of strides. From 23 on its stride is 1, and an offset is a number of bytes.
        let one = Some(Term::constant(1));
        let [_, count, stride] = dimensions.last().copied().unwrap_or_default();
        let (terms, mut first, mut text) = (&mut evaluator.terms, self.base, String::new());
        for [offset, own_count, own_stride] in dimensions {
            let unit = if count == one { own_stride } else { one };
            first = first.zip(offset.zip(unit)).map(|(sum, (offset, unit))| {
                let skipped = terms.multiply(offset, unit);
                terms.add(sum, skipped)
            });
            let [count, stride] = [own_count, own_stride].map(|field| terms.text_of(field));
            text += &format!("[count {count}, stride {stride}]");
        }
        // An element of one byte does not tell the two apart.
        let judged = first.zip(meant).filter(|_| count != stride);
        self.stride_error = judged.and_then(|(first, meant)| terms.subtract(first, meant).number());
        self.text.values[0] = terms.text_of(first);
        self.text.values[1] = if text.is_empty() {
            UNKNOWN.to_owned()
        } else {
            text
        };
        (self.start, self.places[1]) = (None, None);
        Ok(())
    }
}
