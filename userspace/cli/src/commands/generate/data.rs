//! `gen data`.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use strum::{VariantArray, VariantNames};
use wirejudge_contract::stimulus::{DataOrder, Generator, Specimen, Technique};
use wirejudge_generate::data::Weights;
use wirejudge_model::{Frame, Port, Time};
use wirejudge_port::file::Writer;

use super::{device, print_rows};
use crate::console;
use crate::session::paths::{self, Output};
use crate::status::Status;

/// Nanoseconds: 2027-01-01, so that a capture is the same every time, and the time between two of its packets.
const START: u64 = 1_798_761_600_000_000_000;
const SPACING: u64 = 100_000_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// A message of the contracts, as in `echo_request` or `nd.solicitation`
    message: String,

    /// Only the packets of these techniques
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(<Technique as VariantNames>::VARIANTS).try_map(|name| name.parse::<Technique>()))]
    technique: Vec<Technique>,

    /// How many fields each combination has
    #[arg(long, value_name = "T", default_value = "2", value_parser = RangedU64ValueParser::<usize>::new().range(1..=3))]
    strength: usize,

    /// How many random packets
    #[arg(long, value_name = "N", default_value = "20", value_parser = RangedU64ValueParser::<usize>::new().range(0..=10_000))]
    count: usize,

    /// The odds that a field of a random packet keeps its usual value, gets a boundary value, or gets any
    #[arg(long, value_name = "USUAL,BOUNDARY,ANY", default_value = "2,1,1")]
    weights: Weights,

    /// Also write the packets to this pcapng file, each with its line as a comment
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,

    #[command(flatten)]
    device: device::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { message, technique, strength, count, weights, write, device } = arguments;
    let outputs: Vec<_> =
        write.iter().map(|path| Output { option: "--write", path: path.clone(), rotates: false }).collect();
    paths::verify(&outputs, &[&device.rules[..], device.profile.as_slice()].concat())?;
    let (sources, candidate) = device.load()?;
    let data = Generator::new(&sources, &candidate.suite)?.data(&DataOrder {
        message: message.clone(),
        techniques: if technique.is_empty() {
            <Technique as VariantArray>::VARIANTS.to_vec()
        } else {
            technique.clone()
        },
        strength: *strength,
        count: *count,
        weights: *weights,
        seed: device.seed,
    })?;
    let rows: Vec<[String; 3]> = data.specimens.iter().map(row).collect();
    if let Some(path) = write {
        capture(path, &data.specimens, &rows).with_context(|| format!("cannot write {}", path.display()))?;
    }
    print_rows(rows.iter().map(|row| row.iter().map(String::as_str)))?;
    for requirement in &data.unbroken {
        console::warn(&format!("no packet was found that breaks {requirement} and nothing else"));
    }
    Ok(Status::Pass)
}

fn row(specimen: &Specimen) -> [String; 3] {
    let flaws = if specimen.flaws.is_empty() { "valid".into() } else { specimen.flaws.join(", ") };
    [specimen.technique.to_string(), flaws, specimen.text.clone()]
}

fn capture(path: &Path, specimens: &[Specimen], rows: &[[String; 3]]) -> io::Result<()> {
    let mut writer = Writer::new(BufWriter::new(File::create(path)?), Arc::default())?;
    for ((Specimen { frame, .. }, row), number) in specimens.iter().zip(rows).zip(0..) {
        let time = Time(START + number * SPACING);
        writer.write_packet(time, Port::default(), Frame::ethernet(frame.len()), frame, Some(&row.join("; ")))?;
    }
    writer.finish().map(drop)
}
