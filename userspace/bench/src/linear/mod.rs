//! Jobs at a usual size and at ten times that.

mod inputs;

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use strum::VariantArray;
use wirejudge_bench::{Mix, Workload, write_pcapng};

use crate::files::contender::{self, REPORT};
use crate::process::{self, Run};
use crate::setting::{Setting, command};
use crate::table::{self, Cells, figure, megabytes, milliseconds, target};

const SCALE: u32 = 10;
/// Ten times the work may cost this much more, since it fits the caches less well.
const MOST_GROWTH: f64 = 12.0;

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
enum Job {
    #[strum(to_string = "`check` of pcapng")]
    Pcapng,
    #[strum(to_string = "`check` of gzip")]
    Gzip,
    #[strum(to_string = "`check` of zstd")]
    Zstd,
    #[strum(to_string = "`check` of a pipe")]
    Pipe,
    #[strum(to_string = "`check` with evidence and HTML")]
    Outputs,
    #[strum(to_string = "`rules trace`")]
    Trace,
    #[strum(to_string = "`rules mutate`")]
    Mutate,
    #[strum(to_string = "`gen cover`")]
    Cover,
    #[strum(to_string = "`gen fsm`")]
    Fsm,
}

pub fn compare(setting: &Setting) {
    let columns = "Job | Usual size | Time, ms | At ten times | Peak memory, MB | At ten times | Target | Met";
    table::heading("Ten times the size", columns);
    for &job in Job::VARIANTS {
        table::row(job, cells(job, setting));
    }
}

fn cells(job: Job, setting: &Setting) -> Result<Cells> {
    let (size, unit) = job.usual_size(setting);
    let (usual, large) = (job.time(setting, size)?, job.time(setting, SCALE * size)?);
    let growth = large.time.div_duration_f64(usual.time).max(large.peak_bytes as f64 / usual.peak_bytes as f64);
    let mut cells = vec![format!("{size} {unit}")];
    cells.extend([usual, large].map(|run| figure(milliseconds(run.time), 0)));
    cells.extend([usual, large].map(|run| megabytes(run.peak_bytes)));
    cells.push(target(&format!("At most {MOST_GROWTH} times"), Some(growth <= MOST_GROWTH)));
    Ok(cells)
}

impl Job {
    fn usual_size(self, setting: &Setting) -> (u32, &'static str) {
        let packets = setting.mix.packets.div_ceil(20) as u32;
        match self {
            Self::Pcapng | Self::Gzip | Self::Zstd | Self::Pipe => (packets, "packets"),
            Self::Outputs => (packets, "violations"),
            Self::Trace => (100, "sections"),
            Self::Mutate => (20, "protocols"),
            Self::Cover => (3000, "pairs"),
            Self::Fsm => (100, "states"),
        }
    }

    fn time(self, setting: &Setting, size: u32) -> Result<Run> {
        let scratch = setting.folder()?;
        let folder = scratch.path();
        let arguments = match self {
            Self::Pcapng | Self::Gzip | Self::Zstd | Self::Pipe | Self::Outputs => {
                return self.check(setting, size.into(), folder);
            }
            Self::Trace => {
                inputs::library(folder, size)?;
                format!("rules trace --rfc-dir . --rules rules --sentences {}", inputs::RFC)
            }
            Self::Mutate => {
                inputs::library(folder, size)?;
                "rules mutate --rules rules".into()
            }
            Self::Cover => {
                fs::write(folder.join("model"), inputs::parameters(size)?)?;
                "gen cover model --strength 2".into()
            }
            Self::Fsm => {
                fs::write(folder.join("model"), inputs::machine(size)?)?;
                "gen fsm model --method wp".into()
            }
        };
        process::best(setting.runs, || Ok(process::time(setting.wirejudge(&arguments), Stdio::null(), folder, 0)?.0))
    }

    fn check(self, setting: &Setting, packets: u64, folder: &Path) -> Result<Run> {
        let workload = if let Self::Outputs = self { Workload::Violations } else { Workload::Mix };
        let capture = setting.capture(workload, packets)?;
        let converted = folder.join("converted");
        let compress = |mut program: Command| {
            let status = program.stdin(File::open(&capture.path)?).stdout(File::create(&converted)?).status();
            ensure!(status.with_context(|| format!("cannot start {program:?}"))?.success(), "{program:?} failed");
            Ok(converted.as_path())
        };
        let input = match self {
            Self::Gzip => compress(command("gzip", "--fast"))?,
            Self::Zstd => compress(command("zstd", ""))?,
            Self::Pcapng => {
                let file = BufWriter::new(File::create(&converted)?);
                write_pcapng(Mix { packets, ..setting.mix }.traffic(), &["link"], |_| 0, file)?;
                &converted
            }
            Self::Pipe => Path::new("-"),
            _ => &capture.path,
        };
        let outputs = if let Self::Outputs = self { "--evidence evidence.pcapng --report report.html" } else { "" };
        process::best(setting.runs, || {
            let mut check = setting.wirejudge(&format!("check --report {REPORT} {outputs}"));
            check.arg(input);
            let cat = || command("cat", "").arg(&capture.path).stdout(Stdio::piped()).spawn();
            let mut cat = matches!(self, Self::Pipe).then(cat).transpose()?;
            let pipe = cat.as_mut().and_then(|cat| cat.stdout.take()).map_or_else(Stdio::null, Stdio::from);
            let (run, _) = process::time(check, pipe, folder, contender::status_for(&capture))?;
            cat.map(|mut cat| cat.wait()).transpose()?;
            contender::audit(folder, &capture).map(|()| run)
        })
    }
}
