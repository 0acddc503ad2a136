//! The Arrow IPC readers, on files and streams.
#![no_main]

use herringbone_fuzz::kit::samples;
use herringbone_fuzz::{plant, sample_files, trial};

libfuzzer_sys::fuzz_target!(init: plant("ipc", sample_files(samples::ipc)), |data: &[u8]| {
    if let Some(mut trial) = trial(data) {
        trial.as_ipc();
    }
});
