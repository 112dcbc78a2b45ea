//! Sequences of fragments and other frames, judged by the built-in contracts. These keep what is known of fragments.
//!
//! The interpreter and compiled code must agree. The first byte says whether nodes are subjects, and when to compile.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use wirejudge_contract::{Choice, Example, Sources, compile};
use wirejudge_engine::{Compile, Rulebook, Settings};
use wirejudge_model::Profile;

use crate::project::EXAMPLES;
use crate::traffic;

/// Everybody is a subject, and the examples' router forwards.
const STRICT: &str = r#"
subjects = ["::/0", "0.0.0.0/0"]
policy = { left = ["2001:db8::/64", "192.0.2.0/24"], right = ["2001:db8:1::/64", "198.51.100.0/24"] }
"#;

static RULEBOOKS: LazyLock<[[Arc<Rulebook>; 3]; 2]> = LazyLock::new(|| ["", STRICT].map(rulebooks));

fn rulebooks(profile: &str) -> [Arc<Rulebook>; 3] {
    let profile = Profile::parse(profile).unwrap();
    let program = Arc::new(compile(&Sources::built_in(), &profile, &Choice::default()).unwrap());
    [(1, Compile::Never), (2, Compile::AtStart), (1, Compile::WhenHot)].map(|(workers, compile)| {
        let settings = Settings { workers, compile, keyring: Some(Example::keys()), ..Settings::default() };
        Rulebook::new(program.clone(), profile.clone(), settings).unwrap()
    })
}

pub fn run(input: &[u8]) {
    if let Some((mode, events)) = input.split_first() {
        let [reference, at_start, when_hot] = &RULEBOOKS[usize::from(mode & 1)];
        let (tried, batch) =
            if mode & 2 == 0 { (at_start, traffic::decode(events)) } else { (when_hot, traffic::heated(events)) };
        traffic::assert_same_verdicts([reference, tried], &batch);
    }
}

/// Every example on fragments, and one of each other requirement.
pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let key = |number, id: &str| (id.to_owned(), if id.contains("fragment") { number } else { 0 });
    let chosen: BTreeMap<_, _> =
        EXAMPLES.iter().enumerate().map(|(number, example)| (key(number, &example.requirement), example)).collect();
    let seed = |(number, example): (usize, &Example)| {
        let mut last = None;
        let frames = example.frames().map(|(time, frame)| (time.0 - last.replace(time).unwrap_or(time).0, frame));
        [vec![u8::from(!example.profile.subjects.is_empty()) + 2 * u8::from(number % 16 == 1)], traffic::encode(frames)]
            .concat()
    };
    chosen.into_values().enumerate().map(seed).collect()
}
