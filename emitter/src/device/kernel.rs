//! The launch bounds of a kernel that has no environment, on any device.

use super::Kernel;
use crate::{directive::Teams, ir::Module, unit::Unit};

/// Records constant bounds on teams and threads as attributes, for an ABI with no kernel
/// environment.
pub(super) fn add_bounds(unit: &Unit, module: &mut Module, kernel: &Kernel) {
    let construct = &unit.program.constructs[kernel.site.construct];
    let shape = &construct.shape;
    let teams = match shape.teams {
        Teams::Absent => None,
        Teams::One => Some(1),
        Teams::League(count) => kernel.site.least_constant(count.as_slice()),
    };
    let own_bounds = &shape.thread_bounds[..shape.own_bounds];
    let threads = if construct.is_simd_only() {
        Some(1)
    } else {
        kernel.site.least_constant(own_bounds)
    };
    for (name, bound) in [("num_teams", teams), ("thread_limit", threads)] {
        if let Some(bound) = bound {
            module.add_function_attributes(
                &kernel.name,
                &format!("\"omp_target_{name}\"=\"{bound}\""),
            );
        }
    }
}
