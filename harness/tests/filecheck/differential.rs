//! Each generated pair of check file and input gets the same exit status from us as from FileCheck.

use std::{collections::BTreeMap, env};

use crate::{generate, support::Scratch};

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

#[test]
fn generated_pairs_get_filechecks_verdict() {
    let first = setting("OFFCHECK_FILECHECK_SEED", 0);
    let count = setting("OFFCHECK_FILECHECK_PAIRS", 1000);
    let mut statuses = BTreeMap::<_, u64>::new();
    let mut disagreements = Vec::new();
    for seed in first..first + count {
        let pair = generate::pair(seed);
        let scratch = Scratch::new(&pair.checks, &pair.input);
        let (ours, reference) = (
            scratch.ours(&pair.options),
            scratch.reference(&pair.options),
        );
        *statuses.entry(reference.status).or_default() += 1;
        let finished = matches!(ours.status, Some(0..=2));
        if !finished
            || reference
                .status
                .is_some_and(|status| ours.status != Some(status))
        {
            println!(
                "seed {seed}: {:?}, but FileCheck {:?}\noptions {:?}\nchecks  {}\ninput   {}\n{}",
                ours.status,
                reference.status,
                pair.options,
                pair.checks.escape_ascii(),
                pair.input.escape_ascii(),
                ours.log,
            );
            disagreements.push(seed);
        }
    }
    println!("{count} pairs by FileCheck's exit status: {statuses:?}");
    assert!(
        disagreements.is_empty(),
        "the verdicts differ for the seeds {disagreements:?}"
    );
    for status in [0, 1].into_iter().filter(|_| count >= 500) {
        assert!(
            statuses[&Some(status)] > count / 5,
            "too few pairs exit with {status}"
        );
    }
}
