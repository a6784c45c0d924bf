//! Random arithmetic, conversions and memory code gives the same bits on x86_64 and on nvptx64.
//!
//! `OFFGPU_TEST_SEEDS=100` runs that many programs in place of two.

use std::{env, fmt::Write};

use fastrand::Rng;

use crate::support::{Folder, HOST_ACCESSES, PRIVATE_ENDS};

const INTEGERS: [(&str, u32); 10] = [
    ("int8_t", 8),
    ("uint8_t", 8),
    ("int16_t", 16),
    ("uint16_t", 16),
    ("int32_t", 32),
    ("uint32_t", 32),
    ("int64_t", 64),
    ("uint64_t", 64),
    ("__int128_t", 128),
    ("__uint128_t", 128),
];
const FLOATS: [&str; 3] = ["_Float16", "float", "double"];
const FUNCTIONS: usize = 12;
const STATEMENTS: usize = 25;

/// Each function has one variable of each type, named after it, and these.
const PRELUDE: &str = "
#include <stdint.h>
#include <stdio.h>
typedef float Floats __attribute__((ext_vector_type(4)));
typedef int16_t Shorts __attribute__((ext_vector_type(4)));
#pragma omp declare target
static uint64_t mix(uint64_t hash, uint64_t word) { hash = (hash ^ word) * 0x9e3779b97f4a7c15; return hash ^ hash >> 31; }
// The bits of a NaN are the machine's choice.
static uint64_t bits(double real) { uint64_t word = 0; if (real == real) __builtin_memcpy(&word, &real, 8); return word; }
";

const MAIN: &str = "
#pragma omp end declare target
int main(void) {
  static uint64_t device[256][FUNCTIONS];
  int wrong = 0;
#pragma omp target teams distribute parallel for map(from : device)
  for (int input = 0; input < 256; input++)
    for (int index = 0; index < FUNCTIONS; index++) device[input][index] = run(index, input);
  for (int input = 0; input < 256; input++)
    for (int index = 0; index < FUNCTIONS; index++)
      if (device[input][index] != run(index, input) && wrong++ < 5) printf(\"f%d(%d) differs\\n\", index, input);
  return wrong > 0;
}
";

struct Generator(Rng);

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// An expression of an integer type. None has undefined behaviour under `-fwrapv`.
    fn integer(&mut self, depth: u32) -> String {
        let (name, bits) = self.pick(&INTEGERS);
        if depth == 0 {
            return match self.0.u32(..5) {
                0 => format!("({name}){:#x}", self.0.u64(..) >> self.0.u32(..64)),
                1 => "shorts[v_uint8_t & 3]".into(),
                _ => format!("v_{name}"),
            };
        }
        let (a, b) = (self.integer(depth - 1), self.integer(depth - 1));
        let text = match self.0.u32(..10) {
            0..3 => format!(
                "({name}){a} {} ({name}){b}",
                self.pick(&["+", "-", "*", "&", "|", "^", "<", "==", ">="])
            ),
            3 => format!(
                "({name}){a} {} ({b} & {})",
                self.pick(&["<<", ">>"]),
                bits - 1
            ),
            // NVPTX has no library for 128-bit division.
            4 if bits < 128 => format!(
                "({name}){a} {} (({name})({b} & 0x7f7f7f7f7f) & ~1 | 2)",
                self.pick(&["/", "%"])
            ),
            5 => format!(
                "({{ double real = {}; real > -2e9 && real < 2e9 ? (int32_t)real : 0; }})",
                self.float(depth - 1)
            ),
            6 => format!(
                "{} {} {} ? {a} : {b}",
                self.float(depth - 1),
                self.pick(&["<", "<=", "==", "!="]),
                self.float(0)
            ),
            7 => format!(
                "__builtin_{}({a} | 1)",
                self.pick(&[
                    "popcount",
                    "clzll",
                    "ctz",
                    "bswap32",
                    "bswap64",
                    "bitreverse16"
                ])
            ),
            8 => format!(
                "__builtin_{}({a}, {b})",
                self.pick(&["rotateleft32", "rotateright64", "rotateleft8"])
            ),
            _ => format!(
                "({{ {name} own; __builtin_memcpy(&own, bytes + ({a} & 15), sizeof own); own; }})"
            ),
        };
        format!("(({name})({text}))")
    }

    fn float(&mut self, depth: u32) -> String {
        let name = self.pick(&FLOATS);
        if depth == 0 {
            return match self.0.u32(..5) {
                0 => format!("({name}){:e}", (self.0.f64() - 0.5) * 100.0),
                1 => "floats[v_uint8_t & 3]".into(),
                _ => format!("v_{name}"),
            };
        }
        let (a, b) = (self.float(depth - 1), self.float(depth - 1));
        let text = match self.0.u32(..6) {
            0..3 => format!(
                "({name}){a} {} ({name}){b}",
                self.pick(&["+", "-", "*", "/"])
            ),
            3 => format!(
                "({}){}",
                self.pick(&INTEGERS[..8]).0,
                self.integer(depth - 1)
            ),
            4 => format!(
                "__builtin_{}({a})",
                self.pick(&[
                    "sqrt", "sqrtf", "fabs", "floor", "ceilf", "trunc", "rintf", "round"
                ])
            ),
            _ => format!(
                "__builtin_{}({a}, {b}, {})",
                self.pick(&["fma", "fmaf"]),
                self.float(0)
            ),
        };
        format!("(({name})({text}))")
    }

    fn statement(&mut self, may_nest: bool) -> String {
        let (value, name) = (self.integer(2), self.pick(&INTEGERS).0);
        match self.0.u32(..if may_nest { 10 } else { 7 }) {
            0..3 => format!("v_{name} ^= {value}; hash = mix(hash, v_{name});"),
            3 | 4 => format!(
                "hash = mix(hash, bits(v_{} = {}));",
                self.pick(&FLOATS),
                self.float(2)
            ),
            5 => format!("__builtin_memcpy(bytes + ({value} & 15), &v_{name}, sizeof v_{name});"),
            6 => format!(
                "shorts = shorts.yzwx + (int16_t){value}; floats = floats.wxyz * 0.5f + __builtin_convertvector(shorts, Floats);"
            ),
            7 => format!(
                "if ({value} & 1) {{ {} }} else {{ {} }}",
                self.statement(false),
                self.statement(false)
            ),
            8 => format!(
                "for (int left = {value} & 3; left > 0; left--) {{ {} }}",
                self.statement(false)
            ),
            _ => {
                let cases =
                    (0..5).map(|case| format!("case {case}: {} break;", self.statement(false)));
                format!(
                    "switch ((int)({value} & 7)) {{ {} }}",
                    cases.collect::<String>()
                )
            }
        }
    }

    fn program(&mut self) -> Result<String, std::fmt::Error> {
        let mut text = format!("{PRELUDE}enum {{ FUNCTIONS = {FUNCTIONS} }};\n");
        for index in 0..FUNCTIONS {
            writeln!(
                text,
                "__attribute__((noinline)) static uint64_t f{index}(uint64_t hash) {{"
            )?;
            writeln!(
                text,
                "unsigned char bytes[32] = {{1}}; Shorts shorts = hash; Floats floats = hash;"
            )?;
            for (name, _) in INTEGERS {
                writeln!(text, "{name} v_{name} = hash = mix(hash, {index});")?;
            }
            for name in FLOATS {
                writeln!(
                    text,
                    "{name} v_{name} = (int16_t)(hash = mix(hash, 1)) / 77.0;"
                )?;
            }
            for _ in 0..STATEMENTS {
                writeln!(text, "{}", self.statement(true))?;
            }
            writeln!(
                text,
                "return mix(mix(hash, bits(floats.x)), shorts.y + bytes[hash & 31]);\n}}"
            )?;
        }
        let calls: String = (0..FUNCTIONS)
            .map(|index| format!("index == {index} ? f{index}(input + 1) : "))
            .collect();
        writeln!(
            text,
            "static uint64_t run(int index, int input) {{ return {calls}0; }}"
        )?;
        Ok(text + MAIN)
    }
}

#[test]
fn both_targets_compute_the_same_bits() {
    const EXACT: &str = "-w -fwrapv -ffp-contract=off -Xclang -ffloat16-excess-precision=none";
    let seeds = env::var("OFFGPU_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    let folder = Folder::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        folder.write("x.c", Generator(Rng::with_seed(seed)).program().unwrap());
        let (level, omissions) = match seed % 2 {
            0 => ("-O0", &[HOST_ACCESSES, PRIVATE_ENDS][..]),
            _ => ("-O2", &[HOST_ACCESSES][..]),
        };
        folder.build("x.c", &format!("{EXACT} {level}"));
        folder.run("--check all ./x").is_clean_without(omissions);
    }
}
