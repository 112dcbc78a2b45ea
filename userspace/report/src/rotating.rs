//! An output that a month of findings cannot grow past its cap, and that holds only whole records.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

/// As many symbolic links as Linux follows in one path.
const LINK_LIMIT: usize = 40;
const OWNER_ONLY: u32 = 0o600;

/// Who may read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readers {
    /// Whoever the umask, or the file that is already there, allows.
    Default,
    Owner,
}

/// Writes to FILE until it holds half the cap, then renames it to FILE.1 and starts again.
///
/// A FIFO, a device or an open descriptor such as `/dev/stdout` is only written to: never capped, emptied or renamed.
#[derive(Debug)]
pub struct RotatingFile {
    file: File,
    /// `None` for a stream.
    rotation: Option<Rotation>,
    /// Whether the next record is the first that a reader will see.
    fresh: bool,
    record: Vec<u8>,
}

#[derive(Debug)]
struct Rotation {
    path: PathBuf,
    file_limit: u64,
    readers: Readers,
}

impl RotatingFile {
    /// Creates or empties the file. `cap` bounds FILE and FILE.1 together, in bytes. A FIFO waits for its reader.
    pub fn create(path: impl AsRef<Path>, cap: u64, readers: Readers) -> io::Result<Self> {
        let path = follow_links(path.as_ref())?;
        let (file, rotation) = if path.starts_with("/proc") || path.metadata().is_ok_and(|found| !found.is_file()) {
            (open_stream(&path)?, None)
        } else {
            let rotation = Rotation { path, file_limit: cap / 2, readers };
            (rotation.open()?, Some(rotation))
        };
        Ok(Self { file, rotation, fresh: true, record: Vec::new() })
    }

    /// Writes a record that needs no file header.
    pub fn write(&mut self, record: &[u8]) -> io::Result<()> {
        self.write_with(|buffer, _| buffer.extend_from_slice(record))
    }

    /// Writes the record that `encode` puts in the buffer. Its second argument says that the record starts a new
    /// file, and so must bring the header. A record that turns out not to fit is encoded again, for the next file.
    ///
    /// After an error a regular file holds nothing of the record, and later records may be tried.
    pub fn write_with(&mut self, mut encode: impl FnMut(&mut Vec<u8>, bool)) -> io::Result<()> {
        let mut encode = |record: &mut Vec<u8>, starts_file| {
            record.clear();
            encode(record, starts_file);
            record.len() as u64
        };
        let Some(rotation) = &self.rotation else {
            encode(&mut self.record, self.fresh);
            let written = append(&mut self.file, &self.record);
            // Whoever opens a closed FIFO next has seen no header.
            self.fresh = written.as_ref().is_err_and(|error| self.fresh || error.kind() == ErrorKind::BrokenPipe);
            return written;
        };
        // The length is asked for each time, since an operator may empty the file to free a full disk.
        let length = self.file.metadata()?.len();
        if length + encode(&mut self.record, length == 0) > rotation.file_limit {
            if length == 0 || encode(&mut self.record, true) > rotation.file_limit {
                let message =
                    format!("a record of {} bytes is over half the size cap; raise the cap", self.record.len());
                return Err(io::Error::new(ErrorKind::FileTooLarge, message));
            }
            self.file = rotation.rotate()?;
        }
        append(&mut self.file, &self.record)
    }
}

impl Rotation {
    fn open(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        if self.readers == Readers::Owner {
            options.mode(OWNER_ONLY);
        }
        let file = options.append(true).create(true).open(&self.path)?;
        if self.readers == Readers::Owner {
            file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        }
        file.set_len(0)?;
        Ok(file)
    }

    fn rotate(&self) -> io::Result<File> {
        match fs::rename(&self.path, self.path.with_added_extension("1")) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            // It is missing if someone removed it, or if the last rotation got only this far.
            _ => self.open(),
        }
    }
}

/// Writes all of the record or, to a regular file, none of it.
fn append(file: &mut File, record: &[u8]) -> io::Result<()> {
    let before = file.metadata()?;
    let written = file.write_all(record);
    if written.is_err() && before.is_file() {
        file.set_len(before.len())?;
        file.seek(SeekFrom::End(0))?;
    }
    written
}

/// Where a path leads. It stops in `/proc`, where a link is an open descriptor: the file behind that is not ours.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path::absolute(path)?;
    for _ in 0..LINK_LIMIT {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        let folder = folder.canonicalize()?;
        path = folder.join(name);
        match fs::read_link(&path) {
            Ok(target) if !folder.starts_with("/proc") => path = folder.join(target),
            _ => break,
        }
    }
    Ok(path)
}

fn open_stream(path: &Path) -> io::Result<File> {
    // Opened anew, a standard stream would get a position of its own and be overwritten by what is printed.
    let is_own = |descriptor: &str| follow_links(descriptor.as_ref()).is_ok_and(|own| own == path);
    if is_own("/proc/self/fd/1") {
        io::stdout().as_fd().try_clone_to_owned().map(File::from)
    } else if is_own("/proc/self/fd/2") {
        io::stderr().as_fd().try_clone_to_owned().map(File::from)
    } else {
        OpenOptions::new().append(true).open(path)
    }
}
