//! The run so far, as the server and the terminal show it.

use std::sync::{Arc, Mutex};

use wirejudge_model::{Level, Ports, Summary, lock};
use wirejudge_monitor::{Monitor, OutputHealth};
use wirejudge_port::file::link_type_name;
use wirejudge_port::live;
use wirejudge_report::{Baseline, Probe, Run, metrics, probe_metrics};

pub struct View {
    pub monitor: Monitor,
    pub ports: Arc<Ports>,
    pub outputs: OutputHealth,
    pub fail_on: Level,
    pub baseline: Option<Baseline>,
    pub probe: Mutex<Probe>,
}

impl View {
    pub fn summary(&self) -> Summary {
        let summary = self.monitor.summary();
        Summary { differences: self.baseline.as_ref().map(|baseline| baseline.compare(&summary)), ..summary }
    }

    pub fn render(&self, summary: &Summary, render: fn(&Run) -> String) -> String {
        let problems = &self.outputs.problems();
        render(&Run { summary, ports: &self.ports, fail_on: self.fail_on, problems, link_type_name })
    }

    /// In seconds, how far the judging is behind the wire.
    pub fn lag(&self) -> f64 {
        let judged_until = self.monitor.judged_until().max(lock(&self.probe).started);
        live::now().0.saturating_sub(judged_until.0) as f64 / 1e9
    }

    pub fn metrics(&self) -> String {
        let lag = self.lag();
        metrics(&self.monitor.counts(), &self.ports, &self.outputs.counters()) + &probe_metrics(&lock(&self.probe), lag)
    }
}
