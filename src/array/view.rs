//! The 16-byte views of `Utf8View` and `BinaryView` arrays.

use crate::buffer::Buffer;

/// A length, then either the bytes themselves, or a prefix, a buffer's index and an offset.
pub(crate) type View = [u8; 16];

/// The longest value that a view holds itself.
pub(crate) const INLINE: usize = 12;

fn word(view: &View, index: usize) -> usize {
    u32::from_le_bytes(view.as_chunks().0[index]) as usize
}

/// The length of the value.
#[inline]
pub(crate) fn len(view: &View) -> usize {
    word(view, 0)
}

/// The value, unless the view points outside `data`.
#[inline]
pub(crate) fn bytes<'a>(view: &'a View, data: &'a [Buffer]) -> Option<&'a [u8]> {
    match len(view) {
        len @ ..=INLINE => Some(&view[4..4 + len]),
        len => data.get(word(view, 2))?.get(word(view, 3)..)?.get(..len),
    }
}

/// The view of `value`, which lies at `offset` in data buffer number `buffer`.
#[inline]
pub(crate) fn new(value: &[u8], buffer: usize, offset: usize) -> View {
    let mut view = [0; 16];
    view[..4].copy_from_slice(&(value.len() as u32).to_le_bytes());
    if value.len() <= INLINE {
        view[4..4 + value.len()].copy_from_slice(value);
    } else {
        view[4..8].copy_from_slice(&value[..4]);
        view[8..12].copy_from_slice(&(buffer as u32).to_le_bytes());
        view[12..].copy_from_slice(&(offset as u32).to_le_bytes());
    }
    view
}
