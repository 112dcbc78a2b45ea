//! Runs the commands in the `sh` blocks of the README and the manual, on a machine made for them.
//!
//! A file that a command reads is made first: a small capture, the page's first `toml` block, or the language page's
//! contract. Commands of other tools that would change the machine, such as `systemctl`, are not run.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use wirejudge_lab::Veth;

use crate::support::knock::remark;
use crate::support::live::Rig;
use crate::support::{BINARY, Folder, Ran, Result, at_once};

/// A command that still runs after this long has taken its options and files, and is interrupted.
const LONG: Duration = Duration::from_secs(2);
/// The shell's status for a command that SIGINT has ended.
const INTERRUPTED: i32 = 130;
const WRITING: [&str; 6] = ["--report", "--events", "--evidence", "--record", "--write", ">"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Result<Vec<(PathBuf, String)>> {
    let docs = fs::read_dir(root().join("docs"))?.map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.is_file()).chain([root().join("README.md")]);
    paths.map(|path| Ok((path.clone(), fs::read_to_string(path)?.replace('\r', "")))).collect()
}

fn blocks<'a>(page: &'a str, kind: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("\n```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(kind)?.strip_prefix('\n'))
}

#[test]
fn every_command_is_accepted_and_runs() -> Result {
    needs_lab!();
    let commands = AtomicUsize::new(0);
    at_once(3, pages()?.into_iter().filter(|(_, page)| blocks(page, "sh").next().is_some()), |(path, page)| {
        let rig = Rig::new()?;
        for number in 0..3 {
            rig.near.veth(&format!("eth{number}"), &rig.far, &format!("peer{number}"), Veth::default())?;
        }
        for line in blocks(&page, "sh").collect::<Vec<_>>().join("\n").replace("\\\n", " ").lines() {
            let words = shlex::split(line.trim_start_matches("sudo ")).unwrap();
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            match words[..] {
                ["make", target, ..] => {
                    _ = rig.folder.tool("make", &format!("-n -C '{}' {target}", root().display()))?;
                }
                ["wirejudge" | "tcpdump" | "tshark", ..] => {
                    let line = if needs_a_device(&words) {
                        shlex::try_join(words.iter().copied())? + " --help"
                    } else {
                        line.into()
                    };
                    provide_files(&rig.folder, &page, &words)?;
                    let ran = run(&rig, line.trim_start_matches("sudo "))?;
                    let ended_well = matches!(ran.status, Some(0 | 1 | 3 | INTERRUPTED));
                    assert!(ended_well, "{}: `{line}` ended with {:?}\n{}", path.display(), ran.status, ran.stderr);
                    commands.fetch_add(1, Ordering::Relaxed);
                }
                _ => {}
            }
        }
        Ok(())
    })?;
    let commands = commands.into_inner();
    assert!(commands > 20, "only {commands} commands were found");
    Ok(())
}

/// Of a command for the reader's own device, or one that needs the end of a long run, only the options can be checked.
fn needs_a_device(words: &[&str]) -> bool {
    matches!(words, [_, "test" | "stress", ..])
        && ["--profile", "--baseline", "--lab-exec", "--lab-tap"].iter().any(|option| words.contains(option))
}

fn provide_files(folder: &Folder, page: &str, words: &[&str]) -> Result {
    for pair in words.windows(2).filter(|pair| !WRITING.contains(&pair[0]) && !folder.path(pair[1]).exists()) {
        let name = pair[1];
        match name.rsplit_once('.').filter(|_| !name.contains(['/', ' '])) {
            Some((_, "pcap" | "pcapng")) => folder.capture(name, [(0, remark(1))])?,
            Some((plain, "gz")) => {
                folder.capture(plain, [(0, remark(1))])?;
                folder.tool("gzip", plain)?;
            }
            Some((_, "json")) => {
                folder.capture("earlier.pcap", [(0, remark(1))])?;
                folder.run(&format!("check earlier.pcap --report {name}"))?;
            }
            Some((_, "toml")) => folder.write(name, blocks(page, "toml").next().unwrap_or_default())?,
            Some((_, "dot")) => folder.write(name, blocks(page, "dot").next().unwrap_or_default())?,
            Some((_, "contract")) => {
                folder.write(name, blocks(include_str!("../docs/language.md"), "").next().unwrap())?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn run(rig: &Rig, line: &str) -> Result<Ran> {
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH")?);
    // A job in the background of a script is born deaf to interruptions.
    let mut shell = rig.folder.prepare(rig.near.command("env"), "--default-signal=INT bash -c");
    // With a trap the shell outlives the interruption, and passes the command's status on.
    shell.arg(format!("trap : INT; {line}")).env("PATH", path).process_group(0);
    let mut child =
        shell.stdout(File::create(rig.folder.path("out"))?).stderr(File::create(rig.folder.path("err"))?).spawn()?;
    let said = || String::from_utf8_lossy(&rig.folder.read("err").unwrap_or_default()).into_owned();
    let (start, is_watch) = (Instant::now(), line.contains(" watch "));
    while child.try_wait()?.is_none() {
        let has_started = if is_watch { said().contains("watching ") } else { start.elapsed() > LONG };
        if has_started {
            kill_process_group(Pid::from_child(&child), Signal::INT)?;
            break;
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(Ran { status: child.wait()?.code(), stdout: String::new(), stderr: said() })
}

#[test]
fn the_readme_shows_real_output() -> Result {
    let folder = Folder::new()?;
    // Without its tools the demo judges a capture, which is the same each time.
    let output = Ran::from(folder.command("demo").env("PATH", "").output()?).exits(0).stdout;
    let shown = blocks(include_str!("../README.md"), "text").next().unwrap();
    assert!(output.contains(shown), "the demo prints\n{output}");
    Ok(())
}
