//! Furnishing a namespace: commands, settings and links.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::Namespace;

/// The shape of a veth pair, the same at both ends.
#[derive(Clone, Copy, Debug)]
pub struct Veth {
    pub queues: u32,
    pub mtu: u32,
}

impl Default for Veth {
    fn default() -> Self {
        Self { queues: 1, mtu: 1500 }
    }
}

impl Namespace {
    /// A namespace whose new interfaces stay silent until IPv6 is turned on for them.
    pub fn silent() -> Result<Self> {
        let namespace = Self::new()?;
        namespace.sysctl("net.ipv6.conf.default.disable_ipv6", "1")?;
        Ok(namespace)
    }

    /// Runs commands of `ip`, one a line, in one process.
    pub fn ip(&self, commands: &str) -> Result<()> {
        self.batch("ip", commands)
    }

    /// The same for any program of iproute2.
    pub(crate) fn batch(&self, program: &str, commands: &str) -> Result<()> {
        let output = self.enter(|| {
            let mut command = Command::new(program);
            command.args(["-batch", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
            let mut child = command.spawn()?;
            child.stdin.take().expect("it is piped").write_all(commands.as_bytes())?;
            child.wait_with_output()
        });
        let output = output.with_context(|| format!("cannot start `{program}`: is it installed and on the PATH?"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{program}` refused {commands:?}: {}", complaint.trim());
        Ok(())
    }

    /// Runs a command line inside and returns its output. Quotes group words, but no shell is involved.
    pub fn run(&self, line: &str) -> Result<String> {
        let words = shlex::split(line).with_context(|| format!("`{line}` has an unclosed quote"))?;
        let (program, arguments) = words.split_first().context("the command line is empty")?;
        // Spawning from inside spares a copy of this whole process.
        let output = self.enter(|| Command::new(program).args(arguments).output());
        let output = output.with_context(|| format!("cannot start `{program}`: is it installed and on the PATH?"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{line}` failed ({}): {}", output.status, complaint.trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Sets a kernel parameter, such as `net.ipv6.conf.all.forwarding`.
    pub fn sysctl(&self, name: &str, value: &str) -> Result<()> {
        ensure!(name.starts_with("net."), "{name} would change the whole machine: only net.* belongs to a namespace");
        let path = format!("/proc/sys/{}", name.replace('.', "/"));
        self.enter(|| fs::write(path, value)).with_context(|| format!("cannot set {name} to {value}"))
    }

    /// Joins this namespace to `peer` with a veth pair. Both ends are up and carry frames when it returns.
    pub fn veth(&self, name: &str, peer: &Self, peer_name: &str, Veth { queues, mtu }: Veth) -> Result<()> {
        let shape = format!("numtxqueues {queues} numrxqueues {queues} mtu {mtu}");
        let far_end = format!("name {peer_name} {shape} netns {}", peer.path());
        self.run(&format!("ip link add name {name} {shape} type veth peer {far_end}"))?;
        // Asking about a link makes the kernel finish a change of carrier that it has put off.
        for action in ["set up", "show"] {
            self.run(&format!("ip link {action} dev {name}"))?;
            peer.run(&format!("ip link {action} dev {peer_name}"))?;
        }
        Ok(())
    }
}
