//! A plan: what happens to each addon, and the findings that come and go.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::safe::{markdown_message, markdown_text};
use super::{ViewFormat, blocks, json, markdown, text, write_json};
use crate::kube::CPU_AND_MEMORY;
use crate::plan::{Footprint, Plan, WorkloadChange};
use crate::words::{list, printable};

const NO_CHANGE: &str = "No addon changes.";

pub fn write(format: ViewFormat, plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    match format {
        ViewFormat::Json => write_json(&to_json(plan), out),
        _ if plan.is_empty() => writeln!(out, "{NO_CHANGE}"),
        ViewFormat::Text => write_text(plan, out),
        ViewFormat::Markdown => write_markdown(plan, out),
    }
}

fn to_json(plan: &Plan) -> Value {
    let footprint = |own: Footprint| {
        let clamped = |number: i128| number.clamp(0, i64::MAX.into()) as i64;
        json!({
            "cpu_millis": clamped(own.requested.cpu.millis()),
            "memory_bytes": clamped(own.requested.memory.units()),
            "scheduled": own.scheduled,
        })
    };
    let workload = |own: &WorkloadChange| {
        let change = match (own.before, own.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        json!({
            "kind": own.id.kind, "namespace": own.id.namespace, "name": own.id.name, "change": change,
            "gained": own.gained, "lost": own.lost,
            "before": own.before.map(footprint), "after": own.after.map(footprint),
        })
    };
    let clusters = plan.clusters.iter();
    let clusters = clusters
        .map(|own| json!({"name": own.name, "workloads": own.workloads.iter().map(workload).collect::<Value>()}));
    json!({
        "version": 1,
        "findings": json::entries(&plan.new),
        "resolved": json::entries(&plan.resolved),
        "clusters": clusters.collect::<Value>(),
    })
}

fn described(change: &WorkloadChange) -> String {
    let name = change.id.name();
    let (before, after) = match (change.before, change.after) {
        (Some(before), Some(after)) => (before, after),
        (None, _) => return format!("{name} is added, on {}", list(&change.gained, "and")),
        (_, None) => return format!("{name} is removed"),
    };
    let mut clauses = Vec::new();
    if let (Some(old), Some(new)) = (before.scheduled, after.scheduled)
        && old != new
    {
        clauses.push(format!("goes from {old} to {new} replicas"));
    }
    for (verb, nodes) in [("loses", &change.lost), ("gains", &change.gained)] {
        if !nodes.is_empty() {
            clauses.push(format!("{verb} {}", list(nodes, "and")));
        }
    }
    for resource in CPU_AND_MEMORY {
        let [old, new] = [before, after].map(|own| own.requested.get(resource));
        if old != new {
            clauses.push(format!("requests {} of {resource}, not {}", new.exact(), old.exact()));
        }
    }
    format!("{name} {}", list(clauses, "and"))
}

fn write_text(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    for cluster in plan.clusters.iter().filter(|cluster| !cluster.workloads.is_empty()) {
        writeln!(out, "Cluster {}", printable(&cluster.name))?;
        for change in &cluster.workloads {
            writeln!(out, "  - {}", printable(&described(change)))?;
        }
        writeln!(out)?;
    }
    text::write_findings(&plan.new, out)?;
    for finding in &plan.resolved {
        writeln!(out, "resolved[{}]: {}", finding.rule, printable(&finding.headline()))?;
    }
    Ok(())
}

fn write_markdown(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    for cluster in plan.clusters.iter().filter(|cluster| !cluster.workloads.is_empty()) {
        writeln!(out, "### {}\n", markdown_text(&cluster.name))?;
        for change in &cluster.workloads {
            writeln!(out, "- {}", markdown_text(&described(change)))?;
        }
        writeln!(out)?;
    }
    for block in blocks::of(&plan.new) {
        write!(out, "{}", markdown::entry(&block))?;
    }
    for finding in &plan.resolved {
        writeln!(out, "- ✅ **resolved** `{}`: {}", finding.rule, markdown_message(&finding.headline()))?;
    }
    Ok(())
}
