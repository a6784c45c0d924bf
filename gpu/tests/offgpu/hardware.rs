//! Compares the simulated GPU with what real ones have answered to `tests/hardware/probe.c`.

use std::{collections::BTreeMap, fs, path::Path};

use crate::support::{Folder, Ran};

const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hardware");

fn probe() -> Folder {
    let folder = Folder::new();
    folder.write("list", include_str!("../hardware/instructions.txt"));
    folder.write("probe.c", include_str!("../hardware/probe.c"));
    Ran::of(
        folder
            .command_of("cc")
            .args(["probe.c", "-o", "probe", "-ldl"]),
    )
    .exits(0);
    folder
}

fn answers(record: &str) -> BTreeMap<&str, &str> {
    record
        .lines()
        .filter_map(|line| line.split_once(" = "))
        .collect()
}

fn simulated(probe: &Folder, architecture: &str) -> String {
    // The probe provokes refusals, which fail the run.
    let words = format!("--quiet --check addresses --arch {architecture} ./probe list");
    probe.run(&words).stdout
}

/// The questions that offgpu answers otherwise than the record, with the first word that differs.
fn differences(probe: &Folder, record: &str) -> Vec<String> {
    let real = answers(record);
    assert_eq!(real["version"], "1");
    let own = simulated(probe, real["architecture"]);
    let own = answers(&own);
    let differ = |(question, expected): (&str, &str)| {
        let found = own.get(question).unwrap_or(&"nothing");
        let mut pairs = expected.split(' ').zip(found.split(' ')).enumerate();
        let (index, (expected, found)) = pairs.find(|(_, (one, other))| one != other)?;
        Some(format!(
            "{question}: answer {index} is {found}, and the GPU's is {expected}"
        ))
    };
    let asked = real.into_iter().filter(|(question, _)| *question != "name");
    asked.filter_map(differ).collect()
}

#[test]
fn each_record_is_matched_and_a_changed_one_is_not() {
    let probe = probe();
    let own = simulated(&probe, "sm_90");
    let results = own.split_once("add.rn.f32").unwrap().1;
    assert!(
        results.contains("\nshl.b64 ") && !results.contains("refused"),
        "{own:.2000}"
    );
    let changed = own.replace("default stack = 1024", "default stack = 2048");
    assert_eq!(
        differences(&probe, &changed),
        ["default stack: answer 0 is 1024, and the GPU's is 2048"]
    );
    for file in fs::read_dir(PROBE)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if file.extension().is_some_and(|end| end == "record") {
            let found = differences(&probe, &fs::read_to_string(&file).unwrap());
            assert!(
                found.is_empty(),
                "{}:\n{}",
                file.display(),
                found.join("\n")
            );
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU; `cargo xtask hardware` runs it"]
fn record_this_machines_gpu() {
    let probe = probe();
    let ran = Ran::of(probe.command_of("./probe").arg("list"));
    let record = &ran.exits(0).stdout;
    let name = answers(record)["name"].replace(|own: char| !own.is_alphanumeric(), "-");
    let file = Path::new(PROBE).join(name).with_extension("record");
    fs::write(&file, record).unwrap();
    println!("wrote {}", file.display());
    let found = differences(&probe, record);
    assert!(found.is_empty(), "{}", found.join("\n"));
}
