//! Zstandard.

use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{CCtx, DCtx, InBuffer, OutBuffer, compress_bound, get_error_name, is_error_kind};

use super::scratch::Output;
use super::{Codec, Inflater, cannot_compress, check_length, damaged, too_long};
use crate::error::{Error, Result, err};

/// A context that failed is dropped rather than trusted again.
#[derive(Default)]
pub(super) struct Context {
    compressor: Option<CCtx<'static>>,
    decompressor: Option<DCtx<'static>>,
}

impl Context {
    pub fn compress(&mut self, level: i32, data: &[u8], output: &mut Output) -> Result<()> {
        let compressor = get_or_create(&mut self.compressor, CCtx::try_create)?;
        let result = output.fill(compress_bound(data.len()), |room| {
            compressor.compress(room, data, level).map_err(|code| cannot_compress(Codec::ZSTD, get_error_name(code)))
        });
        result.inspect_err(|_| self.compressor = None)
    }

    /// Takes any number of frames, with or without their sizes.
    pub fn decompress(&mut self, data: &[u8], out: &mut [u8]) -> Result<()> {
        let result = get_or_create(&mut self.decompressor, DCtx::try_create)?.decompress(out, data);
        match result.inspect_err(|_| self.decompressor = None) {
            Ok(len) => check_length(Codec::ZSTD, len, out.len()),
            Err(code) if is_error_kind(code, ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall) => {
                Err(too_long(Codec::ZSTD, out.len()))
            }
            Err(code) => Err(damaged(Codec::ZSTD, get_error_name(code))),
        }
    }
}

/// Inflates any number of frames, a piece at a time.
pub(super) struct Frames {
    context: DCtx<'static>,
    is_between_frames: bool,
}

impl Frames {
    pub fn new() -> Option<Self> {
        Some(Self { context: DCtx::try_create()?, is_between_frames: false })
    }
}

impl Inflater for Frames {
    fn inflate(&mut self, input: &[u8], out: &mut [u8]) -> Option<(usize, usize)> {
        if input.is_empty() && self.is_between_frames {
            return None;
        }
        let (mut input, mut out) = (InBuffer::around(input), OutBuffer::around(out));
        let wanted = self.context.decompress_stream(&mut out, &mut input);
        self.is_between_frames = wanted == Ok(0);
        wanted.ok().map(|_| (input.pos(), out.pos()))
    }

    fn is_at_end(&self) -> bool {
        self.is_between_frames
    }
}

fn get_or_create<T>(slot: &mut Option<T>, create: fn() -> Option<T>) -> Result<&mut T> {
    if slot.is_none() {
        *slot = create();
    }
    slot.as_mut().ok_or_else(out_of_memory)
}

fn out_of_memory() -> Error {
    err!(Limit, "out of memory for a ZSTD context")
}
