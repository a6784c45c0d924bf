//! The context in which the code of one site is written.

use std::collections::HashMap;

use crate::{
    directive::Construct,
    ir::{Builder, Int, Layout, Module, Parameter},
    unit::{Address, Base, Site, Step, Unit, Value},
};

/// The tokens of what the entry layer has made.
pub(super) struct Symbols {
    /// The reference pointer of each variable that has one.
    pub(super) references: HashMap<String, String>,
    /// The region ID of each outlined function.
    pub(super) region_ids: HashMap<String, String>,
}

pub(super) struct Writer<'a> {
    pub(super) unit: &'a Unit,
    pub(super) symbols: &'a Symbols,
    pub(super) module: &'a mut Module,
    pub(super) out: &'a mut Builder,
    pub(super) site: &'a Site,
    /// The arguments of the outlined call, or the parameters of a mapper.
    pub(super) arguments: Vec<Parameter>,
    /// Whether the code runs only if each row with a run-time length is a whole one.
    pub(super) has_whole_rows: bool,
}

impl<'a> Writer<'a> {
    pub(super) fn construct(&self) -> &'a Construct {
        &self.unit.program.constructs[self.site.construct]
    }

    /// The directive's file and line for the runtime's messages, in a unit with debug info.
    pub(super) fn place(&self) -> Option<(String, u32)> {
        self.module.debug_units().next()?;
        let location = self.construct().location();
        // The runtime splits its strings at semicolons.
        let file = location.file.display().to_string().replace(';', "_");
        Some((file, location.line))
    }

    /// The `ident_t` of the site's calls.
    pub(super) fn location(&mut self) -> String {
        let Some((file, line)) = self.place() else {
            return self.module.unknown_location(0);
        };
        let name = self.module.fresh_name(".offload_place");
        self.module
            .add_location(&name, &format!(";{file};unknown;{line};1;;"), 0)
    }

    pub(super) fn pointer_size(&self) -> Int {
        Int::Constant(Layout::of(self.module).pointer_size() as i64)
    }

    /// The address of a slot of the site's frame.
    pub(super) fn frame_slot(&mut self, slot: usize) -> String {
        self.out.value(format_args!(
            "getelementptr i64, ptr {}, i64 {slot}",
            self.site.frame
        ))
    }

    fn saved(&mut self, ty: &str, slot: usize) -> String {
        let address = self.frame_slot(slot);
        self.out.load(ty, &address)
    }

    pub(super) fn int(&mut self, value: Value) -> Int {
        match value {
            Value::Constant(constant) => Int::Constant(constant),
            Value::Saved(slot) => Int::Dynamic(self.saved("i64", slot)),
        }
    }

    /// The value of the clause expression with this index.
    pub(super) fn clause_value(&mut self, index: usize) -> Int {
        self.int(self.site.values[index])
    }

    /// The device number; -1 stands for the default device.
    pub(super) fn device(&mut self) -> Int {
        self.construct()
            .shape
            .device
            .map_or(Int::Constant(-1), |index| self.clause_value(index))
    }

    /// The site's condition as an `i1`, unless it is constant.
    pub(super) fn condition(&mut self) -> Option<String> {
        let Int::Dynamic(value) = self.int(self.site.condition) else {
            return None;
        };
        Some(self.out.value(format_args!("icmp ne i64 {value}, 0")))
    }

    /// An argument as a `ptr`.
    pub(super) fn argument(&mut self, index: usize) -> String {
        let Parameter { ty, name, .. } = &self.arguments[index];
        match ty.as_str() {
            "ptr" => name.clone(),
            _ if ty.starts_with("ptr") => self
                .out
                .value(format_args!("addrspacecast {ty} {name} to ptr")),
            _ => self.out.value(format_args!("inttoptr {ty} {name} to ptr")),
        }
    }

    pub(super) fn address(&mut self, address: &Address) -> String {
        let base = match &address.base {
            Base::Constant(constant) => constant.clone(),
            Base::Saved(slot) => self.saved("ptr", *slot),
            Base::Argument(index) => self.argument(*index),
            Base::Virtual(object, before) => {
                let object = self.address(object);
                let vtable = self.out.load("ptr", &object);
                let entry = self.out.offset(&vtable, &Int::Constant(-before));
                let size_type = Layout::of(self.module).size_type();
                let distance = self.out.load(size_type, &entry);
                self.out.value(format_args!(
                    "getelementptr i8, ptr {object}, {size_type} {distance}"
                ))
            }
        };
        self.out.offset(&base, &Int::Constant(address.offset))
    }

    /// The address of the object that a step leads to.
    pub(super) fn object(&mut self, step: &Step) -> String {
        let address = self.address(&step.address);
        if step.is_reference {
            self.out.load("ptr", &address)
        } else {
            address
        }
    }

    /// The value of the pointer that a step leads to.
    pub(super) fn pointee(&mut self, step: &Step) -> String {
        let pointer = self.object(step);
        self.out.load("ptr", &pointer)
    }
}
