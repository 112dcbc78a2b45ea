//! Active tests in JUnit XML: a test case for each, and one for each objection of the review.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use wirejudge_model::campaign::{Campaign, Change, Objection, TestResult, TestVerdict};

use crate::terminal::campaign::account;
use crate::words::campaign::{extent, observations};
use crate::{Run, escape};

pub fn suite(run: &Run, campaign: &Campaign) -> TestSuite {
    let mut suite = TestSuite::new("tests");
    suite.add_test_cases(campaign.objections.iter().map(objection));
    suite.add_test_cases(campaign.tests.iter().map(|result| test_case(run, campaign, result)));
    suite.set_time(campaign.duration);
    for (name, value) in &campaign.setup {
        suite.add_property((&*escape(name), &*escape(value)));
    }
    suite
}

fn objection(objection: &Objection) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message(&*escape(&objection.sentence));
    let mut case = TestCase::new(&*escape(&objection.id), status);
    case.set_classname(&*escape(&objection.device));
    case
}

fn test_case(run: &Run, campaign: &Campaign, result: &TestResult) -> TestCase {
    let has_regressed = campaign.change_of(result).is_some_and(Change::is_regression);
    let mut status = match result.verdict {
        TestVerdict::Pass => TestCaseStatus::success(),
        _ if has_regressed || result.fails_run(run.fail_on) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        // It does not fail the run, but to call it a pass would be untrue.
        _ => TestCaseStatus::skipped(),
    };
    status.set_type(result.verdict.to_string());
    status.set_message(&*escape(result.reason.as_deref().unwrap_or_default()));
    if result.verdict > TestVerdict::Pass {
        status.set_description(anstream::adapter::strip_str(&account(result, run.fail_on)).to_string());
    }
    let mut case = TestCase::new(&*escape(&result.id), status);
    case.set_classname(&*escape(&result.device)).set_time(result.duration);
    if let Some(walk) = &result.walk {
        let lines =
            std::iter::once(extent(walk)).chain(observations(walk).map(|(label, text)| format!("{label}: {text}")));
        case.set_system_out(lines.map(|line| escape(&line).into_owned()).collect::<Vec<_>>().join("\n"));
    }
    case
}
