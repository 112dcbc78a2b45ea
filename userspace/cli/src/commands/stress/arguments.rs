//! The options of `wirejudge stress`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use strum::VariantNames;
use wirejudge_model::stress::Measurement;
use wirejudge_stress::{Control, Direction, Plan, Size};

use crate::listen;
use crate::session::{Options, rate};

const DEVICE: &str = "Device";
const TRAFFIC: &str = "Traffic";
const METHOD: &str = "Method";

const AFTER_HELP: &str = "Rates are frames a second, in all directions together; 20k and 1.5M may be written.\n\
    Exit status: 0 measured, 1 a requirement failed, a frame was corrupted or the baseline regressed, \
    2 the job could not be done, 3 a result is inconclusive.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
#[command(mut_arg("workers", |workers| workers.help("Sending threads [default: one a queue, leaving a core free]")))]
pub struct Arguments {
    /// What to measure
    #[arg(value_parser = one_of::<Measurement>())]
    pub measurement: Measurement,

    /// Test the running kernel in a namespace, in place of the router in --profile
    #[arg(long, value_name = "ROLE", value_parser = ["router"], help_heading = DEVICE)]
    #[arg(required_unless_present = "profile")]
    pub lab: Option<String>,

    /// A shell command that is run in the lab's router once it is configured, and after each reset
    #[arg(long, value_name = "COMMAND", requires = "lab", help_heading = DEVICE)]
    pub lab_exec: Option<String>,

    /// Which of the profile's devices to test, if it has several routers
    #[arg(long, value_name = "NAME", conflicts_with = "lab", help_heading = DEVICE)]
    pub device: Option<String>,

    /// A shell command for `reset` to use in place of the equipment's `device.reset`; in a lab it runs in the router
    #[arg(long, value_name = "COMMAND", help_heading = DEVICE)]
    pub reset_command: Option<String>,

    /// Send even on an interface that the host uses, or on a link with nodes that the profile does not name
    #[arg(long, help_heading = DEVICE)]
    pub force: bool,

    /// A frame size with the FCS, or `imix`; may be repeated [default: the seven sizes of RFC 2544]
    #[arg(long, value_name = "BYTES", value_delimiter = ',', help_heading = TRAFFIC)]
    size: Vec<Size>,

    /// ipv4, ipv6, ipv6-options, ipv6-routing, ipv6-fragment, ipv6-chain, ipv6-hop-by-hop, or a packet from --rules as
    /// `protocol.name`; several share the load
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "ipv4", help_heading = TRAFFIC)]
    #[arg(value_parser = stream)]
    stream: Vec<String>,

    /// `forward` is from the router's first port to its second [default: forward, or with IPv6 both]
    #[arg(long, value_parser = one_of::<Direction>(), help_heading = TRAFFIC)]
    direction: Option<Direction>,

    /// How many flows each stream has, up to 1048576 [default: 1, or all that its ranges give]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1 << 20), help_heading = TRAFFIC)]
    flows: Option<u64>,

    /// Keep the control plane busy too; may be repeated
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = one_of::<Control>(), help_heading = TRAFFIC)]
    control: Vec<Control>,

    /// The rate of each of those streams
    #[arg(long, value_name = "RATE", default_value = "1000", value_parser = rate, help_heading = TRAFFIC)]
    control_rate: u64,

    /// How long a trial lasts [default: 60s; latency 120s, burst 2s, soak 1h]
    #[arg(long, visible_alias = "duration", value_name = "TIME", value_parser = trial, help_heading = METHOD)]
    trial: Option<Duration>,

    /// The load for latency, reset and soak, and the throughput for recovery [default: from a search]
    #[arg(long, value_name = "RATE", value_parser = rate, help_heading = METHOD)]
    rate: Option<u64>,

    /// Never offer more than this
    #[arg(long, value_name = "RATE", value_parser = rate, help_heading = METHOD)]
    max_rate: Option<u64>,

    /// The speed of the links in bits a second, as in 10G [default: what the drivers say]
    #[arg(long, value_name = "BITS", value_parser = rate, help_heading = METHOD)]
    pub line_rate: Option<u64>,

    /// How often to measure [default: 1; latency 20, burst 50, recovery 3; at most 3 with a short --trial]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000), help_heading = METHOD)]
    repeat: Option<u32>,

    /// How closely a search closes in
    #[arg(long, value_name = "PERCENT", default_value = "0.5%", value_parser = share, help_heading = METHOD)]
    resolution: f64,

    /// How long a missing frame is waited for [default: 2s, or less with a short --trial]
    #[arg(long, value_name = "TIME", value_parser = trial, help_heading = METHOD)]
    drain: Option<Duration>,

    /// How long the router rests between trials [default: 5s, or less with a short --trial]
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = METHOD)]
    rest: Option<Duration>,

    /// Stop after this long, and report what is finished
    #[arg(long, value_name = "TIME", default_value = "48h", value_parser = humantime::parse_duration)]
    #[arg(help_heading = METHOD)]
    pub time_limit: Duration,

    /// Compare with this JSON report of an earlier run, and fail on a regression
    #[arg(long, value_name = "REPORT", help_heading = METHOD)]
    pub baseline: Option<PathBuf>,

    /// How much worse a figure may be [default: 5% for rates, 25% for the others]
    #[arg(long, value_name = "PERCENT", requires = "baseline", value_parser = share, help_heading = METHOD)]
    pub tolerance: Option<f64>,

    /// Where to serve /metrics, /healthz and /readyz; port 0 takes a free one [default: 127.0.0.1:9464]
    #[arg(long, value_name = "ADDR:PORT", value_parser = listen::address)]
    pub listen: Option<SocketAddr>,

    #[command(flatten)]
    pub options: Options,
}

impl Arguments {
    /// All but the line rate, which may have to be asked of the drivers.
    pub fn plan(&self) -> Result<Plan> {
        let is_searched = matches!(self.measurement, Measurement::Throughput | Measurement::Loss | Measurement::Burst);
        ensure!(!is_searched || self.rate.is_none(), "{} chooses its own rates; use --max-rate", self.measurement);
        ensure!(self.rate <= self.max_rate.or(self.rate), "--rate is above --max-rate");
        Ok(Plan {
            measurement: self.measurement,
            sizes: distinct(&self.size),
            streams: distinct(&self.stream),
            direction: self.direction,
            flows: self.flows,
            control: distinct(&self.control),
            control_rate: self.control_rate,
            trial: self.trial,
            drain: self.drain,
            rest: self.rest,
            repeats: self.repeat,
            max_rate: self.max_rate,
            rate: self.rate,
            resolution: self.resolution,
            workers: self.options.workers,
            ..Plan::default()
        })
    }

    /// Only the forwarding contracts make sense of a sample of the traffic. Delivery is counted, not judged.
    pub fn judging(&self) -> Options {
        let mut options = Options { workers: None, ..self.options.clone() };
        if options.only.is_empty() {
            options.only.push("forwarding".to_owned());
        }
        options.skip.push("forwarding.delivery".to_owned());
        options
    }
}

fn distinct<T: Clone + PartialEq>(items: &[T]) -> Vec<T> {
    let firsts = items.iter().enumerate().filter(|&(index, item)| !items[..index].contains(item));
    firsts.map(|(_, item)| item.clone()).collect()
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

fn stream(name: &str) -> Result<String, String> {
    let known = Plan::built_in_streams();
    if known.contains(&name) || name.contains('.') {
        return Ok(name.to_owned());
    }
    Err(format!("write one of {}, or name a packet of your own as `protocol.name`", known.join(", ")))
}

fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok().filter(|percent| (0.01..100.0).contains(percent));
    percent.map(|percent| percent / 100.0).ok_or("write a percentage from 0.01% to below 100%")
}

fn time(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time <= Duration::from_hours(36) { Ok(time) } else { Err("write a time of at most 36h".to_owned()) }
}

fn trial(text: &str) -> Result<Duration, String> {
    let time = time(text)?;
    if time >= Duration::from_millis(10) { Ok(time) } else { Err("write a time of at least 10ms".to_owned()) }
}
