//! The reasons for which a check that applies cannot run.

use std::fmt;

use super::{Check, Device, Ending, Party, Sanitized, Sanitizer, Side, wording::in_pass};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Skip {
    /// No toolchain compiles the file. The text is the gist of the first error.
    Invalid(String),
    /// The toolchain that is audited rejects the file.
    Rejected(Party, Option<Side>),
    /// This toolchain does not read the case's language.
    Language(Party),
    NoOffloadCode,
    /// The unit has target regions, and its build compiles it for the host alone.
    NotOffloaded,
    NoRuntime(Party),
    /// The case is not for its usual device, and the command line names no other device to run it on.
    NotForUsualDevice,
    /// Nothing runs programs on this device, or only a real GPU does.
    NoExecutor(Device),
    /// The machine has no real GPU for this device.
    NoGpu(Device),
    /// offgpu cannot do this, which the program asks for.
    Unsimulated(String),
    NoMain,
    /// A lit test's `REQUIRES` or `UNSUPPORTED` line rules out this toolchain or device.
    UnsupportedTest,
    /// lit cannot read the test.
    UnresolvedTest,
    /// lit passes the test, but none of its commands started a program.
    NothingRun,
    /// An application printed nothing and wrote no file.
    NoOutput,
    NoLaunch,
    /// Both programs end in this way, which is not success.
    BothFail(Ending),
    UnstableOutput,
    UnstableTrace,
    Sanitizer(Sanitizer, Sanitized, Unsanitized),
}

/// Why a sanitizer did not check something.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unsanitized {
    /// The named compiler was not itself built with ASan.
    NotInstrumented(String),
    /// This compiler cannot link programs with ASan.
    NoRuntime(String),
    /// The program runs only on devices that the sanitizer cannot check.
    OtherDevice,
    /// A lit test's own commands run the compiler.
    RunByLit,
    DoesNotBuild,
    DoesNotStart,
    TimedOut,
    /// The named process's log is incomplete.
    Unfinished(String),
}

impl Skip {
    /// The name by which `--allow` accepts this skip.
    pub(super) fn name(&self) -> String {
        let name = match self {
            Self::Invalid(_) | Self::Rejected(..) => "invalid",
            Self::Language(_) => "language",
            Self::NoOffloadCode | Self::NotOffloaded => "offload",
            Self::NoRuntime(_) | Self::NotForUsualDevice | Self::NoExecutor(_) => "run",
            Self::NoGpu(_) => "gpu",
            Self::Unsimulated(_) => "simulator",
            Self::NoMain => "main",
            Self::UnsupportedTest | Self::UnresolvedTest | Self::NothingRun => "lit",
            Self::NoLaunch => "launch",
            Self::BothFail(_) => "status",
            Self::UnstableOutput | Self::NoOutput => "output",
            Self::UnstableTrace => "trace",
            Self::Sanitizer(sanitizer, target, _) => return format!("{sanitizer}-{target}"),
        };
        name.to_owned()
    }

    pub(super) fn check(&self) -> Check {
        match self {
            Self::Invalid(_)
            | Self::Rejected(..)
            | Self::Language(_)
            | Self::NoOffloadCode
            | Self::NotOffloaded => Check::Compile,
            Self::Sanitizer(..) => Check::Sanitize,
            _ => Check::Run,
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(_) => out.write_str("no toolchain compiles the file"),
            Self::Rejected(party, side) => {
                write!(out, "{party} rejects the file{}", in_pass(*side))
            }
            Self::Language(Party { role, toolchain }) => {
                let done = role.map_or("checked", |_| "compared");
                write!(
                    out,
                    "{toolchain} does not read this language, so nothing was {done}"
                )
            }
            Self::NoOffloadCode => {
                out.write_str("no file has any offload code, so nothing was checked")
            }
            Self::NoRuntime(party) => {
                write!(
                    out,
                    "the program was not run: {party} has no offload runtime for this device"
                )
            }
            Self::NotForUsualDevice => out.write_str(
                "the program was not run: without --device, programs run only on the x86_64 device (Fortran on nvptx64)",
            ),
            Self::NoExecutor(device) if device.can_execute() => write!(
                out,
                "the program was not run: no {device} GPU is simulated, so it needs --gpu real"
            ),
            Self::NoExecutor(device) => {
                write!(
                    out,
                    "the program was not run: nothing runs programs on {device}"
                )
            }
            Self::NoGpu(device) => {
                let vendor = if device.is_nvidia() { "NVIDIA" } else { "AMD" };
                write!(
                    out,
                    "the program was not run: this machine has no {vendor} GPU"
                )
            }
            Self::Unsimulated(what) => write!(out, "offgpu cannot run the program: {what}"),
            Self::NoMain => out.write_str("the file has no main function, so nothing was run"),
            Self::NotOffloaded => out.write_str("the unit has target regions that the build does not offload, so they were not checked"),
            Self::UnsupportedTest => out.write_str("the test did not run: lit finds it unsupported here"),
            Self::UnresolvedTest => out.write_str("the test did not run: lit cannot read it"),
            Self::NothingRun => out.write_str("lit passes the test, but it started no program on this device"),
            Self::NoOutput => out.write_str("the application printed nothing and wrote no file, so no result was compared"),
            Self::NoLaunch => {
                out.write_str("neither program launched a kernel, so offloading was not checked")
            }
            Self::BothFail(ending) => {
                write!(
                    out,
                    "both programs {ending}, so their agreement does not show that they work"
                )
            }
            Self::UnstableOutput => out.write_str(
                "the output was not compared: the reference's own changes from run to run",
            ),
            Self::UnstableTrace => out.write_str(
                "the trace was not compared: the reference's own changes from run to run",
            ),
            Self::Sanitizer(sanitizer, target, why) => {
                let tool = sanitizer.tool();
                write!(out, "the {target} was not checked: ")?;
                match why {
                    Unsanitized::NotInstrumented(name) => {
                        write!(out, "{name} was built without ASan")
                    }
                    Unsanitized::NoRuntime(name) => {
                        write!(out, "{name} has no shared ASan runtime")
                    }
                    Unsanitized::OtherDevice => {
                        write!(out, "{tool} checks programs on {} only", sanitizer.device())
                    }
                    Unsanitized::RunByLit => out.write_str("lit runs it, and not offcheck"),
                    Unsanitized::DoesNotBuild => write!(out, "it does not build for {tool}"),
                    Unsanitized::DoesNotStart => write!(out, "it does not start under {tool}"),
                    Unsanitized::TimedOut => {
                        write!(out, "it timed out under {tool}; raise --timeout")
                    }
                    Unsanitized::Unfinished(process) => {
                        write!(out, "{tool} did not see {process} to its end")
                    }
                }
            }
        }
    }
}
