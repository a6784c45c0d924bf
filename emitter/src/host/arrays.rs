//! Writes map slots to the parallel arrays that the runtime reads.

use super::{mapper, maps::Slot, writer::Writer};
use crate::ir::{Global, Int, Linkage};

/// The operands of a runtime call. Each is `null` where there is nothing to pass.
#[derive(Clone)]
pub(super) struct Arrays {
    pub(super) count: usize,
    pub(super) bases: String,
    pub(super) begins: String,
    pub(super) sizes: String,
    pub(super) types: String,
    pub(super) names: String,
    pub(super) mappers: String,
}

impl Arrays {
    /// The arrays, in the order of the runtime's parameters.
    pub(super) fn pointers(&self) -> [&str; 6] {
        [
            &self.bases,
            &self.begins,
            &self.sizes,
            &self.types,
            &self.names,
            &self.mappers,
        ]
    }
}

impl Writer<'_> {
    pub(super) fn arrays(&mut self, slots: &[Slot]) -> Arrays {
        let constant_sizes = slots.iter().map(|slot| match slot.size {
            Int::Constant(size) => Some(size),
            Int::Dynamic(_) => None,
        });
        let mappers = slots
            .iter()
            .map(|slot| slot.mapper.map_or("null".into(), mapper::token));
        Arrays {
            count: slots.len(),
            bases: self.stack_array(
                "baseptrs",
                "ptr",
                slots.iter().map(|slot| slot.base.clone()).collect(),
            ),
            begins: self.stack_array(
                "ptrs",
                "ptr",
                slots.iter().map(|slot| slot.begin.clone()).collect(),
            ),
            sizes: match constant_sizes.collect() {
                Some(sizes) => self.numbers(".offload_sizes", sizes),
                None => self.stack_array(
                    "sizes",
                    "i64",
                    slots.iter().map(|slot| slot.size.to_string()).collect(),
                ),
            },
            types: self.map_types(slots),
            names: self.names(slots),
            mappers: match slots.iter().any(|slot| slot.mapper.is_some()) {
                true => self.stack_array("mappers", "ptr", mappers.collect()),
                false => "null".into(),
            },
        }
    }

    pub(super) fn map_types(&mut self, slots: &[Slot]) -> String {
        self.numbers(
            ".offload_maptypes",
            slots.iter().map(|slot| slot.map_type() as i64).collect(),
        )
    }

    /// For the messages of the runtime and of offgpu, in a unit with debug info.
    fn names(&mut self, slots: &[Slot]) -> String {
        let Some((file, line)) = self.place() else {
            return "null".into();
        };
        let mut names = Vec::from_iter(slots.iter().map(|slot| slot.name.as_deref()));
        for slot in slots {
            if let Some(parent) = slot.parent.filter(|parent| names[*parent].is_none()) {
                names[parent] = slot
                    .name
                    .as_deref()
                    .and_then(|name| name.split(['.', '-']).next());
            }
        }
        let strings = names.into_iter().map(|name| {
            let text = format!(";{};{file};{line};0;;", name.unwrap_or("unknown"));
            self.module
                .add_global(".offload_name", Global::string(Linkage::Private, &text))
        });
        let strings = strings.collect();
        self.constant_array(".offload_mapnames", "ptr", strings)
    }

    fn stack_array(&mut self, name: &str, element: &str, values: Vec<String>) -> String {
        if values.is_empty() {
            return "null".into();
        }
        let ty = format!("[{} x {element}]", values.len());
        let array = self.out.alloca(name, &ty);
        for (index, value) in values.iter().enumerate() {
            let address = self.out.element(&ty, &array, index);
            self.out.store(element, value, &address);
        }
        array
    }

    fn numbers(&mut self, name: &str, values: Vec<i64>) -> String {
        self.constant_array(name, "i64", values.iter().map(i64::to_string).collect())
    }

    fn constant_array(&mut self, name: &str, element: &str, values: Vec<String>) -> String {
        if values.is_empty() {
            return "null".into();
        }
        let elements: Vec<_> = values
            .iter()
            .map(|value| format!("{element} {value}"))
            .collect();
        let array = Global::constant(
            Linkage::Private,
            format!("[{} x {element}]", values.len()),
            format!("[{}]", elements.join(", ")),
        );
        self.module.add_global(name, array.unnamed_addr())
    }
}
