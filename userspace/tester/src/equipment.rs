//! Routes instructions to the instances that can carry them out, one at a time for each.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use wirejudge_contract::scenario::Instruction;
use wirejudge_model::{Device, Equipment, Instance, is_plain_word, lock};

/// How long a command may take, and how long an instruction waits for an instance that is busy.
const PATIENCE: Duration = Duration::from_mins(2);
const OUTPUT_LIMIT: u64 = 64 << 10;

pub struct Pool {
    instances: Vec<Instance>,
    busy: Mutex<BTreeSet<usize>>,
    freed: Condvar,
}

impl Pool {
    pub fn new(instances: Vec<Instance>) -> Self {
        Self { instances, busy: Mutex::default(), freed: Condvar::new() }
    }

    pub fn offers(&self, device: &Device, kind: &str, operation: &str) -> bool {
        self.able(device, kind, operation).next().is_some()
    }

    /// Returns what its command printed. An instance that is not ready is out of the pool.
    pub fn carry_out(&self, device: &Device, instruction: &Instruction) -> Result<String> {
        let Instruction { kind, operation, arguments } = instruction;
        let mut candidates: Vec<usize> = self.able(device, kind, operation).collect();
        while !candidates.is_empty() {
            let taken = self.take(&candidates).with_context(|| format!("no `{kind}` became idle"))?;
            let instance = &self.instances[taken];
            let is_ready = instance.ready.as_ref().is_none_or(|ready| run(ready, device, &BTreeMap::new()).is_ok());
            let output = is_ready.then(|| run(&instance.commands[operation], device, arguments));
            lock(&self.busy).remove(&taken);
            self.freed.notify_all();
            match output {
                Some(output) => return output.with_context(|| format!("on {}", instance.name)),
                None => candidates.retain(|&candidate| candidate != taken),
            }
        }
        bail!("no `{kind}` that can do it is ready")
    }

    fn able(&self, device: &Device, kind: &str, operation: &str) -> impl Iterator<Item = usize> {
        (0..self.instances.len()).filter(move |&index| {
            let instance = &self.instances[index];
            instance.kind == kind && instance.serves(&device.name) && instance.commands.contains_key(operation)
        })
    }

    fn take(&self, candidates: &[usize]) -> Option<usize> {
        let idle = |busy: &BTreeSet<usize>| candidates.iter().copied().find(|candidate| !busy.contains(candidate));
        let busy = lock(&self.busy);
        let (mut busy, _) = self.freed.wait_timeout_while(busy, PATIENCE, |busy| idle(busy).is_none()).ok()?;
        idle(&busy).inspect(|&taken| _ = busy.insert(taken))
    }
}

/// Runs a command in the calling thread's namespace, and returns its output.
fn run(template: &str, device: &Device, arguments: &BTreeMap<String, String>) -> Result<String> {
    let (mut output, mut complaints) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut shell = Command::new("sh");
    shell.args(["-c", &command_line(template, device, arguments)?]).process_group(0);
    shell.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(complaints.try_clone()?);
    let (mut child, start) = (shell.spawn().context("cannot start `sh`")?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        } else if start.elapsed() > PATIENCE {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
            child.wait()?;
            bail!("its command took more than {} s", PATIENCE.as_secs());
        }
        thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    };
    let [output, complaints] = [&mut output, &mut complaints].map(|file| {
        let mut bytes = Vec::new();
        let _ = file.rewind().and_then(|()| file.take(OUTPUT_LIMIT).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    });
    ensure!(
        status.success(),
        "its command failed ({status}): {:.200}",
        complaints.trim().lines().last().unwrap_or("no reason given")
    );
    Ok(output)
}

/// Only plain words fill the holes. They are safe inside quotes and outside, and in the second shell behind `ssh`.
fn command_line(template: &str, device: &Device, arguments: &BTreeMap<String, String>) -> Result<String> {
    let port = |side: usize| device.ports.get(side).map(|port| &port.name);
    let context: BTreeMap<_, _> = Equipment::CONTEXT.into_iter().zip([Some(&device.name), port(0), port(1)]).collect();
    let mut line = String::new();
    for (text, hole) in Instance::pieces(template) {
        line += text;
        if let Some(hole) = hole {
            let value =
                arguments.get(hole).or_else(|| *context.get(hole)?).with_context(|| format!("there is no `{hole}`"))?;
            ensure!(is_plain_word(value) || value.parse::<i64>().is_ok(), "{value:?} is no plain word");
            line += value;
        }
    }
    Ok(line)
}
