//! The module, and the edits that concern it as a whole.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use indexmap::IndexMap;

use super::{Alias, Function, Global, Linkage, MetadataId, text};

/// A module. Symbols are keyed by their plain names, such as `x`. Types and comdats are keyed by
/// their tokens, which are names as the IR spells them, such as `%struct.S`.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The `source_filename`, escaped as in IR.
    pub source_filename: String,
    /// The data layout string.
    pub data_layout: String,
    /// The target triple.
    pub triple: String,
    /// The `module asm` lines.
    pub assembly: Vec<String>,
    /// The bodies of named types.
    pub types: IndexMap<String, String>,
    /// The selection kinds of comdats.
    pub comdats: IndexMap<String, String>,
    /// The global variables.
    pub globals: IndexMap<String, Global>,
    /// The aliases and ifuncs.
    pub aliases: IndexMap<String, Alias>,
    /// The functions.
    pub functions: IndexMap<String, Function>,
    /// The attribute groups.
    pub attributes: BTreeMap<u32, String>,
    /// The named metadata.
    pub named_metadata: IndexMap<String, Vec<MetadataId>>,
    /// The metadata nodes.
    pub metadata: BTreeMap<MetadataId, String>,
}

impl Module {
    /// Whether any symbol has this name.
    pub fn has_symbol(&self, name: &str) -> bool {
        self.functions.contains_key(name)
            || self.globals.contains_key(name)
            || self.aliases.contains_key(name)
    }

    /// `name`, or `name.N` if that is taken.
    pub(crate) fn fresh_name(&self, name: &str) -> String {
        // Counting on from the number of symbols finds a free name at once.
        let suffixed = (self.globals.len() + self.functions.len()..).map(|n| format!("{name}.{n}"));
        let mut candidates = std::iter::once(name.to_owned()).chain(suffixed);
        candidates
            .find(|candidate| !self.has_symbol(candidate))
            .unwrap_or_default()
    }

    /// Adds a global under a fresh name, and returns its token.
    pub(crate) fn add_global(&mut self, name: &str, global: Global) -> String {
        let name = self.fresh_name(name);
        let token = text::global(&name);
        self.globals.insert(name, global);
        token
    }

    /// Declares a function unless the module has it, and returns its token.
    pub(crate) fn declare(&mut self, result: &str, name: &str, parameters: &str) -> String {
        if !self.has_symbol(name) {
            let declaration = Function::procedure(Linkage::External, parameters, Vec::new());
            self.functions.insert(
                name.into(),
                Function {
                    result: result.into(),
                    ..declaration
                },
            );
        }
        text::global(name)
    }

    /// Defines a named type unless the module has it.
    pub(crate) fn define_type(&mut self, token: &str, body: &str) {
        if !self.types.contains_key(token) {
            self.types.insert(token.into(), body.into());
        }
    }

    /// A symbol's address as a constant of type `ptr`.
    pub(crate) fn generic_address(&self, name: &str) -> String {
        match self
            .globals
            .get(name)
            .filter(|global| global.address_space != 0)
        {
            Some(global) => {
                format!(
                    "addrspacecast ({} {} to ptr)",
                    global.pointer_type(),
                    text::global(name)
                )
            }
            None => text::global(name),
        }
    }

    /// Adds attributes to a function, through a group that holds its old ones too.
    pub(crate) fn add_function_attributes(&mut self, name: &str, more: &str) {
        let Some(function) = self.functions.get_mut(name) else {
            return;
        };
        let old = text::names(&function.properties, b'#').next();
        let number = old
            .clone()
            .and_then(|old| function.properties[old][1..].parse().ok());
        let all = match number.and_then(|number: u32| self.attributes.get(&number)) {
            Some(old) => format!("{old} {more}"),
            None => more.into(),
        };
        let same = self
            .attributes
            .iter()
            .find(|(_, group)| **group == all)
            .map(|(&number, _)| number);
        let number = same.unwrap_or(
            self.attributes
                .last_key_value()
                .map_or(0, |(last, _)| last + 1),
        );
        self.attributes.insert(number, all);
        match old {
            Some(old) => function
                .properties
                .replace_range(old, &format!("#{number}")),
            None => {
                function.properties = format!("#{number} {}", function.properties)
                    .trim_end()
                    .into()
            }
        }
    }

    /// Adds a metadata node.
    pub(crate) fn add_metadata(&mut self, node: String) -> MetadataId {
        let id = MetadataId(
            self.metadata
                .last_key_value()
                .map_or(0, |(last, _)| last.0 + 1),
        );
        self.metadata.insert(id, node);
        id
    }

    /// Adds a metadata node to a named list.
    pub(crate) fn add_named_metadata(&mut self, name: &str, node: String) {
        let id = self.add_metadata(node);
        self.named_metadata.entry(name.into()).or_default().push(id);
    }

    /// The typed elements of an array such as `llvm.global_ctors`.
    pub(crate) fn array(&self, name: &str) -> Vec<&str> {
        let initializer = self
            .globals
            .get(name)
            .and_then(|global| global.initializer.as_deref());
        initializer
            .and_then(text::split_bracket)
            .map_or(Vec::new(), |(all, _)| text::list(all))
    }

    /// Replaces an appending array. Without elements, the module has no such array.
    pub(crate) fn set_array(&mut self, name: &str, elements: &[String]) {
        let Some(first) = elements.first() else {
            self.globals.shift_remove(name);
            return;
        };
        let ty = format!("[{} x {}]", elements.len(), text::split_type(first).0);
        let mut array =
            Global::variable(Linkage::Appending, ty, format!("[{}]", elements.join(", ")));
        if !name.starts_with("llvm.global_") {
            array = array.with("section \"llvm.metadata\"");
        }
        self.globals.insert(name.into(), array);
    }

    /// Adds to an appending array.
    pub(crate) fn extend_array(&mut self, name: &str, more: impl IntoIterator<Item = String>) {
        let elements: Vec<_> = self
            .array(name)
            .into_iter()
            .map(String::from)
            .chain(more)
            .collect();
        self.set_array(name, &elements);
    }

    /// Renames functions, with their uses and their debug names, all at once.
    pub(crate) fn rename_functions(&mut self, renames: &HashMap<String, String>) {
        if renames.is_empty() {
            return;
        }
        for (old, new) in renames {
            let subprogram = self.functions.get(old).and_then(Function::subprogram);
            if let Some(node) = subprogram.and_then(|id| self.metadata.get_mut(&id)) {
                let quoted = |name| format!("\"{}\"", text::escape(name));
                *node = node.replace(&quoted(old), &quoted(new));
            }
            if let Some(kind) = self.comdats.get(&text::token('$', old)).cloned() {
                self.comdats.insert(text::token('$', new), kind);
            }
        }
        let functions = std::mem::take(&mut self.functions).into_iter();
        let renamed = |name: String| renames.get(&name).cloned().unwrap_or(name);
        self.functions = functions
            .map(|(name, function)| (renamed(name), function))
            .collect();
        self.replace_symbols(|name| renames.get(name).map(|new| text::global(new)));
    }

    /// The symbols that instructions, initializers and aliases refer to, with repeats.
    pub(crate) fn used_symbols(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let bodies = self.functions.values().flat_map(Function::texts);
        let initializers = self.globals.values().flat_map(|global| &global.initializer);
        let aliases = self.aliases.values().map(|alias| &alias.definition);
        bodies
            .chain(initializers)
            .chain(aliases)
            .flat_map(|line| text::symbols(line))
    }

    /// An `ident_t` for the OpenMP runtime's calls. `text` is `;FILE;FUNCTION;LINE;COLUMN;;`.
    pub(crate) fn add_location(&mut self, name: &str, text: &str, address_space: u64) -> String {
        let string = format!("{name}.text");
        self.globals.insert(
            string.clone(),
            Global {
                address_space,
                ..Global::string(Linkage::Private, text)
            },
        );
        self.define_type("%struct.ident_t", "{ i32, i32, i32, i32, ptr }");
        let fields = format!(
            "{{ i32 0, i32 2, i32 0, i32 {}, ptr {} }}",
            text.len(),
            self.generic_address(&string)
        );
        let location = Global::constant(Linkage::Private, "%struct.ident_t", fields).unnamed_addr();
        self.globals.insert(
            name.into(),
            Global {
                address_space,
                ..location
            },
        );
        self.generic_address(name)
    }

    pub(crate) fn unknown_location(&mut self, address_space: u64) -> String {
        const NAME: &str = ".offload_location";
        if !self.has_symbol(NAME) {
            self.add_location(NAME, ";unknown;unknown;0;0;;", address_space);
        }
        self.generic_address(NAME)
    }

    /// Replaces each use of a symbol for which `replacement` has a constant.
    pub(crate) fn replace_symbols(&mut self, replacement: impl Fn(&str) -> Option<String>) {
        let bodies = self
            .functions
            .values_mut()
            .flat_map(|function| &mut function.body);
        let initializers = self
            .globals
            .values_mut()
            .flat_map(|global| &mut global.initializer);
        let aliases = self.aliases.values_mut().map(|alias| &mut alias.definition);
        for line in bodies
            .chain(initializers)
            .chain(aliases)
            .chain(self.metadata.values_mut())
        {
            text::replace_names(line, b'@', |token| replacement(&text::decode(token)));
        }
    }

    /// Removes these declared functions, which return nothing, and each call of them.
    pub(crate) fn remove_calls(&mut self, names: &[&str]) {
        for name in names {
            if self.functions.shift_remove(*name).is_some() {
                let call = format!("call void {}(", text::global(name));
                self.functions
                    .values_mut()
                    .for_each(|function| function.body.retain(|line| !line.contains(&call)));
            }
        }
    }
}
