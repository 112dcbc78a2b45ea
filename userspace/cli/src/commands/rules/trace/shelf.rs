//! Fetches the texts of RFCs and the catalogues.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use wirejudge_catalogue::{Catalogue, Rfc};
use wirejudge_contract::Sources;
use wirejudge_model::TextFile;

const TEXT: TextFile = TextFile { name: "standard", mebibytes: 4 };
const MAX_SECTIONS: usize = 2_000;
const MAX_SENTENCES: usize = 10_000;

pub fn path(folder: &Path, number: u32) -> PathBuf {
    folder.join(format!("rfc{number}.txt"))
}

pub fn rfc(folder: &Path, number: u32) -> Result<Rfc> {
    let path = path(folder, number);
    let (name, source) = (path.display(), format!("https://www.rfc-editor.org/rfc/rfc{number}.txt"));
    let bytes = TEXT.bytes(&path).map_err(|error| anyhow!("{error}; the text is at {source}"))?;
    // Some old RFCs have names in Latin-1.
    let rfc = Rfc::parse(&String::from_utf8_lossy(&bytes));
    ensure!(!rfc.sections.is_empty(), "{name} has no section headings; the plain text is at {source}");
    ensure!(rfc.sections.len() <= MAX_SECTIONS, "{name} has over {MAX_SECTIONS} sections, which is the limit");
    let sentences: usize = rfc.sections.iter().map(|section| section.sentences.len()).sum();
    ensure!(sentences <= MAX_SENTENCES, "{name} has over {MAX_SENTENCES} normative sentences, which is the limit");
    Ok(rfc)
}

/// By RFC. A user's catalogue takes the place of a built-in one.
pub fn catalogues(sources: &Sources) -> Result<BTreeMap<u32, Catalogue>> {
    let (mut catalogues, mut files) = (BTreeMap::new(), BTreeMap::new());
    for (file, text, built_in) in sources.catalogues() {
        let catalogue = Catalogue::parse(file, text)?;
        let number = catalogue.rfc;
        let other = files.insert((number, built_in), file).unwrap_or(file);
        ensure!(other == file, "{other} and {file} are both catalogues of RFC {number}; merge them");
        catalogues.insert(number, catalogue);
    }
    Ok(catalogues)
}
