//! Writes a Parquet file and reads it back, with herringbone.

use std::fs::File;

use herringbone::parquet::{ParquetReader, ParquetWriter, Query};
use herringbone::{Array, RecordBatch};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let batch = RecordBatch::from_columns([("id", Array::from_vec(vec![1i64, 2, 3]))])?;
    let mut writer = ParquetWriter::new(File::create("minimal.parquet")?, batch.schema())?;
    writer.write(&batch)?;
    writer.finish()?;
    for batch in ParquetReader::open("minimal.parquet")?.batches(&Query::new())? {
        println!("{} rows", batch?.num_rows());
    }
    Ok(())
}
