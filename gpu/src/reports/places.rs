//! The words for what lies at an address.

use super::wording::bytes;
use crate::model::{
    Mapping, Owner, Place, Purpose, Space,
    address::{self, POISON},
    demangle,
};

/// As the source has it, such as `a[0:n]`.
pub(super) fn variable(place: &Place) -> Option<String> {
    match place {
        Place::Mapped { mapping, .. } => mapping.name.as_deref().map(Into::into),
        Place::Private { name, .. } | Place::HostBlock { name, .. } => {
            name.as_deref().map(Into::into)
        }
        Place::Allocation {
            owner: Owner::Variable(name),
            ..
        } => Some(demangle(name)),
        _ => None,
    }
}

pub(super) fn place(place: &Place, variable: Option<&str>) -> String {
    let name = variable.map_or(String::new(), |name| format!("`{name}`, "));
    let on_host = |address: u64| match variable {
        Some(name) => format!("{address:#x}, in the host's variable `{name}`"),
        None => format!("{address:#x}, in the host's memory"),
    };
    match *place {
        Place::Nowhere(address) => nowhere(address),
        Place::Host(address) => on_host(address),
        Place::HostBlock {
            size: Some(size),
            room,
            ..
        } => relative(
            (size - room) as i64,
            size,
            &format!("a block of {} from the host's heap", bytes(size)),
        ),
        Place::HostBlock { room, .. } => {
            format!("the host has no memory after {} of it", bytes(room))
        }
        Place::Mapped {
            ref mapping,
            offset,
            is_freed,
        } => relative(offset, mapping.size, &(name + &mapped(mapping))) + freed(is_freed),
        Place::Stack { thread, offset } => format!("byte {offset} of the stack of thread {thread}"),
        Place::Private {
            ref name,
            size,
            offset,
        } => {
            let what = match name {
                Some(name) => format!("the private variable `{name}` of at most {}", bytes(size)),
                None => format!("a private variable of at most {}", bytes(size)),
            };
            relative(offset, size, &what)
        }
        Place::Allocation {
            owner: Owner::Unified(host),
            offset,
            ..
        } => on_host(host.wrapping_add_signed(offset)),
        Place::Allocation {
            base,
            ref owner,
            size,
            offset,
            is_freed,
        } => relative(offset, size, &allocation(base, owner, size)) + freed(is_freed),
    }
}

fn freed(is_freed: bool) -> &'static str {
    if is_freed {
        ", which has been freed"
    } else {
        ""
    }
}

fn mapped(mapping: &Mapping) -> String {
    let size = bytes(mapping.size);
    let what = match mapping.purpose {
        Purpose::Data | Purpose::Region => format!("a mapping of {size}"),
        Purpose::Variable => format!("a `declare target` variable of {size}"),
        Purpose::Private => format!("a private copy of {size}"),
        Purpose::Scalar => format!("a scalar of {size}"),
        Purpose::Buffer => allocation(0, &Owner::Host, mapping.size),
    };

    match mapping.device {
        0 => what,
        device => format!("{what} on device {device}"),
    }
}

fn nowhere(address: u64) -> String {
    match address {
        0 => "a null pointer".into(),
        _ if address::is_null(address) => format!("{} past a null pointer", bytes(address)),
        _ if address::is_host(address) => format!("{address:#x}, which is not in device memory"),
        _ if address::is_code(address) => format!("{address:#x}, in the device's code"),
        _ if address >> 32 == POISON >> 32 => {
            format!("{address:#x}, which is what memory holds before it is written")
        }
        _ => format!("{address:#x}, which is in no allocation"),
    }
}

fn allocation(base: u64, owner: &Owner, size: u64) -> String {
    let size = bytes(size);
    match owner {
        Owner::Host => format!("an allocation of {size} that the host made"),
        Owner::Stacks => format!("{size} that hold the stacks of the threads"),
        Owner::Runtime => format!("{size} that the runtime keeps for a reduction"),
        Owner::Heap => format!("an allocation of {size} that a kernel made"),
        Owner::Team => format!("a local variable of {size} that a team shares"),
        Owner::HostBlock(_) => format!("a block of {size} from the host's heap"),
        Owner::Dynamic => format!("{size} of dynamic shared memory"),
        Owner::Pinned(_) | Owner::Unified(_) => format!("{size} of pinned or managed host memory"),
        Owner::Variable(name) => {
            let space = match Space::of(base) {
                Some(Space::Shared) => "shared",
                Some(Space::Constant) => "constant",
                _ => "global",
            };
            format!("the {space} variable `{}` of {size}", demangle(name))
        }
    }
}

fn relative(offset: i64, size: u64, what: &str) -> String {
    match u64::try_from(offset) {
        Err(_) => format!("{} before {what}", bytes(offset.unsigned_abs())),
        Ok(offset) if offset == size => format!("the first byte past the end of {what}"),
        Ok(offset) if offset > size => format!("{} past the end of {what}", bytes(offset - size)),
        Ok(offset) => format!("byte {offset} of {what}"),
    }
}
