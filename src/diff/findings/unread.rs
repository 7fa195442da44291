//! The changed files that bear on a cluster and were not read. With any of these, a plan cannot say
//! that nothing changes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Side;
use super::lines::is_significant;
use super::references::SkippedFiles;
use crate::base::text::{Place, placeholder, within_project};
use crate::catalog::ADDONS;
use crate::change::{FieldChange, Sides};
use crate::distro;
use crate::load::skip;
use crate::model::{Malformed, Unread, UnreadCause};
use crate::report::Report;
use crate::workspace::{File, Workspace};

/// Files of these kinds may hold the values that fill in a template or a chart.
const VALUE_EXTENSIONS: [&str; 15] = [
    "yaml",
    "yml",
    "json",
    "env",
    "envrc",
    "tfvars",
    "tf",
    "hcl",
    "toml",
    "properties",
    "sh",
    "mk",
    "Makefile",
    "tpl",
    "gotmpl",
];
/// A file that is unread for one of these causes installs something, and may name its values.
const INSTALLING_CAUSES: [&str; 3] = ["chart", "program", "render"];
/// Too many files have a key of this name for it to show that they fill in a template.
const COMMON_WORDS: [&str; 8] = ["name", "if", "else", "end", "range", "default", "include", "with"];
/// The values of a chart lie at most this far below the directory that is named after it.
const CHART_DEPTH: usize = 3;

pub fn changed(head: &Side<'_>, base: &Side<'_>, absent_changes: &[PathBuf]) -> Vec<Unread> {
    let words: BTreeSet<String> = [head, base]
        .into_iter()
        .flat_map(|side| placeholder_words(side.report.templates.iter(), side.workspace))
        .collect();
    // A document that does not parse was never applied, so its repair leaves nothing unknown.
    let paths: BTreeSet<&Path> = candidates(head, &words, &[UnreadCause::NoHosts.name()])
        .into_iter()
        .chain(candidates(base, &words, &[UnreadCause::NoHosts.name(), Malformed::CAUSE]))
        .collect();
    let contents: Vec<(&Path, Sides<String>)> = paths
        .into_iter()
        .map(|path| (path, Sides { before: content(base, path), after: content(head, path) }))
        .collect();

    // A file that was only moved has the same content under a path that the other side lacks.
    let added: BTreeSet<&String> =
        contents.iter().filter(|(_, sides)| sides.before.is_none()).flat_map(|(_, sides)| &sides.after).collect();
    let removed: BTreeSet<&String> =
        contents.iter().filter(|(_, sides)| sides.after.is_none()).flat_map(|(_, sides)| &sides.before).collect();
    let has_changed = |sides: &Sides<String>| match (&sides.before, &sides.after) {
        (Some(before), None) => !added.contains(before),
        (None, Some(after)) => !removed.contains(after),
        (before, after) => before != after,
    };
    let mut unread = Vec::new();
    for (path, sides) in contents.iter().filter(|(_, sides)| has_changed(sides)) {
        let help = "read its diff yourself, or render both sides and compare the two directories";
        unread.push(Unread::new(
            &Place::of_file(path),
            UnreadCause::Changed { is_removed: sides.after.is_none() },
            help,
        ));
    }
    for path in absent_changes {
        unread.push(Unread::new(
            &Place::of_file(path),
            UnreadCause::NotCheckedOut,
            "add it to the checkout, or give paths that leave it out",
        ));
    }
    unread
}

/// The files that bear on a cluster and were not read, whether or not they have changed.
fn candidates<'a>(side: &'a Side<'_>, words: &BTreeSet<String>, harmless_causes: &[&str]) -> Vec<&'a Path> {
    let report = &*side.report;
    let skipped = SkippedFiles(skipped_for_content(report).filter_map(Place::file).collect());
    let unapplied: BTreeSet<&Path> = report.unapplied.iter().filter_map(Place::file).collect();
    let unread = report.unread.iter().filter(|unread| !harmless_causes.contains(&unread.cause));

    let mut candidates: Vec<&Path> = unread.filter_map(|unread| unread.place.file()).collect();
    candidates.extend(&unapplied);
    candidates.extend(unapplied.iter().flat_map(|directory| skipped.at(directory)));
    let naming_files: BTreeSet<&Path> = installers(report).filter_map(Place::file).chain(unapplied).collect();
    for file in naming_files {
        let named = skipped.named_in(&File::found(file), side.workspace);
        candidates.extend(named.into_iter().filter(|path| is_data(path)));
    }
    candidates.extend(likely_values_files(side, words));
    candidates
}

fn skipped_for_content(report: &Report) -> impl Iterator<Item = &Place> {
    report.log.files.iter().filter(|file| file.skipped.is_some_and(skip::is_for_content)).map(|file| &file.place)
}

/// The places that install something which was not checked, such as a script that runs helm.
fn installers(report: &Report) -> impl Iterator<Item = &Place> {
    report.unread.iter().filter(|unread| INSTALLING_CAUSES.contains(&unread.cause)).map(|unread| &unread.place)
}

/// The skipped files whose own name or keys suggest that they configure a cluster. `words` are those
/// in the placeholders of its templates.
fn likely_values_files<'a>(side: &'a Side<'_>, words: &BTreeSet<String>) -> Vec<&'a Path> {
    let report = &*side.report;
    // Directories such as `.github` have many files of values, and hold no part of a cluster.
    let is_hidden =
        |place: &Place| place.path().split('/').rev().skip(1).any(|name| name.starts_with('.') && name != "..");
    let settings = settings_of_addons(report);
    let is_given_to_ansible = |path| report.files_of.values().flatten().any(|file| file.file() == Some(path));
    let visible = skipped_for_content(report).filter(|place| !is_hidden(place)).filter_map(Place::file);
    let likely = visible.filter(|path| is_data(path)).filter(|path| {
        let file = File::found(path);
        is_about_a_chart(path)
            || sets_any(words, &file, side.workspace)
            || (has_any_key(&settings, &file, side.workspace) && !is_given_to_ansible(path))
    });
    likely.collect()
}

fn is_data(path: &Path) -> bool {
    let file = File::found(path);
    VALUE_EXTENSIONS.iter().any(|known| *known == file.extension() || *known == file.name())
}

/// As `cilium/values.yaml` and `values-cilium.yaml` are.
fn is_about_a_chart(path: &Path) -> bool {
    within_project(path).iter().rev().take(CHART_DEPTH).filter_map(OsStr::to_str).any(|name| {
        let stem = name.split('.').next().unwrap_or(name).replace("values", "");
        ADDONS.is_chart(stem.trim_matches(['-', '_']))
    })
}

/// Whether some line gives a value to one of the words, as in `taints:` or `export TAINTS=`.
fn sets_any(words: &BTreeSet<String>, file: &File, workspace: &Workspace) -> bool {
    let sets_one = |line: &str| {
        let name = line.split([':', '=']).next().filter(|name| name.len() < line.len());
        name.and_then(|name| words_in(name).next_back()).is_some_and(|name| words.contains(name))
    };
    !words.is_empty() && workspace.contents(file).is_ok_and(|contents| contents.as_str().lines().any(sets_one))
}

/// The kubespray variables that turn an addon on or configure one. A file with one of them as a key
/// may be given to Ansible with `-e`. Only names with an underscore are kept, which leaves out the
/// fields of a kops spec.
fn settings_of_addons(report: &Report) -> BTreeSet<&'static str> {
    let catalogs = distro::ALL.iter().map(|distribution| distribution.catalog());
    let in_use = catalogs.filter(|catalog| report.clusters.iter().any(|cluster| cluster.distribution == catalog.name));
    let names = in_use.filter_map(|catalog| catalog.derived()).flat_map(|derived| derived.setting_names());
    names.filter(|name| name.contains('_')).filter_map(|name| name.split('.').next()).collect()
}

/// Whether it is YAML, with one of the keys at its top.
fn has_any_key(keys: &BTreeSet<&str>, file: &File, workspace: &Workspace) -> bool {
    let has_one = |line: &str| line.split_once(':').is_some_and(|(key, _)| keys.contains(key));
    !keys.is_empty()
        && file.is_yaml()
        && workspace.contents(file).is_ok_and(|contents| contents.as_str().lines().any(has_one))
}

/// A variable that no addon of the distribution reads may still go into a chart that a playbook installs.
pub fn mark_settings_of_installers(head: &mut Side<'_>) {
    let words = placeholder_words(installers(head.report), head.workspace);
    for details in head.report.details.values_mut() {
        let is_used =
            |change: &mut FieldChange| words_in(&change.field).next().is_some_and(|name| words.contains(name));
        details.undecided_settings.extend(details.other_settings.extract_if(.., is_used));
    }
}

fn placeholder_words<'a>(templates: impl Iterator<Item = &'a Place>, workspace: &Workspace) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for path in templates.filter_map(Place::file).collect::<BTreeSet<_>>() {
        let Ok(contents) = workspace.contents(&File::found(path)) else { continue };
        let text = contents.as_str();
        let used = placeholder::all_in(text).flat_map(|placeholder| words_in(&text[placeholder.range]));
        words.extend(used.filter(|word| !COMMON_WORDS.contains(word)).map(str::to_owned));
    }
    words
}

fn words_in(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(|word| word.trim_matches('_'))
        .filter(|word| !word.is_empty())
}

/// Without comments and blank lines. A comment with a placeholder stays, since a template acts on it.
fn content(side: &Side<'_>, path: &Path) -> Option<String> {
    let contents = side.workspace.contents(&File::found(path)).ok()?;
    let lines =
        contents.as_str().lines().map(str::trim_end).filter(|line| is_significant(line) || placeholder::is_in(line));
    Some(lines.collect::<Vec<_>>().join("\n"))
}
