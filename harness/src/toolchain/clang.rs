//! Compiles with clang or flang: asks the driver for its two front-end lines, and replays them.
//!
//! Bare `-cc1` would miss what the driver adds, and the driver alone needs a GPU toolkit.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result};

use super::{
    Compilation, Device, Failure, Fault, Job, Kind, Language, Pair, Toolchain, Watch, Workbench,
    cache::Reads,
    process::{Ending, Output},
};
use crate::contract::Side;

/// A front-end line without its action, input, output and host IR.
#[derive(Debug)]
struct Line {
    program: PathBuf,
    arguments: Vec<String>,
    /// Under `-save-temps`, the `-E` line whose output this one compiles.
    preprocessing: Option<Vec<String>>,
}

/// What the driver would run, or how it failed.
type Plan = Result<[Option<Line>; 2], (Fault, String)>;

/// The driver's answers by working directory where that matters, extension and command line.
#[derive(Default)]
pub(super) struct Plans(Mutex<HashMap<Vec<OsString>, Arc<Slot>>>);

/// Locked while the driver is asked, so that it is asked once.
type Slot = Mutex<Option<Arc<Plan>>>;

/// Whether `path` is a script that hands a `-cc1` line on unharmed.
pub(super) fn passes_cc1_on(path: &Path, bench: &Workbench) -> Result<bool> {
    let mut start = [0; 2];
    let is_script = File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"#!";
    Ok(is_script && {
        let answer =
            super::process::run(Command::new(path).args(["-cc1", "-version"]), bench.timeout)?;
        answer.ending == Ending::Exited(0) || !answer.stderr.contains("-cc1")
    })
}

pub(super) fn compile(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    device: Device,
    watch: Option<&Watch>,
    reads: Option<&Reads>,
) -> Result<Compilation> {
    let folder = bench.folder()?;
    let [bitcode, host_text, device_text] =
        ["host.bc", "host.ll", "device.ll"].map(|name| folder.path().join(name));
    let mut stderr = String::new();
    let failed = |side, fault, stderr| {
        Ok(Compilation {
            result: Err(Failure {
                side: Some(side),
                fault,
            }),
            stderr,
        })
    };
    let sides = if job.offloads() {
        &[Side::Host, Side::Device][..]
    } else {
        &[Side::Host]
    };
    for &side in sides {
        let plan = plan(toolchain, bench, job, device, side)?;
        let line = match &*plan {
            Ok(lines) => lines[side as usize].as_ref().with_context(|| {
                format!("the driver of {toolchain} plans no {side} pass for {device}")
            })?,
            Err((fault, said)) => return failed(side, fault.clone(), stderr + said),
        };
        let mut source = job.source.clone();
        if let Some(arguments) = &line.preprocessing {
            // Each side then compiles a file of its own, which regions may be named after.
            source = folder.path().join(format!("{side}.i"));
            let mut command = Command::new(&line.program);
            command.current_dir(&job.directory).args(arguments);
            if let Some(reads) = reads {
                reads.follow_front_end(&mut command, arguments);
            }
            let output = bench.run(command.arg("-o").args([&source, &job.source]))?;
            stderr += &output.stderr;
            if let Some(fault) = Fault::of(&output) {
                return failed(side, fault, stderr);
            }
        }
        let mut command = match watch {
            Some(watch) => watch.command(&line.program, &format!("the {side} pass for {device}")),
            None => Command::new(if toolchain.wraps_passes {
                &toolchain.path
            } else {
                &line.program
            }),
        };
        command.current_dir(&job.directory).args(&line.arguments);
        if shares_plan(toolchain, job, side) {
            command.arg("-fdebug-compilation-dir").arg(&job.directory);
        }
        if let Some(reads) = reads {
            reads.follow_front_end(&mut command, &line.arguments);
        }
        match toolchain.kind {
            Kind::Flang => command.arg("-module-dir").arg(folder.path()),
            _ => command
                .args(["-disable-llvm-passes", "-main-file-name"])
                .args(job.source.file_name()),
        };
        if toolchain.kind == Kind::Flang
            && side == Side::Device
            && device.triple().starts_with("nvptx")
        {
            // Its driver has no --cuda-feature, and assumes a PTX version too old for the GPU.
            command.args(["-target-feature", "+ptx70"]);
        }
        match side {
            Side::Host => command.args(["-emit-llvm-bc", "-o"]).arg(&bitcode),
            Side::Device => command
                .arg("-fopenmp-host-ir-file-path")
                .arg(&bitcode)
                .args(["-emit-llvm", "-o"])
                .arg(&device_text),
        };
        let mut output = bench.run(command.arg(&source))?;
        if side == Side::Host && output.ending == Ending::Exited(0) {
            stderr += &output.stderr;
            output = print_bitcode(toolchain, bench, line, device, &bitcode, &host_text)?;
            // The front end has just accepted the source, so its module is what is broken.
            if output.ending == Ending::Exited(1) {
                return failed(side, Fault::BrokenModule, stderr + &output.stderr);
            }
        }
        stderr += &output.stderr;
        if let Some(fault) = Fault::of(&output) {
            return failed(side, fault, stderr);
        }
    }
    let read = |path| {
        Workbench::read_ir(path)
            .map(Arc::new)
            .with_context(|| format!("{toolchain} succeeded without writing its IR"))
    };
    let pair = Pair {
        host: read(&host_text)?,
        device: job.offloads().then(|| read(&device_text)).transpose()?,
    };
    Ok(Compilation {
        result: Ok(pair),
        stderr,
    })
}

/// The text that one pass compiles, with line markers; or why the preprocessor gives none.
pub(super) fn preprocess(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    device: Device,
    side: Side,
) -> Result<Result<String, String>> {
    let plan = plan(toolchain, bench, job, device, side)?;
    let Some(line) = (*plan)
        .as_ref()
        .ok()
        .and_then(|lines| lines[side as usize].as_ref())
    else {
        return Ok(Err(format!(
            "the driver of {toolchain} plans no {side} pass"
        )));
    };
    let folder = bench.folder()?;
    let text = folder.path().join("preprocessed");
    let mut command = Command::new(if toolchain.wraps_passes {
        &toolchain.path
    } else {
        &line.program
    });
    let arguments = line.preprocessing.as_ref().unwrap_or(&line.arguments);
    // -P would drop the line markers.
    command
        .current_dir(&job.directory)
        .args(arguments.iter().filter(|word| *word != "-P"));
    if toolchain.kind == Kind::Clang {
        command.arg("-main-file-name").args(job.source.file_name());
    }
    let output = bench.run(command.args(["-E", "-o"]).args([&text, &job.source]))?;
    if Fault::of(&output).is_some() {
        return Ok(Err(format!(
            "the preprocessor of {toolchain} {} in the {side} pass",
            output.ending
        )));
    }
    Workbench::read_ir(&text).map(Ok)
}

/// A second compile could number the entries differently, and only its own release reads bitcode.
fn print_bitcode(
    toolchain: &Toolchain,
    bench: &Workbench,
    line: &Line,
    device: Device,
    bitcode: &Path,
    text: &Path,
) -> Result<Output> {
    let mut command = Command::new(&line.program);
    let triple = line.arguments.windows(2).rfind(|pair| pair[0] == "-triple");
    let triple = triple.map_or(device.host_triple(), |pair| &pair[1]);
    match toolchain.kind {
        Kind::Flang => command.arg("-fc1"),
        _ => command.args(["-cc1", "-disable-llvm-passes", "-Wno-override-module"]),
    };
    bench.run(
        command
            .args(["-triple", triple, "-emit-llvm", "-o"])
            .arg(text)
            .args(["-x", "ir"])
            .arg(bitcode),
    )
}

fn driver_arguments(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    device: Device,
    side: Side,
) -> Vec<OsString> {
    let triple = device.triple();
    let mut arguments = vec![
        "-###".to_owned(),
        format!("--target={}", device.host_triple()),
    ];
    arguments.extend(["-fopenmp", "-S", "-emit-llvm"].map(String::from));
    if job.offloads() {
        arguments.extend([format!("-fopenmp-targets={triple}"), "-nogpulib".to_owned()]);
        match (device.architecture(), toolchain.kind) {
            (Some(architecture), Kind::Flang) => {
                arguments.push(format!("--offload-arch={architecture}"))
            }
            (Some(architecture), _) => arguments.extend([
                format!("-Xopenmp-target={triple}"),
                format!("-march={architecture}"),
            ]),
            (None, _) => {}
        }
    }
    let mut arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    if toolchain.kind == Kind::Clang {
        arguments.extend(
            [
                "-nogpuinc",
                "-fno-crash-diagnostics",
                "-fno-discard-value-names",
                "-idirafter",
            ]
            .map(Into::into),
        );
        arguments.push(bench.headers().into());
        // Debug info would hold the scratch folder's random name.
        arguments.push(format!("-fdebug-prefix-map={}=omp", bench.headers().display()).into());
        if toolchain.release >= 15 && triple.starts_with("nvptx") {
            arguments.push("--cuda-feature=+ptx70".into());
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
    let flags = job.flags.iter().chain(job.pass_flags(side));
    arguments.extend(
        flags
            .filter(|flag| *flag != Job::NO_TARGETS)
            .map(Into::into),
    );
    arguments
}

/// The job's own front-end line, with the built-in headers that lit would add.
fn given_plan(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    side: Side,
    flags: &[String],
) -> Result<Arc<Plan>> {
    let bare = Job {
        flags: vec![Job::NO_TARGETS.to_owned()],
        host_flags: Vec::new(),
        device_flags: Vec::new(),
        ..job.clone()
    };
    let usual = plan(toolchain, bench, &bare, Device::X86_64, Side::Host)?;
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
    lines[side as usize] = Some(Line {
        program: usual.program.clone(),
        arguments,
        preprocessing: None,
    });
    Ok(Arc::new(Ok(lines)))
}

/// Whether the driver's answer serves every folder, once its compilation directory is replaced.
fn shares_plan(toolchain: &Toolchain, job: &Job, side: Side) -> bool {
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

fn plan(
    toolchain: &Toolchain,
    bench: &Workbench,
    job: &Job,
    device: Device,
    side: Side,
) -> Result<Arc<Plan>> {
    if let Some(flags) = job.front_end_flags(side) {
        return given_plan(toolchain, bench, job, side, flags);
    }
    let arguments = driver_arguments(toolchain, bench, job, device, side);
    let context = [
        toolchain.path.as_os_str(),
        if shares_plan(toolchain, job, side) {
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
        .plans
        .0
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(key)
        .or_default()
        .clone();
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(plan) = &*slot {
        return Ok(plan.clone());
    }
    let output = bench.run(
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
    if let Some(fault) = Fault::of(&output).or(complained.then_some(Fault::Rejected)) {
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
        if line.arguments.iter().any(|word| word == "-E") {
            preprocessing = Some(line.arguments);
        } else {
            line.preprocessing = preprocessing.take();
            lines[side as usize].get_or_insert(line);
        }
    }
    Ok(slot.insert(Arc::new(Ok(lines))).clone())
}

fn front_end_line(text: &str) -> Option<(Side, Line)> {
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
        Line {
            program,
            arguments,
            preprocessing: None,
        },
    ))
}
