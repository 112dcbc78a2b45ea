//! Builds the streams that a plan names, for each size and direction.

use anyhow::{Context, Result, bail, ensure};
use wirejudge_contract::{Refusal, Sources, Stream, StreamOrder, with_streams};
use wirejudge_model::{Mac, Profile};
use wirejudge_port::live::DuplexQueue;
use wirejudge_wire::{Packet, address, outermost};

use super::ends::{End, parameters};
use super::{Pattern, Stamp, Template, Traffic};
use crate::plan::{Plan, Size, packet_name};

const FCS: usize = 4;
/// With the FCS.
const SHORTEST: usize = 64;
/// Seven small frames, four middling ones and a large one, well mixed.
const IMIX: [usize; 12] = [64, 594, 64, 64, 594, 64, 1518, 64, 594, 64, 64, 594];

/// All that traffic is made from.
pub struct Kit<'a> {
    pub sources: &'a Sources,
    pub profile: &'a Profile,
    pub ends: &'a [End; 2],
    pub plan: &'a Plan,
}

type Build<'a> = &'a mut dyn FnMut(&StreamOrder<'_>) -> Result<Stream, Refusal>;

/// Builds the streams that enter the router at one side.
struct Builder<'a> {
    kit: &'a Kit<'a>,
    build: Build<'a>,
    side: usize,
}

impl Kit<'_> {
    /// The traffic of each of the plan's sizes.
    pub fn traffic(&self) -> Result<Vec<Traffic>> {
        let middlebox = self.profile.parameters.get("forwarding.middlebox").is_some_and(|value| value == "true");
        let sizes = self.plan.sizes();
        let empty = |size: &Size| Traffic { imix: *size == Size::Imix, middlebox, ..Traffic::default() };
        let mut all: Vec<Traffic> = sizes.iter().map(empty).collect();
        // For each size, the rota of each stream.
        let mut rotas = vec![Vec::new(); sizes.len()];
        for (number, &side) in self.plan.direction().sides().iter().enumerate() {
            let profile =
                parameters(&self.ends[side], &self.ends[1 - side], self.plan.flows.unwrap_or(1), self.profile)?;
            with_streams(self.sources, &profile, |build| {
                let mut builder = Builder { kit: self, build, side };
                let smallest = builder.smallest()?;
                for ((traffic, rotas), &size) in all.iter_mut().zip(&mut rotas).zip(&sizes) {
                    let lengths = self.lengths(size, smallest)?;
                    traffic.size = lengths.iter().sum::<usize>() as f64 / lengths.len() as f64;
                    for name in &self.plan.streams {
                        rotas.push(builder.add_measured(traffic, name, &lengths)?);
                    }
                    if number == 0 {
                        builder.add_control(traffic)?;
                    }
                }
                anyhow::Ok(())
            })??;
        }
        for (traffic, rotas) in all.iter_mut().zip(rotas) {
            ensure!(traffic.patterns.len() <= Stamp::TEMPLATES, "there are too many streams; name fewer");
            let turns = rotas.first().map_or(0, Vec::len);
            traffic.rota = (0..turns).flat_map(|turn| rotas.iter().map(move |rota| rota[turn])).collect();
        }
        // The smallest sizes may have been raised to the same one.
        all.dedup_by_key(|traffic| (traffic.imix, traffic.size as u32));
        Ok(all)
    }

    /// One packet as it enters the first side, with the profile's parameters alone.
    pub(crate) fn smallest_frame(&self, name: &str) -> Result<Template> {
        with_streams(self.sources, self.profile, |build| {
            Builder { kit: self, build, side: 0 }.template(name, SHORTEST, None)
        })?
    }

    /// The sizes of a stream's frames in turn. Those that the user did not choose are raised to what the streams need.
    fn lengths(&self, size: Size, smallest: usize) -> Result<Vec<usize>> {
        match size {
            Size::Imix => Ok(IMIX.map(|size| size.max(smallest)).to_vec()),
            Size::Bytes(size) if size < smallest && !self.plan.sizes.is_empty() => {
                bail!("a frame of {size} bytes has no room for the headers and a stamp; use --size {smallest} or more")
            }
            Size::Bytes(size) => Ok(vec![size.max(smallest)]),
        }
    }
}

impl Builder<'_> {
    fn smallest(&mut self) -> Result<usize> {
        let kit = self.kit;
        kit.plan.streams.iter().try_fold(SHORTEST, |smallest, name| {
            Ok(smallest.max(self.stream(&packet_name(name), Vec::new())?.frame.len() + Stamp::BYTES + FCS))
        })
    }

    /// Gives the stream's patterns in turn.
    fn add_measured(&mut self, traffic: &mut Traffic, name: &str, sizes: &[usize]) -> Result<Vec<u16>> {
        let stream = traffic.streams.len();
        traffic.streams.push(name.to_owned());
        let mut rota = Vec::new();
        for (turn, size) in sizes.iter().enumerate() {
            if let Some(earlier) = sizes[..turn].iter().position(|other| other == size) {
                rota.push(rota[earlier]);
                continue;
            }
            let sent = self.template(&packet_name(name), *size, self.kit.plan.flows)?;
            ensure!(
                sent.stamp_at().is_some(),
                "the stream `{name}` is not for the router to forward, so it measures nothing"
            );
            rota.push(self.add(traffic, stream, true, sent));
        }
        Ok(rota)
    }

    fn add_control(&mut self, traffic: &mut Traffic) -> Result<()> {
        let kit = self.kit;
        let has = |wanted: fn(&End) -> bool| kit.ends.iter().all(wanted);
        let (ipv4, ipv6) = (has(|end| end.router.ipv4.is_some()), has(|end| end.router.ipv6.is_some()));
        for control in &kit.plan.control {
            let names = control.packets(ipv4, ipv6);
            ensure!(
                !names.is_empty(),
                "--control {control} needs an IP version that the router's ports do not both have"
            );
            for name in names {
                let sent = self.template(&packet_name(name), SHORTEST, None)?;
                traffic.streams.push(name.to_owned());
                let pattern = self.add(traffic, traffic.streams.len() - 1, false, sent);
                traffic.beside.push(pattern);
            }
        }
        Ok(())
    }

    fn add(&self, traffic: &mut Traffic, stream: usize, measured: bool, sent: Template) -> u16 {
        let exit = &self.kit.ends[1 - self.side];
        let expected = sent.forwarded(exit.router.mac, exit.mac);
        traffic.patterns.push(Pattern { stream, side: self.side, measured, sent, expected });
        traffic.patterns.len() as u16 - 1
    }

    /// A frame of at least `size` bytes. It has a stamp if the router is to forward it.
    fn template(&mut self, name: &str, size: usize, flows: Option<u64>) -> Result<Template> {
        let mut bare = self.stream(name, Vec::new())?;
        let packet = outermost(&bare.frame);
        let (stream, stamp_at) = if self.is_in_transit(name, &packet)? {
            let room = size.saturating_sub(FCS + bare.frame.len()).max(Stamp::BYTES);
            let cargo =
                |stamp: &[u8]| stamp.iter().copied().chain((0..).map(|at: usize| at as u8)).take(room).collect();
            let marker = *b"wirejudge stamps";
            let sample = self.stream(name, cargo(&marker))?.frame;
            let stamp_at = sample.windows(Stamp::BYTES).position(|bytes| bytes == marker);
            let stamp_at = stamp_at.with_context(|| format!("`{name}` has no place for a stamp in the clear"))?;
            (self.stream(name, cargo(&[0; Stamp::BYTES]))?, Some(stamp_at))
        } else {
            for frame in bare.ranges.iter_mut().map(|range| &mut range.flipped).chain([&mut bare.frame]) {
                frame.resize(frame.len().max(size - FCS), 0);
            }
            (bare, None)
        };
        let mtu = self.kit.ends.iter().map(|end| end.router.mtu).min().unwrap_or_default() as usize;
        let longest = (mtu + packet.network as usize).min(DuplexQueue::LONGEST_FRAME);
        ensure!(
            stream.frame.len() <= longest,
            "a frame of {} bytes does not fit the router's MTU of {mtu}; use --size {} or less",
            stream.frame.len() + FCS,
            longest + FCS
        );
        Template::new(stream, stamp_at, flows).with_context(|| format!("cannot send `{name}`"))
    }

    fn is_in_transit(&self, name: &str, packet: &Packet) -> Result<bool> {
        let ends = self.kit.ends;
        let has_version = |end: &End| end.router.prefixes().any(|net| net.addr().is_ipv4() == (packet.ip_version == 4));
        ensure!(
            packet.ip_version == 0 || ends.iter().all(has_version),
            "`{name}` is IPv{0}, so both of the router's ports need an `ipv{0}` address in the profile",
            packet.ip_version
        );
        let mut own = ends.iter().flat_map(|end| end.router.addresses());
        Ok(packet.ip_version != 0
            && Mac(packet.dst_mac) == ends[self.side].router.mac
            && !own.any(|own| own == address(packet.dst)))
    }

    fn stream(&mut self, name: &str, cargo: Vec<u8>) -> Result<Stream> {
        let end = &self.kit.ends[self.side];
        Ok((self.build)(&StreamOrder { name, cargo, src_mac: end.mac.0, dst_mac: end.router.mac.0 })?)
    }
}
