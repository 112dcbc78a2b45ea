//! From what happened in a test to its verdict.

use wirejudge_contract::scenario::{Halt, Performance, Phase, Purpose};
use wirejudge_model::campaign::{TestResult, TestVerdict};
use wirejudge_model::{Finding, Level, Summary};

use crate::transcript::{Terms, Transcript};

/// Sets the verdict, with its reason and its findings. `crash` is how the lab's command ended, if it did so badly.
pub fn decide(
    result: &mut TestResult,
    terms: &Terms,
    performance: &Performance,
    transcript: &Transcript,
    summary: &Summary,
    crash: Option<String>,
) {
    let halt = |wanted| performance.halts.iter().find(|(phase, _)| *phase == wanted).map(|(_, halt)| halt);
    let (early, late) = transcript.judge.failures.split_at(transcript.early_failures);
    let counted = |failures: &[Finding]| {
        let mut first_of_each: Vec<Finding> = Vec::new();
        for failure in failures.iter().filter(|failure| terms.counts(failure)) {
            if first_of_each.iter().all(|other| other.requirement != failure.requirement) {
                first_of_each.push(failure.clone());
            }
        }
        first_of_each
    };
    let (verdict, reason) = if let Some(crash) = crash {
        (result.level, result.expected) = (Some(Level::Must), None);
        (TestVerdict::Fail, crash)
    } else if let Some(disturbance) = &transcript.disturbance {
        (TestVerdict::Inconclusive, disturbance.cause().to_owned())
    } else if halt(Phase::Preamble).is_some() || !counted(early).is_empty() {
        result.findings = counted(early);
        let why = result.findings.first().map_or_else(
            || halt(Phase::Preamble).map(words).unwrap_or_default(),
            |failure| format!("{} failed", failure.requirement.id),
        );
        (TestVerdict::Inconclusive, format!("in the preamble, {why}"))
    } else if let failures @ [_, ..] = &counted(late)[..] {
        (TestVerdict::Fail, blame(result, failures))
    } else if let Some(Halt::False(why)) = halt(Phase::Body) {
        result.level = terms.scenario.level;
        (TestVerdict::Fail, why.clone())
    } else if let Some(halt) = halt(Phase::Body) {
        (TestVerdict::Inconclusive, words(halt))
    } else if let Some(why) = terms.scenario.purposes.iter().find_map(|purpose| unreached(purpose, transcript, summary))
    {
        (TestVerdict::Inconclusive, why)
    } else if let Some(halt) = halt(Phase::Postamble) {
        (TestVerdict::Inconclusive, format!("in the postamble, {}", words(halt)))
    } else {
        return result.verdict = TestVerdict::Pass;
    };
    (result.verdict, result.reason) = (verdict, Some(reason));
}

/// A failure is expected only if all that failed is waived.
fn blame(result: &mut TestResult, failures: &[Finding]) -> String {
    let standing: Vec<_> = failures.iter().filter(|failure| failure.waiver.is_none()).collect();
    let gravest = standing.iter().copied().min_by_key(|failure| failure.requirement.level).unwrap_or(&failures[0]);
    (result.level, result.expected) = (Some(gravest.requirement.level), gravest.waiver.clone());
    result.findings = failures.to_vec();
    format!("{}: {}", gravest.requirement.id, gravest.detail)
}

fn words(halt: &Halt) -> String {
    match halt {
        Halt::False(why) | Halt::Trouble(why) => why.clone(),
        Halt::Mistake(mistake) => mistake.message.clone(),
    }
}

/// A purpose is reached if its requirement passed, and its case applied, after the preamble.
fn unreached(purpose: &Purpose, transcript: &Transcript, summary: &Summary) -> Option<String> {
    let id = &purpose.requirement.id;
    let standing =
        |summary: &'_ Summary| summary.requirements.iter().find(|standing| standing.requirement.id == *id).cloned();
    let (Some(before), Some(after)) = (transcript.before_body.as_ref().and_then(standing), standing(summary)) else {
        return Some(format!("its purpose {id} is left out by --only or --skip"));
    };
    let mut cases = before.cases.iter().zip(&after.cases).filter(|((name, _), _)| Some(name) == purpose.case.as_ref());
    if after.pass > before.pass && cases.all(|((_, before), (_, after))| after > before) {
        return None;
    }
    let doubt = after.inconclusive.iter().find(|(reason, count)| before.inconclusive.get(reason) != Some(count));
    Some(match doubt {
        Some((reason, _)) => format!("its purpose {purpose} was not decided: {}", reason.explanation()),
        None => format!("its purpose {purpose} was not reached"),
    })
}
