//! Seeded check files with inputs. Rules are derived from the input, so that many of them hold.

mod captures;
mod listing;
mod scraps;

use fastrand::Rng;

pub(crate) struct Pair {
    pub(crate) checks: Vec<u8>,
    pub(crate) input: Vec<u8>,
    pub(crate) options: Vec<&'static str>,
}

/// Stands for a byte that is not UTF-8 until the text is encoded.
const STRAY: char = '~';

const OPTIONS: &[&str] = &[
    "--match-full-lines",
    "-strict-whitespace",
    "--ignore-case",
    "--enable-var-scope",
    "-enable-var-scope",
    "--allow-empty",
    "--allow-deprecated-dag-overlap",
    "--implicit-check-not=ff",
    "-implicit-check-not={{^}}i3{{$}}",
    "--implicit-check-not=[[A]] [[A]]",
    "-DA=add",
    "-DB=",
    "-D$G=%a",
    "-D#N=7",
    "-D#%x,H=30+1",
    "-D#$K=1",
    "--comment-prefixes=NB",
    "-v",
    "--dump-input=always",
];

const NUMBERS: &[&str] = &[
    "",
    "N:",
    "M:",
    "N",
    "M",
    "N+1",
    "N-1",
    "M:N+1",
    "N:N+1",
    "$K",
    "$K:",
    "$K+6",
    "%x,H:",
    "%X,U:",
    "%#x,",
    "%#x,H",
    "%.3u,",
    "%.3,N",
    "%d,D:",
    "%d,D",
    "%d,N-10",
    "%x,H",
    "H+N",
    "%u,H-N",
    "@LINE",
    " @LINE + 1",
    "mul(N,2)",
    "div(N,M)",
    "max(N,1)",
    "min(sub(N,M),add(1,1))",
    "==7",
    "010",
    "0x7",
    "0b10",
    "N-(M-1)",
    "0xffffffffffffffff+1",
];

pub(crate) fn pair(seed: u64) -> Pair {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        checks: Vec::new(),
        input: Vec::new(),
        options: Vec::new(),
        captured: Vec::new(),
    };
    match generator.rng.u8(..10) {
        0..=4 => generator.listing(),
        5..=7 => generator.captures(),
        8 => generator.arithmetic(),
        _ => generator.scraps(),
    }
    let Generator {
        mut rng,
        checks,
        input,
        options,
        ..
    } = generator;
    Pair {
        checks: encode(&checks, &mut rng),
        input: encode(&input, &mut rng),
        options,
    }
}

fn encode(lines: &[String], rng: &mut Rng) -> Vec<u8> {
    let newline = match rng.u8(..40) {
        0..=4 => "\r\n",
        5 => "\r",
        6 => "\n\r",
        _ => "\n",
    };
    let text = lines.join(newline) + if rng.u8(..6) == 0 { "" } else { newline };
    text.bytes()
        .map(|byte| {
            if char::from(byte) == STRAY {
                0xff
            } else {
                byte
            }
        })
        .collect()
}

struct Generator {
    rng: Rng,
    checks: Vec<String>,
    input: Vec<String>,
    options: Vec<&'static str>,
    /// String variables, and the words that they were meant to take.
    captured: Vec<(&'static str, &'static str)>,
}

impl Generator {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn several(&mut self, most: usize, mut one: impl FnMut(&mut Self) -> String) -> Vec<String> {
        (0..self.rng.usize(1..=most)).map(|_| one(self)).collect()
    }

    fn some_options(&mut self) {
        while self.one_in(2) {
            let option = self.pick(OPTIONS);
            self.options.push(option);
        }
    }

    /// Numeric blocks over rows of small numbers in every format, with labels between them.
    fn arithmetic(&mut self) {
        self.options.extend(
            [
                "-D#N=7",
                "-D#M=2",
                "-D#$K=1",
                "-D#%x,H=31",
                "--enable-var-scope",
            ]
            .into_iter()
            .filter(|_| self.rng.u8(..5) > 0),
        );
        for _ in 0..self.rng.usize(1..4) {
            if self.one_in(3) {
                self.input.push("label".to_owned());
                self.checks.push("CHECK-LABEL: label".to_owned());
            }
            let mut row = vec![
                "0", "1", "2", "3", "6", "7", "8", "14", "24", "007", "-3", "0x1f", "1f", "1F",
            ];
            self.rng.shuffle(&mut row);
            self.input.push(format!("<{}>", row[..12].join("><")));
            let (suffix, block) = (self.pick(&["", "", "", "-DAG", "-NOT"]), self.pick(NUMBERS));
            self.checks.push(format!("CHECK{suffix}: <[[#{block}]]>"));
        }
    }
}
