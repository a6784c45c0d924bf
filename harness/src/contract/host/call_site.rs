//! Decodes the arguments of one call into the offload runtime, in each release's convention.

use super::{MapSlot, mapper::Mappers, walk::Previous};
use crate::{
    contract::{Properties, list, yes_or_no},
    ir::{
        self, Type,
        symbolic::{EvaluatedCall, Evaluator, Term, UNKNOWN},
    },
};

/// A larger count of map slots is taken to be garbage, and is not decoded.
const MAX_SLOTS: i64 = 1 << 16;

/// How a summary states a number that is known only at run time.
const DYNAMIC: &str = "dynamic";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site<'a> {
    /// The global that is the region's id, unless the call computes it.
    Launch(Option<&'a str>),
    /// `begin`, `end` or `update`.
    Data(&'a str),
}

/// A launch or a data operation.
pub(crate) struct RuntimeCall<'a> {
    /// The user's function that makes it, perhaps through a helper.
    pub(crate) function: &'a str,
    pub(crate) site: Site<'a>,
    /// Which of the function's data operations of this kind it is, from 1.
    pub(crate) number: usize,
    /// The version of its `__tgt_kernel_arguments`, or 0 if the call passes none.
    pub(crate) version: Option<i64>,
    pub(crate) slots: Option<Vec<MapSlot<'a>>>,
    /// Whether it is the `begin` or the `end` of a region: two calls that are given the same arrays.
    pub(crate) has_partner: bool,
    /// When the function gets past that `end` without making it.
    pub(crate) left_open: Option<String>,
    pub(super) previous: Option<Previous<'a>>,
    pub(super) properties: Properties,
}

/// The count of slots, and the arrays of bases, starts, sizes, types and mappers.
type MapArguments = (Term, [Term; 5]);

/// The state of memory at a call.
pub(super) struct CallSite<'w, 'm, 'a> {
    pub(super) evaluator: &'w mut Evaluator<'m, 'a>,
    pub(super) mappers: &'w mut Mappers<'a>,
}

fn summary(term: Term) -> String {
    term.number()
        .map_or(DYNAMIC.to_owned(), |own| own.to_string())
}

impl<'a> CallSite<'_, '_, 'a> {
    /// Also returns the address of the call's array of base pointers.
    pub(super) fn decode(
        &mut self,
        function: &'a str,
        call: &EvaluatedCall<'a>,
    ) -> ir::Result<(RuntimeCall<'a>, Term)> {
        let (callee, missing) = (call.callee, self.evaluator.terms.unknown());
        let at = |index: usize| call.arguments.get(index).copied().unwrap_or(missing);
        // From release 13 on, a source location comes first, and names and mappers follow the types.
        let modern = callee.ends_with("_mapper") || callee.contains("_kernel");
        let device = usize::from(modern);
        let mut properties = Properties::with_capacity(16);
        self.state("device", at(device), &mut properties);
        let mut name = callee.to_owned();
        let mut nowait = callee.contains("_nowait");
        let data = callee
            .strip_prefix("__tgt_target_data_")
            .and_then(|rest| rest.split('_').next());
        let (id, version, maps) = if callee.contains("_kernel") {
            let (version, flags, maps) =
                self.kernel_arguments(at(5), [at(2), at(3)], &mut properties)?;
            name = format!("{callee}, version {}", summary(version));
            nowait |= flags & 1 != 0;
            properties.extend((flags & !1 != 0).then(|| ("flags".into(), format!("{flags:#x}"))));
            (at(4), version.number(), maps)
        } else {
            let count = device + if data.is_some() { 1 } else { 2 };
            let mut arrays = [1, 2, 3, 4, 6].map(|after| at(count + after));
            if !modern {
                arrays[4] = Term::ZERO;
            }
            if callee.contains("_teams") {
                let teams = count + if modern { 7 } else { 5 };
                self.state("teams", at(teams), &mut properties);
                self.state("threads", at(teams + 1), &mut properties);
            }
            (at(device + 1), Some(0), (at(count), arrays))
        };
        properties.extend([("call".into(), name), ("nowait".into(), yes_or_no(nowait))]);
        let slots = self.slots(maps, &mut properties)?;
        let call = RuntimeCall {
            function,
            site: data.map_or(Site::Launch(self.evaluator.terms.global(id)), Site::Data),
            number: 0,
            version,
            slots,
            has_partner: false,
            left_open: None,
            previous: None,
            properties,
        };
        Ok((call, maps.1[0]))
    }

    /// States a number, and its expression if it is not constant.
    fn state(&self, property: &'static str, term: Term, properties: &mut Properties) {
        properties.push((property.into(), summary(term)));
        if term.number().is_none() {
            let text = self.evaluator.terms.text(term);
            properties.push((format!("{property}-value").into(), text));
        }
    }

    fn pointer_size(&self) -> i64 {
        self.evaluator.size(&Type::Pointer(0)).min(16)
    }

    fn read(&mut self, address: Term) -> ir::Result<Term> {
        let stored = self.evaluator.read(address)?;
        Ok(stored.unwrap_or_else(|| self.evaluator.terms.unknown()))
    }

    /// Decodes `__tgt_kernel_arguments`, and returns its version, its flags and its maps.
    fn kernel_arguments(
        &mut self,
        block: Term,
        passed: [Term; 2],
        properties: &mut Properties,
    ) -> ir::Result<(Term, i64, MapArguments)> {
        // Two 32-bit numbers, then six pointers, then the trip count.
        let width = self.pointer_size();
        let (version, count) = (self.read(block)?, self.read(block.plus(4))?);
        let [bases, starts, sizes, types, mappers] =
            [0, 1, 2, 3, 5].map(|index| self.read(block.plus(8 + index * width)));
        let maps = (count, [bases?, starts?, sizes?, types?, mappers?]);
        let tail = block.plus(8 + 6 * width);
        let trip_count = self.read(tail)?;
        self.state("trip-count", trip_count, properties);
        let extended = version.number() != Some(1);
        for ((property, offset), passed) in [("teams", 16), ("threads", 28)].into_iter().zip(passed)
        {
            let mut stored = [passed, Term::ZERO, Term::ZERO];
            if extended {
                let [x, y, z] = [0, 4, 8].map(|axis| self.read(tail.plus(offset + axis)));
                stored = [x?, y?, z?];
            }
            let describe = |text: &dyn Fn(Term) -> String| {
                let (value, stored) = (text(passed), stored.map(text));
                match stored == [value.as_str(), "0", "0"] {
                    true => value,
                    false => format!("{value} (in the arguments: {})", list(stored)),
                }
            };
            let brief = describe(&summary);
            let full = describe(&|term| self.evaluator.terms.text(term));
            properties.extend((full != brief).then(|| (format!("{property}-value").into(), full)));
            properties.push((property.into(), brief));
        }
        if !extended {
            return Ok((version, 0, maps));
        }
        let shared = self.read(tail.plus(40))?;
        if shared != Term::ZERO {
            self.state("shared-memory", shared, properties);
        }
        Ok((
            version,
            self.read(tail.plus(8))?.number().unwrap_or(-2),
            maps,
        ))
    }

    fn slots(
        &mut self,
        (count, [bases, starts, sizes, types, mappers]): MapArguments,
        properties: &mut Properties,
    ) -> ir::Result<Option<Vec<MapSlot<'a>>>> {
        let Some(count @ 0..=MAX_SLOTS) = count.number() else {
            properties.push(("map-types".into(), format!("{} slots", summary(count))));
            properties.push(("slots".into(), UNKNOWN.to_owned()));
            return Ok(None);
        };
        let width = self.pointer_size();
        let mut slots = Vec::with_capacity(count as usize);
        let (mut has_mappers, mut used) = (Vec::new(), Vec::new());
        for index in 0..count {
            let cells = [(bases, width), (starts, width), (sizes, 8), (types, 8)];
            let cells = cells.map(|(array, width)| array.plus(index * width));
            let slot = MapSlot::read(self.evaluator, cells, &slots)?;
            let mut text = slot.text.to_string();
            let mapper = self.evaluator.read(mappers.plus(index * width))?;
            let mapper = mapper.filter(|mapper| mapper.number().is_none());
            if let Some(mapper) = mapper {
                let known = used.iter().position(|own| *own == mapper);
                text += &format!(", mapper {}", known.unwrap_or(used.len()) + 1);
                used.extend(known.is_none().then_some(mapper));
            }
            properties.push((format!("slot-{}", index + 1).into(), text));
            has_mappers.push(mapper.is_some());
            slots.push(slot);
        }
        for (number, mapper) in (1..).zip(&used) {
            let name = self.evaluator.terms.global(*mapper).unwrap_or_default();
            for (property, value) in self.mappers.describe(self.evaluator.module, name)? {
                properties.push((format!("mapper-{number}-{property}").into(), value.clone()));
            }
        }
        let types = slots.iter().map(|slot| match slot.ty {
            None if slot.text.ty != UNKNOWN => DYNAMIC,
            _ => &slot.text.ty,
        });
        let sizes = slots
            .iter()
            .map(|slot| slot.size.map_or(UNKNOWN.to_owned(), summary));
        properties.extend([
            ("map-types".into(), list(types)),
            ("sizes".into(), list(sizes)),
        ]);
        if !used.is_empty() {
            properties.push((
                "mappers".into(),
                list(has_mappers.into_iter().map(yes_or_no)),
            ));
        }
        // The runtime may write to what is mapped, and returns device addresses in the bases.
        for (index, slot) in (0..).zip(&slots) {
            if slot.ty.is_some_and(|ty| ty.has("from")) {
                slot.start
                    .into_iter()
                    .for_each(|own| self.evaluator.clobber(own));
            }
            if let Some(base) = slot
                .base
                .filter(|_| slot.ty.is_some_and(|ty| ty.has("return")))
            {
                let on_device = self.evaluator.on_device(base);
                self.evaluator
                    .assign(bases.plus(index * width), &Type::Pointer(0), on_device);
            }
        }
        Ok(Some(slots))
    }
}
