//! Every module of the corpus is valid, and every GPU module becomes machine code.

use crate::{
    cases::check_all,
    support::{Scratch, succeed},
};

/// How the names start of the calls that only the host's runtimes have.
#[rustfmt::skip]
const HOST_RUNTIME: [&str; 14] = [
    "__tgt_", "__cxa_", "__gxx_", "__kmpc_fork", "__kmpc_push", "__kmpc_serialized", "__kmpc_reduce",
    "__kmpc_end_reduce", "__kmpc_taskred", "__kmpc_task_reduction", "__kmpc_copyprivate",
    "__kmpc_doacross", "__kmpc_omp_target_task", "__kmpc_critical_with_hint",
];

fn check_module(scratch: &Scratch, name: &str) -> Result<(), String> {
    if !name.contains("nvptx") && name != "amdgcn" {
        return succeed(&mut scratch.command(&format!("llvm-as-22 --disable-output {name}.ll")))
            .map(drop);
    }
    let mut module: offemit::ir::Module = scratch.read(&format!("{name}.ll")).parse().unwrap();
    let is_hosts = |name: &&String| HOST_RUNTIME.iter().any(|prefix| name.starts_with(prefix));
    if let Some(function) = module.functions.keys().find(is_hosts) {
        return Err(format!("{name} calls {function}, which only the host has"));
    }
    // LLVM 22 reads an ABI 16 annotation as `ptx_kernel`, even on amdgcn, as it does clang 16's own.
    if name == "amdgcn" {
        module.named_metadata.shift_remove("nvvm.annotations");
        scratch.write("amdgcn.ll", module.to_string());
    }
    // `llc` verifies its input.
    let processor = if name == "amdgcn" {
        "-mcpu=gfx906"
    } else {
        "-mcpu=sm_70 -mattr=+ptx73"
    };
    succeed(&mut scratch.command(&format!("llc-22 -O0 {processor} {name}.ll"))).map(drop)
}

fn check_abi(abi: u32, flags: &str) {
    check_all(100, |case| {
        let (mut shared_host, own_hosts): (Vec<_>, Vec<_>) = case
            .devices()
            .into_iter()
            .partition(|&device| device != "nvptx" && device != "ppc64le");
        if shared_host == ["x86_64", "nvptx64"] {
            shared_host.push("amdgcn");
        }
        for devices in own_hosts
            .chunks(1)
            .chain([&shared_host[..]])
            .filter(|devices| !devices.is_empty())
        {
            let scratch = Scratch::with(&[]);
            succeed(&mut case.emit(
                &scratch,
                &format!(
                    "--abi {abi} {flags} --device {}",
                    devices.join(" --device ")
                ),
            ))?;
            devices
                .iter()
                .chain(&["host"])
                .try_for_each(|name| check_module(&scratch, name))?;
        }
        Ok(true)
    });
}

#[test]
fn abi_22_with_debug_info() {
    check_abi(22, "-g");
}

#[test]
fn abi_16() {
    check_abi(16, "");
}

#[test]
#[ignore = "takes a minute, so `cargo xtask gate` runs it"]
fn abis_19_and_23() {
    check_abi(19, "-O2 -g");
    check_abi(23, "");
}

#[test]
fn the_checks_can_fail() {
    let undefined = "define void @f() {\n  %x = add i32 %x, 1\n  ret void\n}\n";
    let scratch = Scratch::with(&[
        ("host.ll", undefined),
        ("nvptx64.ll", "declare void @__kmpc_fork_call()\n"),
    ]);
    assert!(
        check_module(&scratch, "host")
            .unwrap_err()
            .contains("reference their own value")
    );
    assert!(
        check_module(&scratch, "nvptx64")
            .unwrap_err()
            .contains("only the host has")
    );
}
