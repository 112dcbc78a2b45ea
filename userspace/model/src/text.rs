//! The text files that users give: how they are read, and how a mistake in one is told.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

/// A kind of file. Each is UTF-8, or UTF-16 with a byte-order mark.
#[derive(Clone, Copy, Debug)]
pub struct TextFile {
    /// As in "key file".
    pub name: &'static str,
    pub mebibytes: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("cannot read the {} {}: {cause}; check the path and its permissions", kind.name, path.display())]
    Unreadable { kind: TextFile, path: PathBuf, cause: io::Error },
    #[error("{}: a {} is at most {} MiB; check that this is the right file", path.display(), kind.name, kind.mebibytes)]
    TooLarge { kind: TextFile, path: PathBuf },
    #[error("{}:{line}: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
}

/// What is wrong and what to do about it, at a byte of a text.
pub struct Mistake {
    pub offset: usize,
    pub message: String,
}

impl Mistake {
    pub fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }

    /// `path` is what the error calls the text.
    pub fn within(self, text: &str, path: &Path) -> TextError {
        let line = text[..text.floor_char_boundary(self.offset)].matches('\n').count() + 1;
        // Pasting from a web page leaves these, and no editor shows them.
        let is_pasted = text.lines().nth(line - 1).is_some_and(|line| line.contains('\u{a0}'));
        let hint = if is_pasted { " (the line has a no-break space; type a plain one)" } else { "" };
        TextError::Invalid { path: path.to_owned(), line, message: self.message + hint }
    }
}

impl TextFile {
    /// The JSON report of an earlier run.
    pub const BASELINE: Self = Self { name: "baseline", mebibytes: 256 };
    pub const STANDARD_INPUT: &str = "/dev/stdin";

    /// The text, without its byte-order mark. If its lines end in CR alone, they get LF.
    pub fn read(self, path: &Path) -> Result<String, TextError> {
        let bytes = self.bytes(path)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        // UTF-16 without a mark passes for UTF-8 with many zeros.
        match if malformed { text.find(char::REPLACEMENT_CHARACTER) } else { text.find('\0') } {
            Some(offset) => Err(Mistake::at(offset, "this is not UTF-8 text; save it as UTF-8").within(&text, path)),
            None if text.contains('\n') => Ok(text.into_owned()),
            None => Ok(text.replace('\r', "\n")),
        }
    }

    /// The file as it is, whatever its encoding.
    pub fn bytes(self, path: &Path) -> Result<Vec<u8>, TextError> {
        let (limit, mut bytes) = (self.mebibytes << 20, Vec::new());
        let mut read = || -> io::Result<u64> {
            // Opened by name, a pipe of another user would be refused.
            let is_input = path == Self::STANDARD_INPUT;
            let file = if is_input { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
            let size = Some(file.metadata()?).filter(Metadata::is_file).map_or(limit, |known| known.len());
            if size > limit {
                return Ok(size);
            }
            bytes.reserve_exact(size as usize + 1);
            Ok(file.take(limit + 1).read_to_end(&mut bytes)? as u64)
        };
        match read() {
            Ok(size) if size <= limit => Ok(bytes),
            Ok(_) => Err(TextError::TooLarge { kind: self, path: path.to_owned() }),
            Err(cause) => Err(TextError::Unreadable { kind: self, path: path.to_owned(), cause }),
        }
    }
}
