//! What a file says about itself, typed and decoded on demand.

mod bloom;
mod chunk;
mod file;
mod footer;
mod page_index;
mod statistics;

pub(crate) use bloom::BloomFilter;
pub use chunk::{ColumnChunkMetadata, SizeStatistics};
pub use file::{FileMetadata, RowGroupMetadata, SortingColumn};
pub use page_index::{ColumnIndex, OffsetIndex, PageLocation};
pub use statistics::Statistics;
