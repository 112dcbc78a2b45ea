//! Times a program as a whole process.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Run {
    pub time: Duration,
    pub peak_bytes: u64,
}

/// Runs it in `folder`, and gives what it printed. It must end with `status`.
pub fn time(mut command: Command, input: Stdio, folder: &Path, status: i32) -> Result<(Run, String)> {
    let log = folder.join("output");
    let output = File::create(&log)?;
    command.current_dir(folder).stdin(input).stdout(output.try_clone()?).stderr(output);
    // A child starts with the peak memory of this process. This brings that down to what it has now.
    fs::write("/proc/self/clear_refs", "5")?;
    let start = Instant::now();
    let usage =
        command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?.wait4()?;
    let run = Run { time: start.elapsed(), peak_bytes: usage.rusage.maxrss };
    let output = fs::read_to_string(log)?;
    let last_words = &output[output.floor_char_boundary(output.len().saturating_sub(2000))..];
    ensure!(usage.status.code() == Some(status), "{command:?} ended with {}:\n{last_words}", usage.status);
    Ok((run, output))
}

/// The quickest of so many runs.
pub fn best(runs: u32, mut run: impl FnMut() -> Result<Run>) -> Result<Run> {
    (1..runs).try_fold(run()?, |best, _| Ok(std::cmp::min_by_key(best, run()?, |run| run.time)))
}

pub fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}
