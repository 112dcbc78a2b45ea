//! The steps that send packets, look for them, and play nodes.

use std::net::IpAddr;
use std::sync::Arc;

use wirejudge_model::Mac;
use wirejudge_wire::{address, outermost};

use super::perform::{Halt, Outcome, Performer, Strand};
use super::{Extra, Heard};
use crate::check::{Binding, ScopeId};
use crate::diagnostic::Diagnostic;
use crate::example::build_frame;
use crate::hir::Type;
use crate::source::Span;
use crate::syntax::ast::Expr;
use crate::syntax::script::Lookout;

pub fn mac_at(frame: &[u8], offset: usize) -> Mac {
    Mac(frame[offset..][..6].iter().fold(0, |mac, &byte| mac << 8 | u64::from(byte)))
}

fn source_of(frame: &[u8]) -> Option<IpAddr> {
    Some(outermost(frame)).filter(|packet| packet.ip_version != 0).map(|packet| address(packet.src))
}

impl<'a> Performer<'_, 'a> {
    /// What came before is no reaction to it.
    pub fn begin_stimulus(&self, strand: &mut Strand) {
        strand.since = self.stage().heard().len();
        strand.taken.clear();
    }

    pub async fn send(&self, strand: &mut Strand, packets: &'a [Expr], side: Option<usize>, waits: bool) -> Outcome {
        let frames =
            packets.iter().map(|packet| self.frame(strand.scope, packet, side)).collect::<Outcome<Vec<_>>>()?;
        self.begin_stimulus(strand);
        let start = self.now();
        for (side, frame) in frames {
            self.stage().send(side, frame).map_err(Halt::Trouble)?;
        }
        if waits {
            self.collect_reactions(start).await;
        }
        Ok(())
    }

    /// Unless the packet says otherwise, it goes from its sender's MAC address to the device's.
    pub fn frame(&self, scope: ScopeId, packet: &'a Expr, side: Option<usize>) -> Outcome<(usize, Vec<u8>)> {
        let (mut frame, [gives_destination, gives_source]) = build_frame(&mut self.checker(), scope, packet)?;
        let (device, source) = (&self.suite.device, source_of(&frame));
        let side = self.side(side, source);
        if let Some(port) = device.ports.get(side).filter(|_| !gives_destination && !mac_at(&frame, 0).is_multicast()) {
            frame[..6].copy_from_slice(&port.mac.octets());
        }
        if !gives_source {
            let played = source.and_then(|source| self.stage().mac_of(side, source));
            let mac = played.unwrap_or_else(|| Extra::spare_mac(device, frame[11]));
            frame[6..12].copy_from_slice(&mac.octets());
        } else if device.ports.iter().any(|port| port.mac == mac_at(&frame, 6)) {
            let error = Diagnostic::at(packet.span, "this would be sent from the device's own MAC address");
            return Err(error.help("the device would be blamed for it; add `src_mac: alice_mac`").into());
        }
        Ok((side, frame))
    }

    /// The right side is for the addresses of its link, and the left for all others.
    fn side(&self, given: Option<usize>, address: Option<IpAddr>) -> usize {
        let is_right = |address: IpAddr| {
            let only_played_there =
                self.stage().mac_of(0, address).is_none() && self.stage().mac_of(1, address).is_some();
            only_played_there || self.suite.device.ports.get(1).is_some_and(|port| port.is_on_link(address))
        };
        given.unwrap_or_else(|| address.is_some_and(is_right).into())
    }

    fn address(&self, scope: ScopeId, expr: &Expr) -> Outcome<IpAddr> {
        let [high, low, _] = self.checker().value_of(scope, expr, Type::Address)?;
        Ok(address([high, low]))
    }

    pub fn play(&self, scope: ScopeId, node: &Expr, mac: Option<&Expr>, router: bool, side: Option<usize>) -> Outcome {
        let address = self.address(scope, node)?;
        let side = self.side(side, Some(address));
        let last_byte = match address {
            IpAddr::V4(address) => address.to_bits() as u8,
            IpAddr::V6(address) => address.to_bits() as u8,
        };
        let mac = match mac {
            Some(mac) => Mac(self.checker().value_of(scope, mac, Type::Mac)?[0]),
            None => {
                self.stage().mac_of(side, address).unwrap_or_else(|| Extra::spare_mac(&self.suite.device, last_byte))
            }
        };
        self.stage().play(side, address, mac, router);
        Ok(())
    }

    pub fn mute(&self, scope: ScopeId, node: &Expr, side: Option<usize>) -> Outcome {
        let address = self.address(scope, node)?;
        let side = self.side(side, Some(address));
        self.stage().mute(side, address);
        Ok(())
    }

    pub async fn await_packet(&self, strand: &mut Strand, lookout: &'a Lookout, span: Span) -> Outcome {
        let (scope, found) = self.look(strand, lookout).await?;
        strand.scope = scope;
        match found {
            Some((index, heard)) => {
                strand.taken.push(index);
                self.arrival.set(heard.time);
                self.awaited.borrow_mut().push(&lookout.pattern.message.text);
                Ok(())
            }
            None if self.rehearsing => Ok(()),
            None => Err(self.falsehood(span, "none came")),
        }
    }

    pub async fn rule_out_packet(&self, strand: &Strand, lookout: &'a Lookout, span: Span) -> Outcome {
        match self.look(strand, lookout).await?.1 {
            Some((_, heard)) => Err(self.falsehood(span, &format!("one came at {:.3} s", heard.time.as_secs_f64()))),
            None => Ok(()),
        }
    }

    /// The first match since the last stimulus that is not taken yet, and a scope in which it has its name.
    async fn look(&self, strand: &Strand, lookout: &'a Lookout) -> Outcome<(ScopeId, Option<(usize, Heard)>)> {
        let Lookout { pattern, side, within } = lookout;
        let file = self.checker().file_of(strand.scope);
        let message = self.checker().packet_message(file, &pattern.message)?;
        let scope = self.checker().bind(strand.scope, &pattern.variable, Binding::Seen(message, Arc::default()));
        let fits = || pattern.matching.as_ref().map_or(Ok(true), |matching| self.checker().holds(scope, matching));
        if self.rehearsing {
            fits()?;
        }
        self.stage().look_out(*side);
        let within = within.as_ref().map_or(Ok(self.reaction_time), |within| self.duration(strand.scope, within))?;
        let (deadline, mut next) = (self.now() + within, strand.since);
        let search = || loop {
            let heard = self.stage().heard().get(next).filter(|heard| heard.time <= deadline)?.clone();
            next += 1;
            let is_candidate = !strand.taken.contains(&(next - 1)) && side.is_none_or(|side| side == heard.side);
            if is_candidate && self.checker().is_message(&heard.frame, message) {
                *self.checker().binding(scope, &pattern.variable.text)? = Binding::Seen(message, heard.frame.clone());
                match fits() {
                    Ok(false) => {}
                    outcome => return Some(outcome.map(|_| (next - 1, heard))),
                }
            }
        };
        Ok((scope, self.until(deadline, search).await.transpose()?))
    }
}
