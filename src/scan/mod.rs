//! Many Parquet files as one table.
//!
//! ```
//! use herringbone::filter::col;
//! use herringbone::parquet::{ParquetWriter, Query};
//! use herringbone::scan::Dataset;
//! use herringbone::{Array, RecordBatch};
//!
//! let folder = tempfile::tempdir()?;
//! for year in [2023, 2024] {
//!     let batch = RecordBatch::from_columns([("rain", Array::from_vec(vec![0.5, 12.0]))])?;
//!     let path = folder.path().join(format!("year={year}"));
//!     std::fs::create_dir(&path)?;
//!     let mut writer = ParquetWriter::new(std::fs::File::create(path.join("0.parquet"))?, batch.schema())?;
//!     writer.write(&batch)?;
//!     writer.finish()?;
//! }
//!
//! let dataset = Dataset::open(folder.path())?;
//! let wet = dataset.read(&Query::new().filter(col("year").eq(2024).and(col("rain").gt(1))))?;
//! assert_eq!((wet.num_rows(), dataset.stats().files_skipped), (1, 1));
//! # Ok::<(), herringbone::Error>(())
//! ```

mod batches;
mod dataset;
mod list;
mod merge;
mod options;
mod partition;
mod plan;
mod split;
mod widen;

pub use batches::Scan;
pub use dataset::Dataset;
pub use options::ScanOptions;
pub use split::Split;
#[doc(hidden)]
pub use {list::expand, list::natural_order, merge::merge_schemas, widen::conform};
