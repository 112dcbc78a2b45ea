//! Test data for one message, from its declaration and the rules about it.

use fastrand::Rng;
use wirejudge_generate::data::Weights;

use super::distance::State;
use super::grammar::{Form, Slot};
use super::variety::{Latitude, Technique, Variety};
use super::workshop::Workshop;
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::{FRAME, IP, MessageId};

pub struct DataOrder {
    /// `name` or `protocol.name`.
    pub message: String,
    pub techniques: Vec<Technique>,
    /// Of combinations.
    pub strength: usize,
    /// How many random packets.
    pub count: usize,
    pub weights: Weights,
    pub seed: u64,
}

pub struct Data {
    pub specimens: Vec<Specimen>,
    /// The rules of the message's own protocol for which no packet was found that breaks nothing else.
    pub unbroken: Vec<String>,
}

pub struct Specimen {
    pub technique: Technique,
    /// As a scenario writes it.
    pub text: String,
    pub frame: Vec<u8>,
    /// The requirements that it breaks by itself, or else the fields that are malformed.
    pub flaws: Vec<String>,
}

impl<'a> Workshop<'a> {
    pub fn data(&mut self, order: &DataOrder) -> Result<Data> {
        let message = self.message_called(&order.message)?;
        let protocol = self.protocols[message];
        self.enter(protocol);
        let (condition, seeds) = (self.arriving(message), self.seeds(message, None));
        let aim = self.aim(condition, self.landmarks_of(&[condition]), State::Fresh, false);
        let plain = aim.as_ref().and_then(|aim| self.search(aim, &seeds));
        let Some((aim, plain)) = aim.zip(plain) else {
            let error = Diagnostic::unplaced(format!(
                "no packet was found that is a `{}` and that a tester may send",
                order.message
            ));
            return Err(error.help("name one in its contract, as in `packet sample = message(field: value)`"));
        };

        let wants = |technique| order.techniques.contains(&technique);
        let protocols = self.protocols.clone();
        let latitude = |slot: &Slot<'a>| match slot.form {
            _ if protocols[slot.layer] == protocol => Latitude::Free,
            Form::List { linked: true, .. } => Latitude::Named,
            _ => Latitude::Fixed,
        };
        let mut flaws = self.possible_flaws(&plain.frame);
        flaws.retain(|&flaw| wants(Technique::Invalid) && self.validity.flaws[flaw].stated);
        let mut variety = Variety::new(self, &aim, plain);
        variety.fields(&latitude, true);
        if wants(Technique::Combination) {
            let too_many =
                |error| Diagnostic::unplaced(format!("too many combinations: {error}")).help("lower the strength");
            variety.combinations(order.strength).map_err(too_many)?;
        }
        let missed = variety.invalid(&flaws);
        variety.random(
            if wants(Technique::Random) { order.count } else { 0 },
            order.weights,
            &mut Rng::with_seed(order.seed),
        );

        let mut found = variety.found;
        found.retain(|(technique, _)| wants(*technique));
        found.sort_by_key(|(technique, _)| *technique);
        let name = |flaw: usize| self.validity.flaws[flaw].name.clone();
        let specimens = found.into_iter().map(|(technique, attempt)| Specimen {
            technique,
            text: self.text(&attempt.recipe),
            frame: attempt.frame.to_vec(),
            flaws: attempt.flaws.into_iter().map(name).collect(),
        });
        let unbroken = missed.into_iter().map(name).filter(|id| crate::names(protocol, id));
        Ok(Data { specimens: specimens.collect(), unbroken: unbroken.collect() })
    }

    fn message_called(&self, name: &str) -> Result<MessageId> {
        let hir = self.hir();
        let packets = || (IP + 1..hir.messages.len()).filter(|&message| hir.lineage(message).last() == Some(FRAME));
        let qualified = |message: MessageId| format!("{}.{}", self.protocols[message], hir.messages[message].name);
        let found: Vec<_> =
            packets().filter(|&message| hir.messages[message].name == name || qualified(message) == name).collect();
        match found[..] {
            [message] => Ok(message),
            [] => {
                let all: Vec<String> =
                    packets().flat_map(|message| [hir.messages[message].name.clone(), qualified(message)]).collect();
                let error = Diagnostic::unplaced(format!("no packet is called `{name}`"));
                Err(error
                    .help("name a `message` of the contracts that is no element of a list")
                    .suggest(name, all.iter().map(String::as_str)))
            }
            _ => {
                let all: Vec<String> = found.into_iter().map(qualified).collect();
                Err(Diagnostic::unplaced(format!("several protocols have a `{name}`"))
                    .help(format!("write one of {}", all.join(", "))))
            }
        }
    }
}
