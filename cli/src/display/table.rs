//! Text in aligned columns.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::{printable, shortened};

const GAP: usize = 2;
/// To fit a terminal, columns of text are cut down to this before any column is left out.
const NARROWEST: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    /// For numbers, which are never cut short.
    Right,
}

/// Rows under a heading. All text is escaped, so it may come from a file.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<String>>,
    /// The rows above the rule. They are written once.
    heading_rows: usize,
    room: Option<usize>,
    /// Of the columns that are shown. Empty until the first rows are written.
    widths: Vec<usize>,
}

impl Table {
    /// A table that is at most `room` characters wide, if that is given.
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, Align)>, room: Option<usize>) -> Self {
        let (names, aligns): (Vec<_>, _) = columns.into_iter().unzip();
        let mut table = Self { aligns, rows: Vec::new(), heading_rows: 0, room, widths: Vec::new() };
        table.push_heading(names);
        table
    }

    /// Adds a row to the heading. No other rows may have been added.
    pub fn push_heading(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) {
        self.push(cells);
        self.heading_rows += 1;
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|cell| printable(cell.as_ref()).into_owned()).collect());
    }

    /// Writes the rows that were added since the last call. The first call settles the widths.
    pub fn write(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.widths.is_empty() {
            self.widths = self.fit();
        }
        if self.heading_rows > 0 {
            let rule = self.widths.iter().map(|&width| "─".repeat(width)).collect();
            self.rows.insert(std::mem::take(&mut self.heading_rows), rule);
        }
        for row in self.rows.drain(..) {
            let cells = row.iter().zip(&self.widths).zip(&self.aligns);
            let cells: Vec<_> = cells.map(|((cell, &width), &align)| pad(cell, width, align)).collect();
            writeln!(out, "{}", cells.join(&" ".repeat(GAP)).trim_end())?;
        }
        Ok(())
    }

    /// How many columns there was room for, once rows have been written.
    pub fn shown_columns(&self) -> usize {
        self.widths.len()
    }

    fn fit(&self) -> Vec<usize> {
        let widest = |column: usize| self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0).max(1);
        let natural: Vec<_> = (0..self.aligns.len()).map(widest).collect();
        let Some(room) = self.room else { return natural };
        let capped = |cap: usize| {
            let widths = natural.iter().zip(&self.aligns);
            widths.map(move |(&width, &align)| if align == Align::Left { width.min(cap) } else { width })
        };
        let fitting = |cap: usize| {
            let ends = capped(cap).scan(0, |end, width| {
                *end += width + GAP;
                Some(*end - GAP)
            });
            ends.take_while(|&end| end <= room).count()
        };
        let shown = fitting(NARROWEST).max(1);
        let longest = natural.iter().copied().max().unwrap_or(0);
        let cap = (NARROWEST..=longest).take_while(|&cap| fitting(cap) >= shown).last().unwrap_or(NARROWEST);
        capped(cap).take(shown).collect()
    }
}

fn pad(cell: &str, width: usize, align: Align) -> String {
    let cell = if align == Align::Left { shortened(cell, width) } else { cell.to_owned() };
    let spaces = " ".repeat(width.saturating_sub(cell.width()));
    if align == Align::Left { cell + &spaces } else { spaces + &cell }
}
