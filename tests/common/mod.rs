//! Helpers that several test binaries share. Each uses only some of them.
#![allow(dead_code)]

pub mod convert;
pub mod corpus;
pub mod random;
pub mod value;
