//! `Array` against arrow-rs.

#[path = "../common/mod.rs"]
mod common;

mod from_buffers;
mod operations;
