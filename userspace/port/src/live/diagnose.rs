//! What this machine allows, found without attaching anything.

use aya::util::KernelVersion;

use super::kernel::ethtool::{Ethtool, VLAN_STRIPPING};
use super::kernel::interface::Interface;
use super::kernel::netlink::Netlink;
use super::kernel::privilege;
use super::kernel::xsk::BUFFER_ROOM;
use super::{LiveError, Mode, guard};

const MIRROR: Mode = Mode::Mirror { force: false };
/// With less, a busy mirror loses frames whenever its worker is kept waiting.
const AMPLE_LOCKED_MEMORY: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Ok,
    /// Watching works, but not in every mode or not at its best.
    Warning,
    /// Nothing can be watched.
    Problem,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    pub topic: &'static str,
    pub state: State,
    pub found: String,
    /// What to do, where `found` does not say it already.
    pub fix: Option<String>,
}

impl Diagnosis {
    fn ok(topic: &'static str, found: impl Into<String>) -> Self {
        Self { topic, state: State::Ok, found: found.into(), fix: None }
    }

    fn unless(self, fine: bool, state: State, fix: impl Into<String>) -> Self {
        if fine { self } else { Self { state, fix: Some(fix.into()), ..self } }
    }

    fn refusal(topic: &'static str, state: State, error: &LiveError) -> Self {
        // An error reads "what is wrong; what to do".
        let message = error.to_string();
        let (found, fix) = message.split_once("; ").map_or((&*message, None), |(found, fix)| (found, Some(fix)));
        Self { topic, state, found: found.into(), fix: fix.map(Into::into) }
    }
}

/// Examines the kernel and this process's privileges, and then the interface, or lists those there are.
pub fn diagnose(interface: Option<&str>) -> Vec<Diagnosis> {
    let mut diagnoses = vec![kernel(), capabilities(), locked_memory()];
    match interface.map_or_else(list_interfaces, examine) {
        Ok(more) => diagnoses.extend(more),
        Err(error) => diagnoses.push(Diagnosis::refusal("interface", State::Problem, &error)),
    }
    diagnoses
}

fn kernel() -> Diagnosis {
    let recent = KernelVersion::current().is_ok_and(|version| version >= KernelVersion::new(6, 6, 0));
    let found = format!("Linux {}", rustix::system::uname().release().to_string_lossy());
    Diagnosis::ok("kernel", found).unless(recent, State::Problem, "use Linux 6.6 or later, which has tcx")
}

fn capabilities() -> Diagnosis {
    match (privilege::require(privilege::needed(Mode::Tap)), privilege::require(privilege::needed(MIRROR))) {
        (_, Ok(())) => Diagnosis::ok("capabilities", "enough for both modes"),
        (Ok(()), Err(error)) => Diagnosis {
            found: "enough for the default mode, but --mirror and promiscuous mode need CAP_NET_RAW".into(),
            ..Diagnosis::refusal("capabilities", State::Warning, &error)
        },
        (Err(error), Err(_)) => Diagnosis::refusal("capabilities", State::Problem, &error),
    }
}

fn locked_memory() -> Diagnosis {
    let bytes = privilege::lockable_bytes();
    let found = match bytes {
        u64::MAX => "no limit".into(),
        _ => format!("{} KiB, which limits the buffers of --mirror", bytes >> 10),
    };
    let fix = "grant CAP_IPC_LOCK, or raise the limit (ulimit -l, or LimitMEMLOCK in systemd) to 512 MiB";
    Diagnosis::ok("locked memory", found).unless(bytes >= AMPLE_LOCKED_MEMORY, State::Warning, fix)
}

fn list_interfaces() -> Result<Vec<Diagnosis>, LiveError> {
    Ok(vec![Diagnosis::ok("interfaces", Netlink::open()?.names()?.join(", "))])
}

fn examine(name: &str) -> Result<Vec<Diagnosis>, LiveError> {
    let (netlink, ethtool) = (Netlink::open()?, Ethtool::open()?);
    let interface = netlink.require(name)?;
    guard::admit(&netlink, &interface, Mode::Tap)?;
    let Interface { name, running, mtu, xdp_program, .. } = &interface;

    let link = format!("{name} is {}", if *running { "up" } else { "down" });
    let link_fix = format!("check the cable, and run: ip link set {} up", privilege::quoted(name));
    let spread = if *mtu > BUFFER_ROOM { "; --mirror spreads a long frame over several buffers" } else { "" };
    let xdp = xdp_program.map_or("none attached".into(), |id| format!("id {id} is attached"));
    let xdp_fix = "--mirror never replaces it, and the default mode sees only the frames that it passes";
    Ok(vec![
        Diagnosis::ok("interface", link).unless(*running, State::Warning, link_fix),
        Diagnosis::ok("driver", ethtool.driver(&interface).unwrap_or_else(|_| "not reported".into())),
        Diagnosis::ok("queues", format!("{} for receiving", ethtool.receive_queues(&interface))),
        Diagnosis::ok("mtu", format!("{mtu}{spread}")),
        offloads(&ethtool, &interface),
        Diagnosis::ok("xdp program", xdp).unless(xdp_program.is_none(), State::Warning, xdp_fix),
        match guard::admit(&netlink, &interface, MIRROR) {
            Ok(()) => Diagnosis::ok("mirror", format!("the host does not use {name}, so --mirror may take it")),
            Err(error) => Diagnosis::refusal("mirror", State::Warning, &error),
        },
    ])
}

fn offloads(ethtool: &Ethtool, interface: &Interface) -> Diagnosis {
    const EFFECTS: [(&str, &[&str]); 4] = [
        ("checksums of sent packets", &["tx-checksum-ip-generic", "tx-checksum-ipv4", "tx-checksum-ipv6"]),
        ("segmentation", &["tx-tcp-segmentation", "tx-generic-segmentation"]),
        ("coalescing", &["rx-gro", "rx-gro-hw", "rx-lro"]),
        ("VLAN tag stripping", VLAN_STRIPPING),
    ];
    let Ok(features) = ethtool.features(interface) else { return Diagnosis::ok("offloads", "not reported") };
    let is_on = |names: &[&str]| features.iter().any(|feature| feature.is_on_among(names));
    let effects: Vec<_> = EFFECTS.iter().filter(|(_, names)| is_on(names)).map(|&(effect, _)| effect).collect();
    let found = if effects.is_empty() { "none that changes frames".into() } else { effects.join(", ") };
    let stuck = features.iter().any(|feature| feature.is_on_among(VLAN_STRIPPING) && !feature.changeable);
    let fix = "the driver always strips VLAN tags, which --mirror then cannot see: use the default mode on a trunk";
    Diagnosis::ok("offloads", found).unless(!stuck, State::Warning, fix)
}
