//! Printing a float as the shortest text that reads back as it, or as `null` if it is not finite.

use super::print::{ASCII_ZEROS, EIGHT_DIGITS, put_short, spread_digits, two_digits};
use crate::buffer::BufferMut;
use crate::error::Result;

/// Room for any float's text, and for the wide moves that write and copy it.
type Room = [u8; 40];

/// `f32` or `f64`.
pub(crate) trait Float: zmij::Float + bytemuck::Pod {
    /// Puts the text in `room` and gives its length, if there is a quicker way than the general one.
    fn put_quickly(self, room: &mut Room) -> Option<usize>;
}

#[cold]
fn put_null(room: &mut Room) -> usize {
    room[..4].copy_from_slice(b"null");
    4
}

impl Float for f32 {
    #[inline(always)]
    fn put_quickly(self, room: &mut Room) -> Option<usize> {
        (!self.is_finite()).then(|| put_null(room))
    }
}

impl Float for f64 {
    /// Most data was decimal once. If a decimal of up to 15 digits reads back as the value, then no other
    /// one that short does. Both sides of each division are exact, so it rounds as reading does.
    #[inline(always)]
    fn put_quickly(self, room: &mut Room) -> Option<usize> {
        let (size, start) = (self.abs(), usize::from(self.is_sign_negative()));
        room[0] = b'-';
        let scaled = (size * 1e4 + 0.5) as u32;
        if scaled < EIGHT_DIGITS as u32 * 10 && f64::from(scaled) / 1e4 == size {
            let (point, fraction) = (put_short(room, start, u64::from(scaled / 10_000)), scaled % 10_000);
            let ([a, b], [c, d]) = (two_digits(fraction / 100), two_digits(fraction));
            room[point..point + 5].copy_from_slice(&[b'.', a, b, c, d]);
            return Some(point + 5 - (u32::from_le_bytes([a, b, c, d]) & 0x0F0F_0F0F | 1).leading_zeros() as usize / 8);
        }
        // Smaller numbers get an exponent.
        if (1e-5..10.0).contains(&size) {
            let scaled = (size * 1e14 + 0.5) as i64;
            return (scaled as f64 / 1e14 == size).then(|| {
                let [high, low] = [scaled as u64 / EIGHT_DIGITS, scaled as u64 % EIGHT_DIGITS].map(spread_digits);
                // Of the 16 digits, the first is a zero, and the second comes before the point.
                let first = (high | ASCII_ZEROS) & !0xFFFF | u64::from(b'.') << 8 | (high >> 8 & 15 | u64::from(b'0'));
                room[start..start + 8].copy_from_slice(&first.to_le_bytes());
                room[start + 8..start + 16].copy_from_slice(&(low | ASCII_ZEROS).to_le_bytes());
                start + 16 - (u128::from(low) << 64 | u128::from(high)).leading_zeros() as usize / 8
            });
        }
        (!self.is_finite()).then(|| put_null(room))
    }
}

/// Adds one float.
pub(crate) fn write_float<F: Float>(value: F, out: &mut BufferMut) -> Result<()> {
    let room = &mut [0; _];
    match value.put_quickly(room) {
        Some(len) => out.extend(&room[..len]),
        None => out.extend(zmij::Buffer::new().format_finite(value).as_bytes()),
    }
}

/// Prints the `values` at `indices`. In order, `take` gets each index, some bytes that start with its text,
/// and the length of that.
#[inline(always)]
pub(crate) fn print_floats<F: Float>(
    values: &[F],
    mut indices: impl Iterator<Item = usize>,
    mut take: impl FnMut(usize, &[u8], usize) -> Result<()>,
) -> Result<()> {
    // Loading text that was only just stored in small pieces stalls. So each step takes several values.
    const GROUP: usize = 16;
    let (mut rooms, mut buffers) = ([[0; _]; GROUP], [(); GROUP].map(|()| zmij::Buffer::new()));
    loop {
        let (mut found, mut general, mut count) = ([(0, 0); GROUP], [&[][..]; GROUP], 0);
        for (((room, buffer), found), index) in rooms.iter_mut().zip(&mut buffers).zip(&mut found).zip(&mut indices) {
            let len = values[index].put_quickly(room).unwrap_or(0);
            if len == 0 {
                general[count] = buffer.format_finite(values[index]).as_bytes();
            }
            (*found, count) = ((index, len), count + 1);
        }
        for ((&(index, len), room), general) in found[..count].iter().zip(&rooms).zip(general) {
            if len == 0 { take(index, general, general.len())? } else { take(index, room, len)? }
        }
        if count < GROUP {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_agree_with_the_general_algorithm() {
        let mut rng = fastrand::Rng::with_seed(5);
        let edges = (-20..20).map(|power| format!("1e{power}").parse().unwrap()).chain([0.0, f64::NAN, f64::INFINITY]);
        let decimals =
            (0..50_000).map(|_| format!("{}e-{}", rng.u64(..) >> rng.u32(..64), rng.u8(..22)).parse().unwrap());
        let mut values: Vec<f64> =
            edges.chain(decimals).flat_map(|v: f64| [v, -v, v.next_up(), v.next_down()]).collect();
        values.extend((0..20_000).map(|_| f64::from_bits(rng.u64(..))));
        let mut seen = 0;
        let check = |index: usize, text: &[u8], len: usize| {
            let (value, mut alone, mut buffer) = (values[index], BufferMut::new(), zmij::Buffer::new());
            let expected = if value.is_finite() { buffer.format(value) } else { "null" };
            write_float(value, &mut alone)?;
            assert_eq!((index, &text[..len], &*alone), (seen, expected.as_bytes(), expected.as_bytes()));
            seen += 1;
            Ok(())
        };
        print_floats(&values, 0..values.len(), check).unwrap();
        assert_eq!(seen, values.len());
    }
}
