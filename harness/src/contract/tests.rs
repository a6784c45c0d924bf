//! Tests of the way from IR text to a contract and to normalized IR.

use proptest::{prelude::*, test_runner::RngSeed};

use super::{Contract, HostCalls};
use crate::ir::{Accidents, FileIds, Locals, Module, Normalizer, Result};

const MODULE: &str = r#"source_filename = "a.c"
target datalayout = "e-p:32:32-i64:32:64-f80:32"
target triple = "i386-pc-linux-gnu"
%pair = type { i8, i64 }
%struct.__tgt_offload_entry = type { i8*, i8*, i32, i32, i32 }
@v = global %pair { i8 1, i64 2 }, align 4
@.__omp_offloading_fe_a1_f_l3.region_id = weak constant i8 0
@.types = private unnamed_addr constant [1 x i64] [i64 35]
@.omp_offloading.entry_name.4 = internal unnamed_addr constant [28 x i8] c"__omp_offloading_fe_a1_f_l3\00"
@.omp_offloading.entry.__omp_offloading_fe_a1_f_l3 = weak constant %struct.__tgt_offload_entry { i8* @.__omp_offloading_fe_a1_f_l3.region_id, i8* getelementptr inbounds ([28 x i8], [28 x i8]* @.omp_offloading.entry_name.4, i32 0, i32 0), i32 0, i32 0, i32 0 }, section "omp_offloading_entries", align 1
define void @f(i32 %n) #0 {
  %sizes = alloca [1 x i64], align 8
  %1 = getelementptr inbounds [1 x i64], [1 x i64]* %sizes, i32 0, i32 0
  store i64 12, i64* %1, align 8 ; a comment with @v
  %2 = call i32 @__tgt_target(i64 -1, i8* @.__omp_offloading_fe_a1_f_l3.region_id, i32 1, i8** null, i8** null, i64* %1, i64* getelementptr inbounds ([1 x i64], [1 x i64]* @.types, i32 0, i32 0))
  ret void
}
declare i32 @__tgt_target(i64, i8*, i32, i8**, i8**, i64*, i64*)
attributes #0 = { nounwind "key"="value" }
!omp_offload.info = !{!0, !1}
!0 = !{i32 0, i32 254, i32 161, !"f", i32 3, i32 1}
!1 = !{i32 1, !"v", i32 0, i32 0}
"#;

/// The contract and the normalized text.
fn digest(text: &str) -> Result<(String, String)> {
    let module = Module::parse(text)?;
    let accidents = Accidents::new(FileIds::collect(None, &[&module])?, []);
    let contract = Contract::decode(
        [Some(&module); 2],
        &mut HostCalls::of(&module)?,
        &accidents,
        true,
    )?;
    Ok((
        contract.facts.to_string(),
        Normalizer::new(&module, &accidents, Locals::Positional).text()?,
    ))
}

#[test]
fn decodes_a_launch_of_release_11_under_its_data_layout() {
    let (contract, _) = digest(MODULE).unwrap();
    for fact in [
        "host launch __omp_offloading_D_F_f_l3 map-types = to+from+param\n",
        "host launch __omp_offloading_D_F_f_l3 sizes = 12\n",
        "host variable v size = 12\n",
        "host variable v initializer = { 0: i8 1, 4: i64 2 }\n",
    ] {
        assert!(contract.contains(fact), "{fact} is not in\n{contract}");
    }
}

#[test]
fn a_contract_counts_regions_on_the_side_that_has_more() {
    let summary = |host: &str, device: Option<&str>| {
        let host = Module::parse(host).unwrap();
        let device = device.map(|text| Module::parse(text).unwrap());
        let accidents = Accidents::new(FileIds::default(), []);
        let contract = Contract::decode(
            [Some(&host), device.as_ref()],
            &mut HostCalls::of(&host).unwrap(),
            &accidents,
            false,
        )
        .unwrap();
        (contract.kernels(), contract.has_offload_code())
    };
    let plain = "define void @f() {\n  ret void\n}\n";
    let kernels = ["f_l3", "f_l4", "v_l1_ctor"].map(|name| {
        plain.replace(
            "void @f",
            &format!("ptx_kernel void @__omp_offloading_fe_a1_{name}"),
        )
    });
    assert_eq!(summary(MODULE, None), (1, true));
    assert_eq!(summary(MODULE, Some(&kernels.concat())), (2, true));
    assert_eq!(summary(MODULE, Some(plain)), (1, true));
    assert_eq!(summary(plain, Some(plain)), (0, true));
    assert_eq!(summary(plain, None), (0, false));
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    assert_eq!(
        digest(&format!("\u{feff}{}", MODULE.replace('\n', "\r\n"))).unwrap(),
        digest(MODULE).unwrap()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_never_panics(at in 0..MODULE.len(), cut in 0..40_usize, filler in r#"[\]\[(){}<>"@%!#,;= \nx0-9é-]{0,6}"#) {
        let damaged = format!("{}{filler}{}", &MODULE[..at], &MODULE[(at + cut).min(MODULE.len())..]);
        if let Err(error) = digest(&damaged) {
            prop_assert!(!error.to_string().is_empty());
        }
    }

    #[test]
    fn accidents_change_nothing(device: u32, file: u32, number in 10..999_u32) {
        let ids = format!("{device:x}_{file:x}");
        let moved = MODULE
            .replace("[28 x i8]", &format!("[{} x i8]", 23 + ids.len()))
            .replace("fe_a1", &ids)
            .replace("i32 254, i32 161", &format!("i32 {}, i32 {}", device as i32, file as i32))
            .replace("entry_name.4", &format!("entry_name.{number}"))
            .replace("#0", &format!("#{number}"))
            .replace("!0", &format!("!{number}"))
            .replace("%sizes", &format!("%{number}"));
        prop_assert_eq!(digest(&moved).unwrap(), digest(MODULE).unwrap());
    }
}
