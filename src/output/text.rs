//! Findings as rustc draws them. Always in colour; the stream strips what it should not show.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level as Kind, Message, Origin, Renderer};
use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};

use super::blocks::{self, Block};
use super::digest;
use super::summary::{cluster_line, cluster_lines, summary_line};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::printable;
use crate::finding::{Finding, Fix, Level, Snippet, SnippetKind};
use crate::report::Report;

const BOLD: Style = Style::new().bold();

/// Beyond this many, the rows of a block are only counted.
const MOST_ROWS: usize = 12;
/// Fixed rather than the terminal's, and wide, because `Text::locate` has already shortened long lines.
const RENDER_WIDTH: usize = 260;
const HOW_TO_ACCEPT: &str =
    "To accept one, end its line with `# addonlint: ignore[RULE] REASON`. To accept all, use `--write-baseline FILE`.";

/// The findings in as few lines as still say what to do.
pub fn write_digest(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    let mut findings = digest::told_once(findings);
    let unfixable = digest::take_unfixable(&mut findings);
    let blocks = blocks::condensed(&findings);
    let drawings = blocks.iter().map(|block| drawing(block, MOST_ROWS));
    draw(drawings.chain(unfixable_group(&unfixable).map(|group| vec![group])), out)
}

fn drawing<'a>(block: &Block<'a>, most_rows: usize) -> Vec<Group<'a>> {
    if let [only] = block.0[..] { groups(only) } else { vec![shared_group(block, most_rows)] }
}

fn unfixable_group(findings: &[Finding]) -> Option<Group<'_>> {
    let level = findings.iter().map(|finding| finding.level).max()?;
    let title = kind_of(level).primary_title("these addons have faults that no setting can fix");
    let rows = digest::by_rule(findings).into_iter().map(|row| Kind::NOTE.no_name().message(safe(&row)));
    let help = "`addonlint check --verbose` shows each with its way out, and `addonlint explain RULE` why it matters";
    Some(Group::with_title(title).elements(rows).element(labelled("help", help)))
}

fn draw<'a>(drawings: impl Iterator<Item = Vec<Group<'a>>>, out: &mut dyn Write) -> io::Result<()> {
    let renderer = Renderer::styled().term_width(RENDER_WIDTH);
    for groups in drawings {
        // A GitHub runner obeys `##[` anywhere in a line. Each part is already escaped, but two
        // adjacent parts could still form it.
        let drawn = renderer.render(&groups).replace("##[", "## [");
        // The renderer prints a bare `:::` line above an excerpt that has no path. Drop that line.
        let is_bare_marker = |line: &&str| line.contains(":::") && strip_str(line).to_string().trim() == ":::";
        for line in drawn.lines().filter(|line| !is_bare_marker(line)) {
            writeln!(out, "{line}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn write(report: &Report, is_verbose: bool, out: &mut dyn Write) -> io::Result<()> {
    let cluster_lines = if is_verbose {
        draw(blocks::of(&report.findings).iter().map(|block| drawing(block, usize::MAX)), out)?;
        report.clusters.iter().map(cluster_line).collect()
    } else {
        write_digest(&report.findings, out)?;
        cluster_lines(&report.clusters)
    };
    for line in cluster_lines {
        writeln!(out, "{}", printable(&line))?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", summary_line(report))?;
    let fixable = report.findings.iter().filter(|finding| matches!(finding.remedy.fix, Fix::Edits(_))).count();
    if fixable > 0 {
        writeln!(out, "`addonlint fix` can fix {fixable} of them.")?;
    }
    if report.findings.len() > fixable.max(1) {
        writeln!(out, "{HOW_TO_ACCEPT}")?;
    }
    Ok(())
}

fn safe(text: &str) -> String {
    printable(text).into_owned()
}

fn kind_of(level: Level) -> Kind<'static> {
    match level {
        Level::Error => Kind::ERROR,
        Level::Warning => Kind::WARNING,
        Level::Note | Level::Off => Kind::NOTE,
    }
}

fn title<'a>(finding: &'a Finding, headline: &str) -> Group<'a> {
    let kind = kind_of(finding.level);
    let age = if finding.is_old() { "(old) " } else { "" };
    Group::with_title(kind.primary_title(format!("{age}{}", safe(headline))).id(&*finding.rule))
}

fn labelled<'a>(label: &'static str, text: &str) -> Message<'a> {
    Kind::NOTE.with_name(label).message(safe(text))
}

/// `container` names the one that the lines are for, if they go into a container.
fn lines_to_write<'a>(snippet: &Snippet, container: &str) -> Message<'a> {
    let lines: String = snippet.text.lines().map(|line| format!("\n{}", safe(line))).collect();
    let within = if snippet.kind == SnippetKind::Container { container.to_owned() } else { safe(&snippet.file) };
    Kind::HELP.message(format!("in {within}, write:{lines}"))
}

fn shared_group<'a>(block: &Block<'a>, most_rows: usize) -> Group<'a> {
    let mut group = title(block.first(), &block.headline());
    let has_advice_in_rows = block.has_advice_in_rows();
    for finding in block.0.iter().take(most_rows) {
        let place = finding.remedy.source.as_ref().unwrap_or(finding.place());
        // In a block of requests, all rows have the same other clusters.
        let others = finding.other_clusters().filter(|_| !block.is_of_requests()).map(|others| format!(" ({others})"));
        let advice = finding.diagnostic.help.as_ref().filter(|_| has_advice_in_rows).map(|help| format!("; {help}"));
        let (others, advice) = (others.unwrap_or_default(), advice.unwrap_or_default());
        let row = format!("{}:{}: {}{others}{advice}", place.path(), place.line(), blocks::row(finding));
        group = group.element(Kind::NOTE.no_name().message(safe(&row)));
    }
    let has_unshown_snippets = !block.is_of_requests() && block.first().remedy.snippet.is_some();
    let notes = [
        (block.0.len() > most_rows).then(|| format!("--verbose lists {} more", block.0.len() - most_rows)),
        has_unshown_snippets.then(|| "--verbose shows the lines to write for each".to_owned()),
        block.first().other_clusters().filter(|_| block.is_of_requests()),
        block.settings_advice(),
    ];
    group
        .elements(notes.into_iter().flatten().map(|note| labelled("note", &note)))
        .elements(block.effect().map(|effect| labelled("effect", &effect)))
        .elements(block.advice().into_iter().map(|advice| labelled("help", advice)))
        .elements(
            block.snippet().map(|snippet| lines_to_write(&snippet, "the first container, and likewise in the others")),
        )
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
    let other_clusters = finding.other_clusters();
    let notes = [
        ("note", other_clusters.as_deref()),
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
        groups.push(last.element(lines_to_write(snippet, "that container")));
    }
    groups
}

/// Adds the place and its excerpt. If the start of the line was cut off, the renderer would compute
/// a wrong column, so the position is then printed separately.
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
