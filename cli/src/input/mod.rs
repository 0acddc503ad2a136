//! Reading the files that the arguments name.

mod chain;
mod file;
mod jsonl;
mod projection;
mod rows;

pub use file::{File, Reader, files, is_standard_stream};
pub use rows::{Request, Rows};
