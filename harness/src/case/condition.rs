//! Conditions on release, device, unit and kind of toolchain, such as `16 nvptx64|amdgcn`.

use std::ops::RangeInclusive;

use anyhow::{Result, bail, ensure};

use crate::{
    model::Device,
    toolchain::{Kind, Toolchain},
};

/// The toolchain, device and unit for which a condition is evaluated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setting {
    pub(crate) kind: Kind,
    pub(crate) release: u32,
    pub(crate) device: Device,
    /// Units are numbered from 0.
    pub(crate) unit: usize,
}

impl Setting {
    pub(crate) fn new(toolchain: &Toolchain, device: Device, unit: usize) -> Self {
        Self {
            kind: toolchain.kind,
            release: toolchain.release,
            device,
            unit,
        }
    }

    pub(super) fn all(devices: Vec<Device>, units: usize) -> impl Iterator<Item = Self> {
        let toolchains = || {
            Kind::ALL
                .into_iter()
                .flat_map(|kind| (1..100).map(move |release| (kind, release)))
        };
        let places = devices
            .into_iter()
            .flat_map(move |device| (0..units).map(move |unit| (device, unit)));
        places.flat_map(move |(device, unit)| {
            toolchains().map(move |(kind, release)| Self {
                kind,
                release,
                device,
                unit,
            })
        })
    }
}

#[derive(Clone, Debug)]
enum Test {
    Releases(RangeInclusive<u32>),
    Device(Device),
    Gpu(bool),
    Unit(usize),
    Kind(Kind),
}

/// `16 nvptx64|!gpu` has two terms. A condition holds if in every term some test holds, and the
/// `bool` negates its test.
#[derive(Clone, Debug, Default)]
pub(crate) struct Condition(Vec<Vec<(bool, Test)>>);

impl Condition {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let alternative = |word: &str| {
            Ok((
                word.starts_with('!'),
                Test::parse(word.strip_prefix('!').unwrap_or(word))?,
            ))
        };
        let terms: Result<Vec<_>> = text
            .split_whitespace()
            .map(|term| term.split('|').map(alternative).collect())
            .collect();
        let terms = terms?;
        ensure!(!terms.is_empty(), "the condition is empty");
        Ok(Self(terms))
    }

    pub(super) fn restrict_to(&mut self, device: Device) {
        self.0.push(vec![(false, Test::Device(device))]);
    }

    /// Releases are LLVM's unless the condition names GCC, which otherwise counts as later than all.
    pub(super) fn holds(&self, mut setting: Setting) -> bool {
        let names_gcc =
            |(_, test): &(bool, Test)| matches!(test, Test::Kind(kind) if kind.is_gcc());
        if setting.kind.is_gcc() && !self.0.iter().flatten().any(names_gcc) {
            setting.release = u32::MAX;
        }
        self.0.iter().all(|term| {
            term.iter()
                .any(|(negated, test)| test.holds(setting) != *negated)
        })
    }

    /// Like `holds`, but a condition that names no unit applies to the first unit only.
    pub(super) fn holds_for_one_unit(&self, setting: Setting) -> bool {
        let names_unit = self
            .0
            .iter()
            .flatten()
            .any(|(_, test)| matches!(test, Test::Unit(_)));
        (names_unit || setting.unit == 0) && self.holds(setting)
    }
}

impl Test {
    fn parse(word: &str) -> Result<Self> {
        let releases = || match (word.strip_suffix('+'), word.split_once('-')) {
            (Some(first), _) => Some(first.parse().ok()?..=u32::MAX),
            (_, Some((first, last))) => Some(first.parse().ok()?..=last.parse().ok()?),
            _ => word.parse().ok().map(|release| release..=release),
        };
        let unit = || {
            word.strip_prefix("unit")?
                .parse::<usize>()
                .ok()?
                .checked_sub(1)
        };
        let test = (releases()
            .filter(|range| !range.is_empty())
            .map(Self::Releases))
        .or(Device::named(word).map(Self::Device))
        .or(matches!(word, "gpu" | "cpu").then(|| Self::Gpu(word == "gpu")))
        .or(unit().map(Self::Unit))
        .or(Kind::ALL
            .into_iter()
            .find(|kind| kind.name() == word)
            .map(Self::Kind));
        match test {
            Some(test) => Ok(test),
            None => bail!(
                "`{word}` in a condition is not a release (16, 13-16, 18+), a device, gpu, cpu, unitN, clang, flang, offemit, gcc or gfortran"
            ),
        }
    }

    fn holds(&self, setting: Setting) -> bool {
        match self {
            Self::Releases(range) => range.contains(&setting.release),
            Self::Device(device) => *device == setting.device,
            Self::Gpu(gpu) => *gpu == setting.device.is_gpu(),
            Self::Unit(unit) => *unit == setting.unit,
            Self::Kind(kind) => *kind == setting.kind,
        }
    }
}
