//! The rules of the entry layer, one by one, in all three profiles.

use std::sync::mpsc;

use super::*;
use crate::ir::{Function, Global, Linkage, Module, Visibility};

const FILE: FileId = FileId {
    device: 1,
    inode: 2,
};
const KERNEL: &str = "__omp_offloading_1_2_parent_l4";

fn key() -> RegionKey {
    RegionKey::new("parent", FILE, 4)
}

fn manager(profile: Profile, mode: Mode) -> Manager {
    Manager::new(Config::new(profile, mode))
}

fn some(name: &str) -> Option<String> {
    Some(name.into())
}

/// A module that defines these functions, and these variables of type `i32`.
fn module(functions: &[&str], variables: &[(&str, Linkage)]) -> Module {
    let mut module = Module::default();
    for &name in functions {
        module.functions.insert(
            name.into(),
            Function::procedure(Linkage::Internal, "", vec!["ret void".into()]),
        );
    }
    for &(name, linkage) in variables {
        module
            .globals
            .insert(name.into(), Global::variable(linkage, "i32", "0"));
    }
    module
}

/// The module's text and the errors, after emission.
fn emitted(manager: &Manager, mut module: Module) -> (String, Vec<(ErrorKind, RegionKey)>) {
    let (sender, errors) = mpsc::channel();
    emit(
        manager,
        &mut module,
        Box::new(move |kind, key| sender.send((kind, key)).unwrap()),
    );
    (module.to_string(), errors.try_iter().collect())
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[test]
fn a_key_names_its_kernel_and_orders_by_parent_first() {
    assert_eq!(key().entry_name(), KERNEL);
    let wide = RegionKey {
        count: 1,
        ..RegionKey::new(
            "f",
            FileId {
                device: 0xfe00,
                inode: 0xab,
            },
            16,
        )
    };
    assert_eq!(wide.entry_name(), "__omp_offloading_fe00_ab_f_l16_1");
    assert!(RegionKey::default() < wide && wide < key());
}

#[test]
fn a_device_fills_only_what_the_host_listed() {
    let mut device = manager(Profile::Original, Mode::CpuDevice);
    device.initialize_region(key(), Order(0));
    device.initialize_variable("gvar", VariableKind::To, Order(1));
    device.initialize_variable("gvar", VariableKind::Link, Order(7));
    assert_eq!(device.size(), 3);
    assert!(device.expects_region(&key()));

    device.register_region(key(), some(KERNEL), some(KERNEL), RegionKind::Target);
    device.register_variable("gvar", None, 8, VariableKind::To);
    device.register_region(
        RegionKey::default(),
        some("other"),
        some("other"),
        RegionKind::Target,
    );
    device.register_variable("other", some("other"), 4, VariableKind::To);
    assert!(device.has_region(&key()) && !device.expects_region(&key()));
    assert!(!device.has_region(&RegionKey::default()) && !device.has_variable("other"));
    let expected = Variable {
        order: Order(1),
        kind: VariableKind::To,
        address: None,
        size: 8,
    };
    assert_eq!(
        device.variables().collect::<Vec<_>>(),
        [("gvar", &expected)]
    );
}

#[test]
fn on_the_host_the_first_registration_wins_and_one_counter_numbers_all() {
    let mut host = manager(Profile::Original, Mode::Host);
    host.register_variable("v", some("first"), 0, VariableKind::To);
    for address in ["first", "second"] {
        let key = host.next_key(key());
        host.register_region(key, some(address), some("id"), RegionKind::Target);
    }
    host.register_variable("v", some("second"), 4, VariableKind::To);
    host.register_variable("v", some("third"), 8, VariableKind::To);
    let (_, region) = host.regions().next().unwrap();
    let (_, variable) = host.variables().next().unwrap();
    assert_eq!(
        (host.size(), region.order, &region.address),
        (2, Order(1), &some("first"))
    );
    assert_eq!(
        (variable.order, &variable.address, variable.size),
        (Order(0), &some("first"), 4)
    );
}

#[test]
fn later_profiles_count_the_regions_of_one_line() {
    let mut host = manager(Profile::Abi16, Mode::Host);
    assert_eq!(
        [host.next_key(key()).count, host.next_key(key()).count],
        [0, 1]
    );
}

#[test]
#[should_panic(expected = "unfilled region")]
fn an_unfilled_key_on_the_host_is_an_internal_error() {
    let mut host = manager(Profile::Original, Mode::Host);
    host.initialize_region(key(), Order(0));
    host.register_region(key(), some(KERNEL), some("id"), RegionKind::Target);
}

fn host_module(profile: Profile) -> String {
    let mut host = manager(profile, Mode::Host);
    let mut module = module(&[KERNEL], &[("v", Linkage::External)]);
    declare_variable(&mut host, &mut module, "v", VariableKind::To, FILE);
    declare_region(&mut host, &mut module, key());
    emitted(&host, module).0
}

#[test]
fn each_profile_has_its_rows_and_records() {
    let id = format!("@.{KERNEL}.region_id");
    assert_has(
        &host_module(Profile::Original),
        &[
            "!0 = !{i32 0, i32 1, i32 2, !\"parent\", i32 4, i32 1}\n!1 = !{i32 1, !\"v\", i32 0, i32 0}",
            &format!("{id} = weak constant i8 0"),
            "@.omp_offloading.entry_name = internal unnamed_addr constant [2 x i8] c\"v\\00\"",
            "@.omp_offloading.entry.v = weak constant %struct.__tgt_offload_entry { ptr @v, ptr @.omp_offloading.entry_name, \
         i64 4, i32 0, i32 0 }, section \"omp_offloading_entries\", align 1",
        ],
    );
    assert_has(
        &host_module(Profile::Abi16),
        &[
            "!\"parent\", i32 4, i32 0, i32 1}",
            "@__tgt_register_requires(i64 1)",
        ],
    );
    assert_has(
        &host_module(Profile::Abi22),
        &[
            &format!("{{ i64 0, i16 1, i16 1, i32 0, ptr {id},"),
            "\"llvm_offload_entries\", align 8",
        ],
    );
}

#[test]
fn a_device_loads_the_rows_of_any_profile() {
    for profile in [Profile::Original, Profile::Abi22] {
        let device = Manager::load(
            Config::new(profile, Mode::GpuDevice),
            &host_module(profile).parse().unwrap(),
        )
        .unwrap();
        assert!(device.expects_region(&key()) && device.has_variable("v") && device.size() == 2);
    }
}

#[test]
fn a_hole_or_an_unknown_row_is_refused() {
    let load = |from: &str, to: &str| {
        let host = host_module(Profile::Original)
            .replace(from, to)
            .parse()
            .unwrap();
        Manager::load(Config::new(Profile::Original, Mode::CpuDevice), &host).unwrap_err()
    };
    assert_eq!(load("i32 4, i32 1}", "i32 4, i32 2}"), InfoError::Hole(1));
    assert!(matches!(load("!{i32 1, ", "!{i32 2, "), InfoError::Row(_)));
}

#[test]
fn an_empty_manager_and_simd_only_mode_write_nothing() {
    let plain = module(&[KERNEL], &[("v", Linkage::External)]);
    assert_eq!(
        emitted(&manager(Profile::Abi16, Mode::Host), plain.clone()).0,
        plain.to_string()
    );
    let (mut simd, mut module) = (manager(Profile::Abi16, Mode::SimdOnly), plain.clone());
    declare_region(&mut simd, &mut module, key());
    declare_variable(&mut simd, &mut module, "v", VariableKind::Link, FILE);
    declare_initializer(
        &mut simd,
        &mut module,
        &key(),
        RegionKind::Constructor,
        |_, _| {},
    );
    assert_eq!(emitted(&simd, module).0, plain.to_string());
}

#[test]
fn a_missing_kernel_is_an_error_only_if_its_parent_is_there() {
    let mut device = manager(Profile::Original, Mode::CpuDevice);
    device.initialize_region(key(), Order(0));
    let (text, errors) = emitted(&device, Module::default());
    assert!(errors.is_empty() && text.contains("!\"parent\"") && !text.contains("entry"));
    assert_eq!(
        emitted(&device, module(&["parent"], &[])).1,
        [(ErrorKind::TargetRegion, key())]
    );
}

#[test]
fn errors_come_in_table_order_and_do_not_stop_the_walk() {
    let mut host = manager(Profile::Original, Mode::Host);
    host.register_variable("z", None, 4, VariableKind::To);
    host.register_variable("link", None, 8, VariableKind::Link);
    host.register_variable("a", some("a"), 4, VariableKind::To);
    let (text, errors) = emitted(&host, module(&[], &[("a", Linkage::External)]));
    let named = RegionKey::new("z", FileId::default(), 0);
    assert_eq!(
        errors,
        [
            (ErrorKind::DeclareTarget, named.clone()),
            (ErrorKind::Link, RegionKey::default())
        ]
    );
    assert_has(&text, &["@.omp_offloading.entry.a ="]);
    assert_eq!(
        ErrorKind::DeclareTarget.message(&named, Profile::Abi16),
        "Offloading entry for declare target variable z is incorrect: the address is invalid."
    );
}

#[test]
fn declared_local_and_hidden_variables_have_a_row_and_no_record() {
    let mut host = manager(Profile::Original, Mode::Host);
    let mut module = module(
        &[],
        &[
            ("declared", Linkage::External),
            ("local", Linkage::Internal),
            ("hidden", Linkage::External),
        ],
    );
    module.globals["declared"].initializer = None;
    module.globals["hidden"].visibility = Visibility::Hidden;
    for name in ["declared", "local", "hidden"] {
        declare_variable(&mut host, &mut module, name, VariableKind::To, FILE);
    }
    let (text, errors) = emitted(&host, module);
    assert_has(&text, &["!\"declared\"", "!\"local\"", "!\"hidden\""]);
    assert!(errors.is_empty() && !text.contains("__tgt_offload_entry"));
}

#[test]
fn a_device_never_hides_a_variable_and_keeps_a_static_alive() {
    for (profile, visibility) in [
        (Profile::Original, ""),
        (Profile::Abi16, "protected "),
        (Profile::Abi22, "protected "),
    ] {
        let mut device = manager(profile, Mode::CpuDevice);
        let mut module = module(
            &[],
            &[("member", Linkage::WeakOdr), ("local", Linkage::Internal)],
        );
        module.globals["member"].visibility = Visibility::Hidden;
        for (name, order) in [("member", 0), ("local", 1)] {
            device.initialize_variable(name, VariableKind::To, Order(order));
            declare_variable(&mut device, &mut module, name, VariableKind::To, FILE);
        }
        assert_has(
            &emitted(&device, module).0,
            &[
                &format!("@member = weak_odr {visibility}global i32 0"),
                "offloading.entry.member =",
                "@.local.ref = internal constant ptr @local",
                "@llvm.compiler.used = appending global [1 x ptr] [ptr @.local.ref]",
            ],
        );
    }
}

#[test]
fn link_and_shared_memory_go_through_a_pointer_that_only_the_host_fills() {
    for (kind, unified_shared_memory) in [(VariableKind::Link, false), (VariableKind::To, true)] {
        let config = |mode| Config {
            unified_shared_memory,
            ..Config::new(Profile::Original, mode)
        };
        let side = |mut manager: Manager| {
            let mut module = module(&[], &[("v", Linkage::External), ("s", Linkage::Internal)]);
            for name in ["v", "s"] {
                declare_variable(&mut manager, &mut module, name, kind, FILE);
            }
            let (text, errors) = emitted(&manager, module);
            assert_eq!(errors, []);
            text
        };
        let host = side(Manager::new(config(Mode::Host)));
        assert_has(
            &host,
            &[
                "@v_decl_tgt_ref_ptr = weak global ptr @v",
                "entry.s_2_decl_tgt_ref_ptr =",
                &format!("i64 8, i32 {}, i32 0", kind as u32),
            ],
        );
        let device = side(Manager::load(config(Mode::CpuDevice), &host.parse().unwrap()).unwrap());
        assert!(
            device.contains("@v_decl_tgt_ref_ptr = weak global ptr null")
                && !device.contains("__tgt_offload_entry")
        );
    }
}

#[test]
fn a_gpu_marks_kernels_and_has_no_table() {
    for (profile, marking) in [
        (
            Profile::Original,
            "!{ptr @__omp_offloading_1_2_parent_l4, !\"kernel\", i32 1}",
        ),
        (Profile::Abi22, "ptx_kernel void"),
    ] {
        let mut device = Manager::load(
            Config::new(profile, Mode::GpuDevice),
            &host_module(profile).parse().unwrap(),
        )
        .unwrap();
        let mut module = module(&[KERNEL], &[("v", Linkage::External)]);
        declare_variable(&mut device, &mut module, "v", VariableKind::To, FILE);
        assert_eq!(
            declare_region(&mut device, &mut module, key()),
            some(KERNEL)
        );
        let (text, _) = emitted(&device, module);
        assert_has(&text, &[marking, "attributes #0 = { \"kernel\" }"]);
        assert!(!text.contains("__tgt_offload_entry"));
    }
}

#[test]
fn a_constructor_and_a_destructor_are_regions_once_each() {
    let (mut host, mut module) = (manager(Profile::Original, Mode::Host), Module::default());
    for kind in [
        RegionKind::Constructor,
        RegionKind::Destructor,
        RegionKind::Constructor,
    ] {
        declare_initializer(
            &mut host,
            &mut module,
            &RegionKey::new("box", FILE, 3),
            kind,
            |_, _| {},
        );
    }
    assert_eq!(host.size(), 2);
    assert_has(
        &emitted(&host, module).0,
        &[
            "@__omp_offloading_1_2_box_l3_ctor = private constant i8 0",
            "!\"__omp_offloading_1_2_box_l3_ctor\", i32 3, i32 0}",
            "i64 0, i32 2, i32 0 }",
            "i64 0, i32 4, i32 0 }",
        ],
    );
}

#[test]
fn without_a_fallback_a_byte_stands_in_as_the_address() {
    let (mut host, mut module) = (manager(Profile::Original, Mode::Host), Module::default());
    declare_region(&mut host, &mut module, key());
    assert_has(
        &emitted(&host, module).0,
        &[
            &format!("@{KERNEL} = internal constant i8 0"),
            &format!("entry.{KERNEL} ="),
        ],
    );
}
