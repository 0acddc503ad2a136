//! The C data and C stream interfaces, against arrow-rs and against structs made by hand.
#![allow(unsafe_code)]

#[path = "../common/mod.rs"]
mod common;

mod by_hand;
mod round_trip;
mod streams;
