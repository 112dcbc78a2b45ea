//! Senders take turns on one veth pair, and the kernel's counter times them all alike.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use pcap_file::pcap::{PcapPacket, PcapWriter};
use tempfile::TempDir;
use wirejudge_lab::{Lab, Namespace};
use wirejudge_model::stress::Purpose;
use wirejudge_model::{Mac, Port, Role};
use wirejudge_stress::traffic::{End, Stamp, Traffic};
use wirejudge_stress::{Answer, Bench, Conductor, Gallery, Hooks, Load, Plan, Rig, Shape, Stopped};

use super::bare;

const FRAMES: usize = 1_400_000;
/// The frames in tcpreplay's file.
const RECORDED: usize = 1000;
const LENGTH: Duration = Duration::from_secs(2);
const SAMPLING: Duration = Duration::from_millis(50);
/// How many samples a rate is taken over.
const WINDOW: usize = 5;
/// The kernel frees a closed socket's queue a little later.
const RELEASE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
pub enum Sender {
    #[strum(to_string = "a bare xsk-rs loop")]
    Bare,
    #[strum(to_string = "`wirejudge stress`")]
    Wirejudge,
    #[strum(to_string = "tcpreplay")]
    Tcpreplay,
    #[strum(to_string = "trafgen")]
    Trafgen,
}

pub struct Link<'a> {
    tester: Namespace,
    _router: Namespace,
    ends: &'a [End; 2],
    plan: &'a Plan,
    traffic: &'a Arc<Traffic>,
    folder: TempDir,
}

impl<'a> Link<'a> {
    /// A lab's router under MAC addresses that are not its own, so that it drops every frame at the least cost.
    pub fn ends() -> Result<[End; 2]> {
        let mut device = wirejudge_lab::Plan::linux(Role::Router).device;
        device.ports.iter_mut().for_each(|port| port.mac = Mac(port.mac.0 ^ 0xff00_0000));
        End::both(&device)
    }

    pub fn new(ends: &'a [End; 2], plan: &'a Plan, traffic: &'a Arc<Traffic>) -> Result<Self> {
        let Lab { tester, node, .. } = &Lab::build(&wirejudge_lab::Plan::linux(Role::Router))?;
        let link =
            Self { tester: tester.clone(), _router: node.clone(), ends, plan, traffic, folder: tempfile::tempdir()? };
        let mut capture = PcapWriter::new(File::create(link.folder.path().join("frames.pcap"))?)?;
        for frame in (0..RECORDED as u64).map(|turn| link.frame(turn)) {
            capture.write_packet(&PcapPacket::new(Duration::ZERO, frame.len() as u32, &frame))?;
        }
        Ok(link)
    }

    /// Frames a second, in the sender's best quarter of a second. `None` if it is not installed.
    pub fn rate(&self, sender: Sender) -> Result<Option<f64>> {
        thread::sleep(RELEASE);
        self.tester.enter(|| {
            // wirejudge takes this priority itself, and the others inherit it from here.
            rustix::process::setpriority_process(Some(rustix::thread::gettid()), -20)?;
            thread::scope(|scope| {
                let (sending, mut samples) = (scope.spawn(|| self.send(sender)), Vec::new());
                while !sending.is_finished() {
                    // A sample counts only if this thread was not held up between its two readings.
                    let (before, count) = (Instant::now(), self.count()?);
                    samples.extend((before.elapsed() < SAMPLING / 50).then_some((count, before)));
                    thread::sleep(SAMPLING);
                }
                if !sending.join().expect("no sender panics")? {
                    return Ok(None);
                }
                let rate = |window: &[(u64, Instant)]| {
                    let ((first, start), (last, end)) = (window[0], window[WINDOW]);
                    (last - first) as f64 / (end - start).as_secs_f64()
                };
                samples.windows(WINDOW + 1).map(rate).reduce(f64::max).map(Some).context("a sender ended too soon")
            })
        })
    }

    /// Says whether the sender is installed.
    fn send(&self, sender: Sender) -> Result<bool> {
        let interface = &self.ends[0].router.interface;
        let (program, arguments) = match sender {
            Sender::Bare => return bare::send(interface, &self.frame(0), FRAMES).map(|()| true),
            Sender::Wirejudge => return self.trial().map(|()| true),
            Sender::Tcpreplay => {
                let loops = FRAMES / RECORDED;
                ("tcpreplay", format!("--topspeed --preload-pcap --loop {loops} -i {interface} frames.pcap"))
            }
            Sender::Trafgen => {
                let bytes: Vec<_> = self.frame(0).iter().map(|byte| format!("{byte:#04x}")).collect();
                // It would otherwise tune the whole machine.
                let options = "--no-sock-mem --notouch-irq --cpus 1";
                ("trafgen", format!("{options} --num {FRAMES} --dev {interface} {{{}}}", bytes.join(",")))
            }
        };
        let mut command = self.tester.command(program);
        match command.args(arguments.split(' ')).current_dir(&self.folder).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            output => {
                let output = output?;
                ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
                Ok(true)
            }
        }
    }

    /// A whole trial at the line rate, as `wirejudge stress` runs it.
    fn trial(&self) -> Result<()> {
        let ((gallery, _showing), silence) =
            (Gallery::new([Port::default(); 2]), Arc::new(|_, _: &[u8]| None) as Answer);
        let rig = Rig::open(self.ends, self.plan, false, &gallery, &silence)?;
        let rate = self.traffic.line_rate(self.plan.line_rate);
        let load = Load { purpose: Purpose::Search, rate, length: LENGTH, shape: Shape::Steady, rest: Duration::ZERO };
        match (Conductor { rig, hooks: Hooks::default() }).trial(self.traffic, &load) {
            Err(Stopped::Broken(error)) => Err(error),
            _ => Ok(()),
        }
    }

    fn frame(&self, turn: u64) -> Vec<u8> {
        self.traffic.patterns[0].sent.frame(turn, Stamp { sequence: turn, ..Stamp::default() })
    }

    /// The frames that the interface has sent. The calling thread must be in its namespace.
    fn count(&self) -> Result<u64> {
        const SENT_PACKETS: usize = 9;
        let (table, label) =
            (fs::read_to_string("/proc/thread-self/net/dev")?, format!("{}:", self.ends[0].router.interface));
        let row = table.lines().find_map(|line| line.trim_start().strip_prefix(&label));
        Ok(row.and_then(|row| row.split_whitespace().nth(SENT_PACKETS)).context("the interface is gone")?.parse()?)
    }
}
