//! A device, with the tests that are chosen for it and the profile that the contracts judge it by.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use wirejudge_contract::scenario::{Extra, Scenario, Suite};
use wirejudge_contract::stimulus::{self, Draft};
use wirejudge_contract::{Sources, names};
use wirejudge_lab::Plan;
use wirejudge_model::{Device, Mac, NodePattern, NodeSet, Port, Ports, Profile, Role, Time, Waiver};
use wirejudge_port::live;
use wirejudge_stress::Background;

use crate::generation::{GENERATED, Generation};
use crate::guard::SURVEYOR;
use crate::stand::{DEVICE, Target};

pub struct Candidate {
    pub target: Target,
    pub suite: Suite,
    pub scenarios: Vec<Scenario>,
    /// For each of its ports, the one that reports name.
    pub ports: Vec<Port>,
    /// What its tests run over.
    pub load: Option<Arc<Background>>,
    /// Where its generated tests came from.
    pub generation: Option<Generation>,
}

impl Candidate {
    /// A lab, to which the user's profile may add.
    pub fn in_lab(mut plan: Plan, sources: &Sources, profile: &Profile, ports: &Ports) -> Result<Self> {
        let linux = linux();
        let mut merged = Profile { equipment: linux.equipment, ..profile.clone() };
        if plan.tap {
            merged.equipment.instances.clear();
        } else {
            merged.waivers.extend(linux.waivers);
            merged.expected_failures.extend(linux.expected_failures);
            merged.parameters = linux.parameters.into_iter().chain(merged.parameters).collect();
        }
        merged.equipment.extend(&profile.equipment);
        match &profile.devices[..] {
            [] => {}
            [device] if device.role == plan.device.role => plan.describe(device),
            _ => bail!("with --lab {}, the profile may describe one device, of that role", plan.device.role),
        }
        let inside = merged.equipment.instances.iter().filter(|instance| instance.kind == DEVICE).cloned().collect();
        Self::new(Target::Lab(plan, inside), sources, &merged, ports)
    }

    pub fn new(target: Target, sources: &Sources, profile: &Profile, ports: &Ports) -> Result<Self> {
        let device = target.device();
        ensure!(
            device.ports.iter().all(|port| port.ipv6.is_some_and(|net| net.prefix_len() <= 120)),
            "each port of {} needs `ipv6`, in a prefix with room for the tester's nodes, as in ipv6 = \"2001:db8::2/64\"",
            device.name
        );
        let suite = Suite::load(sources, &judged_as(device, profile), device)?;
        let mut scenarios = suite.scenarios(|_, _| true)?;
        let reviews = suite.review_ids();
        let generated = stimulus::Target::all(&suite).into_iter().map(|target| target.test_id(GENERATED));
        let tests: Vec<String> = scenarios.iter().map(|scenario| scenario.id.clone()).chain(generated).collect();
        let is_known = |id: &String| reviews.contains(id) || tests.iter().any(|test| names(id, test));
        if let Some(id) = profile.expected_failures.keys().find(|id| !is_known(id)) {
            bail!("the profile expects {id:?} to fail, but there is no such test; `wirejudge test --list` shows them");
        }
        scenarios.retain(|scenario| scenario.role.is_none_or(|role| role == device.role));
        for scenario in &mut scenarios {
            complete(scenario, &suite, device);
        }
        let ports = device.ports.iter().map(|port| ports.named(&port.interface).context("there are too many ports"));
        Ok(Self { ports: ports.collect::<Result<_>>()?, target, suite, scenarios, load: None, generation: None })
    }

    /// The same device with only these tests, each with the word that stands in its id.
    pub(crate) fn with_drafts(&self, sources: &Sources, drafts: &[(&Draft, &str)]) -> Result<Self> {
        let mut sources = sources.clone();
        for (protocol, text) in Draft::files(drafts.iter().copied()) {
            sources.add_text(format!("{protocol}.{GENERATED}.scenario"), text);
        }
        let ids: Vec<String> = drafts.iter().map(|(draft, word)| draft.target.test_id(word)).collect();
        let suite = Suite::load(&sources, self.suite.profile(), self.device())?;
        let mut scenarios = suite.scenarios(|id, _| ids.iter().any(|own| own == id))?;
        for scenario in &mut scenarios {
            complete(scenario, &suite, self.device());
        }
        let (target, ports, load) = (self.target.clone(), self.ports.clone(), self.load.clone());
        Ok(Self { target, suite, scenarios, ports, load, generation: None })
    }

    pub fn device(&self) -> &Device {
        self.target.device()
    }
}

/// Finds the mistakes in all scenarios, as they read for the lab's router.
pub fn rehearse(sources: &Sources) -> Result<()> {
    let plan = Plan::linux(Role::Router);
    let linux = Profile { equipment: linux().equipment, ..Profile::default() };
    let suite = Suite::load(sources, &linux, &plan.device)?;
    suite.review()?;
    suite.scenarios(|_, _| true)?;
    Ok(())
}

fn linux() -> Profile {
    Profile::parse(include_str!("linux.toml")).expect("the lab's profile is sound")
}

/// Whether a pattern is a test's id or one of its tags, or the start of either up to a dot.
pub fn is_chosen(scenario: &Scenario, pattern: &str) -> bool {
    names(pattern, &scenario.id) || scenario.tags.iter().any(|tag| names(pattern, tag))
}

/// The device is a subject, and the tester's nodes may break any rule.
fn judged_as(device: &Device, profile: &Profile) -> Profile {
    let mut profile = profile.clone();
    let port = &device.ports[0];
    profile.add_subject(device, port.ipv6.map_or(port.link_local, |net| net.addr()).into());
    let testers = &mut profile.policy.entry("testers".into()).or_default().0;
    testers
        .extend((0..=u8::MAX).map(|number| Extra::spare_mac(device, number)).chain([SURVEYOR]).map(NodePattern::Mac));
    testers.extend(device.ports.iter().flat_map(|port| port.bystanders.0.iter().copied()));
    // Nor is what the tester's own kernel says on the link held against the device.
    let interfaces = device.ports.iter().filter_map(|port| live::survey(&port.interface).ok()?.mac);
    testers.extend(interfaces.filter(|&mac| device.ports.iter().all(|port| port.mac != mac)).map(NodePattern::Mac));
    profile
}

/// Adds the MAC addresses that a test sends from, and waives what is not claimed or is known to fail.
fn complete(scenario: &mut Scenario, suite: &Suite, device: &Device) {
    let is_testers = |mac: &&Mac| device.ports.iter().all(|port| port.mac != **mac);
    let macs = scenario.needs.macs.iter().filter(is_testers).copied().map(NodePattern::Mac);
    scenario.profile.policy.entry("testers".into()).or_default().0.extend(macs);
    if scenario.needs.agent {
        let addresses = device.ports[0].addresses().map(|address| NodePattern::Prefix(address.into()));
        scenario.profile.policy.entry("observed".into()).or_default().0.extend(addresses);
    }

    let waiver = |requirement: &str, reason: String| Waiver {
        requirement: requirement.to_owned(),
        nodes: NodeSet::default(),
        reason,
        expires: Time::END,
    };
    for requirement in suite.requirements() {
        let unclaimed = requirement.rfc.filter(|&rfc| !device.claims(rfc));
        scenario
            .profile
            .waivers
            .extend(unclaimed.map(|rfc| waiver(&requirement.id, format!("RFC {rfc} is not claimed"))));
    }
    // Of the entries that cover a test, the longest sorts last.
    let expected = scenario.profile.expected_failures.iter().rfind(|(pattern, _)| names(pattern, &scenario.id));
    if let Some(reason) = expected.map(|(_, reason)| reason.clone()) {
        scenario.profile.expected_failures.insert(scenario.id.clone(), reason.clone());
        scenario
            .profile
            .waivers
            .extend(scenario.purposes.iter().map(|purpose| waiver(&purpose.requirement.id, reason.clone())));
    }
}
