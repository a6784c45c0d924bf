//! `target data`, `enter data`, `exit data` and `update`.

use super::{arrays::Arrays, writer::Writer};
use crate::{directive::Kind, map_flags::MapFlags};

impl Writer<'_> {
    /// Writes the code of `then` under the site's `if` condition, or not at all if that is always
    /// false.
    fn conditionally<T>(&mut self, then: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let Some(condition) = self.condition() else {
            return (!self.site.never_holds()).then(|| then(self));
        };
        let after = self.out.open_conditional(&condition);
        let result = then(self);
        self.out.close_conditional(&after);
        Some(result)
    }

    /// Writes a data operation, or the start of a data region. Returns the arrays, which the end of
    /// the region needs too.
    pub(super) fn data_operation(&mut self) -> Option<Arrays> {
        self.conditionally(|writer| {
            let site = writer.site;
            // The runtime copies each element of a strided section by itself.
            let mut end = None;
            if let Some(is_whole) = writer.are_rows_whole() {
                let otherwise = writer.out.open_conditional(&is_whole);
                writer.has_whole_rows = true;
                let slots = writer.standalone_slots();
                let arrays = writer.arrays(&slots);
                writer.call_data("update", &arrays);
                writer.has_whole_rows = false;
                end = Some(writer.out.start_alternative(&otherwise));
            }
            let mut slots = writer.standalone_slots();
            let answers: Vec<_> = site
                .device_uses
                .iter()
                .map(|used| writer.ask_address(&mut slots, used))
                .collect();
            let mut arrays = writer.arrays(&slots);
            let operation = match site.kind {
                Kind::Update => "update",
                Kind::ExitData => "end",
                _ => "begin",
            };
            writer.call_data(operation, &arrays);
            if let Some(end) = end {
                writer.out.close_conditional(&end);
            }
            for (used, (slot, offset)) in site.device_uses.iter().zip(answers) {
                let answer = writer.out.element(
                    format_args!("[{} x ptr]", slots.len()),
                    &arrays.bases,
                    slot,
                );
                let base = writer.out.load("ptr", &answer);
                let (address, private) = (
                    writer.out.offset(&base, &offset),
                    writer.frame_slot(used.slot),
                );
                writer.out.store("ptr", address, &private);
            }
            // `present` is checked only on entry: the data may be unmapped by the end of the
            // region.
            if site.kind == Kind::Data
                && slots
                    .iter()
                    .any(|slot| slot.flags.contains(MapFlags::PRESENT))
            {
                slots
                    .iter_mut()
                    .for_each(|slot| slot.flags -= MapFlags::PRESENT);
                arrays.types = writer.map_types(&slots);
            }
            arrays
        })
    }

    pub(super) fn end_data(&mut self, arrays: Option<Arrays>) {
        if let Some(arrays) = arrays {
            self.conditionally(|writer| writer.call_data("end", &arrays));
        }
    }

    fn call_data(&mut self, operation: &str, arrays: &Arrays) {
        let nowait = self.construct().is_nowait();
        let mut arguments = vec![
            ("ptr", self.location()),
            ("i64", self.device().to_string()),
            ("i32", arrays.count.to_string()),
        ];
        arguments.extend(arrays.pointers().map(|pointer| ("ptr", pointer.to_owned())));
        if nowait && self.unit.abi.deferred_dependences {
            // The lists are empty, because the task around the call already has the dependences.
            arguments.extend(
                [("i32", "0"), ("ptr", "null"), ("i32", "0"), ("ptr", "null")]
                    .map(|(ty, none)| (ty, none.into())),
            );
        }
        let name = format!(
            "__tgt_target_data_{operation}{}_mapper",
            if nowait { "_nowait" } else { "" }
        );
        let (types, arguments): (Vec<_>, Vec<_>) = arguments
            .iter()
            .map(|(ty, value)| (*ty, format!("{ty} {value}")))
            .unzip();
        let function = self.module.declare("void", &name, &types.join(", "));
        self.out.run(format_args!(
            "call void {function}({})",
            arguments.join(", ")
        ));
    }
}
