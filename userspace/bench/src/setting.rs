//! What every row is measured with.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wirejudge_bench::{Mix, Workload};

use crate::process;

pub struct Setting {
    pub binary: PathBuf,
    /// The headline's traffic. Other rows take a share of its packets.
    pub mix: Mix,
    pub runs: u32,
    pub with_peers: bool,
}

/// A generated file, which goes when this is dropped.
pub struct Capture {
    pub workload: Workload,
    pub path: PathBuf,
    pub packets: u64,
    /// In its frames.
    pub bytes: u64,
    _folder: TempDir,
}

impl Setting {
    pub fn wirejudge(&self, arguments: &str) -> Command {
        command(&self.binary, arguments)
    }

    pub fn has_peer(&self, program: &str) -> bool {
        self.with_peers && process::is_installed(program)
    }

    /// On the disk that holds the build, since the system's temporary folder may be too small.
    pub fn folder(&self) -> Result<TempDir> {
        let beside = self.binary.parent().context("the binary is in no folder")?;
        tempfile::tempdir_in(beside).with_context(|| format!("cannot make a folder in {}", beside.display()))
    }

    /// A process of its own writes it, so that this one stays small.
    pub fn capture(&self, workload: Workload, packets: u64) -> Result<Capture> {
        let (folder, Mix { flows, seed, .. }) = (self.folder()?, self.mix);
        let (path, packets) = (folder.path().join("capture"), packets.max(1));
        let arguments = format!("generate --workload {workload} --packets {packets} --flows {flows} --seed {seed}");
        let output = command(std::env::current_exe()?, &arguments).arg(&path).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let said = String::from_utf8(output.stderr)?;
        let bytes = number_before("bytes", &said).context("the generator did not say what it wrote")?;
        Ok(Capture { workload, path, packets, bytes, _folder: folder })
    }
}

pub fn command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace());
    command
}

/// The system may have dropped the file from its cache since the last run, and the disk is not what we time.
pub fn cache(path: &Path) -> io::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(1 << 20, File::open(path)?), &mut io::sink()).map(drop)
}

pub fn number_before(word: &str, text: &str) -> Option<u64> {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.windows(2).find_map(|pair| pair[0].parse().ok().filter(|_| pair[1].starts_with(word)))
}

/// Writes Suricata's configuration, and gives the arguments that use it from within `folder`.
pub fn configure_suricata(folder: &Path) -> io::Result<&'static str> {
    fs::write(folder.join("suricata.yaml"), include_str!("suricata.yaml"))?;
    Ok("-c suricata.yaml -l . --runmode single -k all")
}

/// Without its rules Suricata runs on, and faster.
pub fn ensure_suricata_had_rules(output: &str) -> Result<()> {
    ensure!(!output.contains("No rule files match"), "Suricata did not find its rules:\n{output}");
    Ok(())
}

#[test]
fn peers_state_their_counts() {
    assert_eq!(number_before("packet", "i: pcap: read 1 file, 500 packets, 47000 bytes"), Some(500));
    assert_eq!(number_before("packet", "reading from file a.pcap\n500 packets\n"), Some(500));
    assert_eq!(number_before("packet", "no packets here"), None);
}
