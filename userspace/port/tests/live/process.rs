//! What takes a process of its own: few privileges. The child is this test binary, run again.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::{env, thread};

use wirejudge_port::live::{self, Filter, Mode};

use crate::rig::{ETHER_TYPE, MIRROR, PORT, Recorder, Result, Rig, numbered};

const CHILD_MODE: &str = "WIREJUDGE_TEST_CHILD_MODE";

/// In a child, captures until standard input ends and reports on standard error. Says whether this is a child.
fn played_the_child() -> Result<bool> {
    let Ok(mode) = env::var(CHILD_MODE) else { return Ok(false) };
    let mode = if mode == format!("{MIRROR:?}") { MIRROR } else { Mode::Tap };
    let say = |text: String| writeln!(io::stderr(), "{text}");
    let filter = Filter { ether_types: Some([ETHER_TYPE].into()), ..Filter::default() };
    match live::open(&[("near0".into(), PORT)], mode, &filter).map(Recorder::new) {
        Err(error) => say(error.to_string())?,
        Ok(mut recorder) => {
            say(recorder.description.clone())?;
            io::copy(&mut io::stdin(), &mut io::sink())?;
            recorder.finish();
            say(format!("{} frames", recorder.frames.len()))?;
        }
    }
    Ok(true)
}

struct Watcher {
    child: Child,
    said: Box<dyn Iterator<Item = String>>,
    _folder: tempfile::TempDir,
}

impl Watcher {
    /// Runs the current test as `nobody`, with these capabilities and the usual limit on locked memory.
    fn start(rig: &Rig, mode: Mode, capabilities: &str) -> Result<Self> {
        // The build folder may be closed to `nobody`.
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("watcher");
        assert!(rig.near.command("install").arg(env::current_exe()?).arg(&program).status()?.success());
        assert!(rig.near.command("chmod").arg("755").arg(folder.path()).status()?.success());
        let mut command = rig.near.command("prlimit");
        command.args(["--memlock=8388608", "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]);
        command.args(["--pdeathsig=keep", "--inh-caps", capabilities, "--ambient-caps", capabilities]);
        command.arg(program).args(["--exact", thread::current().name().ok_or("the test has no name")?]);
        command.env(CHILD_MODE, format!("{mode:?}")).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stderr.take().ok_or("no pipe")?).lines();
        let said = Box::new(lines.map_while(io::Result::ok));
        Ok(Self { child, said, _folder: folder })
    }

    fn next_line(&mut self) -> String {
        self.said.next().unwrap_or_default()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn capabilities_do_without_root() -> Result {
    if played_the_child()? {
        return Ok(());
    }
    needs_lab!();
    for (mode, capabilities, remark) in [
        (Mode::Tap, "+bpf,+net_admin", "not promiscuous"),
        (MIRROR, "+bpf,+net_admin,+net_raw", "CAP_IPC_LOCK would allow more"),
    ] {
        let rig = Rig::plain()?;
        let mut watcher = Watcher::start(&rig, mode, capabilities)?;
        let description = watcher.next_line();
        assert!(description.contains(remark), "{description}");
        rig.transmitter(0)?.send((0..500).map(|number| numbered(number, 100)))?;
        drop(watcher.child.stdin.take());
        assert_eq!(watcher.next_line(), "500 frames");
    }
    Ok(())
}

#[test]
fn a_missing_capability_is_named_with_its_remedy() -> Result {
    if played_the_child()? {
        return Ok(());
    }
    needs_lab!();
    let rig = Rig::plain()?;
    for (mode, capabilities, missing) in
        [(Mode::Tap, "-all", "CAP_BPF and CAP_NET_ADMIN;"), (MIRROR, "+bpf,+net_admin", "needs CAP_NET_RAW;")]
    {
        let message = Watcher::start(&rig, mode, capabilities)?.next_line();
        assert!(message.contains(missing) && message.contains("setcap cap_bpf,"), "{message}");
    }
    Ok(())
}
