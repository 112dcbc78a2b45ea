//! The router under test: the profile's, or a lab's.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use wirejudge_contract::scenario::Instruction;
use wirejudge_lab::{Lab, Plan};
use wirejudge_model::stress::Measurement;
use wirejudge_model::{Device, Profile, Role};
use wirejudge_stress::Answer;
use wirejudge_stress::traffic::End;
use wirejudge_tester::Pool;
use wirejudge_tester::guard::{self, Reservation};
use wirejudge_tester::neighbours::{Neighbour, Responder};

use super::Arguments;

/// The kind of equipment, and its operation.
const RESET: (&str, &str) = ("device", "reset");
const LONGEST_RESET: Duration = Duration::from_mins(10);

pub fn describe(arguments: &Arguments, profile: &Profile) -> Result<Device> {
    let is_named = |device: &&Device| arguments.device.as_ref().is_none_or(|name| *name == device.name);
    let routers: Vec<_> =
        profile.devices.iter().filter(|device| device.role == Role::Router).filter(is_named).collect();
    if arguments.lab.is_some() {
        ensure!(
            routers.len() == profile.devices.len() && routers.len() < 2,
            "with --lab, the profile may describe one router"
        );
        let mut plan = Plan::linux(Role::Router);
        routers.first().inspect(|router| plan.describe(router));
        return Ok(plan.device);
    }
    match (&routers[..], &arguments.device) {
        ([router], _) => Ok((*router).clone()),
        ([], Some(name)) => bail!("the profile has no router called {name}"),
        ([], None) => bail!("the profile has no `[[device]]` with `role = \"router\"`; add one, or use --lab router"),
        _ => bail!("the profile has several routers; choose one with --device"),
    }
}

/// A router whose links we may load.
pub struct Router<'a> {
    device: &'a Device,
    lab: Option<Lab>,
    reset_command: Option<&'a str>,
    pool: Pool,
    _reservation: Reservation,
}

impl<'a> Router<'a> {
    pub fn reach(arguments: &'a Arguments, device: &'a Device, profile: &Profile) -> Result<Self> {
        let (pool, reset_command) =
            (Pool::new(profile.equipment.instances.clone()), arguments.reset_command.as_deref());
        let can_reset = arguments.lab.is_some() || reset_command.is_some() || pool.offers(device, RESET.0, RESET.1);
        ensure!(
            can_reset || arguments.measurement != Measurement::Reset,
            "no equipment in the profile can do `device.reset`; add some, or give --reset-command"
        );
        if arguments.lab.is_none() {
            return Ok(Self {
                device,
                lab: None,
                reset_command,
                pool,
                _reservation: guard::admit(device, arguments.force)?,
            });
        }
        let (queues, exec) = (arguments.options.workers.unwrap_or(1) as u32, arguments.lab_exec.clone());
        let mut lab = Lab::build(&Plan { device: device.clone(), queues, exec, ..Plan::linux(Role::Router) })?;
        lab.start()?;
        Ok(Self {
            _reservation: lab.tester.enter(|| guard::reserve(device, false))?,
            device,
            lab: Some(lab),
            reset_command,
            pool,
        })
    }

    /// Runs `job` where the tester's interfaces are.
    pub fn beside<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        match &self.lab {
            Some(lab) => lab.tester.enter(job),
            None => job(),
        }
    }

    /// An error if the command of --lab-exec has failed.
    pub fn health(&mut self) -> Result<()> {
        self.lab.as_mut().map_or(Ok(()), Lab::health)
    }

    /// Without a command, a lab's router takes its links down and comes up anew.
    pub fn reset(&mut self, is_stopped: impl Fn() -> bool) -> Result<()> {
        match (&mut self.lab, self.reset_command) {
            (Some(lab), Some(command)) => run(lab.node.command("sh"), command, is_stopped),
            (None, Some(command)) => run(Command::new("sh"), command, is_stopped),
            (Some(lab), None) => {
                for state in ["down", "up"] {
                    for port in &lab.plan.device.ports {
                        lab.node.run(&format!("ip link set {} {state}", port.name))?;
                    }
                }
                lab.reset()
            }
            (None, None) => {
                let instruction =
                    Instruction { kind: RESET.0.into(), operation: RESET.1.into(), arguments: BTreeMap::new() };
                self.pool.carry_out(self.device, &instruction).map(drop).context("cannot reset the router")
            }
        }
    }
}

fn run(mut shell: Command, command: &str, is_stopped: impl Fn() -> bool) -> Result<()> {
    let shell = shell.args(["-c", command]).stdin(Stdio::null()).stdout(std::io::stderr());
    let (mut child, start) = (shell.spawn().context("cannot start a shell for --reset-command")?, Instant::now());
    while start.elapsed() < LONGEST_RESET && !is_stopped() {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "--reset-command failed ({status})");
            return Ok(());
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    child.wait()?;
    ensure!(is_stopped(), "--reset-command did not end within {LONGEST_RESET:?}");
    Ok(())
}

/// Answers ND and ARP for the tester's address at each side, and on a link with no other nodes for its whole prefixes.
pub fn responder(ends: &[End; 2], force: bool) -> Answer {
    let responders = ends.each_ref().map(|end| {
        let (mut responder, neighbour) = (Responder::default(), Neighbour { mac: end.mac, router: false });
        for prefix in end.router.prefixes() {
            if !force && end.router.bystanders.is_empty() {
                responder.play(prefix.trunc(), neighbour);
            }
            if let Ok((own, _)) = end.own_address(prefix) {
                responder.play(own, neighbour);
            }
        }
        responder
    });
    Arc::new(move |side, frame| responders[side].answer(frame))
}
