//! The options of every command that judges traffic.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use wirejudge_engine::{Evidence, MAX_WORKERS};
use wirejudge_model::{Level, NodePattern, Profile, TextError};

use crate::console;

const JUDGING: &str = "Judging";
const OUTPUT: &str = "Output";

/// Each half must have room for a finding with its frames.
const SMALLEST_CAP: ByteSize = ByteSize::kib(4);

#[derive(Clone, clap::Args)]
pub struct Options {
    /// What the packets cannot tell: subjects, local prefixes, parameters and waivers, in TOML
    #[arg(long, value_name = "FILE", help_heading = JUDGING)]
    pub profile: Option<PathBuf>,

    /// A node or prefix all of whose traffic is captured, so that it can fail for not reacting; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = subject, help_heading = JUDGING)]
    pub subject: Vec<NodePattern>,

    /// Verify and decrypt IPsec with the security associations in this file, in place of the profile's `keys`
    #[arg(long, value_name = "FILE", help_heading = JUDGING)]
    pub keys: Option<PathBuf>,

    /// Load this contract, or folder of contracts, as well as the built-in ones; may be repeated
    #[arg(long, value_name = "PATH", help_heading = JUDGING)]
    pub rules: Vec<PathBuf>,

    /// Judge only by the requirements whose ids start like this, as in `nd.solicitation`; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', help_heading = JUDGING)]
    pub only: Vec<String>,

    /// Leave out the requirements whose ids start like this; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', help_heading = JUDGING)]
    pub skip: Vec<String>,

    /// The weakest level at which a failure fails the run
    #[arg(long, value_name = "LEVEL", default_value = "must", ignore_case = true, help_heading = JUDGING)]
    #[arg(value_parser = PossibleValuesParser::new(["must", "should", "may"]).try_map(|level| level.parse::<Level>()))]
    pub fail_on: Level,

    /// Worker threads [default: 1, or with --mirror one a queue]
    #[arg(long, value_name = "N", help_heading = JUDGING)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_WORKERS as u64))]
    pub workers: Option<usize>,

    /// The seed of the tables' hash function [default: fixed for files, random for live links]
    #[arg(long, value_name = "N", help_heading = JUDGING)]
    pub seed: Option<u64>,

    /// Write the report to FILE.json or FILE.html, or to FILE.xml as JUnit; may be repeated
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub report: Vec<PathBuf>,

    /// Also report which states, transitions and MC/DC conditions the traffic exercised; judging is slower
    #[arg(long, help_heading = OUTPUT)]
    pub coverage: bool,

    /// Write findings as they happen, as JSON Lines; `-` is standard output
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub events: Option<PathBuf>,

    /// Write the headers of the packets behind the findings, as pcapng with comments
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub evidence: Option<PathBuf>,

    /// Keep payloads in the evidence too
    #[arg(long, requires = "evidence", help_heading = OUTPUT)]
    pub evidence_payload: bool,

    /// The most disk that events may take, and evidence likewise: at half of it FILE becomes FILE.1
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = cap, help_heading = OUTPUT)]
    pub rotate: u64,
}

impl Options {
    pub fn load_profile(&self) -> Result<Profile, TextError> {
        self.profile.as_ref().map_or_else(|| Ok(Profile::default()), Profile::load)
    }

    /// The options that decide the verdicts, as the words of a command that would reach them again.
    pub fn judging(&self, seed: u64) -> String {
        let files = [("profile", self.profile.as_slice()), ("keys", self.keys.as_slice()), ("rules", &self.rules[..])];
        let mut given = Vec::new();
        for (option, paths) in files {
            given.extend(paths.iter().map(|path| (option, path.display().to_string())));
        }
        given.extend(self.subject.iter().map(|subject| ("subject", subject.to_string())));
        given.extend(self.only.iter().map(|pattern| ("only", pattern.clone())));
        given.extend(self.skip.iter().map(|pattern| ("skip", pattern.clone())));
        given.extend((self.fail_on != Level::Must).then(|| ("fail-on", self.fail_on.to_string())));
        given.push(("seed", seed.to_string()));
        let words = given.iter().map(|(option, value)| format!("--{option} {}", console::quoted(value)));
        words.collect::<Vec<_>>().join(" ")
    }

    pub fn events_on_standard_output(&self) -> bool {
        self.events_path() == Some(Path::new("/dev/stdout"))
    }

    pub fn events_path(&self) -> Option<&Path> {
        self.events.as_deref().map(|path| if path == Path::new("-") { Path::new("/dev/stdout") } else { path })
    }

    pub fn evidence_kept(&self) -> Evidence {
        match self.evidence {
            None => Evidence::None,
            Some(_) if self.evidence_payload => Evidence::Whole,
            Some(_) => Evidence::Headers,
        }
    }
}

pub fn rate(text: &str) -> Result<u64, &'static str> {
    let scaled = [("k", 1e3), ("K", 1e3), ("M", 1e6), ("G", 1e9), ("", 1.0)]
        .into_iter()
        .find_map(|(suffix, scale)| Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * scale));
    let rate = scaled.filter(|rate| (1.0..=1e13).contains(rate));
    rate.map(|rate| rate.round() as u64).ok_or("write a number of at least 1, such as 5000, 20k, 1.5M or 10G")
}

fn subject(text: &str) -> Result<NodePattern, String> {
    match text.parse::<NodePattern>().map_err(|error| error.to_string())? {
        NodePattern::Mac(_) => Err("name a subject by its IP address or prefix, not its MAC address".into()),
        prefix @ NodePattern::Prefix(_) => Ok(prefix),
    }
}

fn cap(text: &str) -> Result<u64, String> {
    let size = text.parse::<ByteSize>().ok().filter(|&size| size >= SMALLEST_CAP);
    size.map(|size| size.as_u64()).ok_or_else(|| format!("write a size of at least {SMALLEST_CAP}, such as 100MB"))
}
