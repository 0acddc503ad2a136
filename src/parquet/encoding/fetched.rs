//! PLAIN byte arrays that are so long that each is fetched on its own, straight into the output.

use std::fmt::Debug;

use super::byte_arrays::Admit;
use super::too_few_values;
use crate::buffer::BufferMut;
use crate::error::Result;

/// The body of a page that is not in memory.
pub(crate) trait Body: Debug + Send + Sync {
    fn size(&self) -> usize;

    /// Fills `out` from `position` on. Each read lies within the size, and after those before it.
    fn read(&mut self, position: usize, out: &mut [u8]) -> Result<()>;

    /// Checks that the body ends where it should.
    fn finish(&mut self) -> Result<()>;

    /// Whether getting to a position takes inflating all that is before it.
    fn is_sequential(&self) -> bool;

    /// The same body, to go on from where this one is.
    fn reopened(&self) -> Box<dyn Body>;
}

#[derive(Debug)]
pub(crate) struct Fetched {
    pub body: Box<dyn Body>,
    position: usize,
    /// The length that is at `position`, if it came with the value before.
    next_len: Option<[u8; 4]>,
}

impl Clone for Fetched {
    fn clone(&self) -> Self {
        Self { body: self.body.reopened(), ..*self }
    }
}

impl Fetched {
    pub fn new(body: Box<dyn Body>) -> Self {
        Self { body, position: 0, next_len: None }
    }

    /// Moves past the next `len` bytes, and gives where they start.
    fn pass(&mut self, len: usize) -> Result<usize> {
        let end = self.position.checked_add(len).filter(|&end| end <= self.body.size()).ok_or_else(too_few_values)?;
        Ok(std::mem::replace(&mut self.position, end))
    }

    /// Moves past the next value, and gives its start and length.
    fn next(&mut self) -> Result<(usize, usize)> {
        let (start, mut len) = (self.pass(4)?, [0; 4]);
        match self.next_len.take() {
            Some(known) => len = known,
            None => self.body.read(start, &mut len)?,
        }
        let len = u32::from_le_bytes(len) as usize;
        Ok((self.pass(len)?, len))
    }

    pub fn read(&mut self, ends: &mut [u32], out: &mut BufferMut, admit: Admit<'_>) -> Result<()> {
        for end in ends {
            let (start, len) = self.next()?;
            if len + 4 > out.capacity() - out.len() {
                admit(out.len() + len)?;
            }
            let room = out.spare::<u8>(if self.body.size() - self.position < 4 { len } else { len + 4 })?;
            self.body.read(start, room)?;
            self.next_len = room[len..].try_into().ok();
            out.advance(len);
            *end = out.len() as u32;
        }
        admit(out.len())
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.next().map(drop))
    }
}
