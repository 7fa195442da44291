//! Findings as rustc draws them. Always in colour; the stream strips what it should not show.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level as Kind, Message, Origin, Renderer};
use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};

use super::blocks::{self, Block};
use super::summary::{cluster_line, summary_line};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::printable;
use crate::finding::{Finding, Fix, Level, Snippet, SnippetKind};
use crate::report::Report;

const BOLD: Style = Style::new().bold();

pub fn write_findings(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    let renderer = Renderer::styled().term_width(260);
    for block in blocks::of(findings) {
        let groups = if let [only] = block.0[..] { groups(only) } else { vec![shared_group(&block)] };
        // The parts are harmless one by one, but the end of one and the start of the next may not be.
        let drawn = renderer.render(&groups).replace("##[", "## [");
        // An excerpt with no path of its own gets a marker that stands alone.
        let is_bare_marker = |line: &&str| line.contains(":::") && strip_str(line).to_string().trim() == ":::";
        for line in drawn.lines().filter(|line| !is_bare_marker(line)) {
            writeln!(out, "{line}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_findings(&report.findings, out)?;
    for cluster in &report.clusters {
        writeln!(out, "{}", printable(&cluster_line(cluster)))?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", summary_line(report))?;
    let fixable = report.findings.iter().filter(|finding| matches!(finding.remedy.fix, Fix::Edits(_))).count();
    if fixable > 0 {
        writeln!(out, "`addonlint fix` can fix {fixable} of them.")?;
    }
    Ok(())
}

fn safe(text: &str) -> String {
    printable(text).into_owned()
}

fn title<'a>(finding: &'a Finding, headline: &str) -> Group<'a> {
    let kind = match finding.level {
        Level::Error => Kind::ERROR,
        Level::Warning => Kind::WARNING,
        Level::Note | Level::Off => Kind::NOTE,
    };
    let age = if finding.is_old() { "(old) " } else { "" };
    Group::with_title(kind.primary_title(format!("{age}{}", safe(headline))).id(&*finding.rule))
}

fn labelled<'a>(label: &'static str, text: &str) -> Message<'a> {
    Kind::NOTE.with_name(label).message(safe(text))
}

fn lines_to_write<'a>(snippet: &Snippet) -> Message<'a> {
    let lines: String = snippet.text.lines().map(|line| format!("\n{}", safe(line))).collect();
    let within = if snippet.kind == SnippetKind::Container { "that container".to_owned() } else { safe(&snippet.file) };
    Kind::HELP.message(format!("in {within}, write:{lines}"))
}

fn shared_group<'a>(block: &Block<'a>) -> Group<'a> {
    let mut group = title(block.first(), &block.headline());
    for finding in &block.0 {
        let place = finding.remedy.source.as_ref().unwrap_or(finding.place());
        let row = format!("{}:{}: {}", place.path(), place.line(), blocks::row(finding));
        group = group.element(Kind::NOTE.no_name().message(safe(&row)));
    }
    group
        .elements(block.effect().map(|effect| labelled("effect", &effect)))
        .elements(block.advice().into_iter().map(|advice| labelled("help", advice)))
        .elements(block.snippet().as_ref().map(lines_to_write))
}

fn groups(finding: &Finding) -> Vec<Group<'_>> {
    let mut main = with_place(title(finding, &finding.headline()), &finding.diagnostic.place, None);
    for related in &finding.related {
        main = with_place(main, &related.place, Some(&related.label));
    }
    let Finding { diagnostic, remedy, .. } = finding;
    let source = finding.source_elsewhere();
    let is_node_cause = remedy.setting_line.is_some();
    let advice = finding.settings_advice();
    let names_setting_below = source.is_some() && !is_node_cause;
    let notes = [
        ("effect", diagnostic.effect.as_deref()),
        ("help", diagnostic.help.as_deref()),
        ("note", remedy.note.as_deref()),
        ("note", finding.credit()),
        ("help", if names_setting_below { None } else { advice.as_deref() }),
    ];
    for (label, text) in notes {
        main = main.elements(text.map(|text| labelled(label, text)));
    }

    let mut groups = vec![main];
    if let Some(source) = source {
        let title = match advice {
            Some(advice) if names_setting_below => advice,
            _ => "the cause is this line".to_owned(),
        };
        groups.push(with_place(Group::with_title(Kind::HELP.secondary_title(safe(&title))), source, None));
    }
    if let Some(snippet) = &remedy.snippet
        && let Some(last) = groups.pop()
    {
        groups.push(last.element(lines_to_write(snippet)));
    }
    groups
}

/// The position is given apart from the excerpt, which may be cut.
fn with_place<'a>(group: Group<'a>, place: &'a Place, label: Option<&str>) -> Group<'a> {
    let path = safe(place.path());
    let origin = Origin::path(path.clone()).line(place.line() as usize).char_column(place.column() as usize);
    let Some(excerpt) = &place.excerpt else {
        return group.element(origin).elements(label.map(|label| Kind::NOTE.message(safe(label))));
    };
    let mark = excerpt.mark.range();
    let [before, marked, after] = [&excerpt.line[..mark.start], &excerpt.line[mark.clone()], &excerpt.line[mark.end..]]
        .map(|part| safe(&part.replace('\t', " ")));
    let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
    let annotation = kind.span(before.len()..before.len() + marked.len()).label(label.map(safe));
    let is_whole = before.chars().count() + 1 == place.column() as usize;
    let snippet = annotate_snippets::Snippet::source([before, marked, after].concat())
        .line_start(place.line() as usize)
        .annotation(annotation);
    if is_whole { group.element(snippet.path(path)) } else { group.element(origin).element(snippet) }
}

fn write_labelled(label: &str, colour: AnsiColor, text: &str, out: &mut dyn Write) -> io::Result<()> {
    let style = colour.on_default().bold();
    writeln!(out, "{style}{label}:{style:#} {}", printable(text))
}

pub fn write_error(error: &Diagnostic, out: &mut dyn Write) -> io::Result<()> {
    write_labelled("error", AnsiColor::BrightRed, &error.to_string(), out)?;
    if let Some(help) = &error.help {
        write_labelled("  hint", AnsiColor::BrightCyan, help, out)?;
    }
    Ok(())
}

pub fn write_notice(label: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    write_labelled(label, AnsiColor::BrightBlue, text, out)
}
