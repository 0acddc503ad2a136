//! Deciding from a summary of some rows that none of them can pass.

use super::predicate::{Accepts, Condition};
use super::set::{Keys, Set, wide_key};
use crate::array::Array;
use crate::buffer::Bitmap;
use crate::error::Result;

/// What is known of one column in each of some zones: row groups, or pages.
pub(crate) struct Zones {
    /// At most every value in the zone but NaN. Null where unknown. Text may be given as binary.
    pub min: Array,
    /// At least every value in the zone but NaN. Null where unknown.
    pub max: Array,
    pub may_have_null: Bitmap,
    /// Whether the zone may hold anything but nulls.
    pub may_have_value: Bitmap,
    pub may_have_nan: Bitmap,
}

impl Condition {
    /// Which zones may hold a row that passes. A NaN bound counts as unknown, a zero bound covers
    /// both zeros, and bounds in the wrong order say nothing.
    pub fn may_pass(&self, zones: &Zones) -> Result<Bitmap> {
        Bitmap::from_fn(zones.min.len(), |zone| {
            (self.accepts_null && zones.may_have_null.get(zone))
                || (zones.may_have_value.get(zone) && self.value_may_pass(zones, zone))
        })
    }

    fn value_may_pass(&self, zones: &Zones, zone: usize) -> bool {
        let bounds = [&zones.min, &zones.max];
        match &self.accepts {
            Accepts::Nothing => self.negated,
            Accepts::Integers(Keys::Float { .. }, _) if self.negated && zones.may_have_nan.get(zone) => true,
            Accepts::Integers(keys, set) => {
                let [min, max] = bounds.map(|bounds| match keys {
                    Keys::Bool => bounds.bool_at(zone).map(i128::from),
                    _ => Some(keys.integer(bounds.bytes_at(zone)?)).filter(|key| keys.span().contains(key)),
                });
                set.may_meet(min.as_ref(), max.as_ref(), self.negated)
            }
            Accepts::Bytes(Keys::Wide, set) => {
                let [min, max] = bounds.map(|bounds| bounds.bytes_at(zone).map(wide_key));
                set.may_meet(min.as_ref().map(|key| &key[..]), max.as_ref().map(|key| &key[..]), self.negated)
            }
            Accepts::Bytes(_, set) => set.may_meet(zones.min.bytes_at(zone), zones.max.bytes_at(zone), self.negated),
        }
    }

    /// Every value that passes, in the bytes that an array holds it in, if they can be listed.
    /// A float zero is listed with both signs.
    pub fn needles(&self) -> Option<Vec<Vec<u8>>> {
        let needles = match &self.accepts {
            _ if self.negated || self.accepts_null => return None,
            Accepts::Bytes(Keys::Wide, Set::OneOf(keys)) => {
                let stored = |key: &Vec<u8>| {
                    key.iter().enumerate().rev().map(|(i, b)| b ^ if i == 0 { 0x80 } else { 0 }).collect()
                };
                keys.iter().map(stored).collect()
            }
            Accepts::Bytes(_, Set::OneOf(keys)) => keys.clone(),
            &Accepts::Integers(Keys::Integer { width, .. }, Set::OneOf(ref keys)) => {
                keys.iter().map(|key| key.to_le_bytes()[..width].to_vec()).collect()
            }
            &Accepts::Integers(Keys::Float { width }, Set::OneOf(ref keys)) => {
                let sign = 1 << (8 * width - 1);
                let bits = keys.iter().flat_map(|&key| [(key >= 0).then_some(key), (key <= 0).then(|| sign - key)]);
                bits.flatten().map(|bits| bits.to_le_bytes()[..width].to_vec()).collect()
            }
            _ => return None,
        };
        Some(needles)
    }
}
