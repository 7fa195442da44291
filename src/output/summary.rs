//! What was checked, in words.

use super::blocks::group_by;
use crate::base::diagnostic::Notice;
use crate::base::words::{count, list};
use crate::finding::Level;
use crate::report::{ClusterSummary, Report};

pub fn summary_line(report: &Report) -> String {
    let summary = &report.summary;
    let mut found = Vec::new();
    let new = report.findings.iter().filter(|finding| finding.is_new == Some(true)).count();
    let is_all_new = report.base.is_some() && new == report.findings.len();
    let age = if is_all_new { "new " } else { "" };
    for level in Level::REPORTED.into_iter().filter(|level| report.count(*level) > 0) {
        found.push(count(report.count(level), &format!("{age}{level}")));
    }
    if found.is_empty() {
        found.push(format!("No {age}findings"));
    }
    if report.base.is_some() && !is_all_new {
        found.push(format!("{new} of them new"));
    }
    if summary.old > 0 {
        found.push(format!("{} old and not shown", summary.old));
    }
    if summary.exempted > 0 {
        found.push(format!("{} exempted", summary.exempted));
    }
    if summary.baselined > 0 {
        found.push(format!("{} in the baseline", summary.baselined));
    }
    let mut line = String::new();
    if !report.log.failures.is_empty() {
        line = format!("Incomplete, after {}. ", count(report.log.failures.len(), "failure"));
    }
    line += &format!(
        "{}. Read {} and skipped {}: {}, {}, {}",
        found.join(", "),
        count(summary.files, "file"),
        summary.skipped,
        count(summary.objects, "object"),
        count(summary.workloads, "workload"),
        count(summary.addons, "addon"),
    );
    if summary.predicted > 0 {
        line += &format!(" ({} predicted)", summary.predicted);
    }
    if summary.unknown > 0 {
        line += &format!(", {}", count(summary.unknown, "unknown value"));
    }
    if summary.unread > 0 {
        line += &format!(". Could not check {} in full", count(summary.unread, "file"));
    }
    line + "."
}

pub fn cluster_line(cluster: &ClusterSummary) -> String {
    format!("Cluster {}: {}", cluster.name.unique, description(cluster))
}

fn description(cluster: &ClusterSummary) -> String {
    let mut line = cluster.release_in_words();
    if let Some(evidence) = &cluster.release_evidence {
        line += &format!(" (from {})", evidence.place.path());
    }
    if let Some(kubernetes) = cluster.kubernetes {
        line += &format!(", Kubernetes {kubernetes}");
    }
    let nodes = if cluster.nodes == 0 { "nodes unknown".to_owned() } else { count(cluster.nodes, cluster.node_noun) };
    line += &format!(", {nodes}. Addons: {} read, {} predicted.", cluster.addons_read, cluster.addons_predicted);
    let mut unknown: Vec<&str> = cluster.unknowns.iter().map(|unknown| unknown.what.as_str()).collect();
    unknown.sort_unstable();
    unknown.dedup();
    if !unknown.is_empty() {
        line += &format!(" Unknown: {}.", list(unknown, "and"));
    }
    line
}

/// Clusters that differ only in their names share a line.
pub fn cluster_lines(clusters: &[ClusterSummary]) -> Vec<String> {
    const MOST_ON_THEIR_OWN: usize = 3;
    if clusters.len() <= MOST_ON_THEIR_OWN {
        return clusters.iter().map(cluster_line).collect();
    }
    let line = |alike: Vec<&ClusterSummary>| match alike[..] {
        [only] => cluster_line(only),
        _ => format!(
            "Clusters {}: {}",
            list(alike.iter().map(|cluster| &cluster.name.unique), "and"),
            description(alike[0])
        ),
    };
    group_by(clusters, |cluster| Some(description(cluster))).into_iter().map(line).collect()
}

/// Unless `is_verbose`, the notices of one kind share a line.
pub fn notice_lines(notices: &[Notice], is_verbose: bool) -> Vec<String> {
    const MOST_SHOWN: usize = 3;
    let line = |of_same_kind: Vec<&Notice>| {
        let by_problem = group_by(of_same_kind.iter().copied(), |notice| Some(&notice.diagnostic.problem));
        let shown = by_problem.iter().take(MOST_SHOWN).map(|same| match &same[..] {
            [only] => only.diagnostic.to_string(),
            _ => format!(
                "{}: {}",
                list(same.iter().map(|notice| &notice.diagnostic.place), "and"),
                same[0].diagnostic.problem
            ),
        });
        let mut clauses: Vec<String> = shown.collect();
        let hidden: usize = by_problem.iter().skip(MOST_SHOWN).map(Vec::len).sum();
        clauses.extend((hidden > 0).then(|| format!("--verbose lists {hidden} more")));
        let helps = by_problem.iter().take(MOST_SHOWN).filter_map(|same| same[0].diagnostic.help.as_ref());
        clauses.extend(group_by(helps, |help| Some(*help)).into_iter().map(|same| same[0].clone()));
        clauses.join("; ")
    };
    group_by(notices, |notice| (!is_verbose).then_some(notice.kind)).into_iter().map(line).collect()
}
