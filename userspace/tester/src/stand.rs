//! A device that is ready for a test, in a lab or on a real link, with the equipment that can reach it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use wirejudge_contract::scenario::Instruction;
use wirejudge_lab::{Lab, Namespace, Plan};
use wirejudge_model::{Device, Instance, lock};

use crate::Wiring;
use crate::equipment::Pool;

/// The kind of equipment that is the device itself.
pub const DEVICE: &str = "device";
pub const RESET: &str = "reset";

/// The kernel makes and unmakes interfaces under one lock, which the devices' own timers need too. So few labs queue
/// for it at once.
static BUILDING: [Mutex<()>; 4] = [const { Mutex::new(()) }; 4];
static BUILDS: AtomicUsize = AtomicUsize::new(0);

/// What is tested.
#[derive(Clone, Debug)]
pub enum Target {
    /// A new lab for each test. Its instances of the kind `device` run inside it.
    Lab(Plan, Vec<Instance>),
    Real(Device),
}

impl Target {
    pub fn device(&self) -> &Device {
        match self {
            Self::Lab(plan, _) => &plan.device,
            Self::Real(device) => device,
        }
    }

    /// The lab's Linux node runs this same program.
    pub fn has_agent(&self) -> bool {
        self.device().agent.is_some() || matches!(self, Self::Lab(plan, _) if !plan.tap)
    }

    pub fn offers(&self, pool: &Pool, kind: &str, operation: &str) -> bool {
        match self {
            Self::Lab(_, instances) if kind == DEVICE => {
                operation == RESET || instances.iter().any(|instance| instance.commands.contains_key(operation))
            }
            _ => pool.offers(self.device(), kind, operation),
        }
    }
}

pub struct Stand<'a> {
    pub device: &'a Device,
    pool: &'a Pool,
    lab: Option<InLab>,
}

struct InLab {
    lab: Mutex<Lab>,
    node: Namespace,
    pool: Pool,
}

impl<'a> Stand<'a> {
    pub fn set_up(target: &'a Target, pool: &'a Pool) -> Result<(Self, Wiring)> {
        let device = target.device();
        let Target::Lab(plan, instances) = target else {
            return Ok((Self { device, pool, lab: None }, Wiring::open(device)?));
        };
        let building = turn_to_build();
        let mut lab = Lab::build(plan)?;
        let wiring = lab.tester.enter(|| Wiring::open(device))?;
        drop(building);
        lab.start()?;
        let lab = InLab { node: lab.node.clone(), lab: lab.into(), pool: Pool::new(instances.clone()) };
        Ok((Self { device, pool, lab: Some(lab) }, wiring))
    }

    pub fn take_down(self, wiring: Wiring) {
        let _building = self.lab.is_some().then(turn_to_build);
        drop(wiring);
    }

    /// Returns what its command printed.
    pub fn carry_out(&self, instruction: &Instruction) -> Result<String> {
        match self.lab.as_ref().filter(|_| instruction.kind == DEVICE) {
            Some(InLab { lab, .. }) if instruction.operation == RESET => lock(lab).reset().map(|()| String::new()),
            Some(InLab { node, pool, .. }) => node.enter(|| pool.carry_out(self.device, instruction)),
            None => self.pool.carry_out(self.device, instruction),
        }
    }

    /// The namespace of a lab's device.
    pub fn node(&self) -> Option<&Namespace> {
        self.lab.as_ref().map(|lab| &lab.node)
    }

    /// An error if the lab's command has failed or crashed.
    pub fn health(&self) -> Result<()> {
        self.lab.as_ref().map_or(Ok(()), |InLab { lab, .. }| lock(lab).health())
    }

    /// What the lab's command has printed.
    pub fn log(&self) -> String {
        self.lab.as_ref().map(|InLab { lab, .. }| lock(lab).output()).unwrap_or_default()
    }
}

fn turn_to_build() -> MutexGuard<'static, ()> {
    lock(&BUILDING[BUILDS.fetch_add(1, Ordering::Relaxed) % BUILDING.len()])
}
