//! The least or the greatest value of a column, as Parquet's statistics give it.

use std::cmp::Ordering;

use herringbone::internal::{BufferMut, Printer};
use herringbone::{Array, DataType, Field, Result};

use crate::display::{CellText, Json, shortened};

const LONGEST: usize = 26;

#[derive(Clone)]
pub enum Bound {
    /// There have been no values.
    Empty,
    /// An array of one value, and whether that is itself among the values.
    Known(Array, bool),
    Unknown,
}

impl Bound {
    /// Takes in the bound of more values. `outward` is how a bound compares with one that it beats.
    pub fn extend(&mut self, other: &Self, outward: Ordering) {
        match (&*self, other) {
            (Self::Unknown, _) | (_, Self::Empty) => {}
            (Self::Known(ours, _), Self::Known(theirs, _)) if compare(theirs, ours) != outward => {}
            _ => *self = other.clone(),
        }
    }

    /// The value, with text as text. That comes as bytes, since it may be cut in mid-character.
    fn value(&self, data_type: &DataType) -> Result<Option<(Field, Array)>> {
        let Self::Known(value, _) = self else { return Ok(None) };
        let value = match data_type.is_text() {
            true => Array::from_strings([value.bytes_at(0).map(String::from_utf8_lossy)])?,
            false => value.clone(),
        };
        Ok(Some((Field::new("", value.data_type().clone(), true), value)))
    }

    pub fn to_text(&self, data_type: &DataType) -> Result<String> {
        let Some((field, value)) = self.value(data_type)? else { return Ok(String::new()) };
        let mark = if matches!(self, Self::Known(_, false)) { "~" } else { "" };
        Ok(format!("{mark}{}", shortened(&CellText::new(&field, &value)?.get(0)?, LONGEST)))
    }

    pub fn to_json(&self, data_type: &DataType) -> Result<Json> {
        let Some((field, value)) = self.value(data_type)? else { return Ok(None::<Json>.into()) };
        let mut text = BufferMut::new();
        Printer::new(&field, &value)?.write_json(0, &mut text)?;
        Ok(Json::raw(String::from_utf8_lossy(&text).into_owned()))
    }

    pub fn is_exact(&self) -> Option<bool> {
        if let Self::Known(_, exact) = self { Some(*exact) } else { None }
    }
}

fn compare(a: &Array, b: &Array) -> Ordering {
    let key = |value: &Array| {
        let mut bytes =
            value.bytes_at(0).map_or_else(|| vec![u8::from(value.bool_at(0) == Some(true))], <[u8]>::to_vec);
        let data_type = value.data_type();
        if data_type.byte_width().is_some() && !matches!(data_type, DataType::FixedSizeBinary(_)) {
            // Numbers order as their big-endian bytes do, once the sign is dealt with.
            bytes.reverse();
            let is_float = matches!(data_type, DataType::Float16 | DataType::Float32 | DataType::Float64);
            if is_float && bytes[0] >= 0x80 {
                bytes.iter_mut().for_each(|byte| *byte = !*byte);
            } else if !data_type.is_unsigned() {
                bytes[0] ^= 0x80;
            }
        }
        bytes
    };
    key(a).cmp(&key(b))
}
