//! Large blocks of bytes across the border, without holding the GIL over a copy.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::ptr;

use herringbone::internal::BufferMut;
use herringbone::{Buffer, Result};
use pyo3::buffer::PyBuffer;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::{Carry, err};

/// From this size a copy takes long enough to let other threads run beside it.
pub const LARGE: usize = 4 << 20;

/// An output in memory.
#[derive(Default)]
pub struct Collected(pub BufferMut);

impl Write for Collected {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A copy of `source` as `bytes`. PyO3's own ways touch every page with the GIL held.
pub fn to_bytes<'py>(py: Python<'py>, source: &[u8]) -> Result<Bound<'py, PyBytes>> {
    // SAFETY: a null pointer asks for uninitialised bytes, and a slice's length fits an `isize`. The
    // result is a new reference to a `bytes`, or null with an exception set.
    let bytes = unsafe {
        let object = ffi::PyBytes_FromStringAndSize(ptr::null(), source.len() as ffi::Py_ssize_t);
        Bound::from_owned_ptr_or_err(py, object).carry()?.cast_into_unchecked::<PyBytes>()
    };
    // SAFETY: the object is a `bytes`.
    let address = unsafe { ffi::PyBytes_AsString(bytes.as_ptr()) }.expose_provenance();
    let fill = || {
        let target = ptr::with_exposed_provenance_mut(address);
        ask_for_huge_pages(target, source.len());
        // SAFETY: the object has this many bytes there, and nobody else has seen it yet.
        unsafe { ptr::copy_nonoverlapping(source.as_ptr(), target, source.len()) }
    };
    if source.len() < LARGE {
        fill()
    } else {
        py.detach(fill)
    }
    Ok(bytes)
}

/// Fresh memory is several times faster to fill in huge pages.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn ask_for_huge_pages(start: *mut u8, len: usize) {
    #[cfg(target_os = "linux")]
    if len >= LARGE {
        let skipped = start.align_offset(2 << 20);
        // SAFETY: the range lies within the caller's allocation, and this advice changes no byte.
        unsafe { libc::madvise(start.add(skipped).cast(), len - skipped, libc::MADV_HUGEPAGE) };
    }
}

/// The bytes of a `bytes`, without a copy.
pub fn share_bytes(bytes: &Bound<'_, PyBytes>) -> Buffer {
    Buffer::from_owner(PyBackedBytes::from(bytes.clone()))
}

/// The bytes of an array that the package made for us, and that nothing else refers to.
pub fn share_private(array: &Bound<'_, PyAny>) -> Result<Buffer> {
    struct Private(PyBuffer<u8>);

    impl AsRef<[u8]> for Private {
        fn as_ref(&self) -> &[u8] {
            // SAFETY: the buffer is contiguous and not empty, stays exported while this lives, and
            // has no other user who could write to it.
            unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), self.0.len_bytes()) }
        }
    }

    let buffer = PyBuffer::<u8>::get(array).carry()?;
    match (buffer.len_bytes(), buffer.is_c_contiguous()) {
        (0, _) => Ok(Buffer::default()),
        (_, true) => Ok(Buffer::from_owner(Private(buffer))),
        _ => Err(err!(InvalidInput, "the array is not contiguous")),
    }
}
