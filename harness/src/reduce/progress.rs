//! Shows how far a file has shrunk, while another process works on it.

use std::{
    fs,
    path::Path,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use crate::{engine::Meter, report::console};

const REFRESH: Duration = Duration::from_millis(500);
/// A line says the file's size each time that it has fallen to this share of the size last said.
const SAID_AT_PERCENT: usize = 75;

/// White space is not counted, since C-Vise moves it about.
pub(super) fn bytes_of_code(text: &str) -> usize {
    text.split_whitespace().map(str::len).sum()
}

pub(super) fn showing<T>(file: &Path, work: impl FnOnce() -> T) -> T {
    let measure =
        || fs::read(file).map_or(0, |text| bytes_of_code(&String::from_utf8_lossy(&text)));
    let start = measure();
    let (finished, waiting) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let meter = Meter::new(Some(start as u64), "bytes of code removed");
            let mut size = start;
            let mut said = start;
            let mut last_measured = start;
            while waiting.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                let measured = measure();
                // One look may catch the file half written.
                let is_settled = measured == last_measured && measured > 0;
                last_measured = measured;
                let removed = if is_settled {
                    size.saturating_sub(measured)
                } else {
                    0
                };
                size -= removed;
                meter.describe(&format!("bytes of code removed; {size} are left"));
                meter.advance(removed as u64);
                if size < said && size * 100 <= said * SAID_AT_PERCENT {
                    said = size;
                    meter.suspend(|| {
                        console::say(&format!("the file now has {size} bytes of code"))
                    });
                }
            }
        });
        let result = work();
        drop(finished);
        result
    })
}
