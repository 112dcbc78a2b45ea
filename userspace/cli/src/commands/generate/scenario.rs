//! Writes the sequences of a machine as a scenario file. The user's atoms say what each input and output is.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use wirejudge_generate::fsm::{Exchange, Input, Machine, Script, Word};

const RESET: &str = "to_start";
/// What is drawn on an edge that has no output.
const SILENT: [&str; 2] = ["", "-"];
/// Leaves room for a number within the longest name that a scenario may have.
const LONGEST_STEM: usize = 190;

#[derive(clap::Args)]
pub struct Scenario {
    /// Print a scenario file of this protocol, with a test for each sequence
    #[arg(long, value_name = "PROTOCOL", value_parser = protocol)]
    pub tests: Option<String>,

    /// Another protocol whose names the tests use; may be repeated
    #[arg(long = "use", value_name = "PROTOCOL", requires = "tests", value_parser = protocol)]
    uses: Vec<String>,

    /// A line for the heading of each test, as in 'for host'; may be repeated
    #[arg(long, value_name = "TEXT", requires = "tests")]
    heading: Vec<String>,
}

fn protocol(name: &str) -> Result<String> {
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic()) && name.chars().all(is_in_name);
    ensure!(is_name, "a protocol's name has letters, digits and `_`, and starts with a letter");
    Ok(name.to_owned())
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl Scenario {
    pub fn write(&self, protocol: &str, method: &str, machine: &Machine, sequences: &[Word]) -> Result<String> {
        let scripts = machine.scripts(sequences)?;
        let atoms = Atoms::new(machine);
        let mut text =
            format!("// Written by `wirejudge gen fsm`. Another file of `{protocol}` must give these atoms:\n");
        writeln!(text, "//   {RESET}: brings the device into the state {:?}", machine.states[machine.start])?;
        for (atom, name) in atoms.inputs.iter().zip(&machine.inputs) {
            writeln!(text, "//   {atom}: gives it {name:?}")?;
        }
        for (atom, name) in atoms.outputs.iter().zip(&machine.outputs).filter(|(_, name)| !is_silent(name)) {
            writeln!(text, "//   {atom}: is true if it has answered {name:?}")?;
        }
        writeln!(text, "protocol {protocol}")?;
        self.uses.iter().try_for_each(|used| writeln!(text, "use {used}"))?;
        for (number, Script { preamble, body, postamble }) in (1..).zip(&scripts) {
            let count = scripts.len();
            writeln!(
                text,
                "\ntest {method}.{number} \"The device follows its machine in sequence {number} of {count}.\""
            )?;
            writeln!(text, "    purpose steps")?;
            self.heading.iter().try_for_each(|line| writeln!(text, "    {line}"))?;
            let way_home = |way: &Word| way.iter().map(|&input| atoms.input(input).to_owned()).collect();
            let phases = [
                ("preamble", [vec![RESET.to_owned()], atoms.steps(preamble)].concat()),
                ("body", atoms.steps(body)),
                ("postamble", postamble.as_ref().map_or_else(|| vec![RESET.to_owned()], way_home)),
            ];
            for (phase, steps) in phases.iter().filter(|(_, steps)| !steps.is_empty()) {
                writeln!(text, "    {phase} {{\n        {}\n    }}", steps.join("\n        "))?;
            }
        }
        Ok(text)
    }
}

fn is_silent(output: &str) -> bool {
    SILENT.contains(&output)
}

struct Atoms<'a> {
    machine: &'a Machine,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

impl<'a> Atoms<'a> {
    fn new(machine: &'a Machine) -> Self {
        Self { machine, inputs: atom_names("input", &machine.inputs), outputs: atom_names("output", &machine.outputs) }
    }

    fn input(&self, input: Input) -> &str {
        &self.inputs[usize::from(input)]
    }

    fn steps(&self, exchanges: &[Exchange]) -> Vec<String> {
        let step = |&(input, output): &Exchange| match self.input(input) {
            input if is_silent(&self.machine.outputs[output]) => input.to_owned(),
            input => format!("{input}, {}", self.outputs[output]),
        };
        exchanges.iter().map(step).collect()
    }
}

/// Names that differ only in their signs, or only far into them, get numbers.
fn atom_names(kind: &str, names: &[String]) -> Vec<String> {
    // Each atom's name, with the last number that a namesake has tried.
    let mut taken = BTreeMap::new();
    let unique = |name: &String| {
        let words = name.split(|letter| !is_in_name(letter)).filter(|word| !word.is_empty());
        let stem = format!("{:.LONGEST_STEM$}", [kind].into_iter().chain(words).collect::<Vec<_>>().join("_"));
        let mut atom = stem.clone();
        while taken.contains_key(&atom) {
            atom = format!("{stem}_{}", taken.entry(stem.clone()).and_modify(|number| *number += 1).or_insert(1));
        }
        taken.insert(atom.clone(), 1);
        atom
    };
    names.iter().map(unique).collect()
}
