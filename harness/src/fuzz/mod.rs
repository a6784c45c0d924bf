//! Generates offload programs that know their own answer, and shrinks those that fail.
//!
//! `generate` builds a `tree`, `model` computes its answer, and `render` writes it as C++ or
//! Fortran. A `campaign` has a `trial` for each seed, in which `judge` puts the tests through the
//! checks. An `investigation` of a failure has `shrink` cut it down and `culprit` find the layer at
//! fault, and adds a `group` to the `tally`.

mod campaign;
mod culprit;
mod feature;
mod generate;
mod group;
mod investigation;
mod judge;
pub(crate) mod known;
mod model;
mod parts;
mod profile;
mod random;
mod render;
mod scope;
mod shrink;
mod summary;
mod symptom;
mod tally;
#[cfg(test)]
mod tests;
mod tree;
mod trial;
mod variable;
mod work;

pub(crate) use campaign::Campaign;
pub(crate) use judge::Judge;
pub(crate) use profile::Profile;

/// The program of a seed as a case that runs: its file's name, and its text.
pub(crate) fn case(profile: Profile, seed: u64, tests: Option<usize>) -> (String, String) {
    let program = generate::program(profile, seed, tests);
    let answer = model::answer(&program).expect("the generator returns what the model accepts");
    let (name, comment) = (
        format!("seed_{seed}.{}", program.extension()),
        program.comment(),
    );
    let holds = answer.checks == answer.without_offloading;
    let mut text = format!(
        "{comment} Generated from {}. It {} when built without offloading.\n",
        profile.origin(seed),
        if holds { "also passes" } else { "fails" }
    );
    if !holds {
        let values: String = answer
            .without_offloading
            .iter()
            .map(|value| format!("{value}, "))
            .collect();
        text += &format!("{comment} Its checks then see {values}and no more.\n");
    }
    text += &render::source(&program, &answer);
    text += &render::unit_directives(&program, &name);
    let launches = format!(
        "{} launches: {}\n",
        program.language.directive_marker(),
        answer.launches
    );
    (name, text + &launches)
}
