//! Requirements and the verdicts on them.

/// How strongly a standard asks for something. The strongest sorts first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::IntoStaticStr, strum::EnumString,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Level {
    Must,
    Should,
    May,
}

/// One statement of a standard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub id: String,
    /// `None` for a user's own protocol.
    pub rfc: Option<u32>,
    pub section: String,
    pub level: Level,
    /// The kind of node it binds, such as `router`; `None` for every node.
    pub role: Option<String>,
    pub sentence: String,
}

impl Requirement {
    /// As in "RFC 4861 §7.2.4". Empty if it cites nothing.
    pub fn origin(&self) -> String {
        let section = (!self.section.is_empty()).then(|| format!("§{}", self.section));
        self.rfc.map(|rfc| format!("RFC {rfc}")).into_iter().chain(section).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

/// Why a verdict is inconclusive.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::EnumCount,
)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    SnapLength,
    Offload,
    Fragment,
    Malformed,
    Absent,
    UnknownState,
    Guessed,
    NotSubject,
    Gap,
    SignsOfLoss,
    Reordering,
    OtherLink,
    ClockStep,
    TableFull,
    EndOfInput,
    NoKey,
    Reload,
}

impl Reason {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::SnapLength => "the capture cut the packet short",
            Self::Offload => "the capturing host left this part to its network card",
            Self::Fragment => "the rest of the message is in other fragments",
            Self::Malformed => "the packet is broken in a way that is blamed elsewhere",
            Self::Absent => "the packet or its link type has no such field",
            Self::UnknownState => "the traffic so far does not tell the node's state",
            Self::Guessed => "the packet's protocol was guessed",
            Self::NotSubject => "the node is not a subject, so we may not see all its traffic",
            Self::Gap => "the capture may have missed packets at the time",
            Self::SignsOfLoss => "other traffic shows that the capture misses packets",
            Self::Reordering => "the packets were too close in time to tell their order",
            Self::OtherLink => "a matching packet was seen on another VLAN or port",
            Self::ClockStep => "the capture's clock jumped",
            Self::TableFull => "there was no room to remember it",
            Self::EndOfInput => "the capture ended before the deadline",
            Self::NoKey => "no key was given for the packet's security association",
            Self::Reload => "a reload changed the contracts or the subjects meanwhile",
        }
    }
}
