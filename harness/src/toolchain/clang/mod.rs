//! Compiles with clang or flang: asks the driver for its two front-end lines, and replays them.
//!
//! Bare `-cc1` would miss what the driver adds, and the driver alone needs a GPU toolkit.

mod driver;

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result};
use rayon::prelude::*;

pub(super) use driver::DriverAnswers;

use super::{
    Builder, Compilation, Compiler, Invocation, Job, Kind, Pair, Product, ProgramJob, Toolchain,
    Workbench, job::fault_of, link, process::Output,
};
use crate::model::{CompileFault, Device, Ending, Side};
use driver::FrontEndLine;

/// flang says this of every file, about a flag that offcheck adds, and has no option to stop it.
const PINNED_VERSION_WARNING: &str =
    "warning: OpenMP support for version 51 in flang is still incomplete\n";

pub(super) struct Clang {
    /// Whether it is a script that must see every pass, so that `-cc1` lines go through it.
    wraps_passes: bool,
}

impl Compiler for Clang {
    fn compile(
        &self,
        invocation: Invocation<'_>,
        jobs: &[(Device, Job)],
    ) -> Result<Vec<Compilation>> {
        jobs.par_iter()
            .map(|(device, job)| {
                let mut compilation = self.compile_pair(invocation, job, *device)?;
                compilation.stderr = compilation.stderr.replace(PINNED_VERSION_WARNING, "");
                Ok(compilation)
            })
            .collect()
    }

    fn preprocess(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        device: Device,
        side: Side,
    ) -> Result<Product> {
        let Invocation {
            toolchain,
            bench,
            reads,
            ..
        } = invocation;
        let answer = driver::ask(toolchain, bench, job, device, side)?;
        let Ok(Some(line)) = (*answer).as_ref().map(|lines| &lines[side as usize]) else {
            return Ok(Product::new(Err(CompileFault::Rejected), String::new()));
        };
        let folder = bench.folder()?;
        let text = folder.path().join("preprocessed");
        let arguments = line.preprocessing.as_ref().unwrap_or(&line.arguments);
        let mut command = Command::new(self.front_end(toolchain, line));
        // -P would drop the line markers.
        command
            .current_dir(&job.directory)
            .args(arguments.iter().filter(|word| *word != "-P"));
        if let Some(reads) = reads {
            reads.follow_front_end(&mut command, arguments);
        }
        if toolchain.kind == Kind::Clang {
            command.arg("-main-file-name").args(job.source.file_name());
        }
        let output = bench.run_tool(command.args(["-E", "-o"]).args([&text, &job.source]))?;
        let result = match fault_of(&output) {
            Some(fault) => Err(fault),
            None => Ok(fs::read(&text)
                .with_context(|| format!("{toolchain} wrote no preprocessed text"))?),
        };
        Ok(Product::new(result, output.stderr))
    }

    fn front_end_lines(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        device: Device,
    ) -> Result<Vec<Vec<String>>> {
        let (toolchain, bench) = (invocation.toolchain, invocation.bench);
        let scratch = bench.headers().display().to_string();
        let own_headers = toolchain
            .runtime()
            .and_then(|runtime| runtime.headers.as_deref());
        let mut lines = Vec::new();
        for side in Side::BOTH {
            let answer = driver::ask(toolchain, bench, job, device, side)?;
            let Ok(Some(line)) = (*answer).as_ref().map(|lines| &lines[side as usize]) else {
                break;
            };
            let mut words = vec![self.front_end(toolchain, line).display().to_string()];
            for word in &line.arguments {
                match word {
                    _ if *word == scratch || own_headers == Some(Path::new(word)) => {
                        drop(words.pop())
                    }
                    _ => words.extend((!word.contains(&scratch)).then(|| word.clone())),
                }
            }
            lines.push(words);
        }
        Ok(lines)
    }
}

impl Builder for Clang {
    fn build(&self, invocation: Invocation<'_>, program: &ProgramJob) -> Result<Product> {
        link::build(invocation, program, |output| Ok(fault_of(output)))
    }
}

impl Clang {
    /// Also returns the folder that it is installed in. `version` is what `--version` printed.
    pub(super) fn new(
        path: &Path,
        kind: Kind,
        version: &str,
        bench: &Workbench,
    ) -> Result<(Self, Option<PathBuf>)> {
        let wraps_passes = kind == Kind::Clang && passes_cc1_on(path, bench)?;
        let reported = version
            .lines()
            .find_map(|line| line.strip_prefix("InstalledDir: "))
            .map(PathBuf::from);
        // Old releases report the folder of the link that they were called through.
        let programs = reported
            .filter(|folder| wraps_passes || Some(folder.as_path()) != path.parent())
            .or_else(|| {
                Some(path.canonicalize().ok()?.parent()?.to_owned()).filter(|_| !wraps_passes)
            });
        Ok((
            Self { wraps_passes },
            programs.and_then(|folder| Some(folder.parent()?.to_owned())),
        ))
    }

    fn front_end<'p>(&self, toolchain: &'p Toolchain, line: &'p FrontEndLine) -> &'p Path {
        if self.wraps_passes {
            &toolchain.path
        } else {
            &line.program
        }
    }

    fn compile_pair(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        device: Device,
    ) -> Result<Compilation> {
        let Invocation {
            toolchain,
            bench,
            logs,
            reads,
        } = invocation;
        let folder = bench.folder()?;
        let [bitcode, host_text, device_text] =
            ["host.bc", "host.ll", "device.ll"].map(|name| folder.path().join(name));
        let mut stderr = String::new();
        let failed = |side, fault, stderr| Ok(Compilation::failed(Some(side), fault, stderr));
        let sides = if job.offloads() {
            &[Side::Host, Side::Device][..]
        } else {
            &[Side::Host]
        };
        for &side in sides {
            let answer = driver::ask(toolchain, bench, job, device, side)?;
            let line = match &*answer {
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
                let output = bench.run_tool(command.arg("-o").args([&source, &job.source]))?;
                stderr += &output.stderr;
                if let Some(fault) = fault_of(&output) {
                    return failed(side, fault, stderr);
                }
            }
            let mut command = match logs {
                Some(logs) => logs.command(
                    &line.program,
                    &format!("the {side} pass for {device}"),
                    &[device],
                ),
                None => Command::new(self.front_end(toolchain, line)),
            };
            command.current_dir(&job.directory).args(&line.arguments);
            if driver::serves_every_folder(toolchain, job, side) {
                command.arg("-fdebug-compilation-dir").arg(&job.directory);
            }
            if let Some(reads) = reads {
                reads.follow_front_end(&mut command, &line.arguments);
            }
            match toolchain.kind {
                Kind::Flang => command
                    .arg("-module-dir")
                    .arg(folder.path())
                    .args(invocation.module_options(job)?),
                _ => command
                    .args(
                        (side == Side::Host || !job.optimizes_device)
                            .then_some("-disable-llvm-passes"),
                    )
                    .arg("-main-file-name")
                    .args(job.source.file_name()),
            };
            match side {
                Side::Host => command.args(["-emit-llvm-bc", "-o"]).arg(&bitcode),
                Side::Device => command
                    .arg("-fopenmp-host-ir-file-path")
                    .arg(&bitcode)
                    .args(["-emit-llvm", "-o"])
                    .arg(&device_text),
            };
            let mut output = bench.run_tool(command.arg(&source))?;
            if side == Side::Host && output.ending == Ending::SUCCESS {
                stderr += &output.stderr;
                output = print_bitcode(toolchain, bench, line, device, &bitcode, &host_text)?;
                // The front end has just accepted the source, so its module is what is broken.
                if output.ending == Ending::Exited(1) {
                    return failed(side, CompileFault::BrokenModule, stderr + &output.stderr);
                }
            }
            stderr += &output.stderr;
            if let Some(fault) = fault_of(&output) {
                return failed(side, fault, stderr);
            }
        }
        let read = |path| {
            Workbench::read_ir(path)
                .map(|text| Arc::new(with_usual_vendor(text, toolchain)))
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
}

/// The vendor in a compiler's own triple, as in `x86_64-redhat-linux-gnu`, changes no code.
fn with_usual_vendor(module: String, toolchain: &Toolchain) -> String {
    let [own, usual] = [toolchain.triple_of(Device::X86_64), Device::X86_64.triple()]
        .map(|triple| format!("\ntarget triple = \"{triple}\""));
    if own == usual {
        module
    } else {
        module.replacen(&own, &usual, 1)
    }
}

/// Whether `path` is a script that hands a `-cc1` line on unharmed.
fn passes_cc1_on(path: &Path, bench: &Workbench) -> Result<bool> {
    let mut start = [0; 2];
    let is_script = File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"#!";
    Ok(is_script && {
        let answer = bench.ask(Command::new(path).args(["-cc1", "-version"]))?;
        answer.ending == Ending::SUCCESS || !answer.stderr.contains("-cc1")
    })
}

/// A second compile could number the entries differently, and only its own release reads bitcode.
fn print_bitcode(
    toolchain: &Toolchain,
    bench: &Workbench,
    line: &FrontEndLine,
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
    bench.run_tool(
        command
            .args(["-triple", triple, "-emit-llvm", "-o"])
            .arg(text)
            .args(["-x", "ir"])
            .arg(bitcode),
    )
}
