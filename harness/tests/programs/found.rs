//! The faults in `found/`, each in a folder that is named after its compiler.

use std::{fs, path::Path};

use crate::project::Project;

#[test]
#[ignore = "downloads three releases"]
fn each_still_shows_and_is_exported() {
    let project = Project::with(&[]).with_installed("21 23 gcc-16");
    let rejects = "--fact rejects";
    for (file, options) in [
        ("clang-21/guided_in_serial_region.cpp", "--run"),
        ("clang-21/guided_in_single.cpp", "--run"),
        ("clang-23/mapper_in_member_function.cpp", ""),
        ("clang-23/static_member_seen_by_library.cpp", "--run"),
        ("flang-23/block_in_loop.f90", "--run"),
        ("flang-23/common_block.f90", "--run"),
        ("flang-23/component_with_lower_bound.f90", ""),
        ("gcc-16/device_address_of_section.cpp", rejects),
        ("gcc-16/mapper_in_mapper.cpp", rejects),
        ("gcc-16/mapper_of_reference.cpp", rejects),
        ("gcc-16/members_of_element.cpp", ""),
        ("gcc-16/section_of_data_member.cpp", "--run"),
        ("gfortran-16/narrow_triangle.f90", rejects),
        ("gfortran-16/reduction_of_section.f90", rejects),
    ] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/found");
        let (toolchain, name) = file.split_once('/').unwrap();
        project.write(name, &fs::read_to_string(folder.join(file)).unwrap());
        project
            .run(&format!(
                "export {name} --toolchain {toolchain} --device nvptx64 {options} -o out"
            ))
            .exits(0)
            .says(&format!("the test fails with {toolchain}"));
    }
}
