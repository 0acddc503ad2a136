//! Large pages of long values, which the reader takes in pieces.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field};
use fastrand::Rng;
use herringbone::codec::{Codec, CodecSet, CompiledCodecs};
use herringbone::parquet::{Query, ReadOptions};
use herringbone::{ErrorKind, Input};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::common::random::{for_seeds, pick};
use crate::queries::check_random_query;
use crate::support::*;

const ROWS: usize = 60;

/// About 6 MB of values that a codec can do a little with.
fn pictures(rng: &mut Rng, has_repeat: bool) -> TheirBatch {
    let mut values: Vec<_> = (0..ROWS).map(|_| Some(vec![rng.u8(..); rng.usize(80_000..130_000)])).collect();
    values.iter_mut().flatten().for_each(|value| rng.fill(&mut value[500..]));
    (values[7], values[pick(rng, &[20, ROWS - 1])]) = (None, Some(Vec::new()));
    if has_repeat {
        values[30] = values[3].clone();
    }
    let mut column: ArrayRef = Arc::new(BinaryArray::from_iter(values));
    if rng.bool() {
        let (item, lengths) = (Field::new_list_field(DataType::Binary, true), [2, 0, 1].repeat(ROWS / 3));
        column = Arc::new(ListArray::new(item.into(), OffsetBuffer::from_lengths(lengths), column, None));
    }
    TheirBatch::try_from_iter([("image", column)]).unwrap()
}

fn in_one_page(batch: &TheirBatch, compression: Compression, dictionary: bool, version: WriterVersion) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_writer_version(version)
        .set_encoding(parquet::basic::Encoding::PLAIN)
        .set_dictionary_enabled(dictionary)
        .set_dictionary_page_size_limit(1 << 30)
        .set_data_page_size_limit(1 << 30);
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn codecs() -> Vec<Compression> {
    let zstd = CompiledCodecs::supports(Codec::ZSTD).then(|| Compression::ZSTD(Default::default()));
    [Compression::UNCOMPRESSED, Compression::SNAPPY].into_iter().chain(zstd).collect()
}

#[test]
fn any_rows_read_right_in_any_layout() {
    for_seeds(24, |rng| {
        let (has_repeat, version) =
            (rng.u8(..4) == 0, pick(rng, &[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]));
        let batch = pictures(rng, has_repeat);
        let file = in_one_page(&batch, pick(rng, &codecs()), rng.bool(), version);
        let all = their_rows(&[batch]);
        assert!(our_rows(&read(&file).unwrap()) == all);
        (0..2).for_each(|_| check_random_query(rng, &file, &all));
    });
}

#[test]
fn the_first_picture_does_not_cost_the_page() {
    let batch = pictures(&mut Rng::with_seed(1), false);
    for (compression, dictionary) in codecs().into_iter().flat_map(|codec| [(codec, false), (codec, true)]) {
        let file = in_one_page(&batch, compression, dictionary, WriterVersion::PARQUET_1_0);
        let reader = open(file, &ReadOptions::new()).unwrap();
        assert_eq!(reader.read(&Query::new().limit(1)).unwrap().num_rows(), 1);
        assert!(reader.stats().bytes_fetched < 1 << 20, "{compression} {dictionary}: {:?}", reader.stats());
    }
}

#[test]
fn a_page_that_repeats_a_picture_is_opened_once() {
    let batch = pictures(&mut Rng::with_seed(1), true);
    for compression in codecs() {
        let file = in_one_page(&batch, compression, true, WriterVersion::PARQUET_1_0);
        // Threads that share a column each open its page.
        let reader = open(file, &ReadOptions::new().threads(1)).unwrap();
        assert_eq!(reader.read(&Query::new()).unwrap().num_rows(), ROWS);
        assert_eq!(reader.stats().pages_read, 1, "{compression}");
    }
}

/// A remote file's pages are read whole, which makes it the oracle.
#[test]
fn damage_has_the_outcome_that_it_has_in_a_page_read_whole() {
    let batch = pictures(&mut Rng::with_seed(2), false);
    for compression in codecs() {
        let sound = in_one_page(&batch, compression, false, WriterVersion::PARQUET_1_0);
        let mut errors = 0;
        for position in 4..70 {
            let mut file = sound.clone();
            file[position] ^= 0x11;
            let outcome = |input| read(input).map(|table| table.batches().to_vec()).map_err(|error| error.kind());
            let whole = outcome(Input::from_source(Remote(file.clone().into())).unwrap());
            assert!(outcome(Input::from_bytes(file)) == whole, "{compression}, byte {position}");
            errors += usize::from(whole.err() == Some(ErrorKind::Corrupt));
        }
        assert!(errors > 10);
    }
}
