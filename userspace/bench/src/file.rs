//! Writes traffic as a capture file.

use std::io::Write;
use std::time::Duration;

use pcap_file::pcap::{PcapPacket, PcapWriter};
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionBlock;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionOption::{IfName, IfTsResol};
use pcap_file::{DataLink, PcapError};
use wirejudge_model::Time;

pub fn write_pcap(traffic: impl Iterator<Item = (Time, Vec<u8>)>, file: impl Write) -> Result<(), PcapError> {
    let mut writer = PcapWriter::new(file)?;
    for (time, frame) in traffic {
        writer.write_packet(&PcapPacket::new(Duration::from_nanos(time.0), frame.len() as u32, &frame))?;
    }
    writer.into_writer().flush().map_err(PcapError::IoError)
}

/// `port_of` gives the index in `ports` of the interface that saw a frame.
pub fn write_pcapng(
    traffic: impl Iterator<Item = (Time, Vec<u8>)>,
    ports: &[&str],
    port_of: impl Fn(&[u8]) -> u32,
    file: impl Write,
) -> Result<(), PcapError> {
    const NANOSECONDS: u8 = 9;
    let mut writer = PcapNgWriter::new(file)?;
    for &name in ports {
        let options = vec![IfName(name.into()), IfTsResol(NANOSECONDS)];
        writer.write_pcapng_block(InterfaceDescriptionBlock { linktype: DataLink::ETHERNET, snaplen: 0, options })?;
    }
    for (time, frame) in traffic {
        writer.write_pcapng_block(EnhancedPacketBlock {
            interface_id: port_of(&frame),
            timestamp: Duration::from_nanos(time.0),
            original_len: frame.len() as u32,
            data: frame.into(),
            options: Vec::new(),
        })?;
    }
    writer.into_inner().flush().map_err(PcapError::IoError)
}
