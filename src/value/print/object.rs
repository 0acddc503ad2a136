//! Rows of columns as JSON objects.

use std::ops::Range;

use super::{Form, Printer};
use crate::array::Array;
use crate::buffer::{BufferMut, low_bits, set_bits};
use crate::error::Result;
use crate::json;
use crate::kernel::vectorized;
use crate::schema::Field;

/// Prints the rows of columns that lie side by side, as objects.
pub struct ObjectPrinter<'a> {
    /// What comes before each value, such as `,"name":`, end to end and then padded.
    labels: BufferMut,
    members: Vec<(Range<usize>, Printer<'a>)>,
}

impl<'a> ObjectPrinter<'a> {
    /// Lines grow side by side, a column at a time. That looks at a column's type once for all of them,
    /// and takes no branch on a null.
    pub(crate) const ROWS_AT_ONCE: usize = 64;

    /// A printer for `columns`, under the names of `fields`.
    pub fn new(fields: &[Field], columns: &'a [Array]) -> Result<Self> {
        let (mut labels, mut members) = (BufferMut::new(), Vec::with_capacity(fields.len()));
        for (field, column) in fields.iter().zip(columns) {
            let start = labels.len();
            labels.push(if start == 0 { b'{' } else { b',' })?;
            json::write_string(field.name().as_bytes(), &mut labels)?;
            labels.push(b':')?;
            members.push((start..labels.len(), Printer::new(field, column)?));
        }
        labels.extend_zeros(json::SHORT_COPY)?;
        Ok(Self { labels, members })
    }

    /// Adds the object for `row`, which must be in bounds.
    pub fn write_json(&self, row: usize, out: &mut BufferMut) -> Result<()> {
        for (label, printer) in &self.members {
            json::copy_start(&self.labels[label.start..], label.len(), out)?;
            printer.write_json(row, out)?;
        }
        if self.members.is_empty() { out.extend(b"{}") } else { out.push(b'}') }
    }

    /// Adds the object for each of `rows`, on a line of its own.
    pub fn write_lines(&self, mut rows: Range<usize>, out: &mut BufferMut) -> Result<()> {
        // So few rows may be huge, and are best not copied again.
        if rows.len() < 8 || self.members.is_empty() {
            return rows.try_for_each(|row| self.write_json(row, out).and_then(|()| out.push(b'\n')));
        }
        let line = || BufferMut::with_capacity(self.labels.len() + 24 * self.members.len());
        let mut lines = rows.clone().take(Self::ROWS_AT_ONCE).map(|_| line()).collect::<Result<Vec<_>>>()?;
        for first in rows.clone().step_by(Self::ROWS_AT_ONCE) {
            let lines = &mut lines[..Self::ROWS_AT_ONCE.min(rows.end - first)];
            for (label, printer) in &self.members {
                vectorized(
                    #[inline(always)]
                    || printer.write_cells((&self.labels[label.start..], label.len()), first, lines),
                )?;
            }
            for line in lines {
                out.extend(line)?;
                out.extend(b"}\n")?;
                line.clear();
            }
        }
        Ok(())
    }
}

impl Printer<'_> {
    /// Adds the start of `label`, and then a cell, to each of up to 64 `lines`: the cells from row `first` on.
    #[inline(always)]
    fn write_cells(&self, (label, len): (&[u8], usize), first: usize, lines: &mut [BufferMut]) -> Result<()> {
        for line in &mut *lines {
            json::copy_start(label, len, line)?;
        }
        let (all, rows) = (low_bits(lines.len()), first..first + lines.len());
        let present = self.validity.map_or(all, |validity| validity.word_at(first) & all);
        for index in set_bits(all & !present) {
            lines[index].extend(b"null")?;
        }
        match &self.form {
            Form::Scalar(scalar) => scalar.write_across(rows, present, lines),
            Form::Text(offsets, data) if offsets.width() == 4 && json::is_plain(&data[offsets.span(rows.clone())]) => {
                let offsets = &offsets.buffer().typed::<u32>()[rows.start..=rows.end];
                for index in set_bits(present) {
                    let (start, end) = (offsets[index] as usize, offsets[index + 1] as usize);
                    json::write_plain_string(&data[start..], end - start, &mut lines[index])?;
                }
                Ok(())
            }
            _ => set_bits(present).try_for_each(|index| self.write_json(first + index, &mut lines[index])),
        }
    }
}
