//! Reading: from a query, through row groups, columns and pages, to batches.

mod assemble;
mod batches;
mod chunk;
mod decode;
mod dictionary;
mod file;
mod headers;
mod leaf;
mod options;
mod page;
mod pages;
mod pick;
mod prefetch;
mod projection;
mod prune;
mod query;
mod reader;
mod shape;
mod staged;
mod stats;
mod streamed;
mod values;
mod verify;
mod worker;

pub use batches::Batches;
pub use headers::PageSummary;
pub use options::ReadOptions;
pub(crate) use pick::Pick;
pub use query::Query;
pub use reader::ParquetReader;
pub(crate) use stats::Counters;
pub use stats::ScanStats;
