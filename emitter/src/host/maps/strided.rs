//! The slot of a `target update` item whose elements are not adjacent.

use super::Slot;
use crate::{
    directive::Kind,
    host::writer::Writer,
    ir::Int,
    map_flags::MapFlags,
    unit::{Mapped, Path, Step, Value},
};

/// The runtime's descriptor of one dimension: offset, count, and stride in bytes.
const DIMENSION: &str = "{ i64, i64, i64 }";

/// Whether the step may not start at 0, or selects less than all of the object before it. Gives
/// `None` if only a length or a size at run time can tell.
pub(super) fn is_partial(before: &Step, step: &Step) -> Option<bool> {
    let Some(subscript) = step.subscript else {
        return Some(true);
    };
    match (subscript.lower, subscript.length, step.size, before.size) {
        (lower, ..) if lower != Value::Constant(0) => Some(true),
        (_, None, ..) => Some(false),
        (_, Some(Value::Constant(length)), Value::Constant(element), Value::Constant(all)) => {
            Some(length.wrapping_mul(element) != all)
        }
        _ => None,
    }
}

/// The steps inside the item's first section, each with what [`is_partial`] says of it.
fn inner_steps(path: &Path) -> impl Iterator<Item = (usize, Option<bool>)> {
    let inner = (1..path.steps.len()).skip_while(|at| !path.steps[at - 1].is_range());
    inner.map(|at| (at, is_partial(&path.steps[at - 1], &path.steps[at])))
}

fn is_strided(path: &Path, has_whole_rows: bool) -> bool {
    let mut strides = path.steps.iter().filter_map(|step| step.subscript?.stride);
    strides.any(|stride| stride != Value::Constant(1))
        || inner_steps(path).any(|(_, is_partial)| is_partial.unwrap_or(!has_whole_rows))
}

/// Builds the runtime's table of dimensions, whose last row gives the size of one copy.
///
/// When a row's count times its stride equals the previous row's stride, the runtime merges the two
/// and copies too little. So the innermost dimension goes first, and a row with a count of 1
/// separates any two that might still match.
fn kept_apart(dimensions: Vec<[Int; 3]>, last: [Int; 3]) -> Vec<[Int; 3]> {
    let single = |stride| [Int::Constant(0), Int::Constant(1), stride];
    let mut rows: Vec<[Int; 3]> = Vec::new();
    for row in dimensions.into_iter().rev().chain([last]) {
        let differs = match (rows.last(), &row) {
            (None, _) => true,
            (
                Some([.., Int::Constant(before)]),
                [_, Int::Constant(count), Int::Constant(stride)],
            ) => count.wrapping_mul(*stride) != *before,
            (Some([.., Int::Constant(before)]), [.., Int::Constant(stride)]) => stride > before,
            _ => false,
        };
        rows.extend((!differs).then(|| single(Int::Constant(-1))));
        rows.push(row);
    }
    rows
}

impl Writer<'_> {
    /// For an update whose rows may or may not be whole, the `i1` that says that all are.
    pub(in crate::host) fn are_rows_whole(&mut self) -> Option<String> {
        let site = Some(self.site).filter(|site| site.kind == Kind::Update)?;
        let paths = site.maps.iter().map(|map| &map.path);
        let mut all: Option<String> = None;
        for path in paths.filter(|path| !is_strided(path, true)) {
            for (at, _) in inner_steps(path).filter(|(_, is_partial)| is_partial.is_none()) {
                let (part, row) = (self.size_at(path, at), self.int(path.steps[at - 1].size));
                let is_whole = self.out.value(format_args!("icmp eq i64 {part}, {row}"));
                all = Some(match all {
                    Some(all) => self.out.value(format_args!("and i1 {all}, {is_whole}")),
                    None => is_whole,
                });
            }
        }
        all
    }

    pub(super) fn strided(&mut self, map: &Mapped) -> Option<Slot> {
        let path = Some(&map.path).filter(|path| {
            self.site.kind == Kind::Update && is_strided(path, self.has_whole_rows)
        })?;
        let mut dimensions = Vec::new();
        for (at, step) in path
            .steps
            .iter()
            .enumerate()
            .skip(path.base_pointer().map_or(0, |pointer| pointer + 1))
        {
            let Some(subscript) = step.subscript else {
                continue;
            };
            let (element, stride) = (
                self.int(step.size),
                self.int(subscript.stride.unwrap_or(Value::Constant(1))),
            );
            let stride = self.out.multiply(&element, &stride);
            let count = match subscript.length {
                Some(length) => self.int(length),
                None => {
                    let (rest, less) = (
                        self.size_at(path, at),
                        self.out.subtract(&stride, &Int::Constant(1)),
                    );
                    let rounded = self.out.value(format_args!("add i64 {rest}, {less}"));
                    Int::Dynamic(self.out.value(format_args!("udiv i64 {rounded}, {stride}")))
                }
            };
            dimensions.push([Int::Constant(0), count, stride]);
        }
        let (one, bytes) = (Int::Constant(1), self.int(path.last().size));
        let [count, stride] = if self.unit.abi.counts_bytes {
            [bytes, one]
        } else {
            [one, bytes]
        };
        let dimensions = kept_apart(dimensions, [Int::Constant(0), count, stride]);
        let ty = format!("[{} x {DIMENSION}]", dimensions.len());
        let table = self.out.alloca("dims", &ty);
        for (row, numbers) in dimensions.iter().enumerate() {
            let row = self.out.element(&ty, &table, row);
            for (column, number) in numbers.iter().enumerate() {
                let field = self.out.element(DIMENSION, &row, column);
                self.out.store("i64", number, &field);
            }
        }
        // The runtime multiplies an offset by the stride, so the lower bounds go into the base
        // instead.
        let first = self.object(path.last());
        Some(Slot::new(
            first,
            table,
            Int::Constant(dimensions.len() as i64),
            map.flags | MapFlags::NON_CONTIGUOUS,
        ))
    }
}
