//! A capture file as a source of batches.

use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wirejudge_model::{Batch, Ports, Time};

use super::error::Damage;
use super::input::{Flow, Input, PIECE};
use super::pcap::Pcap;
use super::pcapng::Pcapng;
use super::{Cause, FileError, Position};
use crate::{Progress, Source};

const MAGIC_LENGTH: usize = 4;

/// The kernel copies fastest between the same places in the processor's cache lines, so a batch begins with one.
const LINE: usize = 64;
/// Large records are read in larger pieces, or a batch would have too few to repay its handling.
const LARGE_RECORD: usize = 512;
const LARGE_PIECE: usize = 4 * PIECE;

/// How long opening waits for a pipe to show what it carries.
const OPEN_WAIT: Duration = Duration::from_millis(500);

/// Reads pcap or pcapng, plain or compressed with gzip or zstd, from a file or a pipe.
///
/// Its batches have no watermark, and their times may go back. A damaged file is read up to the damage.
pub struct Reader {
    name: String,
    ports: Arc<Ports>,
    input: Input,
    format: Option<Format>,
    /// The start of a record whose end has not been read yet, and what is before it in its line.
    partial: Vec<u8>,
    /// Where that record starts in the decompressed capture.
    offset: u64,
    /// How many bytes to read next.
    piece: usize,
    /// Once the reader is to end: how many more pieces it hands over.
    pieces_left: Option<usize>,
}

enum Format {
    Pcap(Pcap),
    Pcapng(Pcapng),
}

impl Reader {
    /// Opens a capture; `-` is standard input. Its interfaces are added to `ports` as they are read.
    ///
    /// A pipe that is silent at first opens well. If it proves to be no capture, its last batch says so.
    pub fn open(path: impl AsRef<Path>, ports: Arc<Ports>) -> Result<Self, FileError> {
        let path = Some(path.as_ref()).filter(|&path| path != Path::new("-"));
        let name = path.map_or("standard input".into(), |path| path.display().to_string());
        let input = Input::open(path).map_err(|cause| FileError { file: name.clone(), cause })?;
        let mut reader =
            Self { name, ports, input, format: None, partial: Vec::new(), offset: 0, piece: PIECE, pieces_left: None };
        let start = Instant::now();
        while reader.format.is_none() && (reader.position().total().is_some() || start.elapsed() < OPEN_WAIT) {
            reader.identify()?;
        }
        Ok(reader)
    }

    /// A handle for a progress bar.
    pub fn position(&self) -> Position {
        self.input.position.clone()
    }

    /// Reads towards the magic number, and sets the format once it is there.
    fn identify(&mut self) -> Result<(), FileError> {
        let refuse = |cause| FileError { file: self.name.clone(), cause };
        let kept = self.partial.len();
        let flow = self.input.append(&mut self.partial, kept, MAGIC_LENGTH).map_err(refuse)?;
        match self.partial.first_chunk::<MAGIC_LENGTH>() {
            Some(&magic) => {
                let format = Pcap::new(magic).map(Format::Pcap).or_else(|| Pcapng::new(magic).map(Format::Pcapng));
                self.format = Some(format.ok_or_else(|| refuse(Cause::NoCapture))?);
                Ok(())
            }
            None if flow != Flow::Ended => Ok(()),
            None if self.partial.is_empty() => Err(refuse(Cause::Empty)),
            None => Err(refuse(Cause::NoCapture)),
        }
    }

    fn read_piece(&mut self, batch: &mut Batch) -> Progress {
        let Some(format) = &mut self.format else {
            return match self.identify() {
                Ok(()) if self.format.is_some() => Progress::More,
                Ok(()) => Progress::Drained,
                Err(error) => Progress::Ended(vec![error.to_string()]),
            };
        };
        let kept = move_tail(&mut self.partial, 0, &mut batch.bytes);
        let flow = self.input.append(&mut batch.bytes, kept, self.piece);
        let start = self.offset as usize % LINE;
        let mut parsed = start;
        let outcome = match format {
            Format::Pcap(pcap) => pcap.parse(batch, &mut parsed, &self.ports),
            Format::Pcapng(pcapng) => pcapng.parse(batch, &mut parsed, &self.ports),
        };
        let unparsed = batch.bytes.len() - parsed;
        let left = move_tail(&mut batch.bytes, parsed - parsed % LINE, &mut self.partial);
        self.partial.truncate(left);
        self.offset += (parsed - start) as u64;
        self.piece = if parsed > batch.records.len() * LARGE_RECORD { LARGE_PIECE } else { PIECE };

        let damage = match (outcome, flow) {
            (Err(damage), _) => damage,
            (_, Ok(Flow::Flowing)) => return Progress::More,
            (_, Ok(Flow::Silent)) => return Progress::Drained,
            (_, Ok(Flow::Ended)) if unparsed == 0 => return Progress::Ended(Vec::new()),
            (_, Ok(Flow::Ended)) => Damage::Truncated(unparsed),
            (_, Err(Cause::Unreadable(error))) => Damage::Unreadable(error),
            (_, Err(cause)) => return Progress::Ended(vec![FileError { file: self.name.clone(), cause }.to_string()]),
        };
        let Self { name, offset, .. } = self;
        Progress::Ended(vec![format!("{name}: read only up to byte offset {offset} of the capture: {damage}")])
    }
}

impl Source for Reader {
    fn read(&mut self, batch: &mut Batch) -> Progress {
        batch.records.clear();
        batch.watermark = Time::default();
        match &mut self.pieces_left {
            Some(0) => return Progress::Ended(Vec::new()),
            Some(left) => *left -= 1,
            None => {}
        }
        let progress = self.read_piece(batch);
        if matches!(progress, Progress::Ended(_)) {
            self.pieces_left = Some(0);
        }
        progress
    }

    fn stop(&mut self) {
        // Opening may have taken a pipe's first piece already.
        let held = self.input.pieces_held() + usize::from(self.offset == 0);
        self.pieces_left.get_or_insert(held);
    }
}

/// Makes `to` begin with the bytes of `from` after `start`, and counts them.
fn move_tail(from: &mut Vec<u8>, start: usize, to: &mut Vec<u8>) -> usize {
    let count = from.len() - start;
    if start == 0 && count > PIECE {
        // A record of many pieces changes hands without being copied each time.
        mem::swap(from, to);
    } else {
        to.resize(to.len().max(count), 0);
        to[..count].copy_from_slice(&from[start..]);
    }
    count
}
