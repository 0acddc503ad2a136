//! Writing: from batches, through levels and pages, to row groups and a footer.

mod bounds;
mod chunk;
mod dense;
mod dictionary;
mod encoder;
mod footer;
mod group;
mod intern;
mod levels;
mod options;
mod page;
mod strategy;
mod writer;

pub use options::{ColumnOptions, PageVersion, WriteOptions};
pub use writer::ParquetWriter;
