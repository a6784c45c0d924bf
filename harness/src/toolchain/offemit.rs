//! Compiles with offemit, which can write the host and several devices in one run.

use std::{path::Path, process::Command, sync::Arc};

use anyhow::{Context, Result, bail};

use super::{
    Compilation, Device, Failure, Fault, Job, Pair, Sanitizer, Toolchain, Watch, Workbench,
    cache::Reads,
    process::{Ending, Output},
};
use crate::contract::Side;

pub(super) fn compile(
    toolchain: &Toolchain,
    bench: &Workbench,
    jobs: &[(Device, Job)],
    watch: Option<&Watch>,
    reads: Option<&Reads>,
) -> Result<Vec<Compilation>> {
    let mut done: Vec<Option<Compilation>> = vec![None; jobs.len()];
    for (index, (device, job)) in jobs.iter().enumerate() {
        if done[index].is_some() {
            continue;
        }
        let emitter = Emitter {
            toolchain,
            bench,
            job,
            watch,
            reads,
        };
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

/// What offemit's ending means. Status 2 says that it could not do its job, and so neither can we.
pub(super) fn fault(toolchain: &Toolchain, output: &Output) -> Result<Option<Fault>> {
    if output.ending == Ending::Exited(2) {
        bail!("{toolchain} could not run: {}", output.stderr.trim_end());
    }
    Ok(Fault::of(output))
}

struct Emitter<'r> {
    toolchain: &'r Toolchain,
    bench: &'r Workbench,
    job: &'r Job,
    watch: Option<&'r Watch>,
    reads: Option<&'r Reads>,
}

impl Emitter<'_> {
    fn command(&self, emit: &str, devices: &[Device], output: &Path) -> Command {
        let names: Vec<_> = devices.iter().map(|device| device.name()).collect();
        let path = &self.toolchain.path;
        let mut command = self.watch.map_or_else(
            || Command::new(path),
            |watch| watch.command(path, &format!("--emit {emit} for {}", names.join(", "))),
        );
        command
            .current_dir(&self.job.directory)
            .arg(&self.job.source);
        command
            .args([
                "--emit",
                emit,
                "--abi",
                &self.toolchain.release.to_string(),
                "-o",
            ])
            .arg(output);
        command.args(names.into_iter().flat_map(|name| ["--device", name]));
        command
            .args(&self.job.offemit_flags)
            // Its front end would leave the files among the user's.
            .args(
                self.job
                    .flags
                    .iter()
                    .filter(|flag| !flag.contains("-save-temps")),
            )
            .args(self.job.xarch_flags());
        if let Some(reads) = self.reads {
            reads.follow_drivers(&mut command);
        }
        command
    }

    fn read(&self, path: &Path) -> Result<Arc<String>> {
        Workbench::read_ir(path)
            .map(Arc::new)
            .with_context(|| format!("{} succeeded without writing its IR", self.toolchain))
    }

    fn together(&self, devices: &[Device]) -> Result<Vec<Compilation>> {
        let folder = self.bench.folder()?;
        let output = self
            .bench
            .run(&mut self.command("pair", devices, folder.path()))?;
        let host = match fault(self.toolchain, &output)? {
            None => self.read(&folder.path().join("host.ll"))?,
            // The cause may lie with one device only.
            Some(fault)
                if devices.len() > 1
                    && fault != Fault::TimedOut
                    && self
                        .watch
                        .is_none_or(|watch| watch.sanitizer == Sanitizer::Asan) =>
            {
                let alone: Result<Vec<_>> = devices
                    .iter()
                    .map(|device| self.together(&[*device]))
                    .collect();
                let alone = alone?.concat();
                if alone.iter().any(|compilation| compilation.result.is_err()) {
                    return Ok(alone);
                }
                return Ok(vec![
                    Compilation {
                        result: Err(Failure { side: None, fault }),
                        stderr: output.stderr
                    };
                    devices.len()
                ]);
            }
            Some(fault) => {
                return Ok(vec![
                    Compilation {
                        result: Err(Failure { side: None, fault }),
                        stderr: output.stderr
                    };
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
        let folder = self.bench.folder()?;
        let [host, device_text] = ["host.ll", "device.ll"].map(|name| folder.path().join(name));
        let mut stderr = String::new();
        let sides = [Side::Host]
            .into_iter()
            .chain(self.job.offloads().then_some(Side::Device));
        for side in sides {
            // Made only when its turn comes, since a watch expects each of its commands to run.
            let mut command = match side {
                Side::Host => self.command("host-ir", &[device], &host),
                Side::Device => self.command("device-ir", &[device], &device_text),
            };
            if side == Side::Device {
                command.arg("--host-ir").arg(&host);
            }
            let output = self.bench.run(&mut command)?;
            stderr += &output.stderr;
            if let Some(fault) = fault(self.toolchain, &output)? {
                return Ok(Compilation {
                    result: Err(Failure {
                        side: Some(side),
                        fault,
                    }),
                    stderr,
                });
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
