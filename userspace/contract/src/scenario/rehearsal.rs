//! Goes through every step of a test once, with no device, to find its mistakes and what it needs.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use wirejudge_model::Mac;

use super::perform::{self, Halt};
use super::{Heard, Patience, Phase, Request, Stage, Suite};
use crate::check::Checker;
use crate::diagnostic::Result;
use crate::syntax::script::Test;

#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub right_port: bool,
    pub agent: bool,
    /// It looks at what comes while it runs.
    pub looks: bool,
    /// Kinds of equipment, each with an operation.
    pub operations: BTreeSet<(String, String)>,
    /// The MAC addresses that the tester sends from.
    pub macs: BTreeSet<Mac>,
}

/// Also returns what the profile's equipment lacks.
pub fn rehearse<'a>(
    suite: &'a Suite,
    checker: &mut Checker<'a>,
    file: usize,
    test: &'a Test,
) -> Result<(Needs, Option<String>)> {
    let mut needs = Needs::default();
    checker.scopes.rehearsing = true;
    let performance = perform::test(suite, checker, file, test, 0, &mut needs);
    let mut lack = None;
    for (_, halt) in performance.halts {
        match halt {
            Halt::Mistake(mistake) => return Err(mistake),
            Halt::False(why) | Halt::Trouble(why) => lack = lack.or(Some(why)),
        }
    }
    Ok((needs, lack))
}

impl Needs {
    fn use_side(&mut self, side: usize) {
        self.right_port |= side > 0;
    }
}

impl Stage for Needs {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn pass_time(&mut self, _: Duration) {}

    fn begin(&mut self, _: Phase) {}

    fn send(&mut self, side: usize, frame: Vec<u8>) -> std::result::Result<(), String> {
        self.use_side(side);
        self.macs.insert(super::packets::mac_at(&frame, 6));
        Ok(())
    }

    fn heard(&self) -> &[Heard] {
        &[]
    }

    fn is_stationary(&self, _: Duration, _: Patience) -> bool {
        true
    }

    fn look_out(&mut self, side: Option<usize>) {
        self.use_side(side.unwrap_or(0));
        self.looks = true;
    }

    fn play(&mut self, side: usize, _: IpAddr, mac: Mac, _: bool) {
        self.use_side(side);
        self.macs.insert(mac);
    }

    fn mute(&mut self, side: usize, _: IpAddr) {
        self.use_side(side);
    }

    fn mac_of(&self, _: usize, _: IpAddr) -> Option<Mac> {
        None
    }

    fn request(&mut self, request: Request) -> std::result::Result<usize, String> {
        match request {
            Request::Instruct(instruction) => drop(self.operations.insert((instruction.kind, instruction.operation))),
            Request::Call(_) => self.agent = true,
        }
        Ok(0)
    }

    fn answer(&mut self, _: usize) -> Option<std::result::Result<String, String>> {
        Some(Ok(String::new()))
    }
}
