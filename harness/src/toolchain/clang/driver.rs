//! Asks a driver which front-end commands it would run for the host and for a device.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result};

use crate::{
    model::{CompileFault, Device, Language, Side},
    toolchain::{Job, Kind, Toolchain, Workbench, job::fault_of},
};

/// A front-end line without its action, input, output and host IR.
#[derive(Debug)]
pub(super) struct FrontEndLine {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<String>,
    /// Under `-save-temps`, the `-E` line whose output this one compiles.
    pub(super) preprocessing: Option<Vec<String>>,
}

/// What the driver would run, or how it failed.
pub(super) type Answer = Result<[Option<FrontEndLine>; 2], (CompileFault, String)>;

/// The driver's answers by working directory where that matters, extension and command line.
#[derive(Default)]
pub(crate) struct DriverAnswers(Mutex<HashMap<Vec<OsString>, Arc<Slot>>>);

/// Locked while the driver is asked, so that it is asked once.
type Slot = Mutex<Option<Arc<Answer>>>;

/// Without CUDA, the driver assumes a version of PTX that is too old for the GPU.
fn ptx_feature(job: &Job) -> &'static str {
    let digits = job
        .architecture
        .as_deref()
        .unwrap_or_default()
        .trim_matches(|letter: char| !letter.is_ascii_digit());
    match digits.parse().unwrap_or(0) {
        0..=80 => "+ptx70",
        81..=90 => "+ptx78",
        _ => "+ptx88",
    }
}

fn driver_arguments(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    device: Device,
    side: Side,
) -> Vec<OsString> {
    let triple = toolchain.triple_of(device);
    let architecture = job.architecture.as_deref().or(device.architecture());
    let mut arguments = vec!["-###".to_owned()];
    if device.host_triple() != Device::X86_64.triple() || toolchain.host_triple.is_none() {
        arguments.push(format!("--target={}", device.host_triple()));
    }
    arguments.extend(["-fopenmp", "-S", "-emit-llvm"].map(String::from));
    if job.offloads() {
        arguments.extend([format!("-fopenmp-targets={triple}"), "-nogpulib".to_owned()]);
        // `-Xarch_sm_80` counts only with this spelling.
        let takes_arch =
            toolchain.kind == Kind::Flang || job.architecture.is_some() && toolchain.release >= 15;
        match (architecture, takes_arch) {
            (Some(architecture), true) => arguments.push(format!("--offload-arch={architecture}")),
            (Some(architecture), _) => arguments.extend([
                format!("-Xopenmp-target={triple}"),
                format!("-march={architecture}"),
            ]),
            (None, _) => {}
        }
    }
    let mut arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    if toolchain.kind == Kind::Clang {
        arguments.extend((!job.has_gpu_headers).then(|| "-nogpuinc".into()));
        arguments.extend(
            [
                "-fno-crash-diagnostics",
                "-fno-discard-value-names",
                "-idirafter",
            ]
            .map(Into::into),
        );
        arguments.push(bench.headers().into());
        // `ompx.h` needs its own release's built-ins, so it comes from that release's runtime.
        let own_headers = toolchain
            .runtime()
            .and_then(|runtime| runtime.headers.as_ref());
        arguments.extend(
            own_headers
                .into_iter()
                .flat_map(|folder| ["-idirafter".into(), folder.into()]),
        );
        // Debug info would hold the scratch folder's random name.
        arguments.push(format!("-fdebug-prefix-map={}=omp", bench.headers().display()).into());
        if toolchain.release >= 15 && device.is_nvidia() {
            arguments.push(format!("--cuda-feature={}", ptx_feature(job)).into());
        }
        arguments.extend(
            [
                "-x",
                if job.language == Language::C {
                    "c"
                } else {
                    "c++"
                },
            ]
            .map(Into::into),
        );
    }
    let flags = job.compile_flags().chain(job.pass_flags(side));
    arguments.extend(
        flags
            .filter(|flag| *flag != Job::NO_TARGETS)
            .map(Into::into),
    );
    arguments
}

/// The job's own front-end line, with the built-in headers that lit would add.
fn given_lines(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    side: Side,
    flags: &[String],
) -> Result<Arc<Answer>> {
    let bare = Job {
        flags: vec![Job::NO_TARGETS.to_owned()],
        host_flags: Vec::new(),
        device_flags: Vec::new(),
        ..job.clone()
    };
    let usual = ask(toolchain, bench, &bare, Device::X86_64, Side::Host)?;
    let Ok([Some(usual), _]) = &*usual else {
        return Ok(usual);
    };
    let resources = usual
        .arguments
        .iter()
        .skip_while(|word| *word != "-resource-dir")
        .nth(1)
        .with_context(|| format!("the driver of {toolchain} names no resource folder"))?;
    let headers = bench.headers().display().to_string();
    let mut arguments = vec![
        Job::FRONT_END.to_owned(),
        "-nostdsysteminc".to_owned(),
        "-internal-isystem".to_owned(),
        format!("{resources}/include"),
        format!("-fdebug-prefix-map={headers}=omp"),
        "-idirafter".to_owned(),
        headers,
    ];
    arguments.extend(flags.iter().chain(&job.flags).cloned());
    let mut lines = [None, None];
    lines[side as usize] = Some(FrontEndLine {
        program: usual.program.clone(),
        arguments,
        preprocessing: None,
    });
    Ok(Arc::new(Ok(lines)))
}

/// Whether the driver's answer serves every folder, once its compilation directory is replaced.
pub(super) fn serves_every_folder(toolchain: &Toolchain, job: &Job, side: Side) -> bool {
    let names_no_file = |flag: &String| {
        ["-std=", "-fopenmp", "-D", "-O", "-W"]
            .iter()
            .any(|start| flag.starts_with(start))
    };
    toolchain.kind == Kind::Clang
        && job
            .flags
            .iter()
            .chain(job.pass_flags(side))
            .all(names_no_file)
}

pub(super) fn ask(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    device: Device,
    side: Side,
) -> Result<Arc<Answer>> {
    if let Some(flags) = job.front_end_flags(side) {
        return given_lines(toolchain, bench, job, side, flags);
    }
    let arguments = driver_arguments(toolchain, bench, job, device, side);
    let context = [
        toolchain.path.as_os_str(),
        if serves_every_folder(toolchain, job, side) {
            "".as_ref()
        } else {
            job.directory.as_os_str()
        },
        job.source.extension().unwrap_or_default(),
    ];
    let key = context
        .into_iter()
        .map(Into::into)
        .chain(arguments.iter().cloned())
        .collect();
    let slot = bench
        .driver_answers
        .0
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(key)
        .or_default()
        .clone();
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(answer) = &*slot {
        return Ok(answer.clone());
    }
    let output = bench.run_tool(
        Command::new(&toolchain.path)
            .current_dir(&job.directory)
            .args(arguments)
            .arg(&job.source),
    )?;
    let (commands, said): (Vec<_>, Vec<_>) = output
        .stderr
        .lines()
        .partition(|line| line.starts_with(" \""));
    // Old drivers exit with 0 after an error.
    let complained = said.iter().any(|line| line.contains(": error: "));
    if let Some(fault) = fault_of(&output).or(complained.then_some(CompileFault::Rejected)) {
        let banner = |line: &&str| {
            line.contains(" version ")
                || ["Target: ", "Thread model: ", "InstalledDir: "]
                    .iter()
                    .any(|key| line.starts_with(key))
        };
        return Ok(Arc::new(Err((
            fault,
            said.into_iter()
                .filter(|line| !banner(line))
                .flat_map(|line| [line, "\n"])
                .collect(),
        ))));
    }
    let mut lines = [None, None];
    let mut preprocessing = None;
    for (side, mut line) in commands.into_iter().filter_map(front_end_line) {
        if toolchain.kind == Kind::Flang && side == Side::Device && device.is_nvidia() {
            // Its driver has no --cuda-feature.
            line.arguments
                .extend(["-target-feature", ptx_feature(job)].map(String::from));
        }
        if line.arguments.iter().any(|word| word == "-E") {
            preprocessing = Some(line.arguments);
        } else {
            line.preprocessing = preprocessing.take();
            lines[side as usize].get_or_insert(line);
        }
    }
    Ok(slot.insert(Arc::new(Ok(lines))).clone())
}

fn front_end_line(text: &str) -> Option<(Side, FrontEndLine)> {
    let mut words = shlex::split(text)?;
    words.pop();
    let mut words = words.into_iter();
    let program = words.next()?.into();
    let mut arguments = vec![
        words
            .next()
            .filter(|mode| mode == "-cc1" || mode == "-fc1")?,
    ];
    let mut side = Side::Host;
    while let Some(word) = words.next() {
        match word.as_str() {
            "-fopenmp-host-ir-file-path" => {
                side = Side::Device;
                words.next();
            }
            // A dependency file would land among the user's files.
            "-o" | "-main-file-name" | "-dependency-file" | "-MT" => drop(words.next()),
            "-emit-llvm" | "-emit-llvm-bc" | "-emit-llvm-uselists" | "-disable-llvm-passes" => {}
            _ if word.starts_with("-save-temps") => {}
            _ => arguments.push(word),
        }
    }
    Some((
        side,
        FrontEndLine {
            program,
            arguments,
            preprocessing: None,
        },
    ))
}
