//! Background load on a device's links. Scenarios and contracts see nothing of it but its effect on the device.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, ensure};
use wirejudge_model::lock;
use wirejudge_port::live::{LiveError, Transmitter};
use wirejudge_stress::{Background, Offered};
use wirejudge_wire::address;

use crate::Arrival;
use crate::neighbours::{Neighbour, Responder};

/// A test is not trusted if a greater share of its load was left out.
const MOST_MISSED: f64 = 0.1;

pub struct Load {
    background: Arc<Background>,
    responder: Responder,
    is_over: Arc<AtomicBool>,
    sender: Option<JoinHandle<Result<Offered, LiveError>>>,
}

impl Load {
    pub fn start(background: Arc<Background>, transmitter: Arc<Mutex<Transmitter>>) -> Result<Self> {
        let mut responder = Responder::default();
        for &(address, mac) in &background.nodes {
            responder.play(IpAddr::from(address), Neighbour { mac, router: false });
        }
        let is_over = Arc::new(AtomicBool::new(false));
        let (load, ended) = (background.clone(), is_over.clone());
        let send = move |frames: &[Vec<u8>]| lock(&transmitter).send(frames).map(drop);
        let sender = thread::Builder::new().name("load".into()).spawn(move || load.run(&ended, send));
        Ok(Self { background, responder, is_over, sender: Some(sender.context("cannot start a thread")?) })
    }

    /// The frame that answers a question for one of the load's nodes.
    pub fn answer(&self, arrival: &Arrival) -> Option<Vec<u8>> {
        self.responder.answer(&arrival.data)
    }

    /// Whether a frame is from or to one of the load's nodes.
    pub fn owns(&self, arrival: &Arrival) -> bool {
        let is_own = |words| self.background.nodes.iter().any(|&(own, _)| address(words) == own);
        let packet = wirejudge_wire::outermost(&arrival.data);
        is_own(packet.src) || is_own(packet.dst)
    }

    /// An error if the device did not get the load that was asked for.
    pub fn finish(mut self) -> Result<()> {
        let Offered { frames, missed } = self.stop()?;
        let share = missed as f64 / (frames + missed).max(1) as f64;
        ensure!(share <= MOST_MISSED, "the tester left out {:.0}% of the load; lower --load or --jobs", share * 100.0);
        Ok(())
    }

    fn stop(&mut self) -> Result<Offered> {
        self.is_over.store(true, Ordering::Relaxed);
        let Some(sender) = self.sender.take() else { return Ok(Offered::default()) };
        Ok(sender.join().map_err(|_| anyhow!("the load's sender broke down"))??)
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        // Whoever cares how it went has called `finish`.
        let _ = self.stop();
    }
}
