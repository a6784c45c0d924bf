//! Verdicts and excuses, with scripted toolchains.

use super::{
    Mode,
    check::CHECKERS,
    scripted::{HANG, SEGFAULT, Script, Script::*, Scripted},
};
use crate::{
    model::{Device, Ending, Glob, GpuKind, Progress, Role, Run, Status, Step, Verdict},
    toolchain::Kind,
};

const WRONG: Script = Ends(Ending::Exited(1));

fn scripted(text: &str, reference: Script, candidate: Script) -> Scripted {
    Scripted::new(&[("x.c", text)], reference, candidate)
}

/// The run must have this verdict and status, and a finding or an error that says `words`.
#[track_caller]
fn check(run: &Run, verdict: Verdict, status: Status, words: &str) {
    let findings = run.outcomes.iter().flat_map(|outcome| &outcome.findings);
    let said: Vec<_> = findings
        .map(|finding| finding.cause.title())
        .chain(run.errors.iter().map(ToString::to_string))
        .collect();
    let worst = run.outcomes.iter().map(|outcome| outcome.verdict()).max();
    assert_eq!((worst, run.status()), (Some(verdict), status), "{said:?}");
    assert!(
        said.join("\n").contains(words),
        "`{words}` is not in {said:?}"
    );
}

#[test]
fn each_failure_has_its_verdict() {
    for (candidate, verdict, status, words) in [
        (Works, Verdict::Passed, Status::Ok, ""),
        (
            Differs,
            Verdict::Failed,
            Status::Failed,
            "the function linkage changed",
        ),
        (Rejects, Verdict::Failed, Status::Failed, "rejects the file"),
        (
            Crashes("f"),
            Verdict::Crashed,
            Status::Failed,
            "crashed in the host pass",
        ),
        (
            LacksFeature,
            Verdict::Unsupported,
            Status::Incomplete,
            "has not yet implemented scope",
        ),
        (
            LacksRuntime,
            Verdict::Skipped,
            Status::Incomplete,
            "has no offload runtime",
        ),
        (
            DoesNotLink,
            Verdict::Failed,
            Status::Failed,
            "does not link",
        ),
        (
            WRONG,
            Verdict::Failed,
            Status::Failed,
            "exited with status 1",
        ),
        (Ends(HANG), Verdict::TimedOut, Status::Failed, "timed out"),
    ] {
        check(
            &scripted("//@ run", Works, candidate).run(),
            verdict,
            status,
            words,
        );
    }
}

#[test]
fn every_step_has_one_checker_and_every_planned_one_is_recorded() {
    let mut steps = CHECKERS.map(|checker| checker.step());
    steps.sort();
    assert_eq!(steps, Step::ALL);
    let run = scripted("//@ run", Works, DoesNotLink).run();
    let coverage = &run.outcomes[0].coverage;
    assert_eq!(
        coverage.steps.len(),
        Step::ALL.len() - 2,
        "all but the sanitizers"
    );
    assert!(coverage.ran(Step::Run(Role::Reference)));
    assert_eq!(
        coverage.steps[&Step::Run(Role::Candidate)],
        Progress::blocked()
    );
}

#[test]
fn a_check_that_did_not_run_cannot_pass_by_losing_its_finding() {
    for candidate in [LacksRuntime, Crashes("f")] {
        let mut run = scripted("//@ run", Works, candidate).run();
        run.outcomes
            .iter_mut()
            .for_each(|outcome| outcome.findings.clear());
        check(&run, Verdict::Skipped, Status::Incomplete, "");
    }
    let mut run = scripted("", Works, Works).run();
    run.outcomes[0].coverage.steps.clear();
    check(&run, Verdict::Skipped, Status::Incomplete, "");
}

#[test]
fn a_fault_of_the_machine_is_an_error_and_no_finding() {
    let run = scripted("", Works, FindsDiskFull).run();
    assert!(run.outcomes.is_empty());
    assert_eq!(run.status(), Status::Incomplete);
}

/// The candidate is another clang, in a corpus that was written for offemit.
fn with_another_clang(known: &str, reference: Script, candidate: Script) -> Run {
    let case =
        format!("//@ run\n//@ devices: x86_64\n//@ known: {known}\n//@ because: it is broken\n");
    let mut scripted = Scripted::new(
        &[("x.c", &case), ("offcheck.toml", "version = 1")],
        reference,
        Works,
    );
    scripted.add("patched", Kind::Clang, 22, candidate);
    scripted.suite.choice.candidate = Some("patched".into());
    scripted.suite.settings.mode = Mode::Test { bless: true };
    scripted.run()
}

#[test]
fn an_excuse_is_shared_only_for_the_same_failure() {
    let miscomputes =
        |candidate| with_another_clang("reference miscomputes", WRONG, candidate).status();
    assert_eq!([WRONG, Works].map(miscomputes), [Status::Ok; 2]);
    let others = [
        DoesNotLink,
        Ends(SEGFAULT),
        Ends(HANG),
        Ends(Ending::Exited(2)),
        Crashes("f"),
    ];
    assert_eq!(others.map(miscomputes), [Status::Failed; 5]);

    let crashes =
        |candidate| with_another_clang("reference crashes", Crashes("f"), candidate).status();
    assert_eq!(
        [Crashes("f"), Crashes("g")].map(crashes),
        [Status::Ok, Status::Failed]
    );
}

#[test]
fn the_released_names_still_cover_what_now_has_its_own() {
    for (known, reference) in [
        ("reference miscomputes", DoesNotLink),
        ("reference does not link", DoesNotLink),
        ("reference crashes", LacksFeature),
        ("reference refuses scope", LacksFeature),
    ] {
        assert_eq!(
            with_another_clang(known, reference, Works).status(),
            Status::Ok,
            "{known}"
        );
    }
    assert_eq!(
        with_another_clang("reference does not link", WRONG, Works).status(),
        Status::Failed
    );
}

#[test]
fn a_known_line_must_occur_and_must_spell_out_a_candidates_crash() {
    let known = |pattern: &str, candidate| {
        scripted(
            &format!("//@ known: {pattern}\n//@ because: so"),
            Works,
            candidate,
        )
        .run()
    };
    check(
        &known("device function f *", Differs),
        Verdict::Known,
        Status::Ok,
        "linkage changed",
    );
    check(
        &known("device function f *", Works),
        Verdict::Failed,
        Status::Failed,
        "no longer occurs",
    );
    check(
        &known("candidate crashes", Crashes("f")),
        Verdict::Known,
        Status::Ok,
        "crashed",
    );
    check(
        &known("candidate *", Crashes("f")),
        Verdict::Crashed,
        Status::Failed,
        "crashed",
    );
}

#[test]
fn a_line_that_applies_to_nothing_in_a_full_run_is_an_error() {
    for (text, reference, words) in [
        (
            "// [19] HOST: nonsense",
            Works,
            "x.c:1: this rule applied to nothing",
        ),
        (
            "//@ [19] flags: -O2",
            Works,
            "x.c:1: this directive applied to nothing",
        ),
        (
            "//@ [19] known: host ir text\n//@ because: so",
            Works,
            "holds for none",
        ),
        ("//@ launches: 0\n//@ launches: 1", Works, "overrides it"),
        ("//@ [nvptx64] run", Works, "only on the x86_64 device"),
        ("//@ [offemit] launches: 7", Works, "tests the reference"),
        (
            "// [clang] HOST: x\n//@ known: reference crashes\n//@ because: so",
            Crashes("f"),
            "a known failure",
        ),
    ] {
        check(
            &scripted(text, reference, Works).run(),
            Verdict::Skipped,
            Status::Incomplete,
            words,
        );
    }
    let text = "// [22 gpu] HOST: @f\n//@ run\n// OUTPUT: done\n//@ [13-15] audit: entry-symbol";
    check(
        &scripted(text, Works, Works).run(),
        Verdict::Passed,
        Status::Ok,
        "",
    );
}

#[test]
fn a_narrowed_run_may_leave_lines_out_unless_they_can_never_apply() {
    let on_cpu = |text| {
        let mut scripted = scripted(text, Works, Works);
        scripted.suite.choice.devices = vec![Device::X86_64];
        scripted.run()
    };
    check(
        &on_cpu("// [gpu] DEVICE: nonsense"),
        Verdict::Passed,
        Status::Ok,
        "",
    );
    check(
        &on_cpu("//@ run\n// [gpu] OUTPUT: nonsense"),
        Verdict::Skipped,
        Status::Incomplete,
        "applied to nothing",
    );
}

#[test]
fn a_run_directive_is_dropped_only_if_another_reference_runs_it() {
    let with = |references: &[&str], text| {
        let mut scripted = scripted(text, Works, Works);
        scripted.add("clang-19", Kind::Clang, 19, LacksRuntime);
        scripted.suite.choice.references =
            references.iter().map(|name| (*name).to_owned()).collect();
        scripted.run()
    };
    check(
        &with(&["clang-19"], "//@ run"),
        Verdict::Skipped,
        Status::Incomplete,
        "no offload runtime",
    );
    check(
        &with(&["clang-19", "clang-22"], "//@ run"),
        Verdict::Passed,
        Status::Ok,
        "",
    );
    check(
        &with(&["clang-19", "clang-22"], "//@ only: 19\n//@ run"),
        Verdict::Skipped,
        Status::Incomplete,
        "no offload runtime",
    );
    check(
        &with(&["clang-19", "clang-22"], "//@ [19] launches: 7"),
        Verdict::Skipped,
        Status::Incomplete,
        "applied to nothing",
    );
}

#[test]
fn run_once_leaves_out_only_a_run_that_an_earlier_reference_makes() {
    let runners = |first, text| {
        let mut scripted = scripted(text, Works, Works);
        scripted.add("clang-19", Kind::Clang, 19, first);
        scripted.suite.choice.references = vec!["clang-19".into(), "clang-22".into()];
        scripted.suite.settings.runs_once = true;
        let run = scripted.run();
        check(&run, Verdict::Passed, Status::Ok, "");
        let ran = run.outcomes.into_iter();
        Vec::from_iter(
            ran.filter(|own| own.coverage.ran(Step::Run(Role::Candidate)))
                .map(|own| own.reference),
        )
    };
    assert_eq!(runners(Works, "//@ run"), ["clang-19"]);
    assert_eq!(runners(LacksRuntime, "//@ run"), ["clang-22"]);
    assert_eq!(runners(Works, "//@ [22] run"), ["clang-22"]);
    assert_eq!(
        runners(Works, "//@ run\n//@ [22] launches: 1"),
        ["clang-19", "clang-22"]
    );
}

/// `test` on a corpus of this version, with its goldens blessed.
fn in_corpus(version: u32, text: &str) -> Scripted {
    let corpus = format!("version = {version}");
    let mut scripted = Scripted::new(&[("x.c", text), ("offcheck.toml", &corpus)], Works, Works);
    scripted.suite.settings.mode = Mode::Test { bless: true };
    scripted
}

fn devices_that_ran(run: &Run) -> Vec<Device> {
    let outcomes = run.outcomes.iter();
    let ran = outcomes.filter(|own| own.coverage.ran(Step::Run(Role::Candidate)));
    ran.filter_map(|outcome| outcome.device).collect()
}

#[test]
fn the_version_of_a_corpus_says_where_run_runs() {
    let case = "//@ devices: x86_64 nvptx64 amdgcn ppc64le\n//@ run";
    for named in [&[][..], &Device::ALL] {
        for (version, devices) in [(1, &[Device::X86_64][..]), (2, &Device::DEFAULT)] {
            let mut scripted = in_corpus(version, case);
            scripted.suite.choice.devices = named.to_vec();
            let run = scripted.run();
            check(&run, Verdict::Passed, Status::Ok, "");
            assert_eq!(devices_that_ran(&run), devices);
        }
    }
    for (version, devices, words) in [
        (1, "nvptx64", "never holds"),
        (2, "amdgcn", "need --gpu real"),
        (2, "ppc64le", "only on x86_64, nvptx64 and amdgcn"),
    ] {
        let run = in_corpus(version, &format!("//@ devices: {devices}\n//@ run")).run();
        check(&run, Verdict::Skipped, Status::Incomplete, words);
    }
}

#[test]
fn outside_a_corpus_a_program_runs_on_the_devices_that_are_named() {
    for mode in [Mode::TEST, Mode::Diff { run: true }] {
        let mut scripted = scripted("//@ run", Works, Works);
        scripted.suite.settings.mode = mode;
        let run = scripted.run();
        assert_eq!(devices_that_ran(&run), [Device::X86_64]);
        // The rerun names nvptx64, and must not start to run there.
        assert!(!run.outcomes[1].rerun.contains(&"--run".to_owned()));
        scripted.suite.choice.devices = Device::DEFAULT.to_vec();
        assert_eq!(devices_that_ran(&scripted.run()), Device::DEFAULT);
    }
}

#[test]
fn a_named_device_that_cannot_run_says_why() {
    for (device, gpu, words) in [
        (Device::Amdgcn, GpuKind::Simulated, "it needs --gpu real"),
        (Device::Amdgcn, GpuKind::Real, "has no AMD GPU"),
        (Device::Ppc64le, GpuKind::Simulated, "nothing runs programs"),
    ] {
        let mut scripted = scripted("", Works, Works);
        scripted.suite.settings.mode = Mode::Diff { run: true };
        scripted.suite.settings.gpu = gpu;
        scripted.suite.choice.devices = vec![Device::X86_64, Device::Nvptx64, device];
        check(&scripted.run(), Verdict::Skipped, Status::Incomplete, words);
    }
}

#[test]
fn a_case_needs_a_real_gpu_for_one_of_its_devices() {
    for (devices, verdict, status, words) in [
        ("nvptx64 amdgcn", Verdict::Passed, Status::Ok, ""),
        (
            "x86_64 amdgcn",
            Verdict::Skipped,
            Status::Incomplete,
            "no AMD GPU",
        ),
    ] {
        let mut scripted = in_corpus(2, &format!("//@ devices: {devices}\n//@ run"));
        scripted.suite.settings.gpu = GpuKind::Real;
        check(&scripted.run(), verdict, status, words);
    }
}

#[test]
fn agreement_that_shows_nothing_is_a_skip_unless_allowed() {
    for (text, script, name, words) in [
        ("", WRONG, "status", "both programs exited with status 1"),
        ("", IgnoresOpenmp, "offload", "no file has any offload code"),
        (
            "//@ devices: nvptx64",
            Works,
            "run",
            "only on the x86_64 device",
        ),
    ] {
        let mut scripted = scripted(text, script, script);
        scripted.suite.settings.mode = Mode::Diff { run: true };
        check(&scripted.run(), Verdict::Skipped, Status::Incomplete, words);
        scripted.suite.settings.allowed = vec![Glob::new(name).unwrap()];
        check(&scripted.run(), Verdict::Skipped, Status::Ok, words);
    }
}
