//! `rules list` and `rules show`.

use anyhow::Result;
use serde_json::{Value, json};
use wirejudge_contract::Sources;
use wirejudge_contract::program::Provision;
use wirejudge_model::Requirement;
use wirejudge_report::escape;

use crate::console::{self, BOLD};

pub fn all(provisions: &[Provision], as_json: bool) -> Result<()> {
    let requirements = || provisions.iter().map(|provision| &*provision.requirement);
    if as_json {
        let object = |Requirement { id, rfc, section, level, .. }: &Requirement| json!({"id": id, "rfc": rfc, "section": section, "level": level.to_string()});
        return console::print(&format!("{:#}\n", requirements().map(object).collect::<Value>()));
    }
    let id_width = requirements().map(|requirement| requirement.id.len()).max().unwrap_or(0);
    let origin_width = requirements().map(|requirement| requirement.origin().chars().count()).max().unwrap_or(0);
    let row = |requirement: &Requirement| {
        let Requirement { id, level, sentence, .. } = requirement;
        let row = format!("{id:id_width$}  {level:6}  {:origin_width$}  {sentence}", requirement.origin());
        escape(&row).into_owned() + "\n"
    };
    console::print(&requirements().map(row).collect::<String>())
}

pub fn one(sources: &Sources, Provision { requirement, span, .. }: &Provision) -> Result<()> {
    let Requirement { id, level, role, sentence, .. } = &**requirement;
    let role = role.as_ref().map(|role| format!("for a {role}")).unwrap_or_default();
    let mut facts = vec![level.to_string().to_uppercase(), requirement.origin(), role];
    facts.retain(|fact| !fact.is_empty());
    let place = sources.place(*span);
    let rest = format!("{}\n{}\n\n{}\n{}", facts.join(" · "), escape(sentence), escape(&place), sources.text(*span));
    console::print(&format!("{BOLD}{}{BOLD:#}   {}\n", escape(id), console::escape_lines(&rest)))
}
