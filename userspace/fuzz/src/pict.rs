//! The readers of PICT's format and of classification trees, and the arrays for the models that they give.

use wirejudge_generate::cover::{Model, Options, Syntax};

use crate::{assert_windows_changes_nothing, project};

/// Arrays grow fast with the model.
const MOST_SEPARATORS: usize = 40;

pub fn run(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    for read in [Model::from_pict, Model::from_tree] {
        assert_windows_changes_nothing(text, |text| format!("{:?}", read(text, Syntax::default())));
        if let Ok(model) = read(text, Syntax::default())
            && text.matches([',', '<', '@', '\n', '\r']).count() <= MOST_SEPARATORS
            && let Ok(array) = model.cover(Options { effort: 0, ..Options::default() })
        {
            for row in &array.rows {
                assert_eq!(row.len(), array.header.len());
                assert!(row.iter().filter(|value| value.starts_with('~')).count() <= 1, "{row:?} has two negatives");
            }
        }
    }
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let readers = [Model::from_pict, Model::from_tree];
    project::code_blocks(|code| readers.iter().any(|read| read(code, Syntax::default()).is_ok()))
}
