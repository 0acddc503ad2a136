//! Writes a Parquet file and reads it back, with arrow-rs.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use parquet::arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReaderBuilder};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let batch = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![1, 2, 3])) as ArrayRef)])?;
    let mut writer = ArrowWriter::try_new(File::create("minimal.parquet")?, batch.schema(), None)?;
    writer.write(&batch)?;
    writer.close()?;
    for batch in ParquetRecordBatchReaderBuilder::try_new(File::open("minimal.parquet")?)?.build()? {
        println!("{} rows", batch?.num_rows());
    }
    Ok(())
}
