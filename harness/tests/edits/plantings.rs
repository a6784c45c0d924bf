//! Each kind of fault shows in the contract, without the text diff.

use std::process::Command;

use regex::Regex;

use crate::project::Project;

const SOURCE: &str = "\
struct S { int n; double *p; };
#pragma omp declare mapper(struct S s) map(s, s.p[0:s.n])
#pragma omp declare mapper(other : struct S s) map(s.n)
void work(void);
double f(double *x, double *y, int lo, int n, int teams, int threads, int d, int c, struct S *s) {
  double sum = 0;
  int table[8];
#pragma omp target data map(to : x[lo:n], y[0:n]) if(c > 1) device(d)
  {
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads) reduction(+ : sum) schedule(static, 4)
    for (int i = lo; i < n; i++) sum += x[i];
    work(); }
#pragma omp target update from(x[0:n]) nowait depend(in : sum)
#pragma omp target update from(table[0:4:2])
#pragma omp target parallel map(tofrom : s[0:1]) map(table) if(target : c)
  { s->n++;
#pragma omp barrier
    table[0]++; }
#pragma omp task depend(mutexinoutset : lo)
  work();
  return sum;
}
";

/// A compiler that is wrong in this way writes the IR of the source with this edit.
const IN_THE_SOURCE: [(&str, &str, &str); 23] = [
    ("x[lo:n]", "x[0:n]", "a slot's start changed"),
    ("x[lo:n]", "y[lo:n]", "a slot's base and start changed"),
    ("x[lo:n], y[0:n]", "y[0:n], x[lo:n]", "slots were reordered"),
    ("y[0:n]", "y[0:n-1]", "size = 8*n - 8"),
    ("double *y", "float *y", "size = 4*n"),
    ("from(x[0:n])", "from(y[0:n])", "f/update/1 slot-1"),
    ("0:4:2", "0:4:1+0*c", "f/update/2"),
    (
        "map(tofrom : s",
        "map(mapper(other), tofrom : s",
        "mapper component",
    ),
    (
        "s.p[0:s.n]",
        "s.p[1:s.n]",
        "a mapper component's start changed",
    ),
    (" depend(in : sum)", "", "f/update/1 depend"),
    ("depend(in :", "depend(out :", "inout: 8 bytes at &sum"),
    ("depend(in : sum)", "depend(in : x)", "in: 8 bytes at &x"),
    (
        "num_teams(teams) thread_limit(threads)",
        "num_teams(threads) thread_limit(teams)",
        "_l10 teams-value",
    ),
    ("mutexinoutset : lo", "in : lo", "f/task/1 depend"),
    ("device(d)", "device(c)", "f/begin/1 device-value"),
    ("c > 1", "c <= 1", "f/begin/1 when"),
    ("target : c", "target : !c", "_l15 fallback-when"),
    ("i < n", "i <= n", "_l10 trip-count-value"),
    ("work(); }", "} work();", "f/end/1 after"),
    ("static, 4", "dynamic, 4", "__kmpc_dispatch_init_4"),
    (
        "static, 4",
        "static, 8",
        "the arguments of `__kmpc_for_static_init_4u` changed",
    ),
    ("+ : sum", "* : sum", "8 bytes by fmul double"),
    (
        "#pragma omp barrier",
        "",
        "a use of `__kmpc_barrier` was removed",
    ),
];

/// A pattern in the host's IR, its replacement, the changed fact, and what the audit says.
const IN_THE_IR: [(&str, &str, &str, &str); 9] = [
    (
        r"store ptr %arrayidx, ptr %\d+.*",
        "",
        "start = unknown",
        "",
    ),
    (
        r"call void @__tgt_push_mapper_component.*",
        "",
        "mapper component was removed",
        "",
    ),
    (
        r"%\d+ = call i32 @__kmpc_omp_task_with_deps.*",
        "",
        "never queued",
        "",
    ),
    (
        r"call void @__omp_offloading\w+_l10\(.*",
        "",
        "_l10 fallback-when",
        "",
    ),
    (
        r"(br i1 %cmp, )(label %omp_if.then\d+), (label %omp_if.else\d+)",
        "$1$3, $2",
        "f/end/1 when",
        "its end is not made when c >= 2",
    ),
    (
        r"call void @__tgt_target_data_end_mapper.*",
        "",
        "f/end/1 presence",
        "error[unclosed-data]",
    ),
    (
        r"store ptr %x.addr, ",
        "store ptr %n.addr, ",
        "base = &n",
        "error[attach-base]",
    ),
    (
        r"(%arrayidx\d* = getelementptr inbounds (nuw )?\[8 x i32\], ptr %table, i64 0, i64) 0",
        "$1 1",
        "",
        "error[map-bounds]",
    ),
    (
        r"(\[\d x i64\] \[i64 16, i64 8, i64) 32\]",
        "$1 36]",
        "_l15 sizes",
        "bytes 0 to 36 of a variable of 32",
    ),
];

/// Writes `NAME.host.ll` and `NAME.device.ll`.
fn compile(project: &Project, name: &str, source: &str) {
    project.write("x.c", source);
    for pass in [
        "-triple x86_64-pc-linux-gnu -emit-llvm-bc -o host.bc".to_owned(),
        format!("-triple x86_64-pc-linux-gnu -emit-llvm -o {name}.host.ll"),
        format!(
            "-triple nvptx64-nvidia-cuda -fopenmp-is-target-device -fopenmp-host-ir-file-path host.bc -emit-llvm -o {name}.device.ll"
        ),
    ] {
        let mut clang = Command::new("clang-22");
        clang.current_dir(project.path("")).args([
            "-cc1",
            "-fopenmp",
            "-fopenmp-targets=nvptx64-nvidia-cuda",
            "x.c",
        ]);
        assert!(clang.args(pass.split(' ')).status().unwrap().success());
    }
}

#[test]
fn the_ir_of_another_clause_changes_the_contract() {
    let project = Project::with(&[]);
    compile(&project, "right", SOURCE);
    for (old, new, expected) in IN_THE_SOURCE {
        assert!(SOURCE.contains(old), "{old}");
        compile(&project, "wrong", &SOURCE.replacen(old, new, 1));
        let diff = |side| {
            project
                .run(&format!(
                    "diff --ir right.{side}.ll wrong.{side}.ll --contract-only -v"
                ))
                .text
        };
        let text = diff("host") + &diff("device");
        assert!(
            text.contains(expected) && !text.contains("normalized"),
            "{new}: `{expected}` is not in\n{text}"
        );
    }
}

#[test]
fn damaged_ir_changes_the_contract_or_breaks_a_rule() {
    let project = Project::with(&[]);
    compile(&project, "right", SOURCE);
    project
        .run("audit --host-ir right.host.ll --device-ir right.device.ll")
        .exits(0);
    let text = project.read("right.host.ll");
    for (pattern, replacement, fact, finding) in IN_THE_IR {
        let mutant = Regex::new(pattern).unwrap().replace_all(&text, replacement);
        assert_ne!(mutant, text, "`{pattern}` matches nothing");
        project.write("wrong.ll", &mutant);
        if !fact.is_empty() {
            project
                .run("diff --ir right.host.ll wrong.ll --contract-only -v")
                .exits(1)
                .says(fact);
        }
        if !finding.is_empty() {
            project
                .run("audit --host-ir wrong.ll --device-ir right.device.ll")
                .exits(1)
                .says(finding);
        }
    }
}

#[test]
fn offemit_and_clang_agree_on_every_fact() {
    let source = format!(
        "{SOURCE}//@ known: host * mapper-*-counted\n//@ because: clang's mappers are wrong\n"
    );
    let project = Project::with(&[("x.c", &source)]);
    for level in ["-O0", "-O2"] {
        // They differ on purpose in how a mapper's references are counted.
        project
            .run(&format!("diff x.c --device x86_64 -v -- {level}"))
            .exits(0)
            .says("1 known divergence in 1 case")
            .says("mapper-1-counted");
    }
    project
        .run("show x.c --device x86_64")
        .says("f/begin/1 slot-1 = to, base = x, start = x + 8*lo, size = 8*n\n")
        .says("_l15 fallback-when = c == 0 || launch != 0\n");
}

#[test]
fn what_neither_side_decodes_is_said_and_counted() {
    let source = "void f(int *a, int n) {\n#pragma omp target nowait depend(iterator(i = 0:n), in : a[i])\n;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    project
        .run(
            "diff x.c --device x86_64 --candidate clang-22 --reference clang-19 --contract-only -v",
        )
        .says("unchecked: values that could not be decoded")
        .says("_l2 depend")
        .says("1 fact held a value that could not be decoded");
}
