//! The ones' complement sum of RFC 1071.

use std::ops::{Add, Not};

use multiversion::multiversion;

/// A sum of big-endian 16-bit words, kept 64 bits wide until it is folded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum(pub u64);

pub const BLOCK: usize = 32;
/// From this many blocks on, vector registers repay the work of setting them up.
pub const VECTOR_BLOCKS: usize = 5;

/// The block that starts at index `n` keeps the last `n` bytes of another.
const KEEP_LAST: [[u8; BLOCK]; 2] = [[0; BLOCK], [0xff; BLOCK]];

impl Sum {
    /// The sum of `data[start..]`.
    ///
    /// The bytes before `start` let the last, partial block be read whole and masked, so that a short packet costs no
    /// branch that depends on its exact length.
    #[inline(always)]
    pub fn of(data: &[u8], start: usize) -> Self {
        let bytes = &data[start..];
        let Some(last) = data.last_chunk::<BLOCK>().filter(|_| !bytes.is_empty()) else { return Self::of_few(bytes) };
        let (blocks, _) = bytes[..bytes.len() - 1].as_chunks::<BLOCK>();
        let left = (bytes.len() - 1) % BLOCK + 1;
        let mask = KEEP_LAST.as_flattened()[left..].first_chunk().unwrap_or(&[0; BLOCK]);
        let ([first, second], mask) = (halves(last), halves(mask));
        let tail = Self::of_halves([first & mask[0], second & mask[1]]);
        let body = if blocks.len() < VECTOR_BLOCKS {
            let mut sum = Self(0);
            for block in blocks {
                sum = sum + Self::of_halves(halves(block));
            }
            sum
        } else {
            of_many(blocks.as_flattened())
        };
        // Words are read little-endian. Rotating by an odd number of bytes swaps them back; an odd start already has.
        Self(body.0.rotate_left(8)) + Self(tail.0.rotate_left(8 * (left as u32 + 1)))
    }

    /// The sum of a header of whole 32-bit words.
    #[inline(always)]
    pub fn of_header(header: &[u8]) -> Self {
        let sum: u64 = header.as_chunks().0.iter().map(|&word| u64::from(u32::from_le_bytes(word))).sum();
        Self(sum.rotate_left(8))
    }

    #[inline(always)]
    pub fn of_addresses(src: [u64; 2], dst: [u64; 2]) -> Self {
        // The 0xffff in a mapped IPv4 address is a ones' complement zero.
        Self(src[0]) + Self(src[1]) + Self(dst[0]) + Self(dst[1])
    }

    #[inline(always)]
    fn of_halves([first, second]: [u128; 2]) -> Self {
        let (sum, carry) = first.overflowing_add(second);
        let (sum, carry) = (sum as u64).carrying_add((sum >> 64) as u64, carry);
        Self(sum + u64::from(carry))
    }

    #[cold]
    fn of_few(bytes: &[u8]) -> Self {
        let mut block = [0; BLOCK];
        block[..bytes.len()].copy_from_slice(bytes);
        Self::of_header(&block)
    }

    #[inline(always)]
    pub fn fold(self) -> u16 {
        let half = (self.0.wrapping_add(self.0.rotate_left(32)) >> 32) as u32;
        (half.wrapping_add(half.rotate_left(16)) >> 16) as u16
    }

    /// Whether the summed bytes hold their own right checksum.
    #[inline(always)]
    pub fn verifies(self) -> bool {
        self.fold() == 0xffff
    }
}

/// Sums the high halves of the words apart. Then no addition needs a carry, and the compiler can vectorise them. The
/// widest registers that the processor has are chosen on the first call.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn of_many(bytes: &[u8]) -> Sum {
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    let (wrapped, high) = words.fold((0u64, 0), |(all, high), word| (all.wrapping_add(word), high + (word >> 32)));
    Sum(wrapped.wrapping_sub(high << 32) + high)
}

#[inline(always)]
fn halves(block: &[u8; BLOCK]) -> [u128; 2] {
    let (halves, _) = block.as_chunks();
    [u128::from_le_bytes(halves[0]), u128::from_le_bytes(halves[1])]
}

impl Add for Sum {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (sum, carry) = self.0.overflowing_add(other.0);
        Self(sum + u64::from(carry))
    }
}

/// The negative.
impl Not for Sum {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Sum;

    #[test]
    fn agrees_with_adding_word_by_word() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..20_000 {
            let length = random.usize(..400);
            let data: Vec<u8> = (0..length).map(|_| [0, 0xff, random.u8(..)][round % 3]).collect();
            let start = random.usize(..=length);
            let plain = data[start..].chunks(2).fold(0u16, |sum, pair| {
                let (sum, carry) = sum.overflowing_add(u16::from_be_bytes([pair[0], *pair.get(1).unwrap_or(&0)]));
                sum + u16::from(carry)
            });
            assert_eq!(Sum::of(&data, start).fold(), plain, "{data:?} from {start}");
        }
    }
}
