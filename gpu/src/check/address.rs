//! Every access must be aligned, and lie in live device memory that the thread may use.

use super::{Context, Direction};
use crate::{
    address,
    program::{Access, Atomicity},
    ptx::Space,
    report::{Check, Report, count},
};

/// The check that an access fails, the end of its headline, and advice.
type Fault = (Check, &'static str, Option<&'static str>);

#[inline(always)]
fn fault(
    cx: &Context<'_>,
    access: &Access,
    direction: Direction,
    lane: usize,
    at: u64,
) -> Option<Fault> {
    let (space, bytes) = (address::space(at), access.element.bytes());
    if space == Some(Space::Local) {
        let own = address::of_stack(cx.serial, cx.thread(lane));
        if address::slot(at) != address::slot(own) {
            return Some((
                Check::ForeignStack,
                "on the stack of a thread that has ended",
                None,
            ));
        } else if address::stack_thread(at) != cx.thread(lane) {
            let advice = "a GPU thread can reach only its own stack, so the compiler must move a shared local out of it; -fopenmp-cuda-mode turns that off";
            return Some((
                Check::ForeignStack,
                "on another thread's stack",
                Some(advice),
            ));
        } else if at < own || at - own + bytes > cx.stack_top {
            return Some((
                Check::OutOfBounds,
                "outside the stack frames of the running functions",
                None,
            ));
        }
    } else {
        let Some(allocation) = cx.memory.find(at) else {
            return Some(match at {
                0..4096 => (Check::InvalidAddress, "through a null pointer", None),
                _ if address::is_host(at) => {
                    let advice = "map what the pointer points to; mapping a struct does not map what its members point to";
                    (Check::HostAddress, "at a host address", Some(advice))
                }
                _ => (Check::InvalidAddress, "at an invalid address", None),
            });
        };
        let needed = if access.may_overhang || access.atomicity == Atomicity::Update && bytes == 4 {
            1
        } else {
            bytes
        };
        if allocation.is_freed {
            return Some((Check::UseAfterFree, "in freed memory", None));
        } else if at < allocation.base || at - allocation.base + needed > allocation.size {
            return Some((Check::OutOfBounds, "outside its allocation", None));
        }
    }
    if at & (access.align - 1) != 0 {
        Some((Check::Misaligned, "at a misaligned address", None))
    } else if access.space.is_some_and(|named| Some(named) != space) {
        Some((
            Check::WrongSpace,
            "in another state space than the instruction names",
            None,
        ))
    } else if direction == Direction::Write && space == Some(Space::Constant) {
        Some((Check::WrongSpace, "in constant memory", None))
    } else if access.atomicity == Atomicity::Update
        && direction == Direction::Write
        && space == Some(Space::Local)
    {
        Some((
            Check::WrongSpace,
            "by an atomic instruction, which cannot reach the stack",
            None,
        ))
    } else {
        None
    }
}

#[inline(always)]
pub(crate) fn verify(
    cx: &Context<'_>,
    access: &Access,
    direction: Direction,
    lane: usize,
    at: u64,
) -> Result<(), Box<Report>> {
    match fault(cx, access, direction, lane, at) {
        None => Ok(()),
        Some(fault) => Err(report(*cx, access, direction, lane, at, fault)),
    }
}

#[cold]
fn report(
    cx: Context<'_>,
    access: &Access,
    direction: Direction,
    lane: usize,
    at: u64,
    (check, what, advice): Fault,
) -> Box<Report> {
    let size = if check == Check::Misaligned {
        access.align
    } else {
        access.element.bytes()
    };
    let headline = format!("{} of {} {what}", direction.noun(), count(size, "byte"));
    let mut report = cx.report(check, headline, direction.noun(), lane);
    (report.address, report.advice) = (Some(cx.memory.describe(at)), advice);
    report
}
