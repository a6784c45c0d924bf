//! An opcode's modifiers. Decoders take those that they implement, and any other is refused.

use super::{Decoded, Refusal};
use crate::nvidia::ptx::Type;

pub(super) struct Opcode<'t> {
    pub(super) name: &'t str,
    pub(super) types: Vec<Type>,
    modifiers: Vec<&'t str>,
}

impl<'t> Opcode<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let mut parts = text.split('.');
        let mut opcode = Self {
            name: parts.next().unwrap_or_default(),
            types: Vec::new(),
            modifiers: Vec::new(),
        };
        for part in parts {
            match Type::named(part) {
                Some(named) => opcode.types.push(named),
                None => opcode.modifiers.push(part),
            }
        }
        opcode
    }

    pub(super) fn take_with<T>(&mut self, meaning: impl Fn(&'t str) -> Option<T>) -> Option<T> {
        let index = self
            .modifiers
            .iter()
            .position(|modifier| meaning(modifier).is_some())?;
        meaning(self.modifiers.remove(index))
    }

    pub(super) fn take_any(&mut self, names: &[&str]) -> Option<&'t str> {
        self.take_with(|modifier| names.contains(&modifier).then_some(modifier))
    }

    pub(super) fn take(&mut self, name: &str) -> bool {
        self.take_any(&[name]).is_some()
    }

    /// The first modifier that is left, for those that choose the operation.
    pub(super) fn take_next(&mut self) -> Decoded<&'t str> {
        self.take_with(Some).ok_or(Refusal::Unsupported)
    }

    pub(super) fn types<const N: usize>(&self) -> Decoded<[Type; N]> {
        self.types[..].try_into().map_err(|_| Refusal::Unsupported)
    }

    pub(super) fn finish(&self) -> Decoded {
        self.modifiers
            .is_empty()
            .then_some(())
            .ok_or(Refusal::Unsupported)
    }
}
