//! Parquet, against arrow-rs and the public conformance files.

#[path = "../common/mod.rs"]
mod common;

mod conformance;
mod queries;
mod reading;
mod parts;
mod support;
mod thrift;
mod tables;
mod writing;
