//! Snappy, in its raw format.

use snap::raw::{Decoder, Encoder, decompress_len, max_compress_len};

use super::scratch::Output;
use super::{Codec, cannot_compress, check_length, damaged};
use crate::error::Result;

/// Boxed, since an encoder holds a hash table inline.
#[derive(Default)]
pub(super) struct Context(Option<Box<Encoder>>);

impl Context {
    pub fn compress(&mut self, data: &[u8], output: &mut Output) -> Result<()> {
        let encoder = self.0.get_or_insert_with(|| Box::new(Encoder::new()));
        output.fill(max_compress_len(data.len()), |room| {
            encoder.compress(data, room).map_err(|why| cannot_compress(Codec::SNAPPY, why))
        })
    }
}

pub(super) fn decompress(data: &[u8], out: &mut [u8]) -> Result<()> {
    let damaged = |why| damaged(Codec::SNAPPY, why);
    check_length(Codec::SNAPPY, decompress_len(data).map_err(damaged)?, out.len())?;
    Decoder::new().decompress(data, out).map(drop).map_err(damaged)
}
