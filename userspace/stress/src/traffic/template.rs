//! A frame with places for a stamp and for varying fields. Filling them in costs a few additions.

use anyhow::{Result, bail, ensure};
use wirejudge_contract::{FieldRange, Stream};
use wirejudge_model::Mac;
use wirejudge_port::live::DuplexQueue;
use wirejudge_wire::{Checksum, checksum_field, fill_header_checksum, outermost, protocol};

use super::Stamp;

/// A field is changed by adding to the eight bytes that end with its lowest bit.
const WINDOW: usize = 8;

#[derive(Clone, Debug)]
pub struct Template {
    /// With a blank stamp, and each field at the start of its range.
    bytes: Vec<u8>,
    stamp_at: Option<usize>,
    fields: Vec<Field>,
    /// How many combinations of the fields' values are used.
    flows: u64,
    /// Of the IPv4 header, and of the upper layer.
    checksums: [Option<ChecksumField>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Field {
    window: usize,
    shift: u32,
    values: u64,
    /// What a step of the field adds to each checksum's sum.
    weights: [u64; 2],
}

#[derive(Clone, Copy, Debug)]
struct ChecksumField {
    at: usize,
    /// How the protocol writes a checksum that comes out as zero.
    zero: u16,
}

impl Template {
    /// The stream's frame must have zeros at `stamp_at`. `flows` bounds the combinations of its ranges.
    pub fn new(stream: Stream, stamp_at: Option<usize>, flows: Option<u64>) -> Result<Self> {
        let Stream { frame: bytes, ranges } = stream;
        let packet = outermost(&bytes);
        let header = (packet.header_checksum == Checksum::Correct as u8).then_some(packet.network + 10);
        let upper = checksum_field(&packet).filter(|_| packet.checksum == Checksum::Correct as u8);
        let zero = if packet.protocol == protocol::UDP { 0xffff } else { 0 };
        let checksums =
            [(header, 0), (upper, zero)].map(|(at, zero)| at.map(|at| ChecksumField { at: at as usize, zero }));

        let varying = ranges.iter().filter(|range| range.values > 1);
        let fields = varying.map(|range| locate(&bytes, range, checksums)).collect::<Result<Vec<_>>>()?;
        let combinations = fields.iter().fold(1u64, |product, field| product.saturating_mul(field.values));
        if let Some(flows) = flows.filter(|&flows| flows > combinations) {
            bail!("its ranges give {combinations} flows, not {flows}; widen them, or ask for fewer");
        }
        let ends = fields.iter().map(|field| field.window + WINDOW).chain(stamp_at.map(|at| at + Stamp::BYTES));
        let head = ends.chain(checksums.iter().flatten().map(|field| field.at + 2)).max().unwrap_or(0);
        ensure!(head <= DuplexQueue::EDITABLE, "its headers are longer than {} bytes", DuplexQueue::EDITABLE);
        Ok(Self { bytes, stamp_at, fields, flows: flows.unwrap_or(combinations), checksums })
    }

    /// The same frame as a plain router passes it on.
    pub fn forwarded(&self, from: Mac, to: Mac) -> Self {
        let (mut bytes, packet) = (self.bytes.clone(), outermost(&self.bytes));
        bytes[..12].copy_from_slice(&[to.octets(), from.octets()].concat());
        let ip = &mut bytes[packet.network as usize..];
        if packet.ip_version == 4 {
            ip[8] = ip[8].wrapping_sub(1);
            fill_header_checksum(ip);
        } else if packet.ip_version == 6 {
            ip[7] = ip[7].wrapping_sub(1);
        }
        Self { bytes, ..self.clone() }
    }

    /// What [`Self::fill`] must be given a copy of.
    #[inline]
    pub fn blank(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn stamp_at(&self) -> Option<usize> {
        self.stamp_at
    }

    /// Makes a copy of the blank frame, or of its head, the frame of this `turn`.
    #[inline]
    pub fn fill(&self, frame: &mut [u8], turn: u64, stamp: Stamp) {
        let mut added = [0; 2];
        if !self.fields.is_empty() {
            let mut rest = turn % self.flows;
            for field in &self.fields {
                let step;
                (rest, step) = if rest < field.values { (0, rest) } else { (rest / field.values, rest % field.values) };
                let window: &mut [u8; WINDOW] = frame[field.window..].first_chunk_mut().expect("it is in the head");
                *window = u64::from_be_bytes(*window).wrapping_add(step << field.shift).to_be_bytes();
                added = [added[0] + step * field.weights[0], added[1] + step * field.weights[1]];
            }
        }
        if let Some(at) = self.stamp_at {
            let [first, second] = stamp.words();
            frame[at..][..8].copy_from_slice(&first.to_le_bytes());
            frame[at + 8..][..8].copy_from_slice(&second.to_le_bytes());
            let halves = (first >> 32) + (first & 0xffff_ffff) + (second >> 32) + (second & 0xffff_ffff);
            added[1] += halves * byte_weight(at);
        }
        for (field, added) in self.checksums.iter().zip(added) {
            let Some(ChecksumField { at, zero }) = *field else { continue };
            let blank = u16::from_be_bytes([self.bytes[at], self.bytes[at + 1]]);
            // Ones' complement addition is addition modulo 65,535.
            let sum = ((u64::from(!blank) + added) % 0xffff) as u16;
            frame[at..at + 2].copy_from_slice(&if sum == 0 { zero } else { !sum }.to_be_bytes());
        }
    }

    pub fn frame(&self, turn: u64, stamp: Stamp) -> Vec<u8> {
        let mut frame = self.bytes.clone();
        self.fill(&mut frame, turn, stamp);
        frame
    }

    /// Whether `frame` is, to the bit, the frame of this turn.
    #[inline]
    pub fn is(&self, frame: &[u8], turn: u64, stamp: Stamp, scratch: &mut Vec<u8>) -> bool {
        scratch.clear();
        scratch.extend_from_slice(&self.bytes);
        self.fill(scratch, turn, stamp);
        frame == &scratch[..]
    }

    /// Whether `frame` has all the fixed bytes that come before the stamp, whatever has become of the rest.
    pub fn resembles(&self, frame: &[u8]) -> bool {
        let varies = |at: usize| {
            let in_field = |field: &Field| {
                // One more byte for a carry.
                let bytes = ((field.values - 1) << field.shift).ilog2() as usize / 8 + 2;
                (field.window + WINDOW - bytes..field.window + WINDOW).contains(&at)
            };
            self.fields.iter().any(in_field) || self.checksums.iter().flatten().any(|field| field.holds(at))
        };
        frame.len() == self.bytes.len()
            && self.stamp_at.is_some_and(|end| (0..end).all(|at| frame[at] == self.bytes[at] || varies(at)))
    }
}

impl ChecksumField {
    fn holds(self, at: usize) -> bool {
        (self.at..self.at + 2).contains(&at)
    }
}

/// What one in the byte at this offset adds to a sum of big-endian words. IP headers start at even offsets.
fn byte_weight(at: usize) -> u64 {
    if at.is_multiple_of(2) { 256 } else { 1 }
}

fn locate(frame: &[u8], range: &FieldRange, checksums: [Option<ChecksumField>; 2]) -> Result<Field> {
    let changed: Vec<usize> = (0..frame.len()).filter(|&at| range.flipped.get(at) != Some(&frame[at])).collect();
    let own: Vec<_> = changed.iter().filter(|&&at| !checksums.iter().flatten().any(|field| field.holds(at))).collect();
    match own[..] {
        [&at] if at >= WINDOW && range.flipped.len() == frame.len() => {
            let shift = (frame[at] ^ range.flipped[at]).trailing_zeros();
            let covers = |field: ChecksumField| changed.iter().any(|&at| field.holds(at));
            let weights = checksums.map(|field| u64::from(field.is_some_and(covers)) * (byte_weight(at) << shift));
            Ok(Field { window: at + 1 - WINDOW, shift, values: range.values, weights })
        }
        _ => bail!("`{}` cannot range over values, since other fields depend on it", range.field),
    }
}
