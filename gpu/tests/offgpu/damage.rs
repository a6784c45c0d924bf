//! What offgpu cannot read or does not simulate is refused, with the cause.

use crate::support::{Folder, Ran};

fn kernel(body: &str) -> String {
    format!(
        ".version 7.0\n.target sm_70\n.address_size 64\n.entry kernel() {{\n.reg .b32 %r<2>;\n{body}\n}}\n"
    )
}

fn assemble(folder: &Folder, ptx: impl AsRef<[u8]>) -> Ran {
    folder.write("x.s", ptx);
    Ran::of(&mut folder.command("ptxas --gpu-name sm_70 -c x.s -o x.o"))
}

#[test]
fn faulty_ptx_is_refused_with_its_line() {
    let folder = Folder::new();
    for (body, message) in [
        ("pmevent 1;", "does not simulate the instruction `pmevent`"),
        (
            "vmin.u32.u32.u32 %r0, %r1, %r1;",
            "does not simulate the instruction `vmin.u32.u32.u32`",
        ),
        ("add.s32 %r0, %r2, 1;", "`%r2` is not declared"),
        ("add.s32 %r0, %r1;", "it has the wrong number of operands"),
        ("bra nowhere;", "there is no label `nowhere`"),
        ("mov.b32 %r0, 0x;", "expected a number"),
        ("/* ret;", "this comment is not closed"),
        (".reg .b32 %many<9999999>;", "past the limit"),
    ] {
        assemble(&folder, kernel(body))
            .fails()
            .says("x.s: line 6: ")
            .says(message);
    }
    assemble(&folder, b"\x7fELF\xff\0").fails().says("x.s");
    assemble(&folder, kernel(&"{".repeat(100_000)))
        .fails()
        .says("the end of the file");
}

#[test]
fn ptx_may_have_a_byte_order_mark_and_crlf() {
    let ptx = format!("\u{feff}{}", kernel("ret; // done").replace('\n', "\r\n"));
    assemble(&Folder::new(), ptx).exits(0).is_silent();
}

#[test]
fn a_damaged_image_is_refused_by_the_link() {
    let folder = Folder::new();
    assemble(&folder, kernel("ret;")).exits(0);
    let image = folder.read("x.o");
    for length in [0, 10, 64, image.len() / 2, image.len() - 1] {
        folder.write("cut.o", &image[..length]);
        Ran::of(&mut folder.command("nvlink -arch sm_70 cut.o -o y"))
            .fails()
            .says("cut.o: the image is damaged");
    }
}

#[test]
fn a_damaged_image_is_refused_when_it_is_loaded() {
    let folder = Folder::built("shared_local.c", "");
    let mut program = folder.read("x");
    let at = memchr::memmem::find(&program, b"ret;").unwrap();
    program[at] = b'R';
    folder.write("x", program);
    folder
        .run("./x")
        .fails()
        .says("its PTX does not match its checksum");
}

#[test]
fn a_driver_call_that_is_not_simulated_is_named() {
    let folder = Folder::new();
    folder.write(
        "x.c",
        "#include <dlfcn.h>\nint main(void) {\n\
   return ((int (*)(void))dlsym(dlopen(\"libcuda.so\", RTLD_NOW), \"cuMemMap\"))() == 0;\n}",
    );
    folder.run("clang-22 -w x.c -o x").exits(0);
    folder
        .run("./x")
        .exits(1)
        .says("offgpu does not simulate the driver call `cuMemMap`");
}
