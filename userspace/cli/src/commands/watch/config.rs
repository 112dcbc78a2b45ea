//! The config file. Its keys become options, so each option is defined and checked in one place.

use std::collections::BTreeMap;
use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::error::{ContextKind, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use toml::de::{DeTable, DeValue};
use wirejudge_model::{Mistake, TextFile};

use super::Arguments;

const FILE: TextFile = TextFile { name: "config file", mebibytes: 1 };

/// The options of a run, from the command line and the config file together.
pub struct Config {
    pub arguments: Arguments,
    /// The values of each option that was given, as written.
    pub written: BTreeMap<String, Vec<OsString>>,
}

impl Config {
    /// Reads the file anew, if the command line names one.
    pub fn load() -> Result<Self> {
        let given: Vec<_> = env::args_os().skip_while(|word| word != "watch").skip(1).collect();
        let mut matches = command().try_get_matches_from(&given)?;
        if let Some(path) = Arguments::from_arg_matches(&matches)?.config {
            let words = words_of(&path, &matches)?.into_iter().chain(given);
            matches = command().try_get_matches_from(words).map_err(|error| {
                let missing = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
                anyhow!("{}: {}: {missing}", path.display(), error.kind())
            })?;
            ensure!(
                matches.contains_id("interfaces"),
                "{} names no interface; add `interface = [\"eth0\"]`",
                path.display()
            );
        }
        let values = |option: &Arg| Some(matches.get_raw(option.get_id().as_str())?.map(OsString::from).collect());
        let written =
            command().get_arguments().filter_map(|option| Some((option.get_long()?.into(), values(option)?))).collect();
        Ok(Self { arguments: Arguments::from_arg_matches(&matches)?, written })
    }
}

fn command() -> Command {
    Arguments::augment_args(Command::new("watch").no_binary_name(true))
}

/// The file as words of a command line, without the options that `given` has.
fn words_of(path: &Path, given: &ArgMatches) -> Result<Vec<OsString>> {
    let text = FILE.read(path)?;
    let table = DeTable::parse(&text).map_err(|error| {
        let message = format!("{}; a config file is TOML, with names, paths and times in \"quotes\"", error.message());
        Mistake::at(error.span().map_or(0, |span| span.start), message).within(&text, path)
    })?;
    let (command, mut words) = (command(), Vec::new());
    for (key, value) in table.get_ref() {
        let mut add = || {
            let option = option_named(&command, key.get_ref())?;
            let own = option_words(option, value.get_ref(), path)?;
            if given.value_source(option.get_id().as_str()) != Some(ValueSource::CommandLine) {
                words.extend(own);
            }
            anyhow::Ok(())
        };
        add().map_err(|error| Mistake::at(key.span().start, format!("{error:#}")).within(&text, path))?;
    }
    Ok(words)
}

fn option_named<'a>(command: &'a Command, key: &str) -> Result<&'a Arg> {
    let options = || command.get_arguments().filter(|option| option.get_id() != "config");
    options().find(|option| option.get_long() == Some(&key.replace('_', "-"))).with_context(|| {
        let keys: Vec<_> = options().filter_map(Arg::get_long).collect();
        format!("unknown key `{key}`; the keys are {}", keys.join(", "))
    })
}

fn option_words(option: &Arg, value: &DeValue, file: &Path) -> Result<Vec<OsString>> {
    let key = option.get_long().unwrap_or_default();
    let values = match (option.get_action(), value) {
        (ArgAction::SetTrue, &DeValue::Boolean(set)) => {
            return Ok(Vec::from_iter(set.then(|| format!("--{key}").into())));
        }
        (ArgAction::SetTrue, _) => bail!("`{key}` is true or false, without quotes"),
        (ArgAction::Append, DeValue::Array(values)) => values.iter().map(toml::Spanned::get_ref).collect(),
        _ => vec![value],
    };
    let is_path =
        option.get_value_names().is_some_and(|names| names.iter().any(|name| name == "FILE" || name == "PATH"));
    let word = |value: &DeValue| {
        let text = match value {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => number.to_string(),
            _ => bail!("`{key}` cannot take this {}; write one value in \"quotes\"", value.type_str()),
        };
        ensure!(!text.trim().is_empty(), "`{key}` is blank; give it a value, or leave it out");
        let mut word = OsString::from(format!("--{key}="));
        word.push(if is_path && text != "-" { file.with_file_name("").join(&text) } else { text.clone().into() });
        verify(&word).with_context(|| format!("`{key}` cannot be \"{text}\""))?;
        Ok(word)
    };
    values.into_iter().map(word).collect()
}

/// Refuses a wrong value while its line is still known.
fn verify(word: &OsString) -> Result<()> {
    match command().try_get_matches_from([word]) {
        Err(error) if error.kind() != ErrorKind::MissingRequiredArgument => match error.get(ContextKind::ValidValue) {
            Some(choices) => bail!("choose from {choices}"),
            None => bail!("{}", error.source().map_or_else(|| error.kind().to_string(), ToString::to_string)),
        },
        _ => Ok(()),
    }
}
