//! Compiles with offemit, which can write the host and several devices in one run.

use std::{path::Path, process::Command, sync::Arc};

use anyhow::{Context, Result, bail};

use super::{
    Builder, Compilation, Compiler, Invocation, Job, Pair, Product, ProgramJob, SanitizerLogs,
    Toolchain, Workbench, job::fault_of, link, process::Output,
};
use crate::model::{CompileFault, Device, Ending, Side};

pub(super) struct Offemit;

impl Compiler for Offemit {
    fn compile(
        &self,
        invocation: Invocation<'_>,
        jobs: &[(Device, Job)],
    ) -> Result<Vec<Compilation>> {
        let mut done: Vec<Option<Compilation>> = vec![None; jobs.len()];
        for (index, (device, job)) in jobs.iter().enumerate() {
            if done[index].is_some() {
                continue;
            }
            let emitter = Emitter { invocation, job };
            if job.passes_apart {
                done[index] = Some(emitter.apart(*device)?);
                continue;
            }
            let shares_run = |other: &usize| {
                jobs[*other].1 == *job && jobs[*other].0.host_triple() == device.host_triple()
            };
            let group: Vec<_> = (index..jobs.len()).filter(shares_run).collect();
            let devices: Vec<_> = group.iter().map(|member| jobs[*member].0).collect();
            for (member, compilation) in group.into_iter().zip(emitter.together(&devices)?) {
                done[member] = Some(compilation);
            }
        }
        Ok(done.into_iter().flatten().collect())
    }

    /// offemit's front end is clang, so that clang does the preprocessing.
    fn preprocess(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        device: Device,
        side: Side,
    ) -> Result<Product> {
        let Invocation {
            toolchain, bench, ..
        } = invocation;
        let front_end = bench.toolchain(&toolchain.identity(bench).driver.to_string_lossy())?;
        front_end.compiler()?.preprocess(
            Invocation {
                toolchain: &front_end,
                ..invocation
            },
            job,
            device,
            side,
        )
    }
}

impl Builder for Offemit {
    fn build(&self, invocation: Invocation<'_>, program: &ProgramJob) -> Result<Product> {
        link::build(invocation, program, |output| {
            fault(invocation.toolchain, output)
        })
    }
}

/// Classifies how offemit ended. Status 2 means that it could not run, which is an error rather
/// than a finding.
fn fault(toolchain: &Toolchain, output: &Output) -> Result<Option<CompileFault>> {
    if output.ending == Ending::Exited(2) {
        bail!("{toolchain} could not run: {}", output.stderr.trim_end());
    }
    Ok(fault_of(output))
}

struct Emitter<'r> {
    invocation: Invocation<'r>,
    job: &'r Job,
}

impl Emitter<'_> {
    fn command(&self, emit: &str, devices: &[Device], output: &Path) -> Command {
        let names: Vec<_> = devices.iter().map(|device| device.name()).collect();
        let path = &self.invocation.toolchain.path;
        let mut command = match self.invocation.logs {
            Some(logs) => logs.command(
                path,
                &format!("--emit {emit} for {}", names.join(", ")),
                devices,
            ),
            None => Command::new(path),
        };
        command
            .current_dir(&self.job.directory)
            .arg(&self.job.source);
        command
            .args([
                "--emit",
                emit,
                "--abi",
                &self.invocation.toolchain.release.to_string(),
                "-o",
            ])
            .arg(output);
        if self.job.architecture.is_none() {
            command.args(names.into_iter().flat_map(|name| ["--device", name]));
        }
        command
            .args(&self.job.offemit_flags)
            .args(
                self.job
                    .architecture
                    .iter()
                    .map(|gpu| format!("--offload-arch={gpu}")),
            )
            // With `-save-temps`, the front end would leave files in the user's folder.
            .args(
                self.job
                    .compile_flags()
                    .filter(|flag| !flag.contains("-save-temps")),
            )
            .args(self.job.xarch_flags());
        if let Some(reads) = self.invocation.reads {
            reads.follow_drivers(&mut command);
        }
        command
    }

    fn read(&self, path: &Path) -> Result<Arc<String>> {
        Workbench::read_ir(path).map(Arc::new).with_context(|| {
            format!(
                "{} succeeded without writing its IR",
                self.invocation.toolchain
            )
        })
    }

    fn together(&self, devices: &[Device]) -> Result<Vec<Compilation>> {
        let folder = self.invocation.bench.folder()?;
        let output =
            self.invocation
                .bench
                .run_tool(&mut self.command("pair", devices, folder.path()))?;
        let host = match fault(self.invocation.toolchain, &output)? {
            None => self.read(&folder.path().join("host.ll"))?,

            Some(fault) => {
                let logs = self.invocation.logs;
                let is_slow =
                    output.ending.is_timeout() || logs.is_some_and(SanitizerLogs::is_valgrind);
                // Only one of the devices may have caused the failure, so retry each alone.
                if devices.len() > 1 && !is_slow {
                    let alone: Result<Vec<_>> = devices
                        .iter()
                        .map(|device| self.together(&[*device]))
                        .collect();
                    let alone = alone?.concat();
                    if alone.iter().any(|compilation| compilation.result.is_err()) {
                        return Ok(alone);
                    }
                }
                return Ok(vec![
                    Compilation::failed(None, fault, output.stderr);
                    devices.len()
                ]);
            }
        };
        let pair = |device: &Device| {
            let device = self
                .job
                .offloads()
                .then(|| self.read(&folder.path().join(format!("{device}.ll"))))
                .transpose()?;
            Ok(Compilation {
                result: Ok(Pair {
                    host: host.clone(),
                    device,
                }),
                stderr: output.stderr.clone(),
            })
        };
        devices.iter().map(pair).collect()
    }

    fn apart(&self, device: Device) -> Result<Compilation> {
        let folder = self.invocation.bench.folder()?;
        let [host, device_text] = ["host.ll", "device.ll"].map(|name| folder.path().join(name));
        let mut stderr = String::new();
        let sides = [Side::Host]
            .into_iter()
            .chain(self.job.offloads().then_some(Side::Device));
        for side in sides {
            // The command is created only when it will run, since the sanitizer expects a log from
            // every command.
            let mut command = match side {
                Side::Host => self.command("host-ir", &[device], &host),
                Side::Device => self.command("device-ir", &[device], &device_text),
            };
            if side == Side::Device {
                command.arg("--host-ir").arg(&host);
            }
            let output = self.invocation.bench.run_tool(&mut command)?;
            stderr += &output.stderr;
            if let Some(fault) = fault(self.invocation.toolchain, &output)? {
                return Ok(Compilation::failed(Some(side), fault, stderr));
            }
        }
        let pair = Pair {
            host: self.read(&host)?,
            device: self
                .job
                .offloads()
                .then(|| self.read(&device_text))
                .transpose()?,
        };
        Ok(Compilation {
            result: Ok(pair),
            stderr,
        })
    }
}
