//! A target construct that a task is in, and what its map entries say about the runtime's work.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    model::{Actor, Construct, Directive, End, Mappings, Meaning, Transfer, is_fortran_file},
    protocol::map::{ALWAYS, FROM, IMPLICIT, LITERAL, MEMBER_SHIFT, PRIVATE, TO},
};

/// The runtime allocates up to this many bytes before a struct's members, to keep their alignment.
const MOST_PADDING: u64 = 15;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) flags: u64,
    /// The address of the compiler's string, or 0.
    pub(super) name: u64,
}

impl Entry {
    pub(super) fn is_private(&self) -> bool {
        self.flags & PRIVATE != 0
    }

    /// The host's bytes, if the clause asks for a copy of any.
    pub(super) fn copied(&self) -> Option<Range<u64>> {
        (self.flags & (TO | FROM) != 0 && self.flags & LITERAL == 0 && self.size > 0)
            .then(|| self.address..self.address.saturating_add(self.size))
    }

    /// Whether it is a scalar that is passed by value because no clause names it.
    pub(super) fn is_unmapped_scalar(&self) -> bool {
        self.flags & (LITERAL | IMPLICIT) == LITERAL | IMPLICIT && self.size > 0
    }
}

/// A scalar that a region gets by value, and assigns to.
#[derive(Clone)]
pub(super) struct Assignment {
    /// The index of its entry.
    pub(super) entry: u64,
    pub(super) bytes: Range<u64>,
    pub(super) is_used: bool,
}

/// What instrumented code tells just before a construct.
#[derive(Default)]
pub(super) struct Foreword {
    /// `None` if they are not known.
    pub(super) assigned: Option<Vec<Assignment>>,
    /// The addresses of variables, and of the strings with their names.
    pub(super) names: Vec<(u64, u64)>,
}

pub(super) struct OpenConstruct {
    pub(super) actor: Actor,
    /// The teams and the threads that it asks for.
    pub(super) asked: [u64; 2],
    pub(super) foreword: Foreword,
    pub(super) entries: Vec<Entry>,
    /// The first that has any bytes, by its address and size.
    indices: BTreeMap<(u64, u64), usize>,
}

impl OpenConstruct {
    pub(super) fn new(actor: Actor, asked: [u64; 2], foreword: Foreword) -> Self {
        Self {
            actor,
            asked,
            foreword,
            entries: Vec::new(),
            indices: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, entry: Entry) {
        if entry.flags & LITERAL == 0 && entry.size > 0 {
            let first = *self
                .indices
                .entry((entry.address, entry.size))
                .or_insert(self.entries.len());
            if let Some(first) = self.entries.get_mut(first) {
                first.flags |= entry.flags & ALWAYS;
            }
        }
        self.entries.push(entry);
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = u64> {
        self.indices.keys().map(|(address, _)| *address)
    }

    /// The entry for which the runtime has allocated this much.
    pub(super) fn allocated(&self, host: u64, size: u64) -> Option<Entry> {
        let fitting = self
            .indices
            .range((host, size.saturating_sub(MOST_PADDING))..=(host, size));
        { fitting }
            .next_back()
            .map(|(_, index)| self.entries[*index])
    }

    /// flang names an array's descriptor, of which its data is a member.
    pub(super) fn parent(&self, entry: &Entry) -> Option<Entry> {
        self.entries
            .get(((entry.flags >> MEMBER_SHIFT) as usize).checked_sub(1)?)
            .copied()
    }

    /// The strings that may name the variable of an entry, which is at `host`, from the best.
    pub(super) fn names(&self, entry: &Entry, host: u64) -> Vec<u64> {
        let parent = self.parent(entry);
        let is_own = |address: u64| {
            address == host || parent.is_some_and(|parent| parent.address == address)
        };
        let told = self
            .foreword
            .names
            .iter()
            .filter(|(address, _)| is_own(*address));
        let given = [entry.name]
            .into_iter()
            .chain(parent.map(|parent| parent.name));
        given
            .chain(told.map(|(_, name)| *name))
            .filter(|name| *name != 0)
            .collect()
    }

    pub(super) fn maps(&self, bytes: Range<u64>) -> bool {
        let mut within = self.indices.range((bytes.start, 0)..(bytes.end, 0));
        within.any(|(_, index)| !self.entries[*index].is_private())
    }

    fn always_copies(&self, host: u64, size: u64) -> bool {
        let entry = self.indices.get(&(host, size));
        self.actor.construct == Some(Construct::Update)
            || entry.is_some_and(|index| self.entries[*index].flags & ALWAYS != 0)
    }
}

pub(super) fn meaning(
    transfer: Transfer,
    construct: Option<&OpenConstruct>,
    mappings: &Mappings,
) -> Meaning {
    let ((End::Host(host), End::Device(address)) | (End::Device(address), End::Host(host))) =
        (transfer.from, transfer.to)
    else {
        return Meaning::Plain;
    };
    match (mappings.on_device(address..address + 1).next(), construct) {
        (Some(mapping), _) if mapping.to_host(address) == host => {
            match construct.is_none_or(|construct| construct.always_copies(host, transfer.size)) {
                true => Meaning::Update,
                false => Meaning::Implied,
            }
        }
        (Some(_), Some(_)) => Meaning::Attachment,
        _ => Meaning::Plain,
    }
}

/// clang writes `;name;file;line;column;;`, and flang puts the file first.
pub(super) fn name_in(text: &str) -> Option<&str> {
    let fields = Vec::from_iter(text.strip_prefix(';')?.split(';'));
    let [first, second, ..] = fields[..] else {
        return None;
    };
    let is_fortran_name = second
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "_%$".contains(letter));
    let name = if is_fortran_name || is_fortran_file(first) && !second.contains('.') {
        second
    } else {
        first
    };
    (!["", "unknown"].contains(&name)).then_some(name)
}

/// The string is `;file;function;line;column;;`.
pub(super) fn directive_in(text: &str) -> Option<Directive> {
    let mut fields = text.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';');
    let [column, line] = [(); 2].map(|()| fields.next()?.parse().ok());
    Some(Directive {
        line: line.filter(|line| *line != 0)?,
        column: column?,
        file: fields.nth(1)?.into(),
    })
}
