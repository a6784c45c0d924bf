//! Picks the lines of a tool's output that a finding quotes.

const LINES: usize = 8;
const WIDTH: usize = 240;

/// Quotes a compiler's output from its first error on, without a crash's boilerplate.
pub(super) fn diagnostics(said: &str) -> String {
    from_first(said, |line| {
        line.contains("error") || line.contains("undefined") || line.starts_with("Stack dump")
    })
}

/// Quotes from the linker's first error on, which precedes the driver's "linker command failed".
pub(super) fn link_errors(said: &str) -> String {
    from_first(said, |line| {
        let tool = line
            .split(':')
            .next()
            .unwrap_or_default()
            .rsplit(['/', '-'])
            .next()
            .unwrap_or_default();
        let is_linker = tool == "ld" || tool.starts_with("ld.") || tool == "mold";
        is_linker && !line.contains("warning: ")
            || [
                "error",
                "LLVM ERROR",
                "undefined",
                "multiple definition",
                "relocation",
            ]
            .iter()
            .any(|word| line.contains(word))
    })
}

/// The RUN line at which lit's log of a failed test ends, and what its last commands printed.
pub(super) fn failed_run_line(log: &str) -> (Option<usize>, String) {
    const START: &str = "# RUN: at line ";
    let last = log.rsplit_once(START).map_or(log, |(_, rest)| rest);
    let line = last
        .lines()
        .next()
        .and_then(|number| number.trim().parse().ok());
    let printed = last
        .lines()
        .filter_map(|line| line.strip_prefix("# | ").or(line.strip_prefix("# error: ")));
    let printed = Vec::from_iter(printed).join("\n");
    (
        line,
        diagnostics(if printed.is_empty() { log } else { &printed }),
    )
}

fn from_first(said: &str, starts: impl Fn(&str) -> bool) -> String {
    let is_boilerplate = |line: &str| {
        line.starts_with("PLEASE submit")
            || line.contains("Program arguments:")
            || line.trim().is_empty()
    };
    let lines: Vec<_> = said.lines().filter(|line| !is_boilerplate(line)).collect();
    let start = lines.iter().position(|line| starts(line)).unwrap_or(0);
    Vec::from_iter(lines[start..].iter().take(LINES).map(|line| shorten(line))).join("\n")
}

/// Leaves out the middle, since long paths precede the message in a line.
fn shorten(line: &str) -> String {
    let letters: Vec<_> = line.chars().collect();
    if letters.len() <= WIDTH {
        return line.to_owned();
    }
    let (start, end) = (
        &letters[..WIDTH / 3],
        &letters[letters.len() - WIDTH * 2 / 3..],
    );
    start.iter().chain(&['…']).chain(end).collect()
}
