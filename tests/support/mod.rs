//! Runs the binary in a folder of its own, and reads what it wrote.

pub mod knock;
pub mod live;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{iter, panic, thread};

use serde_json::Value;
use tempfile::TempDir;
use wirejudge_model::{Time, lock};
use wirejudge_port::file::Writer;

pub type Result<T = ()> = anyhow::Result<T>;

pub const BINARY: &str = env!("CARGO_BIN_EXE_wirejudge");
/// When the tests' captures begin, in milliseconds since the epoch.
const START: u64 = 1_800_000_000_000;

/// A scratch folder that holds `knock.contract`. Commands run in it, so they name files without a path.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Result<Self> {
        let folder = Self(tempfile::tempdir()?);
        folder.write("knock.contract", knock::CONTRACT)?;
        Ok(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result {
        Ok(fs::write(self.path(name), contents)?)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.path(name))?)
    }

    /// Writes Ethernet frames, each with its time in milliseconds, as pcapng.
    pub fn capture(&self, name: &str, frames: impl IntoIterator<Item = (u64, Vec<u8>)>) -> Result {
        let mut writer = Writer::new(File::create(self.path(name))?, Arc::default())?;
        for (time, frame) in frames {
            writer.write_ethernet(Time((START + time) * 1_000_000), &frame)?;
        }
        Ok(())
    }

    /// The binary with these arguments, its outputs piped. Quotes group words.
    pub fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(BINARY), arguments)
    }

    pub fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        command.args(shlex::split(arguments).expect("the quotes are closed")).current_dir(&self.0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, arguments: &str) -> Result<Ran> {
        Ok(self.command(arguments).output()?.into())
    }

    /// Runs another program, which must succeed, and gives its output.
    pub fn tool(&self, program: &str, arguments: &str) -> Result<String> {
        Ok(Ran::from(self.prepare(Command::new(program), arguments).output()?).exits(0).stdout)
    }

    /// Runs `check`, and reads its report, which must agree with the exit status.
    pub fn check(&self, arguments: &str) -> Result<Report> {
        self.report_of(self.run(&format!("check {arguments} --report report.json"))?)
    }

    /// Reads `report.json`, which must agree with the exit status, and removes it.
    pub fn report_of(&self, ran: Ran) -> Result<Report> {
        assert_ne!(ran.status, Some(2), "{ran:#?}");
        let json: Value = serde_json::from_slice(&self.read("report.json")?)?;
        fs::remove_file(self.path("report.json"))?;
        let status = ["pass", "fail", "", "inconclusive"].iter().position(|verdict| json["verdict"] == *verdict);
        Ok(Report { ran: ran.exits(status.expect("the report has a verdict") as i32), json })
    }

    /// The whole lines of a file of JSON Lines.
    pub fn events(&self, name: &str) -> Result<Vec<Value>> {
        json_lines(&String::from_utf8(self.read(name)?)?)
    }
}

pub fn json_lines(text: &str) -> Result<Vec<Value>> {
    text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// A process that has ended.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// It could not do the job, and its error has all these phrases.
    #[track_caller]
    pub fn refuses(self, phrases: &[&str]) {
        let stderr = self.exits(2).stderr;
        assert!(["error:"].iter().chain(phrases).all(|phrase| stderr.contains(phrase)), "no {phrases:?} in\n{stderr}");
    }
}

#[derive(Debug)]
pub struct Report {
    pub ran: Ran,
    pub json: Value,
}

impl Report {
    pub fn verdict(&self) -> &str {
        self.json["verdict"].as_str().unwrap()
    }

    /// Packets seen and lost.
    pub fn packets(&self) -> [u64; 2] {
        ["seen", "lost"].map(|count| self.json["packets"][count].as_u64().unwrap())
    }

    pub fn list(&self, key: &str) -> &[Value] {
        self.json[key].as_array().unwrap()
    }

    /// How often a requirement passed, failed and was inconclusive.
    #[track_caller]
    pub fn counts(&self, id: &str) -> [u64; 3] {
        let requirement = self.list("requirements").iter().find(|requirement| requirement["id"] == id);
        let requirement = requirement.unwrap_or_else(|| panic!("the report has no requirement {id}"));
        ["pass", "fail", "inconclusive"].map(|count| requirement[count].as_u64().unwrap())
    }

    /// Whether a finding is a failure, at this frame, of a requirement of one of these RFCs.
    pub fn blames(&self, finding: &Value, rfcs: &[u64], frame: u64) -> bool {
        let mut cited = self.list("requirements").iter().filter(|one| rfcs.iter().any(|&rfc| one["rfc"] == rfc));
        finding["verdict"] == "fail"
            && finding["frames"].as_array().unwrap().last() == Some(&frame.into())
            && cited.any(|requirement| requirement["id"] == finding["requirement"])
    }

    #[track_caller]
    pub fn assert_fails(&self, rfcs: &[u64], frame: u64) {
        let found = self.list("findings").iter().any(|finding| self.blames(finding, rfcs, frame));
        assert!(found && self.verdict() == "fail", "no failure of {rfcs:?} at frame {frame} in\n{}", self.ran.stdout);
    }

    /// It passed, and nothing failed at any level.
    #[track_caller]
    pub fn assert_nothing_fails(&self) {
        assert!(self.verdict() == "pass" && self.list("offenders").is_empty(), "{}", self.ran.stdout);
    }

    pub fn has_problem(&self, phrase: &str) -> bool {
        self.list("problems").iter().any(|problem| problem.as_str().unwrap().contains(phrase))
    }
}

/// Says so if a tool that a test needs is not installed. In CI all are.
pub fn is_missing(tool: &str) -> bool {
    !wirejudge_lab::installed_or_skip(tool)
}

/// Waits for something that takes another process a moment.
#[track_caller]
pub fn eventually(what: &str, mut done: impl FnMut() -> Result<bool>) -> Result {
    let start = Instant::now();
    while !done()? {
        assert!(start.elapsed() < Duration::from_secs(30), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Does a job that mostly waits for each item, so many at a time.
pub fn at_once<T: Send>(
    most: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    job: impl Fn(T) -> Result + Sync,
) -> Result {
    let items = Mutex::new(items.into_iter());
    let work = || iter::from_fn(|| lock(&items).next()).try_for_each(&job);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..most).map(|_| scope.spawn(work)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

/// The block of code in a page of the manual that has this phrase.
pub fn block_with<'a>(page: &'a str, phrase: &str) -> &'a str {
    let block = page.split("\n```").skip(1).step_by(2).find(|block| block.contains(phrase));
    block.and_then(|block| block.split_once('\n')).expect("the page has such a block").1
}
