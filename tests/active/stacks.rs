//! The suite against a stack that is not Linux, run as its maintainer would.

use std::process::Command;

use super::{assert_verdicts, text};
use crate::support::{BINARY, Folder, Result};

#[test]
fn smoltcp_fails_only_the_tests_of_what_it_does_wrong() -> Result {
    needs_lab!();
    let folder = Folder::new()?;
    let mut run = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../stacks/run"));
    run.env("WIREJUDGE", BINARY).current_dir(folder.path("."));
    // It drops a packet while it resolves the neighbour, and a datagram for port 0. Neither may fail the first three.
    run.args(["smoltcp", "icmpv6.echo.sent", "icmpv6.echo.off-link", "icmpv6.error.closed-port", "nd.asking.queue"]);
    let report = folder.report_of(run.args(["--captures", "captures", "--report", "report.json"]).output()?.into())?;
    assert_verdicts(&report, &["pass", "pass", "pass", "fail"]);
    assert!(text(&report.list("tests")[3], "reason").starts_with("nd.resolution.queue-sent"));
    Ok(())
}
