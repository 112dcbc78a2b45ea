//! The agent itself: it obeys the lines on its input until that ends.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::protocol::{Action, Order, Report, SocketEvent, VERSION};
use super::socket::Socket;

const LONGEST_LINE: usize = 4 << 20;
const LONGEST_SCRIPT: Duration = Duration::from_hours(3);
/// How many datagrams of one socket are taken at a time, and how many events a script's log holds.
const BURST: usize = 64;
const LONGEST_LOG: usize = 100_000;

#[derive(Default)]
struct Agent {
    interface: Option<String>,
    sockets: BTreeMap<u8, Socket>,
}

pub fn serve(input: impl AsFd, mut output: impl Write) -> io::Result<()> {
    let (mut agent, mut unread, mut buffer) = (Agent::default(), Vec::new(), vec![0; 1 << 16]);
    let mut tell = |report: Report| {
        output.write_all(format!("{}\n", serde_json::to_string(&report)?).as_bytes()).and_then(|()| output.flush())
    };
    loop {
        let has_input = agent.wait(Some(input.as_fd()), None);
        agent.deliveries().into_iter().map(Report::Event).try_for_each(&mut tell)?;
        if !has_input {
            continue;
        }
        match rustix::io::read(&input, &mut buffer)? {
            0 => return Ok(()),
            length => unread.extend(&buffer[..length]),
        }
        // A terminal ends its lines with a carriage return.
        let ends_line = |byte: &u8| b"\r\n".contains(byte);
        let lines: Vec<u8> = unread.drain(..unread.iter().rposition(ends_line).map_or(0, |end| end + 1)).collect();
        for line in lines.split(ends_line).filter(|line| !line.trim_ascii().is_empty()) {
            agent.obey(line, &mut tell)?;
        }
        if unread.len() > LONGEST_LINE {
            return Err(io::Error::new(ErrorKind::InvalidData, "a line is longer than 4 MiB"));
        }
    }
}

impl Agent {
    fn obey(&mut self, line: &[u8], tell: &mut impl FnMut(Report) -> io::Result<()>) -> io::Result<()> {
        match serde_json::from_slice(line) {
            Ok(Order::Start { interface }) => {
                *self = Self { interface: Some(interface), ..Self::default() };
                tell(Report::Ready { protocol: VERSION })
            }
            Ok(Order::Call(call)) => tell(Report::Event(self.call(call))),
            Ok(Order::Script { calls, until }) => {
                let start = Instant::now();
                tell(Report::Running {})?;
                self.run(start, calls, until).into_iter().map(Report::Event).chain([Report::Done {}]).try_for_each(tell)
            }
            Err(error) => tell(Report::Refused { reason: error.to_string() }),
        }
    }

    fn run(&mut self, start: Instant, calls: Vec<SocketEvent>, until: u64) -> Vec<SocketEvent> {
        let stamped = |event| SocketEvent { at: Some(start.elapsed().as_micros() as u64), ..event };
        let mut log = Vec::new();
        for (at, call) in calls.into_iter().map(|call| (call.at.unwrap_or(0), Some(call))).chain([(until, None)]) {
            while let Some(left) = Duration::from_micros(at).min(LONGEST_SCRIPT).checked_sub(start.elapsed()) {
                self.wait(None, Some(left));
                log.extend(self.deliveries().into_iter().map(stamped).take(LONGEST_LOG.saturating_sub(log.len())));
            }
            log.extend(call.map(|call| self.call(stamped(call))));
        }
        log
    }

    /// Waits for a datagram or for input, and says whether there is input.
    fn wait(&self, input: Option<BorrowedFd>, patience: Option<Duration>) -> bool {
        let descriptors = input.into_iter().chain(self.sockets.values().map(AsFd::as_fd));
        let mut watched: Vec<_> = descriptors.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
        poll(&mut watched, patience.as_ref()).is_ok() && input.is_some() && !watched[0].revents().is_empty()
    }

    fn deliveries(&self) -> Vec<SocketEvent> {
        let waiting = self
            .sockets
            .iter()
            .flat_map(|(&number, socket)| (0..BURST).map_while(move |_| socket.receive(number).ok()));
        waiting.collect()
    }

    fn call(&mut self, mut call: SocketEvent) -> SocketEvent {
        if let Err(error) = self.make(&mut call) {
            call.fail(&error);
        }
        call
    }

    fn make(&mut self, call: &mut SocketEvent) -> io::Result<()> {
        let lacking = |what| io::Error::other(format!("the call has no {what}"));
        let socket = self.sockets.get(&call.socket).ok_or_else(|| io::Error::other("the socket is not open"));
        let (option, group) =
            (call.option.ok_or_else(|| lacking("option")), call.address.ok_or_else(|| lacking("address")));
        match call.action {
            Action::Open if socket.is_ok() => return Err(io::Error::other("the socket is open already")),
            Action::Open => {
                let interface = self.interface.as_deref().ok_or_else(|| io::Error::other("`start` must come first"))?;
                self.sockets.insert(call.socket, Socket::open(interface, call.port.filter(|&port| port != 0))?);
            }
            Action::Close => {
                socket?;
                self.sockets.remove(&call.socket);
            }
            Action::Set => socket?.set(option?, call.value.ok_or_else(|| lacking("value"))?)?,
            Action::Get => call.value = Some(socket?.get(option?)?),
            Action::Join | Action::Leave => socket?.set_membership(group?, call.action == Action::Join)?,
            Action::Send => socket?.send(call)?,
            Action::Delivery => return Err(io::Error::other("a delivery is no call")),
        }
        Ok(())
    }
}
