//! The texts of RFCs, and catalogues.

use super::{assert_refused, numbered};
use crate::support::Result;

#[test]
fn a_text_or_a_catalogue_past_a_limit_is_refused() -> Result {
    let (word, musts) = ("a".repeat(1 << 20), "It MUST.  ".repeat(100_000));
    let texts = [
        (" ".repeat((4 << 20) + 1), "at most 4 MiB"),
        (numbered(2001, "Part #\n----\n\n"), "over 2000 sections"),
        (format!("1.  Doors\n\n   {word}    {musts}"), "over 10000 normative sentences"),
        (format!("{word}\n----\n\n   {musts:.50000}"), "no section headings"),
    ];
    assert_refused("rules trace 1 --rfc-dir .", &texts)?;
    let catalogue = format!("rfc 1 by sentence\n{}", "1/1-9000 a.b\n".repeat(12));
    assert_refused("rules trace 1 --rfc-dir . --rules input.catalogue", &[(catalogue, "at most 100000 sentences")])
}
