//! Captures that other programs wrote.

use std::path::Path;
use std::{env, fs};

use crate::read_path;

#[test]
fn every_file_has_the_packet_count_of_the_manifest() {
    let Some(shared) = env::var_os("WIREJUDGE_SHARED") else {
        return wirejudge_lab::say_skipped("WIREJUDGE_SHARED is not set");
    };
    let folder = Path::new(&shared).join("captures");
    let manifest = fs::read_to_string(folder.join("MANIFEST.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = manifest.lines().map(|line| line.split('\t').collect()).collect();
    let packets = rows[0].iter().position(|&column| column == "packets").unwrap();
    for row in &rows[1..] {
        let capture = read_path(&folder.join(row[0])).unwrap();
        assert_eq!(capture.frames().count().to_string(), row[packets], "{}", row[0]);
        assert_eq!(capture.messages, [""; 0]);
    }
}
