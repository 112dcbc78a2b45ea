//! Allowances that are kept as one judge each reaction as expectations, which never are, do.

use fastrand::Rng;
use wirejudge_engine::{Compile, Settings};

use crate::support::{Story, Toy, reply, request, standing};

/// A stimulus, what more its reaction must match, and what is asked of that.
const RULES: [[&str; 3]; 4] = [
    ["true", "true", "r.version == q.version"],
    ["q.version > 1", "true", "r.version > 1"],
    ["q.version != 2", "r.version >= q.version", "r.version == 3"],
    ["q.version < 3", "r.version == 2", "q.version == 2"],
];

fn twins((number, [stimulus, matching, ensure]): (usize, [&str; 3])) -> [String; 2] {
    ["allow", "expect"].map(|stance| {
        format!(
            "must {stance}{number} \"\" on toy q when q.reply == 12 and {stimulus}
             {stance} toy r per pair within 1s times 1 matching r.reply == 13 and r.number == q.number and {matching}
             ensure {ensure}\n"
        )
    })
}

#[test]
fn overlapping_allowances_each_take_their_earliest_reaction() {
    for (seed, compile) in (0..).zip([Compile::Never, Compile::AtStart, Settings::default().compile]) {
        let mut story = Story { more_rules: (0..).zip(RULES).flat_map(twins).collect(), ..Story::default() };
        story.settings.compile = compile;
        let mut rng = Rng::with_seed(seed);
        for step in 0..20_000 {
            let (toy, kind) = if rng.bool() { (request(rng.u32(..3)), 12) } else { (reply(rng.u32(..3)), 13) };
            story = story.send(30 * step, Toy { reply: kind, version: rng.u8(1..4), ..toy });
        }
        assert!(story.program().sites.iter().any(|site| site.members.len() == RULES.len()));
        let summary = story.judge();
        for number in 0..RULES.len() {
            let [allowed, expected] = ["allow", "expect"].map(|stance| {
                let standing = standing(&summary, &format!("toy.{stance}{number}"));
                (standing.pass, standing.fail)
            });
            assert!(allowed == expected && allowed.0 > 100 && allowed.1 > 100, "{number}: {allowed:?} {expected:?}");
        }
    }
}
