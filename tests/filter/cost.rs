//! What a selective read fetches, counted at the source.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use herringbone::filter::col;
use herringbone::parquet::{ParquetWriter, Query};
use herringbone::{Array, Buffer, Input, RecordBatch, Result, Source};

use crate::open;

/// A remote file that notes the ranges of each request.
#[derive(Clone)]
pub struct Counted {
    bytes: Buffer,
    requests: Arc<Mutex<Vec<Vec<Range<u64>>>>>,
}

impl Counted {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), requests: Arc::default() }
    }

    pub fn input(&self) -> Input {
        Input::from_source(self.clone()).unwrap()
    }

    /// The ranges asked for since the last call, and their share of the file.
    fn take(&self) -> (usize, f64) {
        let ranges = std::mem::take(&mut *self.requests.lock().unwrap()).concat();
        let bytes: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        (ranges.len(), bytes as f64 / self.bytes.len() as f64)
    }
}

impl Source for Counted {
    fn size(&self) -> Result<u64> {
        Ok(self.bytes.len() as u64)
    }

    fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Buffer>> {
        self.requests.lock().unwrap().push(ranges.to_vec());
        Ok(ranges.iter().map(|range| self.bytes.slice(range.start as usize..range.end as usize)).collect())
    }
}

/// A sorted `key` and random columns `c1`, `c2` and so on, written with the default settings.
fn keyed(rows: u64, columns: u64) -> (RecordBatch, Counted) {
    let mut rng = fastrand::Rng::with_seed(1);
    let key = ("key".to_owned(), Array::from_vec((0..rows).map(|row| row * 3).collect()));
    let others = (1..columns).map(|i| (format!("c{i}"), Array::from_vec((0..rows).map(|_| rng.u64(..)).collect())));
    let batch = RecordBatch::from_columns([key].into_iter().chain(others)).unwrap();
    let mut writer = ParquetWriter::new(Vec::new(), batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    (batch, Counted::new(writer.finish().unwrap()))
}

#[test]
fn one_row_in_four_million_fetches_under_three_percent() {
    let (batch, file) = keyed(4_000_000, 3);
    let by_key = |row: u64| (Query::new().filter(col("key").eq(row * 3)), row as usize..row as usize + 1);
    let by_place = [(Query::new().row_indices([900_000]), 900_000..900_001), (Query::new().limit(10), 0..10)];
    for (query, rows) in [0, 2_345_678, 3_999_999].map(by_key).into_iter().chain(by_place) {
        let found = open(file.input()).read(&query).unwrap().to_batch().unwrap();
        assert_eq!(found.columns(), batch.slice(rows).unwrap().columns());
        let (_, share) = file.take();
        assert!(share < 0.03, "{query:?} fetched {share} of the file");
    }
}

#[test]
fn two_columns_take_at_most_four_requests() {
    let (batch, file) = keyed(200_000, 8);
    let reader = open(file.input());
    assert_eq!(reader.metadata().num_row_groups(), 1);
    let table = reader.read(&Query::new().columns(["c2", "c6"])).unwrap();
    assert_eq!(table.column("c6").unwrap().values::<u64>(), batch.column("c6").unwrap().values());
    let (ranges, share) = file.take();
    // Asking for the size is a request too.
    assert!(ranges < 4 && share < 0.35, "{ranges} ranges, {share} of the file");
}
