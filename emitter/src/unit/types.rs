//! Finds source types in debug info, when the IR alone does not show them.
//!
//! The debug info comes from a second run of the front end, which is made on first use.

use std::{cell::OnceCell, collections::HashMap};

use super::{outlined, site::Site};
use crate::{
    directive::{Category, Program, marker},
    error::Result,
    ir::{Call, Function, MetadataId, Module, Node, text},
};

/// The types at one site.
#[derive(Default)]
struct Described {
    /// The types of the region's parameters, or of a mapper's.
    parameters: Vec<Option<MetadataId>>,
    /// Pointers to the types of the mapped items, if the program has mappers.
    items: Vec<Option<MetadataId>>,
    this: Option<MetadataId>,
}

type Description = (Module, HashMap<(usize, usize), Described>);

pub(super) struct Types<'a> {
    program: &'a Program,
    describe: &'a dyn Fn(&Program) -> Result<Module>,
    description: OnceCell<Description>,
}

impl<'a> Types<'a> {
    pub(super) fn new(
        program: &'a Program,
        describe: &'a dyn Fn(&Program) -> Result<Module>,
    ) -> Self {
        Self {
            program,
            describe,
            description: OnceCell::new(),
        }
    }

    /// The type that the chosen pointer or reference at a site points to.
    fn pointee(
        &self,
        site: &Site,
        choose: impl Fn(&Described) -> Option<MetadataId>,
    ) -> Result<Type<'_>> {
        let (module, sites) = match self.description.get() {
            Some(description) => description,
            None => {
                let module = (self.describe)(self.program)?;
                let sites = describe_sites(self.program, &module);
                self.description.get_or_init(|| (module, sites))
            }
        };
        let pointer = sites
            .get(&(site.construct, site.occurrence))
            .and_then(choose);
        let found = pointer.and_then(|id| Type::of(module.node(id)?)?.base());
        let location = self.program.constructs[site.construct].location();
        found.ok_or_else(|| location.unsupported("a mapped variable whose type has no debug info"))
    }

    /// The type of a variable that a region captures by reference, or of a mapper's element.
    pub(super) fn parameter(&self, site: &Site, index: usize) -> Result<Type<'_>> {
        self.pointee(site, |described| *described.parameters.get(index)?)
    }

    /// The type of an item of a clause; for a section, of its elements.
    pub(super) fn item(&self, site: &Site, index: usize) -> Result<Type<'_>> {
        self.pointee(site, |described| *described.items.get(index)?)
    }

    /// The class that `this` points to.
    pub(super) fn this(&self, site: &Site) -> Result<Type<'_>> {
        let class = self.pointee(site, |described| described.this)?;
        let captured = class
            .members()
            .into_iter()
            .find(Member::is_this)
            .map(|member| member.ty);
        Ok(captured.map_or(class, |captured| captured.base().unwrap_or(captured)))
    }
}

fn describe_sites(program: &Program, module: &Module) -> HashMap<(usize, usize), Described> {
    let parameters = |function: &Function| {
        let types = module
            .node(function.subprogram()?)?
            .child("type")?
            .child("types")?;
        Some(
            types
                .elements()
                .into_iter()
                .skip(1)
                .map(|node| Some(node?.id))
                .collect(),
        )
    };
    // The type of the variable that a `#dbg_declare` describes, if it has this name.
    let variable = |line: &String, name: &str| {
        let (operands, _) = text::split_bracket(line.strip_prefix("#dbg_declare")?)?;
        let variable = module.node(MetadataId::parse(text::list(operands).get(1)?)?)?;
        (variable.name()? == name).then(|| variable.child("type").map(|ty| ty.id))
    };
    let mut this_of = HashMap::new();
    let described = outlined::beginnings(module).map(|(function, at, key)| {
        let lines = &function.body[at..];
        let ready = lines
            .iter()
            .position(|line| Call::to(marker::READY, line).is_some())
            .unwrap_or_default();
        let outlined = program.constructs[key.0]
            .is_outlined()
            .then(|| outlined::next_region(module, &lines[ready..]));
        let this = this_of.entry(function.subprogram()).or_insert_with(|| {
            function
                .body
                .iter()
                .find_map(|line| variable(line, "this"))?
        });
        let described = Described {
            parameters: parameters(outlined.flatten().unwrap_or(function)).unwrap_or_default(),
            items: lines[..ready]
                .iter()
                .filter_map(|line| variable(line, marker::TYPE))
                .collect(),
            this: *this,
        };
        (key, described)
    });
    described.collect()
}

/// A type without its typedefs and qualifiers.
#[derive(Clone, Copy)]
pub(super) struct Type<'a>(Node<'a>);

/// A field that has an address.
pub(super) struct Member<'a> {
    pub(super) name: String,
    /// The virtual bases on the way to it, outermost first: the offset of the class that derives from
    /// each, and where that class's vtable has the distance.
    pub(super) virtual_bases: Vec<(i64, i64)>,
    /// From the last virtual base, or else from the object.
    pub(super) offset: i64,
    pub(super) ty: Type<'a>,
    pub(super) inherited: bool,
}

impl Member<'_> {
    /// Whether it is the field in which a closure keeps `this`.
    pub(super) fn is_this(&self) -> bool {
        matches!(self.name.as_str(), "this" | "__this")
    }
}

impl<'a> Type<'a> {
    fn of(mut node: Node<'a>) -> Option<Self> {
        while let Some(
            "DW_TAG_typedef"
            | "DW_TAG_const_type"
            | "DW_TAG_volatile_type"
            | "DW_TAG_restrict_type"
            | "DW_TAG_atomic_type"
            | "DW_TAG_template_alias",
        ) = node.field("tag")
        {
            node = node.child("baseType")?;
        }
        Some(Self(node))
    }

    fn tag(self) -> &'a str {
        self.0
            .field("tag")
            .unwrap_or_default()
            .trim_start_matches("DW_TAG_")
    }

    pub(super) fn id(self) -> MetadataId {
        self.0.id
    }

    /// What a pointer or reference points to, or what an array holds.
    pub(super) fn base(self) -> Option<Self> {
        Self::of(
            self.0
                .child("baseType")
                .filter(|_| self.tag() != "enumeration_type")?,
        )
    }

    pub(super) fn size(self) -> i64 {
        (self.0.number("size").unwrap_or(0) / 8) as i64
    }

    /// Debug info states an alignment only where the source does.
    pub(super) fn alignment(self) -> i64 {
        let stated = |node: Node| (node.number("align").unwrap_or(0) / 8) as i64;
        let of_field = |field: Self| {
            let types = std::iter::successors(Some(field.0), |node| {
                let is_pointer = Self(*node).tag() == "pointer_type" || Self(*node).is_reference();
                node.child("baseType").filter(|_| !is_pointer)
            });
            let natural = field.base().map_or(0, Self::alignment);
            types.map(stated).fold(natural, i64::max)
        };
        match self.category() {
            _ if self.has_flag("DIFlagVector") => self.size(),
            _ if self.is_array() => self.element().alignment(),
            Category::Aggregate => self
                .elements()
                .filter(|own| matches!(own.tag(), "member" | "inheritance"))
                .filter(|own| !own.has_flag("DIFlagStaticMember"))
                .map(of_field)
                .fold(stated(self.0), i64::max),
            _ if self.0.field("encoding") == Some("DW_ATE_complex_float") => self.size() / 2,
            _ if self.tag() == "ptr_to_member_type" => self.size().min(8),
            _ => self.size(),
        }
    }

    pub(super) fn is_array(self) -> bool {
        self.tag() == "array_type"
    }

    /// The type itself, or the innermost element of an array.
    pub(super) fn element(self) -> Self {
        self.base()
            .filter(|_| self.is_array())
            .map_or(self, Self::element)
    }

    pub(super) fn is_reference(self) -> bool {
        self.tag().ends_with("reference_type")
    }

    pub(super) fn is_closure(self) -> bool {
        self.tag() == "class_type" && self.0.name().is_none()
    }

    pub(super) fn category(self) -> Category {
        match self.tag() {
            "pointer_type" => Category::Pointer,
            "array_type" | "structure_type" | "class_type" | "union_type" => Category::Aggregate,
            _ => Category::Scalar,
        }
    }

    fn elements(self) -> impl Iterator<Item = Self> {
        self.0
            .child("elements")
            .into_iter()
            .flat_map(|list| list.elements())
            .flatten()
            .map(Self)
    }

    fn has_flag(self, flag: &str) -> bool {
        self.0
            .field("flags")
            .is_some_and(|flags| flags.split(" | ").any(|own| own == flag))
    }

    pub(super) fn has_bases(self) -> bool {
        self.elements()
            .any(|element| element.tag() == "inheritance")
    }

    /// Its bit-fields, which [`Self::members`] leaves out, and the fields of its virtual bases.
    pub(super) fn members_without_offset(self) -> Vec<String> {
        let members = self.members().into_iter();
        let shared = members.filter(|member| !member.virtual_bases.is_empty());
        let mut names = Vec::from_iter(shared.map(|member| member.name));
        self.add_bit_fields(&mut names);
        names
    }

    fn add_bit_fields(self, names: &mut Vec<String>) {
        for element in self.elements() {
            match (element.0.name(), element.base()) {
                (Some(name), _) if element.has_flag("DIFlagBitField") => names.push(name.into()),
                (None, Some(part)) => part.add_bit_fields(names),
                _ => {}
            }
        }
    }

    /// Its fields. Those of its bases and anonymous members come after any field that hides them.
    pub(super) fn members(self) -> Vec<Member<'a>> {
        let (mut own, mut nested) = (Vec::new(), Vec::new());
        let flags = ["DIFlagBitField", "DIFlagStaticMember"];
        for element in self
            .elements()
            .filter(|element| matches!(element.tag(), "member" | "inheritance"))
        {
            let Some(ty) = element
                .base()
                .filter(|_| !flags.iter().any(|flag| element.has_flag(flag)))
            else {
                continue;
            };
            // For a virtual base it counts bytes of the vtable, and otherwise bits of the object.
            let offset = element.0.number("offset").unwrap_or(0) as i64;
            if let Some(name) = element.0.name() {
                own.push(Member {
                    name: name.into(),
                    virtual_bases: Vec::new(),
                    offset: offset / 8,
                    ty,
                    inherited: false,
                });
                continue;
            }
            for mut inner in ty.members() {
                inner.inherited |= element.tag() == "inheritance";
                if element.has_flag("DIFlagVirtual") {
                    inner.virtual_bases.insert(0, (0, offset));
                } else if let Some((derived, _)) = inner.virtual_bases.first_mut() {
                    *derived += offset / 8;
                } else {
                    inner.offset += offset / 8;
                }
                nested.push(inner);
            }
        }
        own.append(&mut nested);
        own
    }
}
