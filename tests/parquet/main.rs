//! Parquet, against arrow-rs and the public conformance files.

#[path = "../common/mod.rs"]
mod common;

mod conformance;
mod parts;
mod queries;
mod reading;
mod support;
mod tables;
mod thrift;
mod writing;
