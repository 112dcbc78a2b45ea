//! What a scenario needs of the world. All times count from the start of the test.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use wirejudge_model::Mac;

use crate::Program;
use crate::ir::Routine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Preamble,
    Body,
    Postamble,
}

/// A frame from the device, or an event from its agent.
#[derive(Clone, Debug)]
pub struct Heard {
    pub time: Duration,
    pub side: usize,
    pub frame: Arc<[u8]>,
}

/// Which open obligations are worth waiting for.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// When they were opened: from the first time to the second.
    pub opened: (Duration, Duration),
    /// Also prohibitions, and not only reactions that are due.
    pub prohibitions: bool,
    /// The latest deadline, for the test's purposes and for other requirements.
    pub deadlines: (Duration, Duration),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub kind: String,
    pub operation: String,
    /// Each is a plain word.
    pub arguments: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub enum Request {
    Instruct(Instruction),
    /// A socket call for the agent, as the frame that stands for it.
    Call(Vec<u8>),
}

pub trait Stage {
    fn now(&self) -> Duration;

    /// Lets time pass, until something happens or until then at the latest.
    fn pass_time(&mut self, until: Duration);

    fn begin(&mut self, phase: Phase);

    fn send(&mut self, side: usize, frame: Vec<u8>) -> Result<(), String>;

    /// All that has come so far, in order.
    fn heard(&self) -> &[Heard];

    /// Whether all up to this time has been judged, and leaves no such obligation open.
    fn is_stationary(&self, time: Duration, patience: Patience) -> bool;

    /// Whether a requirement has failed in this phase.
    fn has_failed(&self) -> bool {
        false
    }

    /// Why the test cannot go on, if it cannot.
    fn trouble(&self) -> Option<String> {
        None
    }

    /// The scenario looks for a packet, on one side or on either.
    fn look_out(&mut self, _side: Option<usize>) {}

    /// Has the engine run a routine on its state, as for this frame, and gives the slots of the arguments. With no
    /// engine there are none.
    fn inquire(&mut self, _side: usize, _frame: &[u8], _lower: &dyn Fn(&Program) -> Routine) -> Vec<u64> {
        Vec::new()
    }

    /// Adds a line to the test's story.
    fn note(&mut self, _text: String) {}

    /// Answers address resolution for a node.
    fn play(&mut self, side: usize, address: IpAddr, mac: Mac, router: bool);

    fn mute(&mut self, side: usize, address: IpAddr);

    /// The MAC address of a node that is played.
    fn mac_of(&self, side: usize, address: IpAddr) -> Option<Mac>;

    /// Starts on a request, and returns a number by which to ask after it.
    fn request(&mut self, request: Request) -> Result<usize, String>;

    /// Once a request is over: what it gave, or why it failed.
    fn answer(&mut self, request: usize) -> Option<Result<String, String>>;
}
