//! Every module of the corpus is valid, and every GPU module becomes machine code.

use crate::{
    cases::check_all,
    support::{Scratch, succeed},
};

/// All that a GPU module may call of the OpenMP and C++ runtimes.
const DEVICE_RUNTIME: [&str; 3] = [
    "__kmpc_target_init",
    "__kmpc_target_deinit",
    "__kmpc_kernel_init",
];

fn check_module(scratch: &Scratch, name: &str) -> Result<(), String> {
    if !name.contains("nvptx") && name != "amdgcn" {
        return succeed(&mut scratch.command(&format!("llvm-as-22 --disable-output {name}.ll")))
            .map(drop);
    }
    let mut module: offemit::ir::Module = scratch.read(&format!("{name}.ll")).parse().unwrap();
    let is_runtime = |name: &&String| {
        ["__kmpc_", "__tgt_", "__cxa_", "__gxx_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    if let Some(function) = module
        .functions
        .keys()
        .filter(is_runtime)
        .find(|name| !DEVICE_RUNTIME.contains(&name.as_str()))
    {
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

fn check_abi(abi: u32) {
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
                &format!("--abi {abi} --device {}", devices.join(" --device ")),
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
fn abi_22() {
    check_abi(22);
}

#[test]
fn abi_16() {
    check_abi(16);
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
