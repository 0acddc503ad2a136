//! Opening a data page: splitting its body into levels and values.

use super::pages::{Pages, RawPage, inflate};
use super::worker::Context;
use crate::buffer::{Buffer, BufferMut};
use crate::codec::Codec;
use crate::error::{Result, ensure, err};
use crate::kernel::pack;
use crate::parquet::encoding::{Decoder, HybridDecoder, bit_width};
use crate::parquet::format::{Encoding, PageType};
use crate::parquet::metadata::FileMetadata;
use crate::parquet::thrift::Reader;

/// A data page that is being decoded.
#[derive(Clone, Debug)]
pub(super) struct DataPage {
    /// The levels not yet decoded.
    pub left: usize,
    pub repetition: HybridDecoder,
    pub definition: HybridDecoder,
    pub values: Decoder,
}

impl DataPage {
    pub fn open(page: &RawPage, pages: &mut Pages, cx: &mut Context<'_>) -> Result<Self> {
        let (stored, size) = (pages.stored(page, cx)?, page.header.uncompressed_page_size as usize);
        let (column, codec) = (cx.column, cx.chunk.codec);
        cx.file.counters.pages_read.add(1);
        let (repetition, definition, values);
        if let Some(v2) = page.header.data_page_v2.filter(|_| page.header.page_type == PageType::DATA_PAGE_V2) {
            // The levels are never compressed, and have no length before them.
            let split = usize::try_from(v2.repetition_levels_byte_length).ok();
            let end = split.zip(usize::try_from(v2.definition_levels_byte_length).ok()).map(|(a, b)| a + b);
            let (split, end) = split
                .zip(end)
                .filter(|&(_, end)| end <= stored.len().min(size))
                .ok_or_else(|| err!(Corrupt, "the levels do not fit their page"))?;
            repetition = HybridDecoder::new(stored.slice(0..split), bit_width(column.max_repetition.into()))?;
            definition = HybridDecoder::new(stored.slice(split..end), bit_width(column.max_definition.into()))?;
            let codec = if v2.is_compressed == Some(false) { Codec::UNCOMPRESSED } else { codec };
            values = inflate(stored.slice(end..stored.len()), codec, size - end, cx)?;
        } else {
            let (mut body, v1) = (inflate(stored, codec, size, cx)?, page.header.data_page);
            let mut levels = |encoding, max| v1_levels(&mut body, encoding, max, page.len, &cx.file.metadata);
            repetition = levels(v1.and_then(|v1| v1.repetition_level_encoding), column.max_repetition)?;
            definition = levels(v1.and_then(|v1| v1.definition_level_encoding), column.max_definition)?;
            values = body;
        }
        Ok(Self {
            left: page.len,
            repetition,
            definition,
            values: Decoder::new(page.encoding, column.physical, column.stored, values)?,
        })
    }
}

/// Takes `count` levels up to `max` off the front of `body`.
fn v1_levels(
    body: &mut Buffer,
    encoding: Option<Encoding>,
    max: u8,
    count: usize,
    file: &FileMetadata,
) -> Result<HybridDecoder> {
    if max == 0 {
        return Ok(HybridDecoder::repeating(0));
    }
    let (width, mut reader) = (bit_width(max.into()), Reader::new(body, 0));
    let decoder = if encoding == Some(Encoding::BIT_PACKED) {
        let bytes = reader.take((count * width).div_ceil(8))?;
        let packed =
            if file.packs_levels_backwards() { body.slice(0..bytes.len()) } else { repack(bytes, width, count)? };
        HybridDecoder::packed(packed, width)
    } else {
        let encoding = encoding.unwrap_or(Encoding::RLE);
        ensure!(encoding == Encoding::RLE, Unsupported, "levels in the encoding {encoding} are not supported");
        let len = u32::from_le_bytes(reader.array()?) as usize;
        reader.take(len).map_err(|_| err!(Corrupt, "the levels do not fit their page"))?;
        HybridDecoder::new(body.slice(4..4 + len), width)?
    };
    *body = body.slice(reader.position()..body.len());
    Ok(decoder)
}

/// The old BIT_PACKED encoding puts the highest bit first. This gives the same levels lowest bit first.
fn repack(bytes: &[u8], width: usize, count: usize) -> Result<Buffer> {
    let (mut levels, mut packed) = (BufferMut::new(), BufferMut::new());
    for (index, level) in levels.append::<u8>(count)?.iter_mut().enumerate() {
        *level =
            (index * width..(index + 1) * width).fold(0, |level, bit| level << 1 | bytes[bit / 8] >> (7 - bit % 8) & 1);
    }
    pack(&levels, width, &mut packed)?;
    Ok(packed.freeze())
}
