//! Short captures of the toy protocol, written as a story.

use std::collections::BTreeMap;
use std::net::IpAddr;

use etherparse::{PacketBuilder, VlanId};
use wirejudge_contract::program::Program;
use wirejudge_contract::{Choice, Sources, compile};
use wirejudge_engine::{Docket, Rulebook, Settings, judge_batch};
use wirejudge_model::{Batch, Event, Frame, Gap, GapCause, Port, Profile, Reason, Record, Standing, Summary, Time};

pub const START: u64 = 1_700_000_000_000_000_000;
pub const ALICE: u32 = 1;
pub const BOB: u32 = 2;

pub fn at(milliseconds: i64) -> Time {
    Time(START.saturating_add_signed(milliseconds * 1_000_000))
}

/// Nodes are numbered within the benchmarking range.
pub fn ip(node: u32) -> IpAddr {
    IpAddr::from((0xc612_0000 + node).to_be_bytes())
}

#[derive(Clone, Copy)]
pub struct Toy {
    pub from: u32,
    pub to: u32,
    pub reply: u8,
    pub version: u8,
    pub number: u32,
    pub vlan: Option<u16>,
    pub port: Port,
}

pub fn request(number: u32) -> Toy {
    Toy { from: ALICE, to: BOB, reply: 0, version: 1, number, vlan: None, port: Port::default() }
}

pub fn reply(number: u32) -> Toy {
    Toy { from: BOB, to: ALICE, reply: 1, ..request(number) }
}

impl Toy {
    pub fn bytes(self) -> Vec<u8> {
        let [from, to] = [self.from, self.to].map(|node| (0xc612_0000 + node).to_be_bytes());
        let ethernet = PacketBuilder::ethernet2([2, 0, 0, 0, from[2], from[3]], [2, 0, 0, 0, to[2], to[3]]);
        let ip = match self.vlan {
            Some(vlan) => ethernet.single_vlan(VlanId::try_new(vlan).unwrap()).ipv4(from, to, 64),
            None => ethernet.ipv4(from, to, 64),
        };
        let mut frame = Vec::new();
        ip.udp(7, 7)
            .write(&mut frame, &[&[self.reply, self.version][..], &self.number.to_be_bytes()].concat())
            .unwrap();
        frame
    }
}

#[derive(Default)]
pub struct Story {
    pub batch: Batch,
    pub profile: Profile,
    pub settings: Settings,
    pub more_rules: String,
}

impl Story {
    /// Bob is a subject.
    pub fn about_bob() -> Self {
        Self::with_profile(&format!("subjects = ['{}']", ip(BOB)))
    }

    pub fn with_profile(text: &str) -> Self {
        Self { profile: Profile::parse(text).unwrap(), ..Self::default() }
    }

    pub fn send(self, milliseconds: i64, toy: Toy) -> Self {
        self.cut(milliseconds, toy, 0)
    }

    /// The capture lacks the packet's last `missing` bytes.
    pub fn cut(mut self, milliseconds: i64, toy: Toy, missing: usize) -> Self {
        let bytes = toy.bytes();
        self.batch.push_frame(
            at(milliseconds),
            toy.port,
            Frame::ethernet(bytes.len()),
            &bytes[..bytes.len() - missing],
        );
        self
    }

    pub fn gap(self, from: i64, until: i64, cause: GapCause) -> Self {
        self.event(from, Event::Gap(Gap { until: at(until), lost: 1, cause }))
    }

    pub fn until(self, milliseconds: i64) -> Self {
        self.event(milliseconds, Event::Tick)
    }

    fn event(mut self, milliseconds: i64, event: Event) -> Self {
        self.batch.records.push(Record { time: at(milliseconds), port: Port::default(), event });
        self
    }

    pub fn program(&self) -> Program {
        let mut sources = Sources::built_in();
        sources.add_text("toy.contract", format!("{}{}", include_str!("../contracts/toy.contract"), self.more_rules));
        compile(&sources, &self.profile, &Choice { only: vec!["toy".into()], ..Choice::default() }).unwrap()
    }

    pub fn rulebook(&self) -> std::sync::Arc<Rulebook> {
        Rulebook::new(self.program(), self.profile.clone(), self.settings.clone()).unwrap()
    }

    pub fn docket(&self) -> Docket {
        Docket::new(self.batch.clone())
    }

    pub fn judge(&self) -> Summary {
        judge_batch(&self.rulebook(), self.batch.clone())
    }

    pub fn verdicts(&self, id: &str) -> Verdicts {
        verdicts(standing(&self.judge(), id))
    }
}

pub fn standing<'a>(summary: &'a Summary, id: &str) -> &'a Standing {
    summary.requirements.iter().find(|standing| standing.requirement.id == id).unwrap()
}

/// Passes, failures, and the reasons for doubt.
pub type Verdicts = (u64, u64, BTreeMap<Reason, u64>);

pub fn verdicts(standing: &Standing) -> Verdicts {
    (standing.pass, standing.fail, standing.inconclusive.clone())
}

pub fn decided(pass: u64, fail: u64) -> Verdicts {
    (pass, fail, BTreeMap::new())
}

pub fn doubted(reason: Reason) -> Verdicts {
    (0, 0, [(reason, 1)].into())
}
