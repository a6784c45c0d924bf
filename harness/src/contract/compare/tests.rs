//! Tests of the edits between two stored contracts.

use super::{Facts, compare};

/// Each change as `property: summary [pattern]`, for a launch with these properties.
fn edits(old: &[&str], new: &[&str]) -> Vec<String> {
    let [old, new] = [old, new].map(|lines| {
        let lines = String::from_iter(lines.iter().map(|line| format!("host launch k {line}\n")));
        Facts::parse_stored(&format!("offcheck contract 2\n{lines}")).unwrap()
    });
    let mut all = Vec::new();
    for change in compare(&old, &new) {
        all.extend(change.edits.iter().map(|edit| {
            let summary = edit.summary.as_deref().unwrap_or("-");
            format!("{}: {summary} [{}]", change.property, edit.pattern)
        }));
    }
    all
}

#[test]
fn a_new_slot_is_one_edit_although_it_renumbers_the_others() {
    let old = [
        "map-types = param, to+member-of-1",
        "slot-1 = param, base = s, start = s, size = 16",
        "slot-2 = to+member-of-1, base = s, start = s + 8, size = 8",
    ];
    let new = [
        "map-types = attach, param, to+member-of-2",
        "slot-1 = attach, base = &s, start = s, size = 8",
        "slot-2 = param, base = s, start = s, size = 16",
        "slot-3 = to+member-of-2, base = s, start = s + 8, size = 8",
    ];
    assert_eq!(
        edits(&old, &new),
        ["map-types: an `attach` slot was added [attach, base = *, start = *, size = 8]"]
    );
}

#[test]
fn what_no_list_shows_is_a_change_of_the_slot() {
    let slots = |first: &str, second: &str| {
        [1, 2].map(|at| {
            format!(
                "slot-{at} = to, base = {0}, start = {0} + 8*lo, size = 8*n",
                [first, second][at - 1]
            )
        })
    };
    let [old, swapped] = [slots("x", "y"), slots("y", "x")];
    let old = [&*old[0], &old[1]];
    assert!(edits(&old, &[&swapped[0], &swapped[1]])[0].ends_with("slots were reordered [to]"));
    assert_eq!(
        edits(&old, &[old[0], &old[1].replace("8*n", "8*n - 8")]),
        ["slot-2: a slot's size changed [size A*B -> A*B - A]"]
    );
}

#[test]
fn a_renamed_call_is_told_from_one_with_other_arguments() {
    assert_eq!(
        edits(
            &["calls = f_51(_, 1); g_4(33, 1); h()"],
            &["calls = f_60(_, 1, 0); g_4(34, 1)"]
        ),
        [
            "calls: the arguments of `g_4` changed [from argument 1: (33) -> (34)]",
            "calls: `f_51` became `f_60` [from argument 3: () -> (0)]",
            "calls: a use of `h` was removed [h()]",
        ]
    );
}
