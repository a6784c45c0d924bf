//! NVIDIA's own tools are the oracle for the stand-ins. `cargo xtask gate` runs these tests, since they
//! download the tools.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
    thread,
};

use crate::{
    limits::invalid_units,
    support::{Folder, OFFLOAD, Ran},
};

const MUTANTS: u64 = 1000;
/// How many of their verdicts may differ. docs/figures.md says which do.
const MOST_DIFFERENT: usize = 10;
/// Mutants are made from units of at most this size, which NVIDIA's ptxas is quick with.
const SMALL_UNIT: usize = 12_000;

static TOOLKIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = &Path::new(env!("CARGO_TARGET_TMPDIR")).join("oracle");
    let folder = Folder::new();
    let mut install = folder.command("tools install");
    Ran::of(install.env_remove("OFFGPU_CUDA").env("XDG_DATA_HOME", home)).exits(0);
    home.join("offgpu/cuda")
});

/// The PTX of each C and C++ file of the corpus that compiles by itself.
static CORPUS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("corpus");
    let files = children(&corpus).flat_map(|folder| children(&folder.path()));
    let mut files = Vec::from_iter(files.map(|file| file.path()));
    files.retain(|file| {
        file.extension()
            .is_some_and(|end| end == "c" || end == "cpp")
    });
    files.sort();
    let compile = |(index, file): &(usize, PathBuf)| {
        let folder = Folder::new();
        let level = ["-O2", "-O0", "-O2 -g", "-O0 -g"][index % 4];
        let words = format!("run clang-22 {OFFLOAD} {level} --offload-device-only -S -o x.s");
        Ran::of(folder.command(&words).arg(file));
        fs::read_to_string(folder.path("x.s")).ok()
    };
    in_parallel(&Vec::from_iter(files.into_iter().enumerate()), compile)
});

fn in_parallel<T: Sync, R: Send>(items: &[T], each: impl Fn(&T) -> Option<R> + Sync) -> Vec<R> {
    let share = items
        .len()
        .div_ceil(thread::available_parallelism().map_or(1, usize::from));
    let each = &each;
    thread::scope(|scope| {
        let start = |part| scope.spawn(move || Vec::from_iter(<[T]>::iter(part).filter_map(each)));
        let threads = Vec::from_iter(items.chunks(share).map(start));
        threads
            .into_iter()
            .flat_map(|own| own.join().unwrap())
            .collect()
    })
}

/// The stand-in's run of a tool, and NVIDIA's. `OUT` in the arguments is a name of each one's own.
fn both(folder: &Folder, tool: &str, arguments: &str) -> [Ran; 2] {
    let own = folder.command(&format!("{tool} {}", arguments.replace("OUT", "own")));
    let mut real = folder.command_of(TOOLKIT.join("bin").join(tool).to_str().unwrap());
    real.args(arguments.replace("OUT", "real").split(' '));
    [own, real].map(|mut command| Ran::of(&mut command))
}

fn assemble(folder: &Folder, ptx: &str) -> [Ran; 2] {
    folder.write("x.s", ptx);
    both(folder, "ptxas", "--gpu-name sm_70 -O0 -c x.s -o OUT.cubin")
}

fn difference([own, real]: &[Ran; 2]) -> Option<String> {
    ((own.status == Some(0)) != (real.status == Some(0)))
        .then(|| format!("offgpu: {}NVIDIA: {}", own.stderr, real.stderr))
}

/// Changes one line, as a faulty compiler might. Also returns the new line.
fn mutate(ptx: &str, random: &mut fastrand::Rng) -> (String, String) {
    let mut lines = Vec::from_iter(ptx.lines().map(String::from));
    let is_code = |line: &str| !line.trim().is_empty() && !line.trim().starts_with("//");
    let code = Vec::from_iter((0..lines.len()).filter(|index| is_code(&lines[*index])));
    let split = |line: &str| {
        let code = line.split("//").next().unwrap_or_default();
        let words = code.replace('.', "\0.").replace([' ', '\t'], "\0 \0");
        let words = words.replace(',', "\0,\0").replace(';', "\0;");
        Vec::from_iter(
            words
                .split('\0')
                .filter(|own| !own.is_empty())
                .map(String::from),
        )
    };
    let at = random.choice(&code).copied().unwrap();
    let mut words = split(&lines[at]);
    let places = Vec::from_iter((0..words.len()).filter(|index| words[*index] != " "));
    let place = random.choice(places).unwrap();
    // A word of the same sort is the likeliest to give a line that still parses.
    let sort = |word: &str| word.chars().next().filter(|first| !first.is_alphabetic());
    let all = code.iter().flat_map(|index| split(&lines[*index]));
    let alike = Vec::from_iter(all.filter(|own| sort(own) == sort(&words[place])));
    let other = random.choice(alike).unwrap();
    match random.u8(..8) {
        0 => words.clear(),
        1 => words.push(format!("\n{}", lines[at])),
        2 => drop(words.remove(place)),
        3 => words.insert(place, other),
        _ => words[place] = other,
    }
    let change = format!("`{}` became `{}`", lines[at].trim(), words.concat().trim());
    lines[at] = words.concat();
    (lines.join("\n") + "\n", change)
}

#[test]
#[ignore = "downloads NVIDIA's tools"]
fn the_corpus_gets_the_same_verdicts() {
    let differences = in_parallel(&CORPUS, |ptx| {
        let folder = Folder::new();
        let assembled = assemble(&folder, ptx);
        let linked = || both(&folder, "nvlink", "-arch sm_70 OUT.cubin -o OUT.image");
        difference(&assembled).or_else(|| difference(&linked()))
    });
    println!("{} of {} units differ", differences.len(), CORPUS.len());
    assert!(
        CORPUS.len() > 200 && differences.is_empty(),
        "{}",
        differences.join("\n")
    );
    for ptx in invalid_units() {
        assemble(&Folder::new(), &ptx)[1].fails();
    }
}

#[test]
#[ignore = "downloads NVIDIA's tools"]
fn mutated_units_get_the_same_verdicts() {
    let first = env::var("FIRST_MUTANT").map_or(0, |seed| seed.parse().unwrap());
    let small = Vec::from_iter(CORPUS.iter().filter(|ptx| ptx.len() <= SMALL_UNIT));
    let verdicts = in_parallel(&Vec::from_iter(first..first + MUTANTS), |seed| {
        let mut random = fastrand::Rng::with_seed(*seed);
        let (ptx, change) = mutate(random.choice(&small)?, &mut random);
        let ran = assemble(&Folder::new(), &ptx);
        let said = difference(&ran).map(|said| format!("{change}\n{said}"));
        Some((ran[1].status == Some(0), said))
    });
    let valid = verdicts.iter().filter(|(is_valid, _)| *is_valid).count();
    let differences = Vec::from_iter(verdicts.into_iter().filter_map(|(_, said)| said));
    println!("{}", differences.join("\n"));
    println!(
        "{valid} of {MUTANTS} mutants are valid, and {} differ",
        differences.len()
    );
    assert!((100..900).contains(&valid) && differences.len() <= MOST_DIFFERENT);
}

#[test]
#[ignore = "downloads NVIDIA's tools"]
fn a_build_with_them_has_their_registers_and_their_libdevice() {
    let run = |name: &str| {
        let folder = Folder::with(name);
        let with_tools = |words: &str| Ran::of(folder.command(words).env("OFFGPU_CUDA", &*TOOLKIT));
        with_tools(&format!("run clang-22 {OFFLOAD} -O2 {name} -o x -lm")).exits(0);
        with_tools("run ./x")
    };
    let ran = run("limits/registers_limit_threads.c");
    ran.exits(0)
        .says("built with NVIDIA's ptxas, nvlink and libdevice");
    assert!(ran.stdout.trim().parse::<u32>().unwrap() < 1024);
    run("limits/libdevice_edges.c").prints("nan -9223372036854775808\n");
}
