//! No file can crash it, and no failure loses data.

#[path = "../common/mod.rs"]
mod common;

mod kit;
mod reading;
mod verify;
