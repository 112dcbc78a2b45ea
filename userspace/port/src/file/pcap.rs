//! The pcap format: one header, then records.

use wirejudge_model::{Batch, Event, Frame, FrameFlags, Port, Ports, Record, Time};

use super::endian::Endian;
use super::error::Damage;
use super::{BLOCK_LIMIT, NANOS_PER_SECOND, unnamed_port};

const MICROSECONDS: u32 = 0xa1b2_c3d4;
const NANOSECONDS: u32 = 0xa1b2_3c4d;
/// Alexey Kuznetzov's variant, with eight more bytes before each packet.
const MODIFIED: u32 = 0xa1b2_cd34;

const FILE_HEADER: usize = 24;
const RECORD_HEADER: usize = 16;

/// Some writers exceed the snap length they state, so a packet up to this long is believed whatever that is.
const PLAUSIBLE_LENGTH: usize = 1 << 20;

pub struct Pcap {
    endian: Endian,
    nanos_per_unit: u64,
    record_header: usize,
    interface: Option<Interface>,
}

#[derive(Clone, Copy)]
struct Interface {
    port: Port,
    link_type: u16,
    limit: usize,
}

impl Pcap {
    pub fn new(magic: [u8; 4]) -> Option<Self> {
        Endian::BOTH.into_iter().find_map(|endian| {
            let (nanos_per_unit, record_header) = match endian.u32(&magic, 0) {
                MICROSECONDS => (1000, RECORD_HEADER),
                NANOSECONDS => (1, RECORD_HEADER),
                MODIFIED => (1000, RECORD_HEADER + 8),
                _ => return None,
            };
            Some(Self { endian, nanos_per_unit, record_header, interface: None })
        })
    }

    /// Lists the whole records in the batch's bytes, moving `at` past them.
    pub fn parse(&mut self, batch: &mut Batch, at: &mut usize, ports: &Ports) -> Result<(), Damage> {
        let interface = match (self.interface, batch.bytes[*at..].first_chunk()) {
            (Some(interface), _) => interface,
            (None, None) => return Ok(()),
            (None, Some(header)) => {
                let interface = self.file_header(header, ports)?;
                *at += FILE_HEADER;
                *self.interface.insert(interface)
            }
        };
        // Each byte order gets a loop of its own.
        match self.endian {
            Endian::Little => self.records(Endian::Little, interface, batch, at),
            Endian::Big => self.records(Endian::Big, interface, batch, at),
        }
    }

    #[inline(always)]
    #[allow(clippy::inline_always)]
    fn records(&self, endian: Endian, interface: Interface, batch: &mut Batch, at: &mut usize) -> Result<(), Damage> {
        let (Interface { port, link_type, limit }, Batch { bytes, records, .. }) = (interface, batch);
        while let Some(header) = bytes[*at..].first_chunk::<RECORD_HEADER>() {
            let (seconds, fraction) = (endian.u32(header, 0), endian.u32(header, 4));
            let (captured, length) = (endian.u32(header, 8), endian.u32(header, 12));
            if captured as usize > limit {
                return Err(Damage::TooLong { claimed: captured as usize, limit });
            }
            let start = *at + self.record_header;
            let end = start + captured as usize;
            if end > bytes.len() {
                break;
            }
            let time = Time(u64::from(seconds) * NANOS_PER_SECOND + u64::from(fraction) * self.nanos_per_unit);
            let length = length.max(captured);
            let frame = Frame { offset: start as u32, captured, length, link_type, flags: FrameFlags::default() };
            records.push(Record { time, port, event: Event::Frame(frame) });
            *at = end;
        }
        Ok(())
    }

    fn file_header(&self, header: &[u8; FILE_HEADER], ports: &Ports) -> Result<Interface, Damage> {
        let version = self.endian.u16(header, 4);
        if version != 2 {
            return Err(Damage::Version(version));
        }
        let snap_length = self.endian.u32(header, 16) as usize;
        Ok(Interface {
            port: ports.named(&unnamed_port(0)).ok_or(Damage::TooManyInterfaces)?,
            // The upper half tells of an FCS. That stays on the frame, a trailer as in files that do not declare it.
            link_type: self.endian.u32(header, 20) as u16,
            limit: snap_length.clamp(PLAUSIBLE_LENGTH, BLOCK_LIMIT),
        })
    }
}
