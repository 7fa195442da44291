//! Takes out the findings that the user has accepted.

pub mod baseline;
mod exemptions;
pub mod hidden;
mod inline;

pub use self::exemptions::count_expired_as_new;

use crate::config::Config;
use crate::model::Ignore;
use crate::report::Report;

pub fn exempt(report: &mut Report, ignores: Vec<Ignore>, config: &Config) {
    // Both look at every finding, as an exemption and a comment may cover the same one.
    let mut is_accepted = exemptions::cover(report, config);
    inline::cover(report, ignores, &config.rules, &mut is_accepted);
    let mut is_accepted = is_accepted.into_iter();
    report.exempt = report.findings.extract_if(.., |_| is_accepted.next() == Some(true)).collect();
    report.summary.exempted = report.exempt.len();
}
