//! What `offgpu run` does around the program: statuses, seeds, signals and the JSON report.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Folder, Ran};

#[test]
fn the_status_is_the_commands() {
    let folder = Folder::new();
    folder.write("seven", "exit 7");
    folder
        .run("sh seven")
        .exits(7)
        .says("no kernel was launched");
    folder
        .run("./absent")
        .exits(127)
        .says("cannot run ./absent");
    folder.run("./seven").exits(126);
    folder
        .run("--report absent/r.json true")
        .exits(125)
        .says("cannot write the report");
}

#[test]
fn the_json_report_has_each_access() {
    let folder = Folder::built("missing_reduction.c", "");
    folder
        .run("--quiet --report r.json ./x")
        .exits(1)
        .is_silent();
    let json: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    assert_eq!(
        json!([
            json["version"],
            json["gpu"],
            json["launches"],
            json["runtimes"]
        ]),
        json!([1, "simulated", 1, ["stand-in"]])
    );
    assert_eq!(json["reports"][0]["check"], "data-race");
    assert_eq!(json["reports"][0]["sites"].as_array().unwrap().len(), 2);
}

#[test]
fn a_seed_chooses_the_order_and_a_signal_ends_an_endless_kernel() {
    let folder = Folder::built("faults.c", "-g");
    folder.run("./x order").is_clean().prints("01234567");
    let order = |seed| {
        folder
            .run(&format!("--seed {seed} ./x order"))
            .is_clean()
            .stdout
            .clone()
    };
    assert_eq!(order(1), order(1));
    let orders: BTreeSet<_> = (1..8).map(order).collect();
    assert!(orders.len() > 4, "{orders:?}");
    assert!(
        orders.iter().any(|order| order.as_str() > "4"),
        "block 1 never ran first"
    );

    let mut command = folder.command("run ./x endless");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    Ran::from(child.wait_with_output().unwrap())
        .fails()
        .says("warning[unfinished]")
        .says("in a target region of main at ");
}
