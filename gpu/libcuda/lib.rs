//! Stands in for NVIDIA's `libcuda.so`, and tells offgpu what else the program does.
//!
//! It forwards each driver call to the offgpu process, and reads and writes the program's memory
//! when offgpu asks. Device memory is therefore in another process, and so is every check. It is
//! preloaded, so that it also sees the program's constructs, tasks, allocations and children.

mod access;
mod buffers;
mod connection;
mod constructs;
mod driver;
mod ending;
mod environment;
mod gomp;
mod heap;
#[path = "../pass/hook.rs"]
mod hook;
mod log;
mod notes;
mod pace;
mod protocol;
mod stack;
mod survey;
mod system;
mod tasks;
mod watch;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    environment::remember();
    ending::catch_exit();
    if !system::find(system::RTLD_DEFAULT, c"__kmpc_fork_call").is_null() {
        notes::send_apart(protocol::Note::Start {});
    }
}
