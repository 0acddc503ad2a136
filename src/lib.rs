//! Apache Parquet, Arrow IPC and JSONL, written from scratch.

#[cfg(target_endian = "big")]
compile_error!("herringbone needs a little-endian target");

mod error;
mod limits;

mod buffer;

mod json;
mod kernel;
mod media;

mod schema;

mod array;

pub mod codec;
mod value;

mod exec;
mod io;

pub mod ffi;
pub mod filter;

pub mod ipc;
pub mod jsonl;
pub mod parquet;

pub mod scan;

pub use array::{Array, BatchReader, Native, RecordBatch, Table};
pub use buffer::{Bitmap, Buffer, release_memory};
pub use error::{Error, ErrorKind, Result};
pub use io::{AtomicFile, Input, IntoInput, Source};
pub use limits::Limits;
pub use schema::{DataType, Field, IntervalUnit, Metadata, Schema, TimeUnit, UnionMode};
pub use value::{DataValue, Feature};

/// What the project's own crates need beyond the public API. Outside the compatibility promise.
#[doc(hidden)]
pub mod internal {
    pub use crate::array::plain_size;
    pub use crate::array::{Data, Integers};
    pub use crate::buffer::BufferMut;
    pub use crate::exec::interruptible;
    pub use crate::schema::resolve_path;
    pub use crate::value::{Builder, Column, Features, Kind, Rules, Scalar, TableBuilder, ValueOptions};
    pub use crate::value::{hub_features, parse::parse_fixed, print::Printer};
}
