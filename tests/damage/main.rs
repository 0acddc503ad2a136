//! No file can crash it, and no failure loses data.

#[path = "../common/mod.rs"]
mod common;

mod boasts;
mod command;
mod hostile;
mod kit;
mod limits;
mod reading;
mod verify;
mod writing;
