//! What counts as the same output.

use proptest::{prelude::*, test_runner::RngSeed};
use regex::Regex;

use super::{ExpectedOutput, Leeway, Produced, Sink};

fn printed(text: &str) -> Produced {
    [(Sink::Stdout, text.to_owned())].into()
}

fn matches(runs: [&str; 2], leeway: &Leeway, found: &str) -> bool {
    ExpectedOutput::of(&runs.map(printed), leeway).matches(&printed(found))
}

fn within(tolerance: f64) -> Leeway {
    Leeway {
        tolerance,
        ..Leeway::default()
    }
}

#[test]
fn only_the_words_that_vary_may_differ() {
    let runs = ["sum=42,t=0.5 at 0x1f\n", "sum=42,t=12.25 at 0x2e\n"];
    let exact = Leeway::default();
    for (found, is_equal) in [
        ("sum=42,t=1e-3  at 0xa0\n", true),
        ("sum=43,t=0.5 at 0x1f\n", false),
        ("sum=42,t=nan at 0x1f\n", false),
        ("sum=42,t=0.5 at 0x1f\nextra\n", false),
        ("", false),
    ] {
        assert_eq!(matches(runs, &exact, found), is_equal, "{found}");
    }
    assert_eq!(
        ExpectedOutput::of(&runs.map(printed), &exact).varying_lines(),
        ["sum=42,t=«0.5» at «0x1f»"]
    );
}

#[test]
fn a_noisy_result_must_stay_near_its_range_and_a_measurement_need_not() {
    for (line, is_measurement) in [
        ("heat #", false),
        ("heat # t=3", false),
        ("time step 3: heat #", false),
        ("#", false),
        ("T = #", false),
        ("reaction rate #", false),
        ("step residual\n3 #", false),
        ("took 0.3 s, heat #", false),
        ("took 0.3 ms heat #", false),
        ("9 GB/s heat = #", false),
        ("0.3 s elapsed; heat #", false),
        ("heat # wall time: 0.3", false),
        ("heat # s=3", false),
        ("heat # at the final time", false),
        ("took 0.3 s, heat (#)", false),
        ("heat # in 0.3 seconds", false),
        ("heat # per time step", false),
        ("# billion interactions per second", true),
        ("# million lookups/s", true),
        ("took #", true),
        ("step 3 took #", true),
        ("rank 3 time (s): #", true),
        ("step 3 time/step #", true),
        ("step 3 cells/s #", true),
        ("# ms 7 steps", true),
        ("# s elapsed, heat 7", true),
        ("# s (7 steps)", true),
        ("# GFLOPS", true),
        ("# GFLOPS (7 steps)", true),
        ("# cycles for 7 steps", true),
        ("0.3 s (# %)", true),
        ("kernel: # ms", true),
        ("triad # GB/s", true),
        ("Runtime: #", true),
        ("Function MBytes/sec Max\nCopy 7 #", true),
    ] {
        let with = |number: &str| line.replace('#', number) + "\n";
        let accepts = |number| {
            matches(
                [&with("1168.1"), &with("1168.2")],
                &Leeway::default(),
                &with(number),
            )
        };
        assert!(accepts("1168.9"), "{line}");
        assert_eq!(accepts("400.0"), is_measurement, "{line}");
    }
    let steady = ["final time 1168.000000101\n", "final time 1168.000000907\n"];
    assert!(!matches(
        steady,
        &Leeway::default(),
        "final time 400.000000555\n"
    ));
}

#[test]
fn lines_may_change_places_only_if_the_references_do() {
    let exact = Leeway::default();
    assert!(matches(["a 1\nb 2\n", "b 2\na 1\n"], &exact, "b 2\na 1\n"));
    assert!(!matches(["a 1\nb 2\n", "b 2\na 1\n"], &exact, "b 1\na 2\n"));
    assert!(!matches(["a\nb\n", "a\nb\n"], &exact, "b\na\n"));
    let runs = ["a\n", "a\nb\n"].map(printed);
    assert_eq!(
        ExpectedOutput::of(&runs, &exact).unstable(),
        [&Sink::Stdout]
    );
    assert!(!matches(["a\n", "a\nb\n"], &exact, "a\n"));
}

#[test]
fn a_tolerance_covers_fractions_but_no_counts_or_hashes() {
    for (expected, found, is_equal) in [
        ("100000 1.0D0", "100000 1.0009", true),
        ("100000 1.0D0", "100000 1.002", false),
        ("100000 1.0D0", "100001 1.0", false),
        ("hash 0e123456", "hash 0d654321", false),
        ("0x1.921fb54442d18p+1", "0x1.921fb54442d19p+1", true),
        ("0x1.921fb54442d18p+1", "0x1.921fb54442d18p+2", false),
        ("0.9999999999+100", "0.1000000000+101", true),
        ("0.9999999999+100", "0.9999999999+101", false),
    ] {
        assert_eq!(
            matches([expected; 2], &within(1e-3), found),
            is_equal,
            "{found}"
        );
    }
}

#[test]
fn a_list_may_be_broken_elsewhere_if_its_numbers_may_differ() {
    let runs = [" .5 1. 1.5\n done\n"; 2];
    assert!(matches(
        runs,
        &within(1e-6),
        " .50000001 1.0000001\n 1.5000001\n done\n"
    ));
    assert!(!matches(
        runs,
        &within(1e-6),
        " .50000001 1.0000001\n 1.6\n done\n"
    ));
    assert!(!matches(runs, &Leeway::default(), " .5 1.\n 1.5\n done\n"));
}

#[test]
fn each_sink_is_compared_and_can_be_ignored() {
    let with = |sink: Sink, text: &str| {
        Produced::from([(Sink::Stdout, "done\n".into()), (sink, text.into())])
    };
    let log = || Sink::File("run.log".into());
    let runs = [with(log(), "x=1\n")];
    let exact = Leeway::default();
    let expected = ExpectedOutput::of(&runs, &exact);
    assert_eq!(
        expected.beside(&with(log(), "x=2\n")),
        ["done\nrun.log: x=1\n", "done\nrun.log: x=2\n"]
    );
    assert!(!expected.matches(&with(Sink::Stderr, "x=1\n")));
    for pattern in ["^x=", "^run.log: "] {
        let leeway = Leeway {
            ignored: vec![Regex::new(pattern).unwrap()],
            tolerance: 0.0,
        };
        assert!(ExpectedOutput::of(&runs, &leeway).matches(&with(log(), "x=2\n")));
    }
}

#[test]
fn a_steady_number_may_differ_only_if_it_is_labelled_as_a_time_and_follows_the_clock() {
    let runs = ["took 0.00 s, heat 7.5\nend time 2.0\n"; 2].map(printed);
    let jumped = printed("took 1.00 s, heat 9.5\nend time 2.0\n");
    let exact = Leeway::default();
    let expected = ExpectedOutput::with_times(&runs, Some(&jumped), &exact);
    for (found, is_equal) in [
        ("took 0.03 s, heat 7.5\nend time 2.0\n", true),
        ("took 0.00 s, heat 8.5\nend time 2.0\n", false),
        ("took 0.00 s, heat 7.5\nend time 2.5\n", false),
    ] {
        assert_eq!(expected.matches(&printed(found)), is_equal, "{found}");
    }
    let runs = ["checksum 0x1f\n"; 2].map(printed);
    let reseeded = printed("checksum 0x2e\n");
    let expected = ExpectedOutput::with_times(&runs, Some(&reseeded), &exact);
    assert!(!expected.matches(&printed("checksum 0x3d\n")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_run_matches_itself_whatever_stands_around_the_word_that_varies(
        line in "((7|s|ms|/|,|=|\\(|heat|time|#) ){0,12}",
        fillings in prop::sample::select(vec![["1.5", "2.5"], ["one", "two"]]),
    ) {
        let runs = fillings.map(|filling| line.replace('#', filling) + "\n");
        for run in &runs {
            prop_assert!(matches([&runs[0], &runs[1]], &Leeway::default(), run));
        }
    }
}
