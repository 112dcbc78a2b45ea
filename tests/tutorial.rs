//! Follows docs/tutorial.md: adds each block marked `file=NAME` to that file, and runs each `console` block.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::support::{BINARY, Folder, Ran, Result};

const PAGE: &str = include_str!("../docs/tutorial.md");

#[test]
fn the_commands_print_what_the_page_shows() -> Result {
    if crate::support::is_missing("text2pcap") {
        return Ok(());
    }
    let folder = Folder::new()?;
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH")?);
    let mut commands = 0;
    for block in PAGE.replace('\r', "").split("\n```").skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').unwrap();
        if let Some((_, name)) = kind.split_once("file=") {
            folder.write(name, [&folder.read(name).unwrap_or_default(), body.as_bytes(), b"\n"].concat())?;
        } else if kind == "console" {
            for exchange in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
                let mut shell = folder.prepare(Command::new("sh"), "-c");
                let ran = Ran::from(shell.arg(format!("exec 2>&1; {command}")).env("PATH", &path).output()?);
                assert!(ran.stdout.trim_end() == shown.trim_end(), "`{command}` printed\n{}", ran.stdout);
                commands += 1;
            }
        }
    }
    assert_eq!(commands, PAGE.matches("\n$ ").count(), "a command stands outside a `console` block");
    Ok(())
}
