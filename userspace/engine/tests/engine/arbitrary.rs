//! Arbitrary contracts and frames, for the tests of the compiler and for its fuzz target.

use std::fmt::Write;

use fastrand::Rng;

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

/// A sound contract on frames of EtherType 0x88b5. Each byte decides one choice; once they run out, the simplest is made.
pub fn contract(dice: &[u8], quiet: bool) -> String {
    let mut writer = Writer { dice, packets: vec!["p"], loops: 0, quiet };
    if quiet { writer.quiet_contract() } else { writer.contract() }
}

/// Writes expressions over the packets and loop variables in scope.
struct Writer<'a> {
    dice: &'a [u8],
    packets: Vec<&'static str>,
    loops: usize,
    /// Leaves out what no lane can take, such as machines.
    quiet: bool,
}

impl Writer<'_> {
    fn roll(&mut self, sides: usize) -> usize {
        self.dice.split_off_first().map_or(0, |&die| usize::from(die) % sides)
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        let (choice, packet) = (self.roll(choices.len()), self.roll(self.packets.len()));
        choices[choice].replace('@', self.packets[packet])
    }

    fn number(&mut self, depth: u32) -> String {
        let below = depth.saturating_sub(1);
        match self.roll(if depth == 0 { 3 } else { 10 }) {
            0 => self.pick(&["0", "1", "3", "64", "255", "(-7)", "0x7fff_ffff_ffff_ffff"]),
            1 if self.loops > 0 => {
                format!("i{}.{}", self.roll(self.loops), self.pick(&["type", "length", "position", "pair.value"]))
            }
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
        match self.roll(if depth == 0 { 3 } else { 10 }) {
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
        let (quantifier, item) = (self.pick(quantifiers), format!("i{}", self.loops));
        self.loops += 1;
        let body = body(self);
        self.loops -= 1;
        format!("({quantifier} {item} in {}.items: {body})", self.packets.last().unwrap())
    }

    fn statement(&mut self, depth: u32) -> String {
        let entry = format!("t[{} & 7]", self.number(1));
        match self.roll(if depth == 0 { 6 } else { 8 }) {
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
pub fn frame(rng: &mut Rng) -> Vec<u8> {
    let [from, to] = if rng.bool() { [1, 2] } else { [2, 1] };
    let mut frame = vec![2, 0, 0, 0, 0, to, 2, 0, 0, 0, 0, from, 0x88, 0xb5, rng.u8(..)];
    frame.extend((0..rng.usize(40..80)).map(|_| if rng.u8(..4) == 0 { rng.u8(..) } else { rng.u8(..5) }));
    frame
}
