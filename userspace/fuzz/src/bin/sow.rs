//! Writes each target's seeds and dictionary under the folder that is named.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::args_os().nth(1).ok_or_else(|| io::Error::other("name a folder"))?);
    for target in wirejudge_fuzz::TARGETS {
        let folder = root.join(target.name);
        fs::create_dir_all(folder.join("corpus"))?;
        for (number, seed) in target.seeds().into_iter().enumerate() {
            fs::write(folder.join(format!("corpus/seed-{number}")), seed)?;
        }
        fs::write(folder.join("dictionary"), target.dictionary())?;
    }
    Ok(())
}
