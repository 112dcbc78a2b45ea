//! Shows results: terminal, JSON, JUnit, HTML, event log and Prometheus.

mod baseline;
mod coverage;
mod escape;
mod format;
mod html;
mod json;
mod junit;
mod metrics;
mod rotating;
mod run;
mod server;
mod terminal;
mod words;

pub use baseline::{Baseline, BaselineError};
pub use escape::{escape, escape_json};
pub use format::{Format, UnknownFormat};
pub use html::live_view;
pub use json::{event_line, finding as finding_json};
pub use metrics::{OutputCounters, Probe, metrics, probe_metrics};
pub use rotating::{Readers, RotatingFile};
pub use run::Run;
pub use server::{ListenError, LiveView, Server, Serving};
pub use terminal::campaign::test_line;
pub use terminal::stress::trial_line;
pub use terminal::{BOLD, GREEN, RED, YELLOW, terminal, verdict_line};
pub use words::quantity;
