//! Measures wirejudge beside its peers, and prints the tables of docs/performance.md.

mod files;
mod linear;
mod live;
mod load;
mod process;
mod setting;
mod table;

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand, ValueEnum, value_parser};
use strum::VariantArray;
use wirejudge_bench::{Mix, Workload};

use setting::Setting;

/// Measures wirejudge beside its peers, and prints Markdown tables
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    job: Option<Job>,
    /// The tables to measure; all by default
    parts: Vec<Part>,
    /// Only these rows of `traffic`
    #[arg(long = "workload", value_delimiter = ',')]
    workloads: Vec<Workload>,
    #[command(flatten)]
    traffic: Traffic,
    /// How often wirejudge runs on each file; its best time counts
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// Leave out Suricata and tcpdump
    #[arg(long)]
    no_peers: bool,
    /// The wirejudge to measure, if not the one beside this program
    #[arg(long)]
    binary: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Traffic {
    /// How many packets the mix has; other rows take a share of it
    #[arg(long, default_value_t = 10_000_000, value_parser = value_parser!(u64).range(1..=u64::from(u32::MAX)))]
    packets: u64,
    /// How many flows are open at a time
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=i64::from(Mix::MOST_FLOWS)))]
    flows: u32,
    /// The same seed gives the same capture
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Subcommand)]
enum Job {
    /// Only write a workload: FILE, and FILE with the extension .toml if it needs a profile
    Generate {
        file: PathBuf,
        #[arg(long, default_value_t = Workload::Mix)]
        workload: Workload,
        #[command(flatten)]
        traffic: Traffic,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, strum::VariantArray)]
enum Part {
    /// `check` on the mix, with one worker and two
    Mix,
    /// `check` on the other workloads
    Traffic,
    /// `check` on ten packets
    StartUp,
    /// Other inputs, outputs and commands, at two sizes
    Linear,
    /// `watch` starting, idling and at the limit of veth
    Live,
    /// What `watch` costs the host's own traffic
    Host,
    /// From a missed deadline until it is reported
    Deadline,
    /// `stress`, beside tcpreplay and trafgen
    Stress,
}

impl From<Traffic> for Mix {
    fn from(Traffic { packets, flows, seed }: Traffic) -> Self {
        Self { packets, flows, seed }
    }
}

fn main() -> Result<ExitCode> {
    let Arguments { job, mut parts, mut workloads, traffic, runs, no_peers, binary } = Arguments::parse();
    if let Some(Job::Generate { file, workload, traffic }) = job {
        generate(workload, traffic.into(), &file).with_context(|| format!("cannot write {}", file.display()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let binary = std::path::absolute(binary.unwrap_or(std::env::current_exe()?.with_file_name("wirejudge")))?;
    ensure!(binary.exists(), "{} is missing; build it with `cargo build --release`", binary.display());
    if parts.is_empty() {
        parts = if workloads.is_empty() { Part::VARIANTS } else { &[Part::Mix, Part::Traffic] }.to_vec();
    }
    if workloads.is_empty() {
        workloads.extend(Workload::VARIANTS.iter().filter(|&&workload| workload != Workload::Mix));
    }
    measure(&Setting { binary, mix: traffic.into(), runs, with_peers: !no_peers }, &parts, &workloads);
    Ok(if table::has_failed_rows() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn measure(setting: &Setting, parts: &[Part], workloads: &[Workload]) {
    let (start, mut headline) = (Instant::now(), None);
    for part in Part::VARIANTS.iter().filter(|part| parts.contains(part)) {
        match part {
            Part::Mix => headline = files::headline(setting).map_err(|error| table::row("The mix", Err(error))).ok(),
            Part::Traffic => files::other_traffic(setting, workloads, headline),
            Part::StartUp => files::start_up(setting),
            Part::Linear => linear::compare(setting),
            Part::Live => live::rate::compare(setting),
            Part::Host => live::host::compare(setting),
            Part::Deadline => live::deadline::compare(setting),
            Part::Stress => load::compare(setting.runs).unwrap_or_else(|error| table::row("Load tests", Err(error))),
        }
        eprintln!("({} s so far)", start.elapsed().as_secs());
    }
}

fn generate(workload: Workload, mix: Mix, path: &Path) -> Result<()> {
    let bytes = workload.write(mix, BufWriter::with_capacity(1 << 20, File::create(path)?))?;
    if let Some(profile) = workload.profile() {
        fs::write(path.with_extension("toml"), profile)?;
    }
    eprintln!("{} packets, {bytes} bytes in their frames", mix.packets);
    Ok(())
}
