//! `count`.

use std::io::Write;

use herringbone::Schema;

use crate::args::{Count, Reading};
use crate::display::{Json, Progress};
use crate::failure::Result;
use crate::input::{Reader, Request, Rows, files};

pub fn run(args: &Count, reading: &Reading, out: &mut dyn Write) -> Result<()> {
    let (mut total, mut progress) = (0u64, Progress::new());
    let mut add = |rows: u64| {
        total = total.saturating_add(rows);
        progress.update(total, None);
    };
    if let condition @ Some(_) = args.condition.as_ref() {
        let request = Request { columns: Some(&[]), condition, ..Request::default() };
        for batch in Rows::open(&args.files, request, reading)?.batches {
            add(batch?.num_rows() as u64);
        }
    } else {
        // Each file is counted alone, so they need have nothing in common.
        for mut file in files(&args.files)? {
            match file.open(reading, &|options| options.schema(Schema::default()).columns([""; 0]))? {
                Reader::Parquet(reader) => add(reader.metadata().num_rows()),
                other => other.batches()?.try_for_each(|batch| batch.map(|batch| add(batch.num_rows() as u64)))?,
            }
        }
    }
    drop(progress);
    Ok(writeln!(out, "{}", if args.json { Json::object([("rows", total.into())]) } else { total.into() })?)
}
