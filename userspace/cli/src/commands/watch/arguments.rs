//! The options of `watch`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use crate::session::Options;
use crate::{listen, log, status};

#[derive(Clone, clap::Args)]
#[command(after_help = status::HELP)]
pub struct Arguments {
    /// The interfaces to watch, each a link of its own. `eth1+eth2` makes one link of two; a pattern such as 'veth*'
    /// follows interfaces as they come and go
    #[arg(short, long = "interface", value_name = "IFACE", required_unless_present = "config", num_args = 1..)]
    pub interfaces: Vec<String>,

    /// Take options from a TOML file whose keys are their long names. The command line overrides it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Take all that a dedicated SPAN or TAP port receives, over AF_XDP. The host no longer gets those packets
    #[arg(long)]
    pub mirror: bool,

    /// Use --mirror even on an interface that the host uses
    #[arg(long, requires = "mirror")]
    pub force: bool,

    /// Stop after this long, as in 10s or 2h [default: at SIGINT or SIGTERM]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub duration: Option<Duration>,

    /// Where to serve the live view, /metrics, /healthz and /readyz; port 0 takes a free one [default: 127.0.0.1:9464]
    #[arg(long, value_name = "ADDR:PORT", value_parser = listen::address)]
    pub listen: Option<SocketAddr>,

    /// Show the live view, which has addresses from the link, to all who can reach --listen and not only to this machine
    #[arg(long)]
    pub share_view: bool,

    /// Record all that is judged, payloads too, as pcapng that `check` replays
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,

    /// Show what has changed since this earlier JSON report
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,

    /// The form of what is said on standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub log: log::Format,

    #[command(flatten)]
    pub options: Options,
}
