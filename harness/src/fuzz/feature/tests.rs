//! What the generator reaches, and how much of it the known faults leave out.

use std::sync::LazyLock;

use super::{Features, names::NAMES};
use crate::{
    fuzz::{Profile, generate, known},
    toolchain::Kind,
};

/// The causes in `ci/faults.toml` were not narrowed on the seeds from this one on.
const FIRST_SEED: u64 = 9001;
const TESTS: usize = 400;

/// The features of each test in a sample of each profile.
static SAMPLES: LazyLock<Vec<(Profile, Vec<Features>)>> = LazyLock::new(|| {
    let sample = |profile| {
        // How units are packaged varies only between programs.
        let size = (profile == Profile::Units).then_some(10);
        let programs = (FIRST_SEED..).map(|seed| generate::program(profile, seed, size));
        let tests = programs.flat_map(|program| Vec::from_iter(program.tests()));
        let features = tests.take(TESTS).map(|test| super::of(&test));
        (profile, features.collect())
    };
    Profile::All.members().into_iter().map(sample).collect()
});

fn sample(profile: Profile) -> &'static [Features] {
    let found = SAMPLES.iter().find(|(sampled, _)| *sampled == profile);
    &found.unwrap().1
}

fn percent_left_out(faults: &str, profile: Profile, compiler: Kind) -> f64 {
    let faults = known::parse(faults).unwrap();
    let left_out = sample(profile).iter().filter(|features| {
        let mut faults = faults.iter();
        faults.any(|fault| fault.concerns(compiler, profile, features))
    });
    100.0 * left_out.count() as f64 / TESTS as f64
}

/// The goal for offemit is 2%. The limits for clang and flang keep the causes from widening.
#[test]
fn the_known_faults_leave_out_few_tests() {
    for (profile, compiler, limit) in [
        (Profile::Entries, Kind::Offemit, 2.0),
        (Profile::Maps, Kind::Offemit, 2.0),
        (Profile::Parallel, Kind::Offemit, 2.0),
        (Profile::Units, Kind::Offemit, 2.0),
        (Profile::Entries, Kind::Clang, 53.0),
        (Profile::Maps, Kind::Clang, 48.0),
        (Profile::Parallel, Kind::Clang, 16.0),
        (Profile::Units, Kind::Clang, 46.0),
        (Profile::Fortran, Kind::Flang, 63.0),
    ] {
        let faults = include_str!("../../../../ci/faults.toml");
        let percent = percent_left_out(faults, profile, compiler);
        println!("{profile}, {compiler:?}: {percent}%");
        assert!(percent <= limit, "{profile}, {compiler:?}: {percent}%");
    }
}

#[test]
fn the_last_release_left_out_more() {
    let faults = include_str!("../../../tests/fuzz/stored/profiles.toml");
    assert!(percent_left_out(faults, Profile::Maps, Kind::Offemit) > 10.0);
    assert!(percent_left_out(faults, Profile::Maps, Kind::Clang) > 50.0);
}

#[test]
fn every_name_is_that_of_a_generated_construct() {
    let tests = SAMPLES.iter().flat_map(|(_, tests)| tests);
    let seen: Features = tests.flatten().copied().collect();
    let missing = Vec::from_iter(NAMES.iter().filter(|name| !seen.contains(*name)));
    assert!(missing.is_empty(), "no test has: {missing:?}");
}

#[test]
fn each_profile_reaches_its_constructs() {
    let profiles = [
        (
            Profile::Entries,
            "#line, VLA, always, constexpr variable, constructor, data member, data region, dead code, \
            declare target, delete, destructor, device routine, dynamic initializer, enter and exit data, \
            false condition, file static, firstprivate, generic lambda, inline variable, \
            lambda as template argument, link, list, macro, member function, namespace-scope lambda, \
            partial initializer, pointer, section, shared line, static member, struct, template, update, \
            variable template, variable with a destructor, virtual base",
        ),
        (
            Profile::Maps,
            "alignas, always, array of structs, chain of pointers, items out of order, mapper in an array, \
            member with its struct, named mapper, nested mappers, nowait, present, rank two, reference parameter, \
            run-time bounds, stride, use_device_addr, use_device_ptr",
        ),
        (
            Profile::Parallel,
            "-O2, atomic, critical, dynamic schedule, guided schedule, lastprivate, local around a construct, \
            logical operator, nested parallel, non-rectangular, orphaned construct, reduction across teams, \
            reduction of a section, sections, simd, single",
        ),
        (
            Profile::Units,
            "archive, declare target, inline function, inline variable, link, shared library, template",
        ),
        (
            Profile::Fortran,
            "allocatable, allocatable member, common block, lower bound, mapper, pointer member, reduction, section",
        ),
    ];
    for (profile, expected) in profiles {
        let is_missing = |name: &&str| sample(profile).iter().all(|test| !test.contains(name));
        let missing = Vec::from_iter(expected.split(", ").filter(is_missing));
        assert!(missing.is_empty(), "no test of {profile} has: {missing:?}");
    }
}
