//! The module and its symbols.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    fmt,
};

use indexmap::IndexMap;

use super::{Operand, text};

/// How a symbol links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are LLVM's keywords")]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    Linkonce,
    LinkonceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

impl Linkage {
    pub(super) const KEYWORDS: [(Self, &str); 11] = [
        (Self::External, "external"),
        (Self::Private, "private"),
        (Self::Internal, "internal"),
        (Self::AvailableExternally, "available_externally"),
        (Self::Linkonce, "linkonce"),
        (Self::LinkonceOdr, "linkonce_odr"),
        (Self::Weak, "weak"),
        (Self::WeakOdr, "weak_odr"),
        (Self::Common, "common"),
        (Self::Appending, "appending"),
        (Self::ExternWeak, "extern_weak"),
    ];

    /// Whether other modules cannot name the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether the optimizer may delete the symbol when its module does not use it.
    pub fn is_discardable(self) -> bool {
        self.is_local()
            || matches!(
                self,
                Self::Linkonce | Self::LinkonceOdr | Self::AvailableExternally
            )
    }
}

/// Who sees a symbol outside its shared object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are LLVM's keywords")]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// The number of a metadata node. It displays as `!7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MetadataId(pub u32);

impl MetadataId {
    pub(crate) fn parse(token: &str) -> Option<Self> {
        token.strip_prefix('!')?.parse().ok().map(Self)
    }
}

impl fmt::Display for MetadataId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "!{}", self.0)
    }
}

/// A global variable.
#[derive(Clone, Debug, Default)]
pub struct Global {
    /// How it links.
    pub linkage: Linkage,
    /// Whether it is known to resolve within its shared object.
    pub dso_local: bool,
    /// Who sees it.
    pub visibility: Visibility,
    /// Words such as `thread_local` and `unnamed_addr`.
    pub qualifiers: Vec<String>,
    /// Its address space.
    pub address_space: u64,
    /// Whether it is read-only.
    pub constant: bool,
    /// The type of its value.
    pub ty: String,
    /// Its initializer; none for a declaration.
    pub initializer: Option<String>,
    /// What follows the initializer, such as `section "x"` and `align 4`.
    pub properties: Vec<String>,
}

impl Global {
    /// A writable definition.
    pub fn variable(linkage: Linkage, ty: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            linkage,
            ty: ty.into(),
            initializer: Some(value.into()),
            ..Self::default()
        }
    }

    /// A read-only definition.
    pub fn constant(linkage: Linkage, ty: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            constant: true,
            ..Self::variable(linkage, ty, value)
        }
    }

    /// A NUL-terminated string.
    pub fn string(linkage: Linkage, value: &str) -> Self {
        let ty = format!("[{} x i8]", value.len() + 1);
        Self::constant(linkage, ty, format!("c\"{}\\00\"", text::escape(value))).unnamed_addr()
    }

    /// Marks its address as insignificant.
    pub fn unnamed_addr(mut self) -> Self {
        self.qualifiers.push("unnamed_addr".into());
        self
    }

    /// Adds a property, such as `align 4`.
    pub fn with(mut self, property: impl Into<String>) -> Self {
        self.properties.push(property.into());
        self
    }

    /// The type of its address.
    pub(crate) fn pointer_type(&self) -> String {
        match self.address_space {
            0 => "ptr".into(),
            space => format!("ptr addrspace({space})"),
        }
    }

    /// Leaves the definition to another module.
    pub(crate) fn make_declaration(&mut self) {
        (self.linkage, self.dso_local, self.initializer) = (Linkage::External, false, None);
        self.properties
            .retain(|property| property.starts_with("align "));
    }
}

/// A second name for a symbol.
#[derive(Clone, Debug)]
pub struct Alias {
    /// How it links.
    pub linkage: Linkage,
    /// Whether it is known to resolve within its shared object.
    pub dso_local: bool,
    /// Who sees it.
    pub visibility: Visibility,
    /// The rest of its line, such as `alias void (), ptr @f`.
    pub definition: String,
}

/// One parameter of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    /// Its type.
    pub ty: String,
    /// Its attributes, such as `noundef`.
    pub attributes: String,
    /// Its token, such as `%x`; empty in a declaration.
    pub name: String,
}

impl From<Operand<'_>> for Parameter {
    fn from(operand: Operand<'_>) -> Self {
        let Operand {
            ty,
            attributes,
            value,
        } = operand;
        Self {
            ty: ty.into(),
            attributes: attributes.into(),
            name: value.into(),
        }
    }
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// How it links.
    pub linkage: Linkage,
    /// Whether it is known to resolve within its shared object.
    pub dso_local: bool,
    /// Who sees it.
    pub visibility: Visibility,
    /// Its calling convention, result attributes and result type.
    pub result: String,
    /// Its parameters. `...` is a type here.
    pub parameters: Vec<Parameter>,
    /// What follows the parameters, such as `#0 comdat !dbg !7`.
    pub properties: String,
    /// Its labels (`entry:`) and instructions; none for a declaration.
    pub body: Vec<String>,
}

impl Function {
    /// A function without a result.
    pub fn procedure(linkage: Linkage, parameters: &str, body: Vec<String>) -> Self {
        let parameters = text::list(parameters).into_iter();
        let parameters = parameters.map(|text| Operand::parse(text).into()).collect();
        Self {
            linkage,
            result: "void".into(),
            parameters,
            body,
            ..Self::default()
        }
    }

    /// Its `DISubprogram`.
    pub(crate) fn subprogram(&self) -> Option<MetadataId> {
        let mut words = text::words(&self.properties);
        words
            .find(|&word| word == "!dbg")
            .and(words.next())
            .and_then(MetadataId::parse)
    }

    /// Every piece of its text that can name something.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &String> {
        let parameters = self.parameters.iter().flat_map(|p| [&p.ty, &p.attributes]);
        [&self.result, &self.properties]
            .into_iter()
            .chain(parameters)
            .chain(&self.body)
    }

    /// Leaves the definition to another module.
    pub(crate) fn make_declaration(&mut self) {
        (self.linkage, self.dso_local) = (Linkage::External, false);
        self.body.clear();
        self.properties.clear();
        self.parameters
            .iter_mut()
            .for_each(|parameter| parameter.name.clear());
    }
}

/// A module. Symbols are keyed by their plain names, types and comdats by their tokens.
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

    /// The location argument of the OpenMP runtime's calls, which says that it is unknown.
    pub(crate) fn unknown_location(&mut self, address_space: u64) -> String {
        const NAME: &str = ".offload_location";
        const UNKNOWN: &str = ";unknown;unknown;0;0;;";
        if !self.has_symbol(NAME) {
            let string = format!("{NAME}.text");
            self.globals.insert(
                string.clone(),
                Global {
                    address_space,
                    ..Global::string(Linkage::Private, UNKNOWN)
                },
            );
            self.define_type("%struct.ident_t", "{ i32, i32, i32, i32, ptr }");
            let fields = format!(
                "{{ i32 0, i32 2, i32 0, i32 {}, ptr {} }}",
                UNKNOWN.len(),
                self.generic_address(&string)
            );
            let location =
                Global::constant(Linkage::Private, "%struct.ident_t", fields).unnamed_addr();
            self.globals.insert(
                NAME.into(),
                Global {
                    address_space,
                    ..location
                },
            );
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
}
