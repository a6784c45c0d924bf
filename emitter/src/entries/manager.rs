//! The list of entries, and the rules for adding to it on each side.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Config, Forms, Mode, RegionKey};

/// An entry's place in the table. Regions and variables share one sequence, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order(pub u32);

/// What a region entry runs. The values are the record's flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RegionKind {
    /// A target region.
    #[default]
    Target = 0,
    /// The dynamic initializer of a declare-target variable.
    Constructor = 2,
    /// The destructor of a declare-target variable.
    Destructor = 4,
}

/// How a variable reaches the device. The values are the record's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// It has a copy on the device.
    To = 0,
    /// The device has a pointer, which is set when the variable is mapped.
    Link = 1,
    /// A function that the device may call through its host address.
    Indirect = 8,
    /// The vtable of a class whose objects are mapped.
    Vtable = 32,
}

/// A region entry. Addresses are the names of symbols.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its place in the table.
    pub order: Order,
    /// The kernel, or the host fallback.
    pub address: Option<String>,
    /// The region ID, by which the runtime identifies it.
    pub id: Option<String>,
    /// What it runs.
    pub kind: RegionKind,
}

/// A variable entry. Its linkage is that of the symbol at its address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its place in the table.
    pub order: Order,
    /// How it reaches the device.
    pub kind: VariableKind,
    /// The name of its symbol.
    pub address: Option<String>,
    /// Its size in bytes; 0 while it is only declared.
    pub size: u64,
}

/// The entries of one pass.
#[derive(Clone, Debug)]
pub struct Manager {
    config: Config,
    pub(crate) forms: Forms,
    regions: BTreeMap<RegionKey, Region>,
    variables: BTreeMap<String, Variable>,
    counts: HashMap<RegionKey, u32>,
    size: u32,
    pub(super) kept_alive: Vec<String>,
    /// Variables that are hidden on the host and so have no record there. If the runtime pairs
    /// records by position, the device must omit them too.
    pub(super) hidden_on_host: HashSet<String>,
    pub(super) offloads: bool,
}

impl Manager {
    /// A manager without entries.
    pub fn new(config: Config) -> Self {
        let (regions, variables, counts, kept_alive) = Default::default();
        Self {
            config,
            forms: config.profile.forms(),
            regions,
            variables,
            counts,
            size: 0,
            kept_alive,
            hidden_on_host: HashSet::new(),
            offloads: false,
        }
    }

    /// The layer's inputs.
    pub fn config(&self) -> Config {
        self.config
    }

    /// How many order numbers have been given out.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Whether it has neither regions nor variables.
    pub fn is_empty(&self) -> bool {
        self.regions.is_empty() && self.variables.is_empty()
    }

    /// The regions, in key order. The keys are the stored ones, not copies.
    pub fn regions(&self) -> impl Iterator<Item = (&RegionKey, &Region)> {
        self.regions.iter()
    }

    /// The variables, by name.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.variables
            .iter()
            .map(|(name, variable)| (name.as_str(), variable))
    }

    /// Notes offload code that has no entry, such as `target if(0)` or a declare-target function. A
    /// profile that registers `requires` with a call then makes that call for this unit too.
    pub fn note_offload_code(&mut self) {
        self.offloads = true;
    }

    /// The key for one more region at the place of `key`. Call it once for each region.
    pub fn next_key(&mut self, key: RegionKey) -> RegionKey {
        if !self.forms.counts_regions {
            return key;
        }
        let seen = self
            .counts
            .entry(RegionKey {
                count: 0,
                ..key.clone()
            })
            .or_default();
        RegionKey {
            count: std::mem::replace(seen, *seen + 1),
            ..key
        }
    }

    fn next_order(&mut self) -> Order {
        self.size += 1;
        Order(self.size - 1)
    }

    /// Device only: notes a region that the host listed, replacing any under that key.
    pub fn initialize_region(&mut self, key: RegionKey, order: Order) {
        self.regions.insert(
            key,
            Region {
                order,
                address: None,
                id: None,
                kind: RegionKind::Target,
            },
        );
        self.size += 1;
    }

    /// Device only: notes a variable that the host listed, unless it is known.
    pub fn initialize_variable(&mut self, name: &str, kind: VariableKind, order: Order) {
        self.variables.entry(name.into()).or_insert(Variable {
            order,
            kind,
            address: None,
            size: 0,
        });
        self.size += 1;
    }

    /// Whether the key is known.
    pub fn has_region(&self, key: &RegionKey) -> bool {
        self.regions.contains_key(key)
    }

    /// Whether the key is known and has neither address nor ID yet.
    pub fn expects_region(&self, key: &RegionKey) -> bool {
        self.regions
            .get(key)
            .is_some_and(|region| region.address.is_none() && region.id.is_none())
    }

    /// Whether the name is known.
    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// On the host, adds a region; of two target regions with one key, the first wins. On a
    /// device, fills a region that is expected, and ignores any other.
    ///
    /// # Panics
    ///
    /// If the host meets an unfilled key, which only a device pass may have.
    pub fn register_region(
        &mut self,
        key: RegionKey,
        address: Option<String>,
        id: Option<String>,
        kind: RegionKind,
    ) {
        let order = match self.config.mode {
            Mode::SimdOnly => return,
            Mode::Host if kind == RegionKind::Target && self.has_region(&key) => {
                assert!(
                    !self.expects_region(&key),
                    "the host met an unfilled region: {key:?}"
                );
                return;
            }
            Mode::Host => self.next_order(),
            _ if self.expects_region(&key) => self.regions[&key].order,
            _ => return,
        };
        self.regions.insert(
            key,
            Region {
                order,
                address,
                id,
                kind,
            },
        );
    }

    /// On the host, adds a variable. On a device, fills one that is known, and ignores any other.
    /// A repeat keeps the first address, and replaces the size only if that was 0.
    pub fn register_variable(
        &mut self,
        name: &str,
        address: Option<String>,
        size: u64,
        kind: VariableKind,
    ) {
        if let Some(known) = self.variables.get_mut(name) {
            known.address = known.address.take().or(address);
            if known.size == 0 {
                known.size = size;
            }
        } else if self.config.mode == Mode::Host {
            let order = self.next_order();
            self.variables.insert(
                name.into(),
                Variable {
                    order,
                    kind,
                    address,
                    size,
                },
            );
        }
    }
}
