//! A site is one emitted copy of a construct. A construct in a template has a site for each
//! instantiation.

use crate::{
    directive::{Access, Kind, Sharing},
    entries::RegionKey,
    map_flags::MapFlags,
};

/// The placeholder for a data operation, or for a mapper's components. It takes the site's index.
pub(crate) const SITE: &str = "__offemit_site";

/// An `i64` that the markers evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Constant(i64),
    /// A run-time value, saved at this index of the site's frame.
    Saved(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    /// An IR constant.
    Constant(String),
    /// A run-time address, saved at this index of the site's frame.
    Saved(usize),
    /// An argument of the outlined call, or a parameter of a mapper.
    Argument(usize),
    /// A virtual base of the object at this address. The distance to it is in the object's vtable,
    /// this many bytes before the place that the object points to.
    Virtual(Box<Address>, i64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) base: Base,
    pub(crate) offset: i64,
}

impl From<Base> for Address {
    fn from(base: Base) -> Self {
        Self { base, offset: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    This,
    /// `symbol` is set for a variable with static storage.
    Variable {
        name: String,
        symbol: Option<String>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Subscript {
    pub(crate) lower: Value,
    /// None for a section that runs to the end.
    pub(crate) length: Option<Value>,
    pub(crate) stride: Option<Value>,
}

/// One step of a list item. `s.p[0:n]` has three: `s`, `s.p` and `s.p[0:n]`.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// None for the variable itself.
    pub(crate) access: Option<Access>,
    pub(crate) subscript: Option<Subscript>,
    /// The object's address. For a reference member, the address of the field that refers to it.
    pub(crate) address: Address,
    /// The object's size, or that of one element for a section. It is 0 if nothing needs it.
    pub(crate) size: Value,
    pub(crate) is_pointer: bool,
    pub(crate) is_reference: bool,
    /// The offset from the nearest address that is computed at run time, by which the members of
    /// one struct are ordered.
    pub(crate) static_offset: i64,
    /// The padding between a member and the next.
    pub(crate) padding: u64,
    /// The alignment of the struct whose member the next step selects, or 0 if no clause shows it.
    pub(crate) struct_alignment: i64,
    /// For a member of a virtual base: the address of the vtable pointer through which it is found.
    pub(crate) vtable_pointer: Option<Address>,
}

impl Step {
    pub(crate) fn object(address: Address, size: Value) -> Self {
        let (access, subscript) = (None, None);
        Self {
            access,
            subscript,
            address,
            size,
            is_pointer: false,
            is_reference: false,
            static_offset: 0,
            padding: 0,
            struct_alignment: 0,
            vtable_pointer: None,
        }
    }

    pub(crate) fn member(&self) -> Option<&str> {
        match &self.access {
            Some(Access::Member { name, .. }) => Some(name),
            _ => None,
        }
    }

    /// Whether it is a section whose length is not known to be 1.
    pub(crate) fn is_range(&self) -> bool {
        self.subscript
            .is_some_and(|subscript| subscript.length != Some(Value::Constant(1)))
    }
}

/// A list item. The first step is its root.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub(crate) root: Root,
    pub(crate) steps: Vec<Step>,
}

impl Path {
    pub(crate) fn last(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    /// The root, and the members on the way to a step.
    pub(crate) fn name(&self, at: usize) -> String {
        let root = match &self.root {
            Root::This => "this",
            Root::Variable { name, .. } => name,
        };
        let members = self.steps[..=at]
            .iter()
            .filter_map(|step| match &step.access {
                Some(Access::Member { name, arrow }) => {
                    Some([if *arrow { "->" } else { "." }, name])
                }
                _ => None,
            });
        [root].into_iter().chain(members.flatten()).collect()
    }

    /// Whether both have the same first `length` steps.
    pub(crate) fn shares(&self, other: &Self, length: usize) -> bool {
        let same = |(ours, theirs): (&Step, &Step)| match (ours.member(), theirs.member()) {
            (None, None) => ours.access == theirs.access,
            (ours, theirs) => ours == theirs,
        };
        self.root == other.root
            && length <= self.steps.len().min(other.steps.len())
            && self.steps.iter().zip(&other.steps).take(length).all(same)
    }

    /// How far a step lies from the root or from the target of the last pointer, if that is constant.
    pub(crate) fn offset_at(&self, at: usize) -> Option<i64> {
        let Some(before) = at.checked_sub(1).map(|before| &self.steps[before]) else {
            return Some(0);
        };
        let step = &self.steps[at];
        let followed = before.is_pointer || before.is_reference;
        let within = match (step.subscript, step.size) {
            (
                Some(Subscript {
                    lower: Value::Constant(lower),
                    ..
                }),
                Value::Constant(size),
            ) => lower.checked_mul(size)?,
            (Some(_), _) => return None,
            (None, _) if step.vtable_pointer.is_some() => return None,
            (None, _) if followed || before.subscript.is_some() => step.static_offset,
            (None, _) => step.static_offset - before.static_offset,
        };
        if followed {
            Some(within)
        } else {
            self.offset_at(at - 1)?.checked_add(within)
        }
    }

    pub(crate) fn enters_virtual_base(&self) -> bool {
        self.steps.iter().any(|step| step.vtable_pointer.is_some())
    }

    /// The last pointer that the path goes through.
    pub(crate) fn base_pointer(&self) -> Option<usize> {
        self.steps[..self.steps.len() - 1]
            .iter()
            .rposition(|step| step.is_pointer)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Mapped {
    pub(crate) path: Path,
    pub(crate) flags: MapFlags,
    /// The index of the site of its `declare mapper`.
    pub(crate) mapper: Option<usize>,
    /// The index of the capture that the item starts with.
    pub(crate) capture: Option<usize>,
}

impl Mapped {
    pub(crate) fn new(path: Path, flags: MapFlags) -> Self {
        Self {
            path,
            flags,
            mapper: None,
            capture: None,
        }
    }
}

/// An item of `use_device_ptr` or `use_device_addr`.
#[derive(Clone, Debug)]
pub(crate) struct DeviceUsed {
    /// The path to the variable that has another value inside the data region.
    pub(crate) path: Path,
    /// Whether a pointer's value is replaced, rather than the variable's address.
    pub(crate) by_pointer: bool,
    /// The frame slot that the region reads it from. It starts with the host's value.
    pub(crate) slot: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    /// A scalar in a pointer-width integer.
    Integer,
    /// A pointer's own value.
    Pointer,
    /// The address of a variable, or `this`.
    Reference,
}

/// A parameter of a region.
#[derive(Clone, Debug)]
pub(crate) struct Capture {
    pub(crate) name: String,
    pub(crate) passing: Passing,
    pub(crate) size: Value,
    /// The IR type of the variable, where the argument shows it.
    pub(crate) evident_type: Option<String>,
    /// The variable's symbol, where the argument is one.
    pub(crate) symbol: Option<String>,
    pub(crate) sharing: Option<Sharing>,
    /// The map type of a capture by reference that no clause maps.
    pub(crate) default: MapFlags,
    /// For a closure: the offset of each address in it, and the size of what that refers to.
    pub(crate) closure: Option<Vec<(i64, i64)>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Region {
    /// The outlined function.
    pub(crate) function: String,
    pub(crate) key: RegionKey,
    pub(crate) captures: Vec<Capture>,
}

#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) kind: Kind,
    /// The index of its construct.
    pub(crate) construct: usize,
    /// How many sites of that construct precede it in the module.
    pub(crate) occurrence: usize,
    /// The function that has its markers.
    pub(crate) function: String,
    /// The token of its frame, an array of `i64`, in the function where it runs.
    pub(crate) frame: String,
    /// The value of each clause expression in the construct's `Shape`.
    pub(crate) values: Vec<Value>,
    pub(crate) condition: Value,
    pub(crate) maps: Vec<Mapped>,
    pub(crate) device_uses: Vec<DeviceUsed>,
    /// The results of the `sizeof` markers, for captures or for a mapper's element.
    pub(crate) sizes: Vec<Value>,
    /// The size of `*this`, if its class has bases: mapping several members then allocates all of it.
    pub(crate) whole_object: Option<i64>,
    /// The region. A data operation with a task has an empty region, which makes clang build the
    /// task.
    pub(crate) region: Option<Region>,
}

impl Site {
    pub(crate) fn new(kind: Kind, construct: usize, function: String) -> Self {
        let (occurrence, frame, values, maps, device_uses, sizes, whole_object, region) =
            Default::default();
        let condition = Value::Constant(1);
        Self {
            kind,
            construct,
            occurrence,
            function,
            frame,
            values,
            condition,
            maps,
            device_uses,
            sizes,
            whole_object,
            region,
        }
    }

    /// The least of these clause expressions that is a constant.
    pub(crate) fn least_constant(&self, expressions: &[usize]) -> Option<i64> {
        let constants = expressions
            .iter()
            .filter_map(|&index| match self.values[index] {
                Value::Constant(constant) => Some(constant),
                Value::Saved(_) => None,
            });
        constants.min()
    }

    /// Whether an item starts with the capture at this index.
    pub(crate) fn maps_capture(&self, index: usize) -> bool {
        self.maps.iter().any(|map| map.capture == Some(index))
    }

    pub(crate) fn never_holds(&self) -> bool {
        self.condition == Value::Constant(0)
    }
}
