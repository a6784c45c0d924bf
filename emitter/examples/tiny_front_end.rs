//! Drives the entry layer from a front end for a two-statement language, and prints the host's
//! module and a GPU's: `cargo run -p offemit --example tiny_front_end`.

use std::error::Error;

use offemit::{
    entries::{self, Config, FileId, Manager, Mode, Profile, RegionKey, VariableKind},
    ir::{Function, Global, Linkage, Module},
};

/// `let` defines a variable on both sides. `set` assigns to one in a target region.
const SOURCE: &str = "\
let answer 0
set answer 42";

/// A real front end asks [`FileId::of`].
const FILE: FileId = FileId {
    device: 1,
    inode: 2,
};

/// One pass over the source. The same code serves both sides.
fn compile(mut manager: Manager, triple: &str) -> Result<Module, Box<dyn Error>> {
    let mut module = Module {
        triple: triple.into(),
        ..Module::default()
    };
    for (statement, line) in SOURCE.lines().zip(1..) {
        match statement.split(' ').collect::<Vec<_>>()[..] {
            ["let", name, value] => {
                module.globals.insert(
                    name.into(),
                    Global::variable(Linkage::External, "i32", value),
                );
                entries::declare_variable(&mut manager, &mut module, name, VariableKind::To, FILE);
            }
            ["set", name, value] => {
                let key = manager.next_key(RegionKey::new("main", FILE, line));
                if manager.config().is_device() && !manager.expects_region(&key) {
                    continue;
                }
                let body = vec![format!("store i32 {value}, ptr @{name}"), "ret void".into()];
                module.functions.insert(
                    key.entry_name(),
                    Function::procedure(Linkage::Internal, "", body),
                );
                entries::declare_region(&mut manager, &mut module, key);
            }
            _ => return Err(format!("line {line} is no statement").into()),
        }
    }
    let profile = manager.config().profile;
    entries::emit(
        &manager,
        &mut module,
        Box::new(move |kind, key| eprintln!("error: {}", kind.message(&key, profile))),
    );
    Ok(module)
}

fn both_sides() -> Result<[Module; 2], Box<dyn Error>> {
    let host = compile(
        Manager::new(Config::new(Profile::Abi22, Mode::Host)),
        "x86_64-pc-linux-gnu",
    )?;
    let expected = Manager::load(Config::new(Profile::Abi22, Mode::GpuDevice), &host)?;
    Ok([host, compile(expected, "nvptx64-nvidia-cuda")?])
}

fn main() -> Result<(), Box<dyn Error>> {
    let [host, device] = both_sides()?;
    println!("; The host\n{host}\n; The device\n{device}");
    Ok(())
}

#[test]
fn the_sides_meet_by_name() {
    let [host, device] = both_sides().unwrap();
    assert!(host.has_symbol(".offloading.entry.__omp_offloading_1_2_main_l2"));
    assert_eq!(
        device.functions["__omp_offloading_1_2_main_l2"].result,
        "ptx_kernel void"
    );
}
