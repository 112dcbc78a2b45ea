//! The tester's end of the line to an agent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use wirejudge_lab::Namespace;
use wirejudge_model::{Device, Time};
use wirejudge_port::live;

use super::protocol::{Order, Report, VERSION};
use super::{Method, serve};

/// For logging in and starting.
const PATIENCE: Duration = Duration::from_secs(30);
/// A serial line may lose what is sent before the agent reads it.
const RETRY: Duration = Duration::from_secs(2);
const LONGEST_LINE: u64 = 1 << 20;
/// How many lines may wait for the tester.
const BACKLOG: usize = 4096;

/// What came from the agent's side.
pub enum Word {
    Report(Report, Time),
    /// The start of anything else, such as a login banner or an error.
    Noise(String),
}

pub struct Remote {
    orders: Sender<String>,
    pub words: Receiver<Word>,
    child: Option<Child>,
}

impl Remote {
    /// `node` is the device's namespace, if it is in a lab.
    pub fn start(method: Method, device: &Device, node: Option<&Namespace>) -> Result<Self> {
        let ((its_input, mut input), (output, its_output)) = (io::pipe()?, io::pipe()?);
        let start = || -> io::Result<Option<Child>> {
            if method == Method::Local {
                thread::spawn(move || serve(its_input, its_output));
                return Ok(None);
            }
            let mut command = Command::new(if device.agent.is_some() { "sh".into() } else { env::current_exe()? });
            command.args(device.agent.as_deref().map_or(vec!["agent"], |line| vec!["-c", line]));
            command
                .stdin(its_input)
                .stderr(its_output.try_clone()?)
                .stdout(its_output)
                .process_group(0)
                .spawn()
                .map(Some)
        };
        let child = match node {
            Some(node) => node.enter(start),
            None => start(),
        };
        // An agent that has stopped reading must not stop the tester.
        let (orders, lines) = mpsc::channel::<String>();
        thread::spawn(move || lines.into_iter().try_for_each(|line| input.write_all(line.as_bytes())));
        let remote = Self { orders, words: listen(output), child: child.context("cannot start the agent")? };
        remote.greet(&device.ports[0].name).with_context(|| format!("the agent of {} did not start", device.name))?;
        Ok(remote)
    }

    pub fn order(&self, order: &Order) {
        // If the line has closed, its other half tells.
        let _ = self.orders.send(serde_json::to_string(order).expect("an order is plain data") + "\n");
    }

    fn greet(&self, interface: &str) -> Result<()> {
        let (start, mut last_words) = (Instant::now(), "it said nothing".to_owned());
        let greeting = Order::Start { interface: interface.to_owned() };
        self.order(&greeting);
        while start.elapsed() < PATIENCE {
            match self.words.recv_timeout(RETRY) {
                Ok(Word::Report(Report::Ready { protocol }, _)) => {
                    ensure!(protocol == VERSION, "it speaks version {protocol} of the protocol, not {VERSION}");
                    return Ok(());
                }
                Ok(Word::Noise(line)) => last_words = format!("it said {line}"),
                Ok(Word::Report(..)) => {}
                Err(RecvTimeoutError::Timeout) => self.order(&greeting),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        bail!("{last_words}; check the profile's `agent`")
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
            let _ = child.wait();
        }
    }
}

fn listen(output: impl Read + Send + 'static) -> Receiver<Word> {
    let (sender, words) = mpsc::sync_channel(BACKLOG);
    let mut output = BufReader::new(output);
    thread::spawn(move || while next_word(&mut output).is_some_and(|word| sender.send(word).is_ok()) {});
    words
}

/// `None` once the line has closed.
fn next_word(output: &mut impl BufRead) -> Option<Word> {
    let mut line = Vec::new();
    let length = output.take(LONGEST_LINE + 1).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
    if length as u64 > LONGEST_LINE && !line.ends_with(b"\n") {
        output.skip_until(b'\n').ok()?;
    } else if let Ok(report) = serde_json::from_slice(&line) {
        return Some(Word::Report(report, live::now()));
    }
    Some(Word::Noise(format!("{:.200}", String::from_utf8_lossy(line.trim_ascii()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_line_that_is_too_long_is_a_report() {
        let (done, most) = (r#"{"done":{}}"#, LONGEST_LINE as usize);
        let padded = |before: usize, after: usize| format!("{}{done}{}\n", " ".repeat(before), " ".repeat(after));
        let lines = [padded(most - done.len(), 0), padded(most + 1, 0), padded(0, most), padded(0, 0)];
        let words = listen(io::Cursor::new(lines.concat())).into_iter();
        assert_eq!(words.map(|word| matches!(word, Word::Report(..))).collect::<Vec<_>>(), [true, false, false, true]);
    }
}
