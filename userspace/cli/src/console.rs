//! All printing. Colour is dropped where it is not wanted, and a closed pipe is no error.

use std::io::{ErrorKind, Write};
use std::sync::Mutex;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use serde_json::json;
use wirejudge_contract::Refusal;
use wirejudge_model::lock;
use wirejudge_report::escape;
pub use wirejudge_report::{BOLD, GREEN, RED, YELLOW};

use crate::log;
use crate::status::Status;

static FOOTER: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Prints a command's result on standard output. What came from outside must be escaped already.
pub fn print(text: &str) -> Result<()> {
    let mut output = anstream::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => bail!("cannot write to standard output: {error}"),
        _ => Ok(()),
    }
}

/// Prints a line on standard error. What came from outside must be escaped already.
pub fn say(line: &str) {
    // There is nowhere left to complain.
    let write = || drop(anstream::stderr().write_all(format!("{line}\n").as_bytes()));
    let footer = lock(&FOOTER).clone();
    match footer {
        Some(footer) => footer.suspend(write),
        None => write(),
    }
}

/// Keeps this bar below all that is said from now on.
pub fn keep_below(footer: Option<ProgressBar>) {
    *lock(&FOOTER) = footer;
}

/// The text without its colour, unless standard error wants colour.
pub fn for_standard_error(text: &str) -> String {
    let plain = anstream::AutoStream::choice(&std::io::stderr()) == anstream::ColorChoice::Never;
    if plain { anstream::adapter::strip_str(text).to_string() } else { text.to_owned() }
}

pub fn warn(message: &str) {
    log::write("warning", "warning", message, json!({}), &format!("{YELLOW}warning:{YELLOW:#} {}", escape(message)));
}

pub fn error(error: &anyhow::Error) {
    log::write("error", "error", &format!("{error:#}"), json!({}), &error_text(error));
}

pub fn error_text(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => escape_lines(&refusal.to_string()),
        None => format!("{RED}error:{RED:#} {}", escape(&format!("{error:#}"))),
    }
}

/// Prints the help or the version that was asked for, or what is wrong with the arguments.
pub fn usage(usage: &clap::Error) -> Status {
    if usage.use_stderr() {
        say(&escape_lines(&usage.to_string()));
        Status::Error
    } else {
        print(&usage.render().ansi().to_string()).inspect_err(error).map_or(Status::Error, |()| Status::Pass)
    }
}

/// Escapes text whose line breaks and indentation are meant.
pub fn escape_lines(text: &str) -> String {
    text.replace('\t', "    ").lines().map(escape).collect::<Vec<_>>().join("\n")
}

/// As one word of a command that the user may run. It has nothing left to escape.
pub fn quoted(word: &str) -> String {
    if escape(word) == word {
        shlex::try_quote(word).unwrap_or_default().into_owned()
    } else {
        format!("$'{}'", word.as_bytes().escape_ascii())
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_a_quoted_word_back() {
        for word in ["plain", "it's $HOME", "two\nlines\t'\"\\n", "\u{1b}face \u{202e}é"] {
            let said = Command::new("bash").args(["-c", &format!("printf %s {}", quoted(word))]).output().unwrap();
            assert!(said.stdout == word.as_bytes() && escape(&quoted(word)) == quoted(word), "{}", quoted(word));
        }
    }
}
