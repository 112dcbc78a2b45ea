//! The readers of profiles and of key files.

use wirejudge_ipsec::Keyring;
use wirejudge_model::Profile;

use crate::{assert_windows_changes_nothing, project};

pub fn run(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    // A text of several lines keeps their ends.
    if !text.contains("\"\"\"") && !text.contains("'''") {
        assert_windows_changes_nothing(text, |text| Profile::parse(text).ok());
    }
    assert_windows_changes_nothing(text, is_key_file);
}

fn is_key_file(text: &str) -> bool {
    Keyring::parse(text, "keys".as_ref()).is_ok()
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let blocks = project::code_blocks(|code| Profile::parse(code).is_ok() || is_key_file(code));
    [blocks, project::files("userspace/*/src/**/*.toml"), project::files("scripts/guest/*.toml")].concat()
}
