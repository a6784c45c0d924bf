//! Sources as users save them, and the diagnostics that they get.

use offemit::entries::FileId;

use crate::support::{Scratch, succeed, text};

const CLEAN: &str = "\
// plain
int größe = 1;
#pragma omp declare target to(größe)
int main() {
  int maß[2] = {};
#pragma omp target map(maß[0:2])


  maß[1] = größe;
  return maß[1] != 1;
}
";

/// Both modules, without the file's name and identity.
fn modules(name: &str, source: &[u8]) -> String {
    let scratch = Scratch::with(&[]);
    scratch.write(name, source);
    succeed(scratch.command("offemit --emit pair -o out").arg(name)).unwrap();
    let FileId { device, inode } = FileId::of(&scratch.path(name)).unwrap();
    let both = scratch.read("out/host.ll") + &scratch.read("out/x86_64.ll");
    let lines = both
        .lines()
        .filter(|line| !line.starts_with("source_filename") && !line.contains("entry_name"));
    let joined = lines.collect::<Vec<_>>().join("\n");
    joined
        .replace(&format!("{device:x}_{inode:x}"), "D_F")
        .replace(&format!("i32 {}", inode as i32), "F")
}

#[test]
fn each_spelling_gives_the_clean_files_modules() {
    let clean = modules("x.cpp", CLEAN.as_bytes());
    assert!(clean.contains("__omp_offloading_D_F_main_l6"));
    let latin1 = [b"// caf\xe9", &CLEAN.as_bytes()["// plain".len()..]].concat();
    let continued = CLEAN.replace(
        "omp target map(maß[0:2])\n\n",
        "omp \\\n target \\\n map(maß[0:2])",
    );
    for (name, source) in [
        ("x.cpp", CLEAN.replace('\n', "\r\n").into_bytes()),
        ("x.cpp", format!("\u{feff}{CLEAN}").into_bytes()),
        ("x.cpp", latin1),
        ("x.cpp", CLEAN.replace('\n', "\r").into_bytes()),
        ("x.cpp", continued.replace('\n', "\r").into_bytes()),
        ("x.cpp", continued.replace('\n', "\r\n").into_bytes()),
        (
            "x.cpp",
            CLEAN
                .replace(
                    "#pragma omp target map(maß[0:2])",
                    "_Pragma(\"omp target map(maß[0:2])\")",
                )
                .into_bytes(),
        ),
        ("mein \"Ordner\", groß/x y.CPP", CLEAN.into()),
    ] {
        assert_eq!(modules(name, &source), clean, "{name}: {}", text(&source));
    }
}

#[test]
fn every_line_end_counts_under_a_line_directive_and_in_a_raw_string() {
    let source = "\
#line 50 \"missing.cpp\"
void f() {
  (void)R\"(
  )\";
#pragma omp target
  ;
}
";
    let plain = source.split_once('\n').unwrap().1;
    for end in ["\n", "\r\n", "\r"] {
        for (source, kernel) in [(source, "_Z1fv_l5"), (plain, "_Z1fv_l4")] {
            let source = format!("\u{feff}{}", source.replace('\n', end));
            assert!(
                modules("x.cpp", source.as_bytes()).contains(kernel),
                "{source:?}"
            );
        }
    }
}

#[test]
fn response_files_and_host_modules_take_any_line_end() {
    let scratch = Scratch::with(&[("x.cpp", CLEAN), ("flags", "\u{feff}--emit\rdevice-ir\r")]);
    scratch.write(
        "host.ll",
        scratch
            .run("offemit x.cpp --emit host-ir")
            .replace('\n', "\r"),
    );
    assert!(
        scratch
            .run("offemit x.cpp @flags --host-ir host.ll")
            .contains("_main_l6(")
    );
}

#[test]
fn utf16_is_named_with_or_without_a_byte_order_mark() {
    let scratch = Scratch::with(&[("x.c", "")]);
    for mark in ["\u{feff}", ""] {
        for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide: Vec<_> = format!("{mark}{CLEAN}")
                .encode_utf16()
                .flat_map(bytes)
                .collect();
            scratch.write("wide.cpp", wide);
            for (status, arguments) in [
                (1, "wide.cpp -c"),
                (2, "@wide.cpp"),
                (2, "x.c --emit device-ir --host-ir wide.cpp"),
            ] {
                let message = scratch.fail(status, &format!("offemit {arguments}"));
                assert!(message.contains("wide.cpp is in UTF-16"), "{message}");
            }
        }
    }
}

#[test]
fn diagnostics_are_clangs_own_about_the_users_text() {
    let source = "#define USE(x) x\nint f(int *p) {\n  int unused;\n#pragma omp target map(p[0:N])\n  USE(p[0]) == 1;\n  return 0;\n}\n";
    let scratch = Scratch::with(&[("x.c", source)]);
    for (status, flags) in [
        (0, "-Wall -DN=1"),
        (1, "-Wall -Werror -DN=1"),
        (1, "-DN=missing"),
    ] {
        let expected = scratch.fail(
            status,
            &format!("clang-22 -fopenmp -fsyntax-only x.c {flags}"),
        );
        assert!(expected.contains("x.c:"));
        assert_eq!(
            scratch.fail(status, &format!("offemit -c x.c {flags}")),
            expected
        );
    }
}

#[test]
fn markers_raise_no_warning_in_any_dialect() {
    let source = "int f(int *p, int n) {\n#pragma omp target parallel if(n > 1) map(p[0:n])\n  p[0] = 1;\n  return 0;\n}\n";
    let scratch = Scratch::with(&[("x.c", source)]);
    assert_eq!(scratch.fail(0, "offemit -E x.c"), "");
    for dialect in [
        "-std=c89",
        "-std=c23",
        "-xc++ -std=c++98",
        "-xc++ -std=c++26",
    ] {
        assert_eq!(
            scratch.fail(
                0,
                &format!(
                    "offemit --emit host-ir -Wall -Wextra -Wshadow -pedantic-errors {dialect} x.c"
                )
            ),
            ""
        );
    }
}

#[test]
fn a_warning_does_not_bring_back_clangs_false_error() {
    let source = "\
#pragma omp declare target
struct Box { int item; };
template <int> Box v = {1};
#pragma omp end declare target
int main() {
  int unused, seen;
#pragma omp target map(from : seen)
  seen = [&](auto n) { return v<0>.item + n; }(2);
  return seen != 3;
}
";
    let scratch = Scratch::with(&[("x.cpp", source)]);
    scratch.run("offemit x.cpp -Wunused-variable -o x");
    assert_eq!(scratch.launches("./x"), 1);
}
