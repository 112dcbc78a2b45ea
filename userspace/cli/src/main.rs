//! The `wirejudge` binary: arguments and wiring.

mod commands;
mod console;
mod contracts;
mod listen;
mod log;
mod session;
mod status;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use commands::{agent, check, demo, doctor, generate, help, rules, stress, test, watch};
use status::Status;

/// Reading the contracts is most of a short run, and most of that is small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Judges network traffic against the standards, live or from capture files
#[derive(Parser)]
#[command(name = "wirejudge", version, after_help = status::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// See it work: build a lab, watch it live and break a node
    Demo(demo::Arguments),
    /// Judge capture files
    Check(check::Arguments),
    /// Judge live links
    Watch(watch::Arguments),
    /// Measure a router under load, while the contracts judge it
    Stress(Box<stress::Arguments>),
    /// Drive a device through scenarios, and let the contracts judge it
    Test(Box<test::Arguments>),
    /// Make socket calls for `test` on this device, as standard input says
    Agent,
    /// List, show and try out the requirements
    Rules(rules::Arguments),
    /// Generate covering arrays, and test sequences from state machines
    Gen(generate::Arguments),
    /// Say what the kernel, the driver and your privileges allow
    Doctor(doctor::Arguments),
    /// Print a script that lets a shell complete commands and options
    Completions(help::Completions),
    /// Print the man page
    Man(help::Man),
}

fn main() -> ExitCode {
    let command = match Arguments::try_parse() {
        Ok(arguments) => arguments.command,
        Err(usage) => return console::usage(&usage).into(),
    };
    let status = match command {
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Watch(arguments) => watch::run(&arguments),
        Command::Stress(arguments) => stress::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Agent => agent::run(),
        Command::Rules(arguments) => rules::run(&arguments),
        Command::Gen(arguments) => generate::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Completions(arguments) => help::completions(Arguments::command(), &arguments),
        Command::Man(arguments) => help::man(Arguments::command(), &arguments),
    };
    status.inspect_err(console::error).unwrap_or(Status::Error).into()
}
