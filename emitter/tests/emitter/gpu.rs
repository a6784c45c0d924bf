//! Executes nvptx64 modules on CPU threads.
//!
//! The module is rebound to `runtime/gpu.c`, and each kernel gets an entry that starts a grid.
//! libomptarget's x86_64 device then maps the data and calls those entries.

use std::sync::LazyLock;

use offemit::ir::{Function, Linkage, Module, Visibility};

use crate::{
    cases::check_all,
    support::{Scratch, launches, succeed},
};

const BINDINGS: [(&str, &str); 6] = [
    ("@llvm.nvvm.read.ptx.sreg.tid.x", "@gpu_tid"),
    ("@llvm.nvvm.read.ptx.sreg.ntid.x", "@gpu_ntid"),
    ("@llvm.nvvm.read.ptx.sreg.ctaid.x", "@gpu_ctaid"),
    ("@llvm.nvvm.read.ptx.sreg.warpsize", "@gpu_warpsize"),
    ("@llvm.nvvm.barrier0", "@gpu_barrier"),
    ("@vprintf", "@gpu_vprintf"),
];

static RUNTIME: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let scratch = Scratch::with(&[("gpu.c", include_str!("runtime/gpu.c"))]);
    let compile = "clang-22 -Wall -Wextra -Werror -fPIC -fvisibility=hidden -c gpu.c -o -";
    succeed(&mut scratch.command(compile)).unwrap().stdout
});

/// Rewrites the GPU module so that it runs on the CPU.
fn rebind(host: &str, gpu: &str) -> String {
    let bound = BINDINGS
        .iter()
        .fold(gpu.to_owned(), |text, (gpu, cpu)| text.replace(gpu, cpu));
    let mut module: Module = bound.parse().unwrap();
    let host_module: Module = host.parse().unwrap();
    (module.triple, module.data_layout) = (host_module.triple, host_module.data_layout);
    module.named_metadata.shift_remove("nvvm.annotations");
    module
        .metadata
        .retain(|_, node| !node.contains("!\"kernel\""));
    for group in module.attributes.values_mut() {
        *group = group
            .split(' ')
            .filter(|word| !word.starts_with("\"target-"))
            .collect::<Vec<_>>()
            .join(" ");
    }
    let kernels = module
        .functions
        .iter()
        .filter(|(_, function)| function.result.starts_with("ptx_kernel"));
    for (index, name) in kernels
        .map(|(name, _)| name.clone())
        .enumerate()
        .collect::<Vec<_>>()
    {
        let kernel = module.functions.shift_remove(&name).unwrap();
        let (mut save, mut restore, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for (slot, parameter) in kernel.parameters.iter().enumerate() {
            let (ty, address) = (
                &parameter.ty,
                format!("%at{slot} = getelementptr i64, ptr %all, i64 {slot}"),
            );
            save.extend([
                address.clone(),
                format!("store {ty} %a{slot}, ptr %at{slot}"),
            ]);
            restore.extend([address, format!("%a{slot} = load {ty}, ptr %at{slot}")]);
            arguments.push(format!("{ty} %a{slot}"));
        }
        // Where the host asks for teams, the grid has several blocks.
        let launch = host.lines().find(|line| {
            line.contains("@__tgt_target_kernel(") && line.contains(&format!(".{name}.region_id"))
        });
        let one_team =
            launch.is_none_or(|line| matches!(line.split(", ").nth(2), Some("i32 -1" | "i32 1")));
        save.insert(0, format!("%all = alloca [{} x i64]", arguments.len()));
        save.extend([
            format!(
                "call void @gpu_launch(ptr @thread{index}, ptr %all, i32 {})",
                if one_team { 1 } else { 2 }
            ),
            "ret void".into(),
        ]);
        restore.extend([
            format!("call void @kernel{index}({})", arguments.join(", ")),
            "ret void".into(),
        ]);
        let entry = Function {
            visibility: Visibility::Protected,
            ..Function::procedure(Linkage::External, &arguments.join(", "), save)
        };
        module.functions.insert(name, entry);
        module.functions.insert(
            format!("thread{index}"),
            Function::procedure(Linkage::Internal, "ptr %all", restore),
        );
        module.functions.insert(
            format!("kernel{index}"),
            Function {
                linkage: Linkage::Internal,
                result: "void".into(),
                ..kernel
            },
        );
    }
    module.functions.insert(
        "gpu_launch".into(),
        Function::procedure(Linkage::External, "ptr, ptr, i32", Vec::new()),
    );
    module.to_string()
}

/// Builds `./program` from `host.ll`, and `nvptx64.ll` after an edit.
fn link(scratch: &Scratch, edit: impl Fn(String) -> String) -> Result<(), String> {
    scratch.write(
        "device.ll",
        rebind(&scratch.read("host.ll"), &edit(scratch.read("nvptx64.ll"))),
    );
    scratch.write("runtime.o", &*RUNTIME);
    let image = "triple=x86_64-pc-linux-gnu,arch=generic,kind=openmp";
    let steps = [
        "clang-22 -fPIC -c device.ll".into(),
        format!("llvm-offload-binary-22 -o device.img --image=file=device.o,{image} --image=file=runtime.o,{image}"),
        "clang++-22 -fopenmp --offload-link host.ll -Xclang -fembed-offload-object=device.img -o program \
         -L/usr/lib/llvm-22/lib -Wl,-rpath,/usr/lib/llvm-22/lib -lomptarget -latomic".into(),
    ];
    steps
        .iter()
        .try_for_each(|step: &String| succeed(&mut scratch.command(step)).map(drop))
}

#[test]
fn the_self_checking_cases_pass_on_their_gpu_modules() {
    check_all(60, |case| {
        if !case.checks_itself()
            || !case.devices().contains(&"nvptx64")
            || !case.directive("offemit-flags").is_empty()
        {
            return Ok(false);
        }
        let scratch = Scratch::with(&[]);
        succeed(&mut case.emit(&scratch, "--device nvptx64"))?;
        link(&scratch, |module| module)?;
        // This source gives a variable another size on the GPU, so its own check must fail.
        if case.path.ends_with("var_size_biggest_alignment.cpp") {
            scratch.fail(1, "./program");
            return Ok(true);
        }
        match (
            launches(&mut scratch.command("./program"))?.0,
            case.directive("launches").first(),
        ) {
            (count, Some(expected)) if count.to_string() != *expected => {
                Err(format!("{count} launches instead of {expected}"))
            }
            (0, None) => Err("no launch".into()),
            _ => Ok(true),
        }
    });
}

fn emitted(source: &str, options: &str) -> Scratch {
    let scratch = Scratch::with(&[("x.cpp", source)]);
    scratch.run(&format!(
        "offemit x.cpp --emit pair --device nvptx64 -o . {options}"
    ));
    scratch
}

const PARALLEL: &str = r#"
extern "C" int printf(const char *, ...);
int main() {
  int sum = 0, last = 0, tasks = 0, parts = 0, hits[50] = {};
#pragma omp target teams distribute parallel for dist_schedule(static, 7) schedule(dynamic, 3) reduction(+ : sum) map(last) lastprivate(last)
  for (long i = 0; i < 50; i++) { sum += i; last = i; hits[i]++; }
#pragma omp target parallel map(tasks, parts)
  {
#pragma omp for schedule(static, 4) ordered
    for (int i = 0; i < 50; i++) {
#pragma omp ordered
      hits[i] += 10;
    }
#pragma omp sections
    {
      parts += 1;
#pragma omp section
      parts += 2;
    }
#pragma omp single
    {
#pragma omp task firstprivate(parts) shared(tasks)
      tasks += parts;
#pragma omp taskwait
#pragma omp taskloop reduction(+ : tasks)
      for (int i = 0; i < 10; i++) tasks += 10;
    }
#pragma omp critical
    printf("%d %s %.1f\n", parts, "and", 0.5);
  }
  for (int hit : hits) if (hit != 11) return 1;
  return sum != 1225 || last != 49 || tasks != 103;
}
"#;

#[test]
fn one_thread_does_all_the_work_once() {
    let scratch = emitted(PARALLEL, "");
    link(&scratch, |module| module).unwrap();
    assert_eq!(
        launches(&mut scratch.command("./program")).unwrap(),
        (2, "3 and 0.5\n".into())
    );
}

#[test]
fn an_emptied_kernel_or_an_unguarded_block_fails() {
    let scratch = emitted(PARALLEL, "");
    let emptied = |module: String| {
        module.replace(
            "label %user_code.entry, label %worker.exit",
            "label %user_code.exit, label %worker.exit",
        )
    };
    let unguarded = |module: String| {
        module.replace(
            "call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()",
            "add i32 0, 0",
        )
    };
    for edit in [emptied, unguarded] {
        link(&scratch, edit).unwrap();
        scratch.fail(1, "./program");
    }
}

/// Has each kind of capture. `runs` counts the threads that run the region.
const MASTER: &str = r#"
extern "C" int printf(const char *, ...);
extern "C" int current_thread();
template <class T> struct Counter {
  T step = 5;
  void run(int n) {
    int runs = 0, thread = -1;
    short scalar = 2;
    double grid[n][n], array[2] = {1, 2};
    grid[1][1] = 10;
#pragma omp target map(runs, thread)
    {
      __atomic_fetch_add(&runs, 1, __ATOMIC_RELAXED);
      thread = current_thread();
      grid[1][1] += scalar * array[1] + step++;
    }
    printf("%d on thread %d: %g %d\n", runs, thread, grid[1][1], step);
  }
};
int main() { Counter<int>().run(3); }
"#;

const BLOCKS: [(u32, u32); 5] = [(1, 0), (32, 0), (33, 32), (64, 32), (1024, 992)];

/// Runs the master/worker kernel in each size of block.
fn check_master_worker(edit: impl Fn(String) -> String) -> Result<(), String> {
    let scratch = emitted(
        MASTER,
        "-w --kernels master-worker -fopenmp-offload-mandatory",
    );
    let asks = |module: String| {
        module
            .replace("declare i32 @current_thread", "declare i32 @unused")
            .replace("@current_thread", "@gpu_tid")
    };
    link(&scratch, |module| asks(edit(module)))?;
    BLOCKS.into_iter().try_for_each(|(threads, master)| {
        let (_, output) = launches(
            scratch
                .command("./program")
                .env("GPU_THREADS", threads.to_string()),
        )?;
        let expected = format!("init 0 {master} on thread {master}\n1 on thread {master}: 19 6\n");
        if output == expected {
            Ok(())
        } else {
            Err(format!("a block of {threads} printed {output}"))
        }
    })
}

#[test]
fn the_master_runs_the_region_once_and_every_worker_exits() {
    check_master_worker(|module| module).unwrap();
}

#[test]
fn without_the_final_store_the_workers_never_exit() {
    let error = check_master_worker(|module| {
        module.replace("store i64 0, ptr addrspace(3) @__tgt_work_id", "")
    })
    .unwrap_err();
    assert!(error.contains("the workers never exit"), "{error}");
}

#[test]
fn another_master_formula_fails() {
    let error = check_master_worker(|module| {
        module.replacen(" = and i32 ", " = or i32 ", 1).replacen(
            " = xor i32 ",
            " = lshr i32 0, 0 ;",
            1,
        )
    })
    .unwrap_err();
    assert!(error.contains("a block of 32 printed init 0 31"), "{error}");
}
