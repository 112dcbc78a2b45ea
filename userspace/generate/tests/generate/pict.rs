//! PICT's format and classification trees, against enumeration of every row.

use std::fmt::Write;

use itertools::Itertools;
use wirejudge_generate::cover::{Model, Options, Syntax};

use crate::arrays::{cover, projected, shaped};

const BRIEF: Options = Options { strength: 2, seed: 0, effort: 1 };
const LINKS: &str =
    "# Links\nKind: Ethernet, Wi-Fi, PPP\nLink MTU: 576, 1280, 1500, 9000\nPath MTU: <link mtu>\nTag: on, off\n";

/// The rows must hold exactly the combinations that the allowed rows do.
#[track_caller]
fn assert_exact(parameters: &str, constraints: &str, strength: usize, allowed: impl Fn(&[String]) -> bool) {
    let values = cover(&parameters.replace('~', "!"), Options { strength: 1, ..BRIEF });
    let column = |at: usize| values.iter().map(|row| row[at].replace('!', "~")).unique().collect_vec();
    let all = (0..values[0].len()).map(column).multi_cartesian_product().filter(|row| allowed(row)).collect_vec();
    let rows = cover(&format!("{parameters}{constraints}"), Options { strength, ..BRIEF });
    assert!(rows.iter().all(|row| allowed(row)), "{constraints}");
    for columns in (0..values[0].len()).combinations(strength) {
        assert_eq!(projected(&rows, &columns), projected(&all, &columns), "{constraints}");
    }
}

fn refusal(text: &str) -> String {
    Model::from_pict(text, Syntax::default()).and_then(|model| model.cover(BRIEF).map(drop)).unwrap_err().to_string()
}

#[test]
fn constraints_mean_what_they_say() {
    type Rule = fn(&str, u32, u32, &str) -> bool;
    let cases: [(_, Rule); 7] = [
        ("IF [Kind] = \"ppp\" THEN [Link MTU] <= 1280;", |kind, link, _, _| kind != "PPP" || link <= 1280),
        ("[Path MTU] <= [link mtu]; # a remark", |_, link, path, _| path <= link),
        ("if [Kind] like \"?i*\"\nthen [Tag] = \"OFF\"\nelse [Tag] <> \"off\";", |kind, _, _, tag| {
            (kind == "Wi-Fi") == (tag == "off")
        }),
        ("[Link MTU] IN {576, 9e3} OR [Tag] = \"on\" AND [Path MTU] > 1500;", |_, link, path, tag| {
            link == 576 || link == 9000 || (tag == "on" && path > 1500)
        }),
        ("NOT [Tag] = \"on\" AND [Kind] NOT IN {\"PPP\"};", |kind, _, _, tag| tag != "on" && kind != "PPP"),
        ("NOT ([Kind] > \"f\" AND ([Path MTU] >= 1500));", |kind, _, path, _| kind == "Ethernet" || path < 1500),
        ("IF [Tag]=\"on\" THEN [Link MTU]<1500; IF [Link MTU]<1500 THEN [Path MTU]=576;", |_, link, path, tag| {
            (tag != "on" || link < 1500) && (link >= 1500 || path == 576)
        }),
    ];
    for ((text, rule), strength) in cases.into_iter().cartesian_product([2, 3]) {
        assert_exact(LINKS, text, strength, |row| {
            rule(&row[0], row[1].parse().unwrap(), row[2].parse().unwrap(), &row[3])
        });
    }
}

#[test]
fn parameters_compare_by_every_relation_and_large_integers_exactly() {
    let text =
        "A: ~-1, 0, 7, 18446744073709551614, 18446744073709551615\nB: 7, 18446744073709551615, 3, 0\nC: 3, 7, 9\n";
    let number = |value: &String| value.trim_start_matches('~').parse::<i128>().unwrap();
    for sign in ["=", "<>", "<", "<=", ">", ">="] {
        let is_related =
            |a: &String, b: &String| sign.contains(["<", "=", ">"][(number(a).cmp(&number(b)) as isize + 1) as usize]);
        let constraints = format!("[A] {sign} [B]; [C] = 9 OR [C] {sign} [B];");
        assert_exact(text, &constraints, 2, |row| {
            is_related(&row[0], &row[1]) && (row[2] == "9" || is_related(&row[2], &row[1]))
        });
    }
}

#[test]
fn random_constraints_leave_nothing_out() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..12 {
        let mut clash = || [(); 2].map(|()| (rng.usize(..6), rng.u8(1..4).to_string()));
        let clashes = (0..5 * round).map(|_| clash()).collect_vec();
        let text = clashes.iter().map(|[(a, x), (b, y)]| format!("[P{a}] <> {x} OR [P{b}] <> {y};")).join("\n");
        let allowed = |row: &[String]| !clashes.iter().any(|clash| clash.iter().all(|(at, value)| row[*at] == *value));
        assert_exact(&shaped(&[(4, 6)]).1, &text, 2 + round % 2, allowed);
    }
}

#[test]
fn a_negative_value_masks_nothing() {
    let negatives = |row: &[String]| row.iter().filter(|value| value.starts_with('~')).count();
    let text = "A: ~-1, 0, 1\nB: ~-1, 0, 1, ~9\nC: x, y, z\n";
    assert_exact(text, "", 2, |row| negatives(row) <= 1);
    assert_exact(text, "IF [C] = \"z\" THEN [A] = -1;", 2, |row| {
        negatives(row) <= 1 && (row[2] != "z" || row[0] == "~-1")
    });
    assert_exact(text, "IF IsNegative(B) THEN [C] = \"x\";", 2, |row| {
        negatives(row) <= 1 && (negatives(&row[1..]) == 0 || row[2] == "x")
    });
    let positive = cover(text, BRIEF).into_iter().filter(|row| negatives(row) == 0).collect_vec();
    assert_eq!([[0, 1], [0, 2], [1, 2]].map(|columns| projected(&positive, &columns).len()), [4, 6, 6]);
}

#[test]
fn aliases_take_turns_and_weights_fill_free_cells() {
    let rows = cover("A: 1, 2, 3, 4, 5, 6\nB: <A>\nC: one | uno, two\nD: rare, usual (1000)", BRIEF);
    let count = |name: &str| rows.iter().flatten().filter(|value| *value == name).count();
    assert_eq!(rows.len(), 36);
    assert!(count("uno") >= 3 && count("one").abs_diff(count("uno")) <= 1);
    assert!(count("usual") >= 24, "{rows:?}");
}

#[test]
fn a_submodel_has_its_own_strength() {
    let rows = cover(&(shaped(&[(3, 8)]).1 + "{ P0, p1, P2, P3 } @ 3\n{ P6, P7 }"), BRIEF);
    assert_eq!(rows.len(), 27);
    assert!((0..4).combinations(3).all(|columns| projected(&rows, &columns).len() == 27));
    assert!((0..8).combinations(2).all(|columns| projected(&rows, &columns).len() == 9));
}

#[test]
fn case_matters_only_on_request() {
    let text = "os: a, A\nOS: b\n[os] = \"a\";";
    assert_eq!(refusal(text), "line 2: there is already a parameter called `OS`");
    let model = Model::from_pict(text, Syntax { case_sensitive: true, ..Syntax::default() }).unwrap();
    let array = model.cover(BRIEF).unwrap();
    assert_eq!(array.rows, [["a", "b"]]);
    assert_eq!(array.warnings, ["the constraints allow no row with os: A"]);
}

#[test]
fn a_remark_after_values_gets_a_warning() {
    let model = Model::from_pict("A: C#, #1\nB: x, y # the usual", Syntax::default()).unwrap();
    let warnings = model.cover(BRIEF).unwrap().warnings;
    assert_eq!(warnings, ["line 2: `#` is part of a value; a comment takes a line of its own"]);
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("[Speed] = 1;", "line 6: no parameter called `Speed` is defined above"),
        ("[Tag] = 1;", "line 6: `Tag` is text, and cannot be compared with a number"),
        ("[Tag] = on;", "line 6: expected a number, or text in quotes, found `on`"),
        ("[Tag] = \"on\"", "line 6: expected `;`, found the end of the model"),
        ("[Tag] = \"on;", "line 6: `\"on;` is not closed"),
        ("{ Tag, Kind } @ 3", "line 6: the strength of this sub-model must be from 1 to 2"),
        ("Speed: 1 | ~x", "line 6: in `1 | ~x`, put the `~` before the first name, or before none"),
        ("Speed 10", "line 6: expected `Name: value, value`, found `Speed 10`"),
        ("[Link MTU] < 5;", "the constraints contradict each other: they allow no row"),
        (&"(".repeat(5000), "more than 100 levels of nesting in a constraint, which is the limit"),
    ];
    for (text, message) in cases {
        assert_eq!(refusal(&format!("{LINKS}{text}")), message);
    }
}

#[test]
fn heavy_constraints_end() {
    let all_different = |level, count| {
        (0..count).tuple_combinations().fold(shaped(&[(level, count)]).1, |mut text, (a, b)| {
            writeln!(text, "[P{a}] <> [P{b}];").unwrap();
            text
        })
    };
    let rows = cover(&all_different(8, 8), BRIEF);
    assert!(rows.iter().all(|row| row.iter().all_unique()));
    assert!((0..8).combinations(2).all(|columns| projected(&rows, &columns).len() == 56));
    assert!(refusal(&all_different(15, 16)).starts_with("the constraints are too hard"));
}

#[test]
fn a_refinement_applies_only_to_its_class() {
    let tree = "Family\n  IPv4\n  IPv6\n    Header\n      none\n      routing, type 0\nSize\n\tsmall\n\tlarge\n";
    let model =
        Model::from_tree(&format!("{tree}IF [Header] = \"none\" THEN [Size] = \"small\";"), Syntax::default()).unwrap();
    let rows = model.cover(BRIEF).unwrap().rows.into_iter().map(|row| row.join("/")).sorted().collect_vec();
    let routing = ["IPv6/routing, type 0/large", "IPv6/routing, type 0/small"];
    assert_eq!(rows, [&["IPv4/-/large", "IPv4/-/small", "IPv6/none/small"][..], &routing].concat());
    let refusal = Model::from_tree("A\n    x\n  y", Syntax::default()).unwrap_err();
    assert_eq!(refusal.to_string(), "line 3: the indentation matches that of no line above");
}
