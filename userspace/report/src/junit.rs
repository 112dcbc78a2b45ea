//! JUnit XML, for CI systems: a test case for each requirement that got a verdict.

mod campaign;
mod stress;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use wirejudge_model::Standing;

use crate::run::{self, Run};
use crate::{escape, terminal};

pub fn report(run: &Run) -> String {
    let judged = run.summary.requirements.iter().filter(|standing| run::has_applied(standing));
    let mut suite = TestSuite::new("requirements");
    suite.add_test_cases(judged.map(|standing| test_case(run, standing)));
    suite.add_property(("verdict", run.verdict().into()));
    if !run.problems.is_empty() {
        suite.set_system_err(run.problems.iter().map(|problem| escape(problem)).collect::<Vec<_>>().join("\n"));
    }
    let mut report = Report::new("wirejudge");
    report.add_test_suites(run.summary.campaign.as_ref().map(|campaign| campaign::suite(run, campaign)));
    report.add_test_suite(suite);
    report.add_test_suites(run.summary.stress.as_ref().map(stress::suite));
    report.to_string().expect("writing to memory cannot fail")
}

fn test_case(run: &Run, standing: &Standing) -> TestCase {
    let Standing { requirement, pass, fail, waived, .. } = standing;
    let mut status = if run.is_failed_by(standing) {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else if *fail > 0 || *waived > 0 || *pass == 0 {
        // It does not fail the run, but to call it a pass would be untrue.
        TestCaseStatus::skipped()
    } else {
        TestCaseStatus::success()
    };
    status.set_type(requirement.level.to_string());
    status.set_message(format!(
        "{fail} failed, {waived} waived, {} inconclusive, {pass} passed",
        run::inconclusive(standing)
    ));
    if *fail > 0 {
        status.set_description(anstream::adapter::strip_str(&terminal::failure(run, standing)).to_string());
    }
    let id = escape(&requirement.id);
    let mut case = TestCase::new(&*id, status);
    case.set_classname(run::protocol(&id));
    for (name, count) in &standing.cases {
        case.add_property((format!("case.{}", escape(name)), count.to_string()));
    }
    case
}
