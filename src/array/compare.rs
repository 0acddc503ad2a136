//! Equality of arrays by their values.

use super::{Array, Data};

/// Arrays are equal when their types and values are, however they are laid out. Floats compare by
/// their bits, so a NaN equals itself and the two zeros differ.
impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.data_type == other.data_type
            && self.len == other.len
            && (0..self.len).all(|i| same_value(self, i, other, i))
    }
}

fn same_value(a: &Array, i: usize, b: &Array, j: usize) -> bool {
    if a.union_slot(i).map(|(child, _)| child) != b.union_slot(j).map(|(child, _)| child) {
        return false;
    }
    let ((a, i), (b, j)) = match (a.resolve(i), b.resolve(j)) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (ours, theirs) => return ours.is_none() && theirs.is_none(),
    };
    match (&a.data, &b.data, a.slot_items(i), b.slot_items(j)) {
        (Data::Bits(a), Data::Bits(b), ..) => a.get(i) == b.get(j),
        (Data::Struct(a), Data::Struct(b), ..) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, i, b, j))
        }
        (.., Some((a, ours)), Some((b, theirs))) => {
            ours.len() == theirs.len() && ours.zip(theirs).all(|(i, j)| same_value(a, i, b, j))
        }
        _ => a.slot_bytes(i) == b.slot_bytes(j),
    }
}
