//! Generates offload programs that know their own answer, and shrinks those that fail.
//!
//! `generate` builds a `tree`, `model` computes its answer, and `render` writes it as C++. `judge`
//! puts it through the checks, `shrink` cuts a failure down, and `campaign` groups the results.

mod campaign;
mod feature;
mod generate;
mod group;
mod judge;
mod model;
mod random;
mod render;
mod scope;
mod shrink;
mod summary;
#[cfg(test)]
mod tests;
mod tree;
mod variable;

pub(crate) use campaign::Campaign;

pub(crate) use judge::Judge;

/// The program of a seed, as a case that runs.
pub(crate) fn case(seed: u64) -> String {
    let program = generate::program(seed);
    let answer = model::answer(&program).expect("the generator returns what the model accepts");
    let shared = if answer.holds_without_offloading {
        "also passes"
    } else {
        "fails"
    };
    format!(
        "// Generated from seed {seed}. It {shared} when built without offloading.\n{}//@ launches: {}\n",
        render::source(&program, &answer),
        answer.launches
    )
}
