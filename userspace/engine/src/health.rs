//! Traits of the capture itself, which limit what can be judged.

use strum::{EnumCount, VariantArray};
use wirejudge_model::Observation;
use wirejudge_wire::{Checksum, Packet, flag};

#[derive(Clone, Copy, Debug, EnumCount, VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Symptom {
    ChecksumOffload,
    Coalescing,
    SnapLength,
    Trailer,
    Guessed,
    Duplicate,
    Reordering,
    ClockStep,
    OtherLink,
}

impl Symptom {
    fn explanation(self) -> &'static str {
        match self {
            Self::ChecksumOffload => {
                "packets whose checksum was left to a network card; those checksums were not judged"
            }
            Self::Coalescing => "packets merged by TSO, GRO or BIG TCP; their lengths and checksums were not judged",
            Self::SnapLength => "packets cut short by the capture; what lay beyond the cut was not judged",
            Self::Trailer => "frames with padding, a trailer or an FCS after the packet; those bytes were ignored",
            Self::Guessed => "packets whose protocol had to be guessed; they cannot fail",
            Self::Duplicate => "packets captured again within 20 ms; each was judged by itself, but not against state",
            Self::Reordering => {
                "packets stamped slightly before the one ahead of them; what rests on their order was not judged"
            }
            Self::ClockStep => {
                "jumps of the capture's clock; state was forgotten, and deadlines across them not judged"
            }
            Self::OtherLink => "reactions on another VLAN or port than their stimulus; they were not judged missing",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Health([u64; Symptom::COUNT]);

impl Health {
    #[inline]
    pub fn note(&mut self, symptom: Symptom) {
        self.0[symptom as usize] += 1;
    }

    #[inline(always)]
    pub fn observe(&mut self, packet: &Packet, counts: bool) {
        self.0[Symptom::Trailer as usize] += u64::from(counts) & u64::from(packet.ip_end < packet.end);
        let offloaded =
            packet.checksum == Checksum::Offloaded as u8 || packet.header_checksum == Checksum::Offloaded as u8;
        self.0[Symptom::ChecksumOffload as usize] += u64::from(counts & offloaded);
        if packet.has(flag::COALESCED | flag::CUT | flag::GUESSED) && counts {
            for (symptom, flag) in [
                (Symptom::Coalescing, flag::COALESCED),
                (Symptom::SnapLength, flag::CUT),
                (Symptom::Guessed, flag::GUESSED),
            ] {
                self.0[symptom as usize] += u64::from(packet.has(flag));
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        crate::tally::add(&mut self.0, &other.0);
    }

    pub fn observations(&self) -> impl Iterator<Item = Observation> {
        Symptom::VARIANTS.iter().zip(self.0).map(|(&symptom, count)| Observation {
            name: <&str>::from(symptom).to_owned(),
            count,
            explanation: symptom.explanation().to_owned(),
        })
    }
}
