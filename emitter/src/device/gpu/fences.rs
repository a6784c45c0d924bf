//! Gives an atomic update the ordering that it names, which NVPTX's back end leaves out.

use crate::ir::{Builder, Function};

pub(super) fn add(function: &mut Function) {
    Builder::rewrite(function, "fence", |out, line| {
        let is_named = |own: &&str| line.contains(&format!(" {own}, align"));
        let mut orderings = ["acquire", "release", "acq_rel", "seq_cst"].into_iter();
        let is_update = line.contains(" = atomicrmw ");
        let Some(ordering) = is_update.then(|| orderings.find(is_named)).flatten() else {
            return out.keep(line);
        };
        out.locate_at(&line);
        if ordering != "acquire" {
            out.run(format_args!("fence {ordering}"));
        }
        out.keep(line.clone());
        if ordering != "release" {
            out.run(format_args!("fence {ordering}"));
        }
    });
}
