//! The silent faults of the corpus are errors in the releases that have them, and in no other.

use crate::project::Project;

/// A case, its rule, a release that has the fault, and one that does not.
const FAULTS: [(&str, &str, u32, Option<u32>); 15] = [
    (
        "regions/region_lambda_anon_order.cpp",
        "kernel-body",
        13,
        None,
    ),
    (
        "regions/region_same_line_dead_first.cpp",
        "kernel-body",
        22,
        None,
    ),
    (
        "regions/region_same_line_if_false.cpp",
        "entry-symbol",
        19,
        None,
    ),
    (
        "regions/region_ctor_virtual_base.cpp",
        "missing-entry",
        15,
        None,
    ),
    (
        "regions/region_same_line_macro.cpp",
        "missing-entry",
        15,
        Some(16),
    ),
    (
        "regions/region_static_fn_two_units.cpp",
        "weak-collision",
        14,
        None,
    ),
    (
        "variables/var_file_static_map_always.cpp",
        "unreachable-copy",
        22,
        None,
    ),
    (
        "variables/var_static_member_via_ctor.cpp",
        "host-only-symbol",
        13,
        None,
    ),
    (
        "variables/var_size_biggest_alignment.cpp",
        "variable-size",
        13,
        None,
    ),
    (
        "variables/var_dynamic_init.cpp",
        "entry-symbol",
        14,
        Some(15),
    ),
    (
        "variables/var_inline_update.cpp",
        "discardable-symbol",
        16,
        Some(19),
    ),
    (
        "variables/var_static_constexpr_member.cpp",
        "discardable-symbol",
        13,
        Some(22),
    ),
    (
        "variables/var_extern_redeclared.cpp",
        "entry-symbol",
        16,
        Some(19),
    ),
    ("errors/var_hidden_update.cpp", "entry-symbol", 14, None),
    (
        "errors/var_threadprivate_after_declare.cpp",
        "entry-symbol",
        15,
        None,
    ),
];

fn case(name: &str) -> String {
    let path = format!("{}/../corpus/{name}", env!("CARGO_MANIFEST_DIR"));
    shlex::try_quote(&path).unwrap().into_owned()
}

#[test]
fn each_fault_is_found_by_its_rule() {
    let project = Project::with(&[]);
    for (name, rule, faulty, sound) in FAULTS {
        let audit = |release| {
            project.run(&format!(
                "audit {} --device nvptx64 --toolchain clang-{release}",
                case(name)
            ))
        };
        audit(faulty).exits(1).says(&format!("error[{rule}]"));
        if let Some(release) = sound {
            audit(release).exits(0);
        }
    }
}

#[test]
fn save_temps_parts_the_file_ids() {
    let command = format!(
        "audit {}",
        case("regions/region_line_directive_missing_file.cpp")
    );
    let project = Project::with(&[]);
    project.run(&command).exits(0);
    project
        .run(&format!("{command} -- -save-temps"))
        .exits(1)
        .says("error[entry-symbol]");
}

#[test]
fn a_warning_does_not_fail() {
    let command = format!("audit {} --device x86_64", case("fortran/debug_info.f90"));
    Project::with(&[])
        .run(&command)
        .exits(0)
        .says("warning[debug-signature]");
}
