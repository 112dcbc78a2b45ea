//! The options of `wirejudge test`, and how a report tells them again.

use std::collections::BTreeMap;
use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use strum::VariantNames;
use wirejudge_contract::Sources;
use wirejudge_model::{Profile, Role};
use wirejudge_tester::agent::Method;

use crate::console;
use crate::session::{Options, rate};

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command line")]
pub struct Arguments {
    /// Run only the tests with this id or tag, or with one that starts like this, as in `nd.resolution`
    #[arg(value_name = "PATTERN")]
    pub patterns: Vec<String>,

    /// Test the running kernel in throw-away namespaces, in place of the profile's devices
    #[arg(long, value_name = "ROLE", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["host", "router"]).try_map(|role| role.parse::<Role>()))]
    pub lab: Option<Role>,

    /// A shell command to run in each lab device once it is configured, and after each reset
    #[arg(long, value_name = "COMMAND", requires = "lab")]
    pub lab_exec: Option<String>,

    /// Test this command in the kernel's place: a network stack behind the TAP device dut0, and dut1 for a router
    #[arg(long, value_name = "COMMAND", requires = "lab", conflicts_with = "lab_exec")]
    pub lab_tap: Option<String>,

    /// Run each test while the device gets this many small frames a second, as in 20k
    #[arg(long, value_name = "RATE", value_parser = rate)]
    pub load: Option<u64>,

    /// Wire both sides of the lab's router to one port of the tester
    #[arg(long, requires = "lab", conflicts_with = "lab_tap")]
    pub loop_back: bool,

    /// How tests reach the device's sockets; with `remote` those that need to are skipped
    #[arg(long, default_value = "coordinated", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Method::VARIANTS).try_map(|method| method.parse::<Method>()))]
    pub method: Method,

    /// How many labs run at once [default: 48, or 4 with --lab-tap; fewer with --load]
    #[arg(long, short, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=512))]
    pub jobs: Option<usize>,

    /// Run each test this many times, each with the next seed
    #[arg(long, value_name = "N", default_value = "1", value_parser = RangedU64ValueParser::<u64>::new().range(1..=10_000))]
    pub repeat: u64,

    /// Show only the tests whose verdict differs from the one in this JSON report
    #[arg(long, value_name = "REPORT.json")]
    pub baseline: Option<PathBuf>,

    /// Keep every test's capture and log here [default: only those that went wrong, in a temporary folder]
    #[arg(long, value_name = "FOLDER")]
    pub captures: Option<PathBuf>,

    /// Send even on an interface that the host uses, or to a link with nodes that the profile does not name
    #[arg(long)]
    pub force: bool,

    /// Run no generated tests
    #[arg(long)]
    pub written_only: bool,

    /// How long to go on shrinking the generated tests that fail; with 0s they are saved as they are
    #[arg(long, value_name = "DURATION", default_value = "1min", value_parser = humantime::parse_duration)]
    pub shrink_for: Duration,

    /// Print the ids of the tests, and run none
    #[arg(long)]
    pub list: bool,

    /// Print a commented profile to start from
    #[arg(long, exclusive = true)]
    pub starter_profile: bool,

    #[command(flatten)]
    pub options: Options,
}

impl Arguments {
    /// The command that runs one test again.
    pub(super) fn command(&self, test: &str, seed: u64) -> String {
        let lab = self.lab.map(|role| role.to_string());
        let load = self.load.map(|rate| rate.to_string());
        let method = (self.method != Method::Coordinated).then(|| self.method.to_string());
        let given = [
            ("lab", &lab),
            ("method", &method),
            ("load", &load),
            ("lab-exec", &self.lab_exec),
            ("lab-tap", &self.lab_tap),
        ];
        let given = given
            .into_iter()
            .filter_map(|(option, value)| Some(format!("--{option} {}", console::quoted(value.as_ref()?))));
        let words = iter::once(format!("wirejudge test {}", console::quoted(test))).chain(given);
        words
            .chain(self.force.then(|| "--force".into()))
            .chain(self.loop_back.then(|| "--loop-back".into()))
            .chain([self.options.judging(seed)])
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub(super) fn setup(&self, sources: &Sources, seed: u64) -> BTreeMap<String, String> {
        let (profile, rules) = (self.options.profile.as_ref(), self.options.rules.iter());
        let rules = iter::once("built-in".into()).chain(rules.map(|path| path.display().to_string()));
        let kernel = rustix::system::uname().release().to_string_lossy().into_owned();
        let setup = [
            ("version", Some(env!("CARGO_PKG_VERSION").to_owned())),
            ("seed", Some(seed.to_string())),
            ("repeat", Some(self.repeat.to_string())),
            ("rules", Some(rules.collect::<Vec<_>>().join(", "))),
            ("rules_digest", Some(sources.digest())),
            ("profile", profile.map(|path| path.display().to_string())),
            ("profile_text", profile.filter(|path| path.is_file()).and_then(|path| Profile::FILE.read(path).ok())),
            ("lab", self.lab.map(|role| role.to_string())),
            ("method", Some(self.method.to_string())),
            ("loop_back", self.loop_back.then(|| "true".into())),
            ("lab_exec", self.lab_exec.clone()),
            ("lab_tap", self.lab_tap.clone()),
            ("load", self.load.map(|rate| rate.to_string())),
            ("kernel", Some(kernel)),
        ];
        setup.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}
