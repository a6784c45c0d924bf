//! The symbols of a module: variables, aliases and functions.

use std::fmt;

use super::{Operand, text};

/// A symbol's linkage.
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

/// A symbol's visibility outside its shared object.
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
    /// Its linkage.
    pub linkage: Linkage,
    /// Whether it is known to resolve within its shared object.
    pub dso_local: bool,
    /// Its visibility.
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
        let bytes = match value {
            "" => "zeroinitializer".to_owned(),
            _ => format!("c\"{}\\00\"", text::escape(value)),
        };
        Self::constant(linkage, ty, bytes).unnamed_addr()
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

    pub(crate) fn is_thread_local(&self) -> bool {
        let mut words = self.qualifiers.iter();
        words.any(|word| word.starts_with("thread_local"))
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
    /// Its linkage.
    pub linkage: Linkage,
    /// Whether it is known to resolve within its shared object.
    pub dso_local: bool,
    /// Its visibility.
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
    /// Its linkage.
    pub linkage: Linkage,
    /// Whether it is known to resolve within its shared object.
    pub dso_local: bool,
    /// Its visibility.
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
