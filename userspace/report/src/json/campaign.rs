//! Active tests in the JSON report.

use serde_json::{Value, json};
use wirejudge_model::Ports;
use wirejudge_model::campaign::{Campaign, Change, Happening, Passage, Shrunk, TestResult, Walk};

use super::{add, array, finding};

pub fn tests(campaign: &Campaign, ports: &Ports) -> Value {
    array(campaign.tests.iter().map(|result| test(result, ports)))
}

pub fn circumstances(campaign: &Campaign) -> Value {
    let objections =
        campaign.objections.iter().map(|one| json!({"id": one.id, "device": one.device, "sentence": one.sentence}));
    let mut object =
        json!({"setup": campaign.setup, "review": array(objections), "seconds": campaign.duration.as_secs_f64()});
    add(&mut object, "changes", campaign.changes.as_ref().map(|changes| array(changes.iter().map(change))));
    let unreached = campaign
        .unreached
        .iter()
        .map(|one| json!({"purpose": one.purpose, "device": one.device, "reason": one.reason}));
    add(&mut object, "unreached", (!campaign.unreached.is_empty()).then(|| array(unreached)));
    add(&mut object, "stopped", campaign.stopped.as_deref());
    object
}

fn test(result: &TestResult, ports: &Ports) -> Value {
    let runs: Value = result.runs.iter().map(|(verdict, &count)| (verdict.to_string(), count)).collect();
    let mut object = json!({
        "id": result.id,
        "verdict": result.verdict.to_string(),
        "device": result.device,
        "sentence": result.sentence,
        "purposes": result.purposes,
        "tags": result.tags,
        "seconds": result.duration.as_secs_f64(),
        "runs": runs,
        "command": result.command,
    });
    add(&mut object, "reason", result.reason.as_deref());
    add(&mut object, "level", result.level.map(|level| level.to_string()));
    add(&mut object, "expected", result.expected.as_deref());
    add(&mut object, "capture", result.capture.as_ref().map(|path| path.display().to_string()));
    add(&mut object, "log", result.log.as_ref().map(|path| path.display().to_string()));
    add(&mut object, "shrunk", result.shrunk.as_ref().map(shrunk));
    add(&mut object, "drawing", result.drawing.as_ref().map(|path| path.display().to_string()));
    add(&mut object, "walk", result.walk.as_ref().map(walk));
    let findings = || array(result.findings.iter().map(|one| finding(one, ports)));
    add(&mut object, "findings", (!result.findings.is_empty()).then(findings));
    add(&mut object, "sequence", (!result.sequence.is_empty()).then(|| array(result.sequence.iter().map(happening))));
    object
}

fn shrunk(Shrunk { scenario, command, packets, minimal }: &Shrunk) -> Value {
    json!({"scenario": scenario.display().to_string(), "command": command, "packets": packets, "minimal": minimal})
}

fn walk(walk: &Walk) -> Value {
    let mut object = json!({
        "states": walk.states,
        "transitions": array(walk.transitions.iter().map(passage)),
        "steps": walk.steps,
        "untried": walk.untried,
        "choices": walk.choices,
        "dot": walk.drawing,
    });
    add(&mut object, "stopped_in", walk.stopped_in.as_deref());
    add(&mut object, "too_coarse", walk.too_coarse.as_deref());
    object
}

fn passage(Passage { from, stimulus, output, to, taken }: &Passage) -> Value {
    json!({"from": from, "stimulus": stimulus, "output": output, "to": to, "taken": taken})
}

fn happening(happening: &Happening) -> Value {
    let mut object =
        json!({"seconds": happening.time.as_secs_f64(), "actor": happening.actor.to_string(), "text": happening.text});
    add(&mut object, "frame", happening.frame);
    object
}

fn change(change: &Change) -> Value {
    let before = change.before.map(|verdict| verdict.to_string());
    json!({"id": change.id, "device": change.device, "before": before, "now": change.now.to_string()})
}
