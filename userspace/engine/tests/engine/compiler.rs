//! Random contracts on random packets: the compiled code must do exactly what the interpreter does.

use std::fmt::Write;

use fastrand::Rng;
use wirejudge_contract::{Choice, Example, Sources, compile, names};
use wirejudge_engine::{Compile, Rulebook, Settings, judge_batch};
use wirejudge_model::{Batch, Event, Frame, Port, Profile, Summary};
use wirejudge_wire::{Fill, fill_checksums};

use crate::support::at;

const DECLARATIONS: &str = r"
protocol random
message m in frame when ethertype == 0x88b5 {
    a: u3, flag: bool, b: u12, c: u24, d: u16le, wide: u64, s: serial32, v4: ipv4, v6: ipv6, hardware: mac
    extra: u8 when flag
    data: bytes size a
    late: u16
    items: list<item>
}
message item size if type == 0 then 1 else length { type: u8, length: u8 when type != 0, payload: bytes }
message pair in item when type == 1 { value: u16 }
machine mode {
    states off, warm, hot
    output heat: off, warm -> warm, hot
    input cool: hot -> warm
    hidden: warm -> off after 5ms .. 20ms
}
state t per link [key: int] capacity 4 forget after 50ms { n: u12, s: serial32, where: address, seen: set<u8, 3>, mode: mode }
state ends per pair [side] forget after 1s { n: int }
state bits per pair [side] forget after 1s { x: u2, y: bool, z: u12 }
timer clock per link [key: int]
";

/// Writes expressions over the packets and loop variables in scope.
struct Writer {
    rng: Rng,
    packets: Vec<&'static str>,
    items: Vec<String>,
    /// Leaves out what no lane can take, such as machines.
    quiet: bool,
}

impl Writer {
    fn pick(&mut self, choices: &[&str]) -> String {
        (*self.rng.choice(choices).unwrap()).replace('@', self.rng.choice(&self.packets).unwrap())
    }

    fn number(&mut self, depth: u32) -> String {
        let below = depth.saturating_sub(1);
        match if depth == 0 { self.rng.u8(..3) } else { self.rng.u8(..10) } {
            0 => self.pick(&["0", "1", "3", "64", "255", "(-7)", "0x7fff_ffff_ffff_ffff"]),
            1 if !self.items.is_empty() => format!(
                "{}.{}",
                self.rng.choice(&self.items).unwrap().clone(),
                self.pick(&["type", "length", "position", "pair.value"])
            ),
            1 | 2 => self.pick(&[
                "@.a",
                "@.b",
                "@.c",
                "@.d",
                "@.extra",
                "@.late",
                "size(@.items)",
                "number(@.wide)",
                "@.data[1]",
                "(@.s - serial32(9))",
            ]),
            3 if self.quiet => self.pick(&["bits[sender].x", "bits[receiver].x", "bits[sender].z"]),
            3 => format!("t[{} & 7].n", self.number(below)),
            4 => format!("(if {} then {} else {})", self.condition(below), self.number(below), self.number(below)),
            5 => self.quantified(&["count"], |writer| writer.condition(below)),
            6 => self.quantified(&["sum"], |writer| writer.number(below)),
            _ => format!(
                "({} {} {})",
                self.number(below),
                self.pick(&["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"]),
                self.number(below)
            ),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let below = depth.saturating_sub(1);
        let order = self.pick(&["==", "!=", "<", "<=", ">", ">="]);
        match if depth == 0 { self.rng.u8(..3) } else { self.rng.u8(..10) } {
            0 => self.pick(&[
                "@.flag",
                "well_formed(@.items)",
                "all_zero(@.data)",
                "multicast(@.hardware)",
                "known(@.late)",
                "(@.v6 in prefix(@.v4, @.a))",
            ]),
            1 => format!(
                "({})",
                self.pick(&[
                    "@.v6 ? t[@.a].where",
                    "@.s ? t[@.a].s + 1",
                    "@.wide ? 0x8000_0000_0000_0000",
                    "@.v4 ? 128.0.0.0"
                ])
                .replace('?', &order)
            ),
            2 if self.quiet => self.pick(&["known(bits[sender].x)", "(bits[receiver].x == 2)", "bits[sender].y"]),
            2 => self.pick(&[
                "(@.a in t[1].seen)",
                "due(clock[@.a])",
                "running(clock[@.a])",
                "allows(t[@.a].mode, heat)",
                "(t[@.a].mode in (warm, hot))",
            ]),
            3 => format!("(not {})", self.condition(below)),
            4 | 5 => format!(
                "({} {} {})",
                self.condition(below),
                self.pick(&["and", "or", "implies"]),
                self.condition(below)
            ),
            6 => self.quantified(&["all", "any"], |writer| writer.condition(below)),
            _ => format!("({} {order} {})", self.number(below), self.number(below)),
        }
    }

    /// An obligation cannot keep its stimulus's list, so loops run over the newest packet's.
    fn quantified(&mut self, quantifiers: &[&str], body: impl FnOnce(&mut Self) -> String) -> String {
        let (quantifier, item) = (self.pick(quantifiers), format!("i{}", self.items.len()));
        self.items.push(item.clone());
        let body = body(self);
        self.items.pop();
        format!("({quantifier} {item} in {}.items: {body})", self.packets.last().unwrap())
    }

    fn statement(&mut self, depth: u32) -> String {
        let entry = format!("t[{} & 7]", self.number(1));
        match self.rng.u8(..if depth == 0 { 6 } else { 8 }) {
            0 => format!("{entry}.n = {}", self.number(2)),
            1 => self.pick(&[
                "t[@.a].s = @.s",
                "t[@.a].where = @.v6",
                "forget t[@.a]",
                "forget t[@.a].seen",
                "cancel clock[@.a]",
            ]),
            2 => format!("t[1].seen {} {}", self.pick(&["+=", "+=", "-="]), self.number(1)),
            3 => format!("step {entry}.mode by {}", self.pick(&["heat", "cool"])),
            4 => format!("start clock[{} & 7] for 2ms .. 9ms", self.number(1)),
            5 => format!("{entry}.n += 1"),
            _ => format!(
                "if {} {{ {} }} else {{ {} }}",
                self.condition(2),
                self.statement(depth - 1),
                self.statement(depth - 1)
            ),
        }
    }

    fn contract(&mut self) -> String {
        let mut text = DECLARATIONS.to_owned();
        for id in 0..4 {
            let (when, ensure, shown) = (self.condition(1), self.condition(3), self.number(2));
            writeln!(text, r#"must plain-{id} "" on m p when {when} ensure {ensure} else "{{{shown}}}""#).unwrap();
            writeln!(text, "on m p when {} {{ {}; {} }}", self.condition(1), self.statement(2), self.statement(1))
                .unwrap();
        }
        writeln!(text, "on m p {{ ends[sender].n = {} }}", self.pick(&["@.b", "@.late"])).unwrap();
        writeln!(text, r#"must sides "" on m p ensure ends[receiver].n < p.b"#).unwrap();
        writeln!(text, r#"must expiry "" on clock c ensure t[c.key].n != 0"#).unwrap();
        for stance in ["expect", "forbid", "allow"] {
            let when = self.condition(1);
            self.packets.push("r");
            let matching = self.condition(2);
            let cases = format!("case one when {} ensure {} case two otherwise", self.condition(1), self.condition(2));
            self.packets.pop();
            let cases = if stance == "forbid" { "" } else { &cases };
            writeln!(text, r#"must {stance} "" on m p when {when} {stance} m r from p.v4 within 30ms matching r.a == p.a and {matching} {cases}"#).unwrap();
        }
        text
    }

    /// Nothing fails, and each condition shows in the counts of cases.
    fn quiet_contract(&mut self) -> String {
        let mut text = DECLARATIONS.to_owned();
        for id in 0..3 {
            let (when, case) = (self.condition(0), self.condition(3));
            writeln!(text, r#"must quiet-{id} "" on m p when {when} case one when {case} case two otherwise"#).unwrap();
            let (side, when, x, z) =
                (self.pick(&["sender", "receiver"]), self.condition(1), self.number(1), self.number(2));
            let change = self.pick(&["bits[sender].y = p.flag", "forget bits[receiver].x", "forget bits[receiver]"]);
            writeln!(text, "on m p when {when} {{ bits[{side}].x = {x} & 3; bits[{side}].z = {z}; {change} }}")
                .unwrap();
        }
        text
    }
}

/// Mostly small bytes, so that lengths fit and keys meet.
fn frame(rng: &mut Rng) -> Vec<u8> {
    let [from, to] = if rng.bool() { [1, 2] } else { [2, 1] };
    let mut frame = vec![2, 0, 0, 0, 0, to, 2, 0, 0, 0, 0, from, 0x88, 0xb5, rng.u8(..)];
    frame.extend((0..rng.usize(40..80)).map(|_| if rng.u8(..4) == 0 { rng.u8(..) } else { rng.u8(..5) }));
    frame
}

/// Some frames are cut short.
fn packets(rng: &mut Rng, count: i64, mut frame: impl FnMut(&mut Rng) -> Vec<u8>) -> Batch {
    let mut batch = Batch::default();
    for time in 0..count {
        let frame = frame(rng);
        let captured = if rng.u8(..6) == 0 { rng.usize(..frame.len()) } else { frame.len() };
        batch.push_frame(at(time), Port::default(), Frame::ethernet(frame.len()), &frame[..captured]);
    }
    batch
}

#[test]
fn compiled_code_agrees_with_the_interpreter() {
    let profile = Profile::parse("subjects = ['0.0.0.0/1']").unwrap();
    let mut totals = [0; 3];
    for seed in 0..40 {
        let mut writer = Writer { rng: Rng::with_seed(seed), packets: vec!["p"], items: Vec::new(), quiet: false };
        let contract = writer.contract();
        let mut sources = Sources::prelude();
        sources.add_text("random.contract", contract.clone());
        let program = compile(&sources, &profile, &Choice::default()).unwrap_or_else(|refusal| panic!("{refusal}"));
        let batch = packets(&mut writer.rng, 1000, frame);
        let [interpreted, compiled, grown]: [Summary; 3] =
            [Compile::Never, Compile::AtStart, Compile::WhenHot].map(|compile| {
                judge_batch(
                    &Rulebook::new(program.clone(), profile.clone(), Settings { compile, ..Settings::default() })
                        .unwrap(),
                    batch.clone(),
                )
            });
        for other in [&compiled, &grown] {
            assert!(format!("{interpreted:?}") == format!("{other:?}"), "seed {seed} differs:\n{contract}");
        }
        for standing in &compiled.requirements {
            let counts = [standing.pass, standing.fail, standing.inconclusive.values().sum()];
            totals = std::array::from_fn(|verdict| totals[verdict] + counts[verdict]);
        }
    }
    assert!(totals.iter().all(|&total| total > 2000), "the contracts gave too few of some verdict: {totals:?}");
}

fn assert_lanes_agree(sources: &Sources, profile: &Profile, batch: &Batch, what: &str) {
    let program = compile(sources, profile, &Choice::default()).unwrap_or_else(|refusal| panic!("{refusal}"));
    let [interpreted, grown] = [Compile::Never, Compile::WhenHot].map(|compile| {
        let rulebook = Rulebook::new(program.clone(), profile.clone(), Settings { compile, ..Settings::default() });
        format!("{:#?}", judge_batch(&rulebook.unwrap(), batch.clone()))
    });
    let difference = interpreted.lines().zip(grown.lines()).find(|(one, other)| one != other);
    assert!(interpreted == grown, "{difference:?} in {what}");
}

#[test]
fn lanes_agree_with_the_interpreter_on_packets_near_their_own() {
    for seed in 0..40 {
        let mut writer = Writer { rng: Rng::with_seed(seed), packets: vec!["p"], items: Vec::new(), quiet: true };
        let (mut sources, contract) = (Sources::prelude(), writer.quiet_contract());
        sources.add_text("random.contract", contract.clone());
        let usual = [(); 3].map(|()| frame(&mut writer.rng));
        let batch = packets(&mut writer.rng, 3000, |rng| {
            let mut frame = rng.choice(&usual).unwrap().clone();
            // The first is seldom read, and keeps the frame from being taken for a copy.
            for (at, change) in [(24, rng.u8(..)), (rng.usize(14..55), u8::from(rng.bool()) << rng.u8(..8))] {
                frame[at] ^= change;
            }
            frame
        });
        assert_lanes_agree(&sources, &Profile::default(), &batch, &format!("seed {seed}:\n{contract}"));
    }
}

#[test]
fn and_on_the_built_in_examples_one_after_another() {
    let (sources, mut rng) = (Sources::built_in(), Rng::with_seed(1));
    let examples = wirejudge_contract::examples(&sources).unwrap();
    let about = |example: &&Example| {
        ["tcp", "nd", "ipv6", "icmpv6", "forwarding"].iter().any(|name| names(name, &example.requirement))
    };
    let examples: Vec<_> = examples.iter().filter(about).collect();
    let routed = examples.iter().find(|example| example.requirement == "forwarding.delivery.ipv6").unwrap();
    let (mut batch, mut time) = (Batch::default(), 0);
    while batch.records.len() < 30_000 {
        let Example { batch: story, .. } = rng.choice(&examples).unwrap();
        for record in &story.records {
            let Event::Frame(frame) = record.event else { continue };
            let (mut data, at_fault) = (story.data(&frame).to_vec(), rng.usize(..1000));
            data.get_mut(at_fault).into_iter().for_each(|byte| *byte ^= 1 << rng.u8(..8));
            fill_checksums(&mut data, frame.link_type, Fill { header: true, upper_layer: true });
            time += rng.i64(0..50);
            batch.push_frame(at(time), record.port, frame, &data);
        }
    }
    for profile in [&Profile::default(), &routed.profile] {
        assert_lanes_agree(&sources, profile, &batch, &format!("{profile:?}"));
    }
}
