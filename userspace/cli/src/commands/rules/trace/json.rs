//! A trace as JSON.

use serde_json::{Value, json};
use wirejudge_catalogue::{Entry, Level, Trace, Traced};

use super::Arguments;

pub fn report(traces: &[Trace], arguments: &Arguments) -> String {
    let rfc = |trace: &Trace| {
        let mut object = json!({
            "rfc": trace.number,
            "catalogue": trace.catalogue.map(|catalogue| &catalogue.file),
            "by": trace.grain(),
            "fingerprint": trace.rfc.fingerprint(),
            "requirements": trace.requirements.iter().map(|citation| &*citation.id).collect::<Value>(),
            "must": trace.coverage(Level::Must),
            "should": trace.coverage(Level::Should),
            "may": trace.coverage(Level::May),
            "holes": trace.holes(),
            "ambiguities": trace.ambiguities().map(entry).collect::<Value>(),
            "problems": trace.problems,
        });
        if arguments.lists_sentences() {
            object["sentences"] = arguments.listed(trace).into_iter().map(sentence).collect();
        }
        object
    };
    format!("{:#}\n", traces.iter().map(rfc).collect::<Value>())
}

fn sentence(traced: &Traced) -> Value {
    let mut object = json!(traced.sentence);
    object["section"] = json!(traced.section.name);
    object["entries"] = traced.entries.iter().copied().map(entry).collect();
    object["cited_by"] = json!(*traced.cited_by);
    object
}

fn entry(entry: &Entry) -> Value {
    json!({
        "at": entry.targets.iter().map(ToString::to_string).collect::<Value>(),
        "reason": entry.reason.map(<&str>::from),
        "requirements": entry.requirements,
        "note": entry.note,
    })
}
