//! What NVIDIA's tools, driver or hardware would refuse is refused.

use crate::support::{Folder, Ran};

const CALLEE: &str = ".func g(.param .b32 a) { ret; }";

fn unit(version: &str, target: &str, top: &str, body: &str) -> String {
    format!(
        ".version {version}\n.target {target}\n.address_size 64\n{top}\n\
         .visible .entry k(.param .u64 out) {{\n\
         .reg .b16 h<4>; .reg .b32 r<4>; .reg .b64 d<4>; .reg .pred p<2>; .reg .f32 f<4>;\n\
         ld.param.u64 d0, [out];\n{body}\nret; }}"
    )
}

/// NVIDIA's ptxas rejects each of these for sm_70, which `oracle` confirms.
pub(crate) fn invalid_units() -> Vec<String> {
    let faults = [
        ("", "fma.rn.bf16 h0, h1, h2, h3;"),
        ("", "min.NaN.f32 f0, f1, f2;"),
        ("", "fence.acq_rel.cluster;"),
        ("", "add.s64 r0, r1, r2;"),
        ("", "add.s32 f0, f1, f2;"),
        ("", "cvt.f32.s32 f0, r0;"),
        ("", "fma.f32 f0, f1, f2, f3;"),
        ("", "sin.approx.f64 d1, d2;"),
        ("", "@r0 ret;"),
        ("", "atom.local.add.u32 r0, [d0], 1;"),
        ("", "st.const.u32 [d0], 1;"),
        ("", "ld.release.gpu.u32 r0, [d0];"),
        ("", "ld.global.v8.b32 {r0,r1,r2,r3,r0,r1,r2,r3}, [d0];"),
        (
            CALLEE,
            "{ .param .b64 a; st.param.b64 [a], d0; call.uni g, (a); }",
        ),
        (
            CALLEE,
            "{ .param .b32 a; .param .b32 b; st.param.b32 [a], 1; st.param.b32 [b], 1; call.uni g, (a, b); }",
        ),
        (".global .u32 x.1;", ""),
        (".shared .u32 s = 1;", ""),
        (".shared .u32 s; .global .u64 t = generic(s);", ""),
        (".global .u64 t = generic(u); .global .u32 u;", ""),
        ("", "L: bra L; L:"),
    ];
    let mut units = Vec::from_iter(faults.map(|(top, body)| unit("7.8", "sm_70", top, body)));
    units.push(unit("7.0", "sm_70", "", "alloca.u64 d1, 8;"));
    units.push(unit("7.8", "sm_90", "", ""));
    units
}

#[test]
fn invalid_ptx_is_rejected() {
    let folder = Folder::new();
    let assemble = |ptx: &str| {
        folder.write("x.s", ptx);
        Ran::of(&mut folder.command("ptxas --gpu-name sm_70 -c x.s -o x.o"))
    };
    assemble(&unit("7.8", "sm_70", CALLEE, "")).exits(0);
    for ptx in invalid_units() {
        let ran = assemble(&ptx);
        let is_rejected = ran.status != Some(0) && !ran.stderr.contains("does not simulate");
        assert!(is_rejected, "{ptx}\n{}", ran.stderr);
    }
}

#[test]
fn a_program_that_no_gpu_could_load_does_not_build() {
    for (name, flags, cause) in [
        ("static_shared_too_big", "", "shared"),
        ("constant_too_big", "", "constant"),
        ("parameters_too_big", "--cuda-feature=+ptx78", "parameters"),
        ("pointer_to_team_variable", "", "initializer"),
        ("dead_code_undefined_variable", "", "`missing`"),
        ("dead_code_undefined_function", "-g", "`getenv`"),
    ] {
        let name = format!("limits/{name}.c");
        let folder = Folder::with(&name);
        folder.try_to_build(&name, flags).fails().says(cause);
    }
    Folder::built("limits/dead_code_undefined_function.c", "");

    let folder = Folder::with("limits/prototype_mismatch_a.c");
    folder.write(
        "b.c",
        include_str!("programs/limits/prototype_mismatch_b.c"),
    );
    let built = folder.try_to_build("limits/prototype_mismatch_a.c", "b.c");
    built.fails().says("`twice`");
}

#[test]
fn the_heap_and_the_stack_have_the_drivers_sizes_until_the_runtime_is_told_otherwise() {
    let folder = Folder::built("limits/heap_past_limit.c", "");
    folder.run("./x").prints("null\n");
    folder
        .run("env LIBOMPTARGET_HEAP_SIZE=100000000 ./x")
        .prints("allocated\n");

    let folder = Folder::built(
        "limits/globalized_past_heap.c",
        "-fopenmp-offload-mandatory",
    );
    folder.run("./x").fails().says("LIBOMPTARGET_HEAP_SIZE");

    let folder = Folder::built("limits/recursion_past_default_stack.c", "-O1");
    folder.run("./x").fails().says("LIBOMPTARGET_STACK_SIZE");
    folder
        .run("env LIBOMPTARGET_STACK_SIZE=400000 ./x")
        .exits(0);
}

#[test]
fn the_driver_refuses_a_launch_that_is_too_large() {
    let folder = Folder::with("limits/driver_calls.c");
    folder
        .run("clang-22 -w limits/driver_calls.c -o x")
        .exits(0);
    let answers = folder.run("./x").stdout;
    assert_eq!(answers.lines().count(), 11, "{answers}");
    for line in answers.lines() {
        let words = Vec::from_iter(line.split([' ', ':']));
        assert_eq!(words[1], words[3], "{line}");
    }
}

#[test]
fn newer_gpus_have_their_own_limits_and_instructions() {
    for architecture in ["sm_90", "sm_90a", "sm_100", "sm_120"] {
        let flags = format!("-O2 --offload-arch={architecture}");
        Folder::built("limits/relu_on_sm90.c", &flags)
            .run("./x")
            .exits(0);
    }
    let name = "limits/dynamic_shared_sm90.c";
    Folder::built(name, "--offload-arch=sm_90")
        .run("./x")
        .exits(0);
    Folder::built(name, "").run("./x").fails();
}

#[test]
fn libdevice_has_its_rarer_functions_and_its_own_edge_cases() {
    let folder = Folder::built(
        "limits/libdevice_missing.c",
        "-fopenmp-offload-mandatory -lcudart",
    );
    folder.run("./x").exits(0);
    let folder = Folder::built("limits/libdevice_edges.c", "");
    folder.run("./x").prints("nan -9223372036854775808\n");
}

#[test]
fn libdevice_is_not_there_unless_the_compiler_has_linked_it() {
    let folder = Folder::with("limits/libdevice_not_linked.ptx");
    let assemble = "ptxas --gpu-name sm_70 -c limits/libdevice_not_linked.ptx -o x.o";
    Ran::of(&mut folder.command(assemble)).exits(0);
    Ran::of(&mut folder.command("nvlink -arch sm_70 x.o -o x"))
        .fails()
        .says("undefined reference to `__nv_");
}
