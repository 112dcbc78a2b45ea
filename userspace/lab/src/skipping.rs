//! For tests that cannot run everywhere. They say when they are skipped, and with the variable `CI` set they fail.

use std::io::{self, Write};
use std::process::Command;
use std::{env, thread};

use crate::privileged;

/// For tests that need a lab: `if !privileged_or_skip() { return; }`.
pub fn privileged_or_skip() -> bool {
    have_or_skip(privileged(), "it needs root, network namespaces and the `ip` program")
}

pub fn installed_or_skip(tool: &str) -> bool {
    have_or_skip(Command::new(tool).arg("--version").output().is_ok(), &format!("{tool} is not installed"))
}

/// Only says so: for what CI may lack too.
pub fn say_skipped(reason: &str) {
    // Unlike `eprintln!`, this is not hidden by the test harness.
    let _ = writeln!(io::stderr(), "skipped {}: {reason}", thread::current().name().unwrap_or("a test"));
}

fn have_or_skip(have: bool, lack: &str) -> bool {
    if !have {
        assert!(env::var_os("CI").is_none(), "CI is set, so this test may not be skipped, but {lack}");
        say_skipped(lack);
    }
    have
}
