//! Follows the bits that were never written, and reports when one decides something: a branch, an
//! address, what `printf` prints, or a result that is stored in global memory.
//!
//! Copying such bits is no fault, since every copy of a struct with padding does it.

use super::{Context, Event, Reports};
use crate::{
    address,
    lanes::{Mask, Row, WARP, fill, first, lanes, select},
    memory::{self, Allocation, Owner, Stacks},
    program::{Atomicity, Compute, Flow, Source, Target},
    ptx::{Space, Type},
    report::{Check, Severity},
};

/// The load that brought undefined bits into a register.
#[derive(Clone, Copy)]
struct Origin {
    pc: u32,
    at: u64,
}

/// The undefined bits of a register.
#[derive(Clone)]
struct Shadow {
    bits: Row,
    /// The lanes that have any.
    lanes: Mask,
    /// The lanes in which they cannot be mere padding.
    computed: Mask,
    origin: Origin,
}

#[derive(Default)]
struct WarpShadow {
    /// `None` for a register that is wholly defined, as nearly all are.
    registers: Vec<Option<Box<Shadow>>>,
    stacks: Stacks,
    /// For each row of the stacks, where the undefined bits that were stored there came from.
    origins: Vec<Option<Origin>>,
}

struct AllocationShadow {
    bits: Vec<u8>,
    /// Whether the host allocated it, and nothing has written any of it.
    is_untouched: bool,
}

#[derive(Default)]
pub(crate) struct Uninitialized {
    warps: [WarpShadow; WARP],
    /// By slot. `None` for an allocation that is wholly defined.
    allocations: Vec<Option<AllocationShadow>>,
}

fn undefined_bits(compute: &Compute, [a, b, c]: [&Row; 3], shadows: [&Row; 3], mask: Mask) -> Row {
    let ([x, y, z], mut out) = (shadows, [0; WARP]);
    let all_if = |holds: bool| if holds { u64::MAX } else { 0 };
    match compute.flow {
        Flow::Moves(count) => {
            let [a, b, c] = std::array::from_fn(|index| {
                if index < count {
                    shadows[index]
                } else {
                    [a, b, c][index]
                }
            });
            compute.operation.apply(&mut out, a, b, c, mask);
            fill(&mut out, mask, |lane, bits| {
                bits | all_if(shadows[count..].iter().any(|control| control[lane] != 0))
            });
        }
        Flow::And => fill(&mut out, mask, |i, _| {
            (x[i] | y[i]) & (a[i] | x[i]) & (b[i] | y[i])
        }),
        Flow::Or => fill(&mut out, mask, |i, _| {
            (x[i] | y[i]) & (!a[i] | x[i]) & (!b[i] | y[i])
        }),
        Flow::Bitwise => fill(&mut out, mask, |i, _| x[i] | y[i]),
        Flow::Carries => fill(&mut out, mask, |i, _| {
            (x[i] | y[i] | z[i]) | (x[i] | y[i] | z[i]).wrapping_neg()
        }),
        // One defined bit that differs settles it.
        Flow::Equality(of) => fill(&mut out, mask, |i, _| {
            all_if(
                (x[i] | y[i]) & of.mask() != 0 && (a[i] ^ b[i]) & !(x[i] | y[i]) & of.mask() == 0,
            )
        }),
        Flow::Order(of) => fill(&mut out, mask, |i, _| {
            let sign = u64::from(of.is_signed()) << (of.bits - 1);
            let range = |value: u64, unknown: u64| {
                (
                    (value ^ sign) & !unknown & of.mask(),
                    ((value ^ sign) | unknown) & of.mask(),
                )
            };
            let ((a_least, a_most), (b_least, b_most)) = (range(a[i], x[i]), range(b[i], y[i]));
            let compare = |a, b| compute.operation.apply_once(a ^ sign, b ^ sign, c[i]);
            all_if(compare(a_least, b_most) != compare(a_most, b_least))
        }),
        Flow::Everything => fill(&mut out, mask, |i, _| all_if(x[i] | y[i] | z[i] != 0)),
    }
    out
}

impl Uninitialized {
    fn slot(&mut self, address: u64) -> &mut Option<AllocationShadow> {
        let slot = address::slot(address);
        if self.allocations.len() <= slot {
            self.allocations.resize_with(slot + 1, || None);
        }
        &mut self.allocations[slot]
    }

    /// Nothing of the allocation has been written yet.
    pub(crate) fn undefine(&mut self, allocation: &Allocation) {
        let bits = vec![u8::MAX; allocation.size as usize];
        *self.slot(allocation.base) = Some(AllocationShadow {
            bits,
            is_untouched: allocation.owner == Owner::Host,
        });
    }

    pub(super) fn forget(&mut self, base: u64) {
        *self.slot(base) = None;
    }

    /// The host wrote these bytes.
    pub(crate) fn define(&mut self, start: u64, length: usize) {
        match self.slot(start) {
            Some(shadow) if length < shadow.bits.len() => {
                shadow.bits[address::offset(start) as usize..][..length].fill(0);
                shadow.is_untouched = false;
            }
            shadow => *shadow = None,
        }
    }

    #[inline]
    fn shadow(&self, cx: &Context<'_>, source: Source, mask: Mask) -> Option<&Shadow> {
        let Source::Register(register) = source else {
            return None;
        };
        let shadow = self.warps[cx.warp]
            .registers
            .get((cx.base + register) as usize)?;
        shadow.as_deref().filter(|shadow| shadow.lanes & mask != 0)
    }

    /// The register gets a defined value in these lanes.
    #[inline]
    pub(crate) fn clear(&mut self, cx: &Context<'_>, register: u32, mask: Mask) {
        if let Some(slot) = self.warps[cx.warp]
            .registers
            .get_mut((cx.base + register) as usize)
            && let Some(shadow) = slot
        {
            shadow.lanes &= !mask;
            fill(&mut shadow.bits, mask, |_, _| 0);
            if shadow.lanes == 0 {
                *slot = None;
            }
        }
    }

    fn set(
        &mut self,
        cx: &Context<'_>,
        target: Target,
        mask: Mask,
        bits: &Row,
        computed: Mask,
        origin: Origin,
    ) {
        self.clear(cx, target.register, mask);
        let width = Type::unsigned(target.bits).mask();
        let undefined = select(mask, |lane| bits[lane] & width != 0);
        if undefined != 0 {
            let (registers, index) = (
                &mut self.warps[cx.warp].registers,
                (cx.base + target.register) as usize,
            );
            registers.resize(registers.len().max(index + 1), None);
            let shadow = registers[index].get_or_insert_with(|| {
                Box::new(Shadow {
                    bits: [0; WARP],
                    lanes: 0,
                    computed: 0,
                    origin,
                })
            });
            fill(&mut shadow.bits, undefined, |lane, _| bits[lane] & width);
            shadow.lanes |= undefined;
            (shadow.computed, shadow.origin) =
                (shadow.computed & !mask | computed & undefined, origin);
        }
    }

    pub(crate) fn start_block(&mut self) {
        self.warps
            .iter_mut()
            .for_each(|warp| warp.registers.clear());
    }

    /// A function starts. Its registers from `first` on may hold what an earlier one left.
    pub(crate) fn enter(&mut self, cx: &Context<'_>, first: u32, mask: Mask) {
        let end = (self.warps[cx.warp].registers.len() as u32).saturating_sub(cx.base);
        (first..end).for_each(|register| self.clear(cx, register, mask));
        let registers = &mut self.warps[cx.warp].registers;
        registers.truncate(
            registers
                .iter()
                .rposition(Option::is_some)
                .map_or(0, |last| last + 1),
        );
    }

    /// The stacks grow from `cx.stack_top` to `top`.
    pub(crate) fn allocate_stack(&mut self, cx: &Context<'_>, top: u64, mask: Mask) {
        let (warp, rows) = (
            &mut self.warps[cx.warp],
            cx.stack_top as usize / 8..top as usize / 8,
        );
        warp.stacks.reserve(top);
        warp.origins.resize(warp.stacks.0.len(), None);
        warp.origins[rows.clone()].fill(None);
        warp.stacks.0[rows]
            .iter_mut()
            .for_each(|row| fill(row, mask, |_, _| u64::MAX));
    }

    #[inline]
    pub(crate) fn compute(
        &mut self,
        cx: &Context<'_>,
        compute: &Compute,
        values: [&Row; 3],
        mask: Mask,
    ) {
        if self.warps[cx.warp].registers.is_empty() {
            return;
        }
        let shadows = compute.sources.map(|source| self.shadow(cx, source, mask));
        let Some(origin) = shadows.iter().flatten().map(|shadow| shadow.origin).next() else {
            return self.clear(cx, compute.target.register, mask);
        };
        let bits = undefined_bits(
            compute,
            values,
            shadows.map(|shadow| shadow.map_or(&[0; WARP], |shadow| &shadow.bits)),
            mask,
        );
        let computed = match compute.flow {
            Flow::Moves(_) | Flow::And | Flow::Or => shadows
                .iter()
                .flatten()
                .fold(0, |lanes, shadow| lanes | shadow.computed & shadow.lanes),
            _ => mask,
        };
        self.set(cx, compute.target, mask, &bits, computed, origin);
    }

    /// Each lane gets the source's value in the lane that `from` names. Used by shuffles.
    pub(crate) fn exchange(
        &mut self,
        cx: &Context<'_>,
        source: Source,
        target: Target,
        from: &Row,
        mask: Mask,
    ) {
        let Some(shadow) = self.shadow(cx, source, Mask::MAX).cloned() else {
            return self.clear(cx, target.register, mask);
        };
        let bits = from.map(|lane| shadow.bits[lane as usize % WARP]);
        self.set(
            cx,
            target,
            mask,
            &bits,
            select(mask, |lane| {
                shadow.computed >> (from[lane] as usize % WARP) & 1 != 0
            }),
            shadow.origin,
        );
    }

    /// The value decides `what`, so it must be defined.
    #[inline]
    pub(crate) fn require(
        &mut self,
        cx: &Context<'_>,
        source: Source,
        mask: Mask,
        what: &str,
        reports: &mut Reports,
    ) {
        if let Some(shadow) = self.shadow(cx, source, mask) {
            report(cx, what, first(shadow.lanes & mask), shadow.origin, reports);
        }
    }

    /// The undefined bits at an address, and where they came from.
    #[inline]
    fn read(&self, cx: &Context<'_>, lane: usize, at: u64, element: Type) -> (u64, Option<Origin>) {
        if address::space(at) == Some(Space::Local) {
            let warp = &self.warps[cx.warp];
            return (
                warp.stacks.read(lane, at, element),
                warp.origins[Stacks::place(at).0],
            );
        }
        let shadow = self
            .allocations
            .get(address::slot(at))
            .and_then(Option::as_ref);
        (
            shadow.map_or(0, |shadow| {
                memory::read(&shadow.bits, address::offset(at) as usize, element)
            }),
            None,
        )
    }

    /// `printf` is about to print what lies at a checked address.
    pub(crate) fn require_memory(
        &self,
        cx: &Context<'_>,
        lane: usize,
        at: u64,
        element: Type,
        reports: &mut Reports,
    ) {
        if let (1.., origin) = self.read(cx, lane, at, element) {
            report(
                cx,
                "what printf prints",
                lane,
                origin.unwrap_or(Origin { pc: cx.pc, at }),
                reports,
            );
        }
    }

    pub(crate) fn load(&mut self, cx: &Context<'_>, event: &Event<'_>, target: Target) {
        let (element, mut bits, mut found, mut computed) =
            (event.access.element, [0; WARP], None, 0);
        for lane in lanes(event.mask) {
            let at = event.addresses[lane];
            let (mut undefined, origin) = self.read(cx, lane, at, element);
            if event.access.may_overhang && address::space(at) != Some(Space::Local) {
                let room = cx.memory.bytes(at).len() - address::offset(at) as usize;
                undefined |= element.mask() & u64::MAX.unbounded_shl(8 * room.min(8) as u32);
            }
            // The neighbours of a narrow atomic variable may be undefined.
            if undefined != 0
                && (event.access.atomicity != Atomicity::Update || undefined == element.mask())
            {
                bits[lane] = element.extend(undefined);
                found = found.or(origin).or(Some(Origin { pc: cx.pc, at }));
                let allocation = self
                    .allocations
                    .get(address::slot(at))
                    .filter(|_| address::space(at) == Some(Space::Global));
                computed |= Mask::from(
                    allocation
                        .and_then(Option::as_ref)
                        .is_some_and(|shadow| shadow.is_untouched),
                ) << lane;
            }
        }
        match found {
            Some(origin) => self.set(cx, target, event.mask, &bits, computed, origin),
            None => self.clear(cx, target.register, event.mask),
        }
    }

    pub(crate) fn store(
        &mut self,
        cx: &Context<'_>,
        event: &Event<'_>,
        source: Source,
        reports: &mut Reports,
    ) {
        let (element, shadow) = (
            event.access.element,
            self.shadow(cx, source, event.mask)
                .map(|shadow| Box::new(shadow.clone())),
        );
        for lane in lanes(event.mask) {
            let (at, mut bits) = (
                event.addresses[lane],
                shadow
                    .as_ref()
                    .map_or(0, |shadow| shadow.bits[lane] & element.mask()),
            );
            let shadow = shadow.as_ref().filter(|_| bits != 0);
            if address::space(at) == Some(Space::Local) {
                let warp = &mut self.warps[cx.warp];
                warp.stacks.write(lane, at, element, bits);
                if let Some(shadow) = shadow {
                    warp.origins[Stacks::place(at).0] = Some(shadow.origin);
                }
                continue;
            }
            if let Some(shadow) = shadow.filter(|shadow| {
                // Padding cannot be the whole of a mapped variable.
                let is_whole = |own: &Allocation| {
                    own.owner == Owner::Host
                        && own.size == element.bytes()
                        && bits == element.mask()
                };
                shadow.computed >> lane & 1 != 0 && address::space(at) == Some(Space::Global)
                    || cx.memory.find(at).is_some_and(is_whole)
            }) {
                report(cx, "a stored result", lane, shadow.origin, reports);
                // What follows from it needs no further report.
                bits = 0;
            }
            let slot = self.slot(at);
            if bits != 0 && slot.is_none() {
                *slot = Some(AllocationShadow {
                    bits: vec![0; cx.memory.bytes(at).len()],
                    is_untouched: false,
                });
            }
            if let Some(shadow) = slot {
                memory::write(
                    &mut shadow.bits,
                    address::offset(at) as usize,
                    element,
                    bits,
                );
                shadow.is_untouched = false;
            }
        }
    }

    /// An atomic instruction. Unless it only exchanges, it computes with the old value.
    pub(crate) fn update(
        &mut self,
        cx: &Context<'_>,
        event: &Event<'_>,
        atomic: &crate::program::Atomic,
        reports: &mut Reports,
    ) {
        self.load(cx, event, atomic.target);
        if !atomic.is_exchange {
            for source in [atomic.target.into(), atomic.operands[0], atomic.operands[1]] {
                self.require(cx, source, event.mask, "an atomic update", reports);
            }
        }
        self.store(cx, event, Source::ZERO, reports);
    }
}

#[cold]
fn report(cx: &Context<'_>, what: &str, lane: usize, origin: Origin, reports: &mut Reports) {
    // One load is one fault, however many uses follow from it.
    if !reports.is_new(Check::Uninitialized, [cx.place(origin.pc, origin.at); 2]) {
        return;
    }
    let mut report = cx.report(
        Check::Uninitialized,
        format!("{what} depends on uninitialized memory"),
        "use",
        lane,
    );
    report
        .sites
        .push(cx.site_at("read", cx.block, cx.thread(lane), [origin.pc]));
    report.address = Some(cx.memory.describe(origin.at));
    if cx.is_in_runtime(cx.pc, origin.at) {
        report.severity = Severity::Runtime;
    } else if cx
        .memory
        .find(origin.at)
        .is_some_and(|allocation| allocation.owner == Owner::Host)
    {
        report.advice = Some(
            "`from` and `alloc` copy nothing to the device; map the variable with `to` or `tofrom`",
        );
    }
    reports.pending.push(*report);
}
