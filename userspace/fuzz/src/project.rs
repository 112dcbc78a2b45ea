//! The project's own files, which seeds are made of.

use std::fs;
use std::sync::LazyLock;

use wirejudge_contract::{Example, Sources};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub static EXAMPLES: LazyLock<Vec<Example>> =
    LazyLock::new(|| wirejudge_contract::examples(&Sources::built_in()).unwrap());

pub fn files(pattern: &str) -> Vec<Vec<u8>> {
    let paths = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(ROOT))).unwrap();
    paths.map(|path| fs::read(path.unwrap()).unwrap()).collect()
}

pub fn texts(pattern: &str) -> impl Iterator<Item = String> + use<> {
    files(pattern).into_iter().map(|bytes| String::from_utf8(bytes).unwrap())
}

/// The fenced blocks of the manual that are `wanted`.
pub fn code_blocks(wanted: impl Fn(&str) -> bool) -> Vec<Vec<u8>> {
    let blocks = texts("docs/*.md").flat_map(|page| between(&page, "```"));
    blocks.filter_map(|block| Some(block.split_once('\n').filter(|(_, code)| wanted(code))?.1.into())).collect()
}

pub fn code_spans(page: &str) -> impl Iterator<Item = String> + use<> {
    texts(&format!("docs/{page}.md")).flat_map(|page| between(&page, "`"))
}

fn between(text: &str, marks: &str) -> Vec<String> {
    text.split(marks).skip(1).step_by(2).map(str::to_owned).collect()
}
