//! Findings as rustc draws them. Always in colour; the stream strips what it should not show.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level as Kind, Origin, Renderer, Snippet};
use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};

use crate::diagnostic::Error;
use crate::finding::{Finding, Fix, Level};
use crate::report::Report;
use crate::text::Place;
use crate::words::{count, printable};

const BOLD: Style = Style::new().bold();

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let renderer = Renderer::styled().term_width(260);
    for finding in &report.findings {
        // The parts are harmless one by one, but the end of one and the start of the next may not be.
        let drawn = renderer.render(&groups(finding)).replace("##[", "## [");
        // An excerpt with no path of its own gets a marker that stands alone.
        let is_bare_marker = |line: &&str| line.contains(":::") && strip_str(line).to_string().trim() == ":::";
        drawn.lines().filter(|line| !is_bare_marker(line)).chain([""]).try_for_each(|line| writeln!(out, "{line}"))?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", summary_line(report))?;
    let fixable = report.findings.iter().filter(|finding| matches!(finding.remedy.fix, Fix::Edits(_))).count();
    if fixable > 0 {
        writeln!(out, "`addonlint fix` can mend {fixable} of them.")?;
    }
    Ok(())
}

pub fn summary_line(report: &Report) -> String {
    let summary = &report.summary;
    let levels = Level::REPORTED.into_iter().map(|level| (report.count(level), level)).filter(|(n, _)| *n > 0);
    let mut found = levels.map(|(n, level)| count(n, level.name())).collect::<Vec<_>>().join(", ");
    if found.is_empty() {
        found.push_str("No findings");
    }
    if !report.failures.is_empty() {
        found = format!("Incomplete, after {}. {found}", count(report.failures.len(), "failure"));
    }
    let accepted = [(summary.exempted, "exempted"), (summary.baselined, "in the baseline")];
    let accepted: String = accepted.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!(", {n} {how}")).collect();
    format!(
        "{found}{accepted}. Read {} and skipped {}: {}, {}, {}.",
        count(summary.files, "file"),
        summary.skipped,
        count(summary.objects, "object"),
        count(summary.workloads, "workload"),
        count(summary.addons, "addon"),
    )
}

fn safe(text: &str) -> String {
    printable(text).into_owned()
}

fn groups(finding: &Finding) -> Vec<Group<'_>> {
    let kind = match finding.level {
        Level::Error => Kind::ERROR,
        Level::Warning => Kind::WARNING,
        Level::Note | Level::Off => Kind::NOTE,
    };
    let mut main = with_place(
        Group::with_title(kind.primary_title(safe(&finding.headline())).id(&*finding.rule)),
        &finding.location,
        None,
    );
    for related in &finding.related {
        main = with_place(main, &related.location, Some(&related.label));
    }
    let (wording, remedy) = (&finding.wording, &finding.remedy);
    let source = remedy.source.as_ref().filter(|source| source.origin != finding.location.origin);
    let advice = finding.settings_advice();
    let notes = [
        ("effect", wording.effect.as_ref()),
        ("help", wording.help.as_ref()),
        ("note", remedy.note.as_ref()),
        ("help", advice.as_ref().filter(|_| source.is_none())),
    ];
    main = main
        .elements(notes.into_iter().filter_map(|(name, text)| Some(Kind::NOTE.with_name(name).message(safe(text?)))));

    let title = advice.unwrap_or_else(|| "the value comes from here".to_owned());
    let mut groups: Vec<Group<'_>> = [main]
        .into_iter()
        .chain(
            source.map(|source| with_place(Group::with_title(Kind::HELP.secondary_title(safe(&title))), source, None)),
        )
        .collect();
    if let Some(snippet) = &remedy.snippet
        && let Some(last) = groups.pop()
    {
        let lines: String = snippet.lines.iter().map(|line| format!("\n{}", safe(line))).collect();
        groups.push(last.element(Kind::HELP.message(format!("in {}, write:{lines}", safe(&snippet.file)))));
    }
    groups
}

/// The position is given apart from the excerpt, which may be cut.
fn with_place<'a>(group: Group<'a>, location: &'a Place, label: Option<&str>) -> Group<'a> {
    let path = safe(location.path());
    let origin = Origin::path(path.clone()).line(location.line() as usize).char_column(location.column() as usize);
    let Some(excerpt) = &location.excerpt else {
        return group.element(origin).elements(label.map(|label| Kind::NOTE.message(safe(label))));
    };
    let mark = excerpt.mark.range();
    let [before, marked, after] = [&excerpt.line[..mark.start], &excerpt.line[mark.clone()], &excerpt.line[mark.end..]]
        .map(|part| safe(&part.replace('\t', " ")));
    let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
    let annotation = kind.span(before.len()..before.len() + marked.len()).label(label.map(safe));
    let is_whole = before.chars().count() + 1 == location.column() as usize;
    let snippet =
        Snippet::source([before, marked, after].concat()).line_start(location.line() as usize).annotation(annotation);
    if is_whole { group.element(snippet.path(path)) } else { group.element(origin).element(snippet) }
}

fn write_labelled(label: &str, colour: AnsiColor, text: &str, out: &mut dyn Write) -> io::Result<()> {
    let style = colour.on_default().bold();
    writeln!(out, "{style}{label}:{style:#} {}", printable(text))
}

pub fn write_error(error: &Error, out: &mut dyn Write) -> io::Result<()> {
    write_labelled("error", AnsiColor::BrightRed, &error.message, out)?;
    error.hint.iter().try_for_each(|hint| write_labelled("  hint", AnsiColor::BrightCyan, hint, out))
}

pub fn write_notice(label: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    write_labelled(label, AnsiColor::BrightBlue, text, out)
}
