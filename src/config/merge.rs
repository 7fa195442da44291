//! Joins the flags, a config file and those that it extends. Lists add up, and the nearer value wins.

use std::collections::BTreeSet;
use std::sync::Arc;

use wildmatch::WildMatch;

use super::entries::UsageByFiles;
use super::file::File;
use super::layer::Layer;
use super::{BaseConfig, Config, Facts, Flags, Former, LoweredRule, layer};
use crate::base::diagnostic::Result;
use crate::base::text::absolute;
use crate::catalog::{ADDONS, Recognizer, Versions};
use crate::distro::{self};
use crate::kube::usage::Usage;
use crate::rule::Registry;
use crate::workspace::{Globs, Workspace};

pub fn load(flags: &Flags, workspace: &Arc<Workspace>) -> Result<Config> {
    config(&layer::read_all(flags, workspace)?, flags, workspace)
}

/// Loads the config for the base of a comparison. If the base's config cannot be read, the current
/// one is used.
pub fn load_for_base(flags: &Flags, today: &Arc<Workspace>, base: &Arc<Workspace>) -> Result<BaseConfig> {
    let layers_today = layer::read_all(flags, today)?;
    let mut config = config(&layers_today, flags, today)?;
    let mut former = None;
    if let Ok(layers) = layer::read_all(flags, base) {
        let texts =
            |layers: &[Layer<'_>]| layers.iter().map(|layer| layer.text.as_str().to_owned()).collect::<Vec<_>>();
        if texts(&layers) != texts(&layers_today) {
            former = former_config(&layers, flags, &config, today).ok();
        }
        config.facts = facts(&layers, flags, base).unwrap_or(config.facts);
    }
    // An inventory that the change adds has no part in the base.
    config.named.inventories.retain(|inventory| base.exists(inventory));
    if let Some(former) = &former {
        former.restore_levels(&mut config.rules);
    }
    Ok(BaseConfig { config, former })
}

pub fn load_with_former_rules(flags: &Flags, today: &Arc<Workspace>, former: &Former) -> Result<Config> {
    let mut config = load(flags, today)?;
    former.restore_levels(&mut config.rules);
    Ok(config)
}

/// Validates one kind of entry in every layer.
fn entries<'a, Written: 'a, Valid>(
    layers: &'a [Layer<'a>],
    list: fn(&File) -> &Vec<Written>,
    mut validate: impl FnMut(&Layer<'a>, &Written) -> Result<Valid>,
) -> Result<Vec<Valid>> {
    let all = layers.iter().flat_map(|layer| list(&layer.written).iter().map(move |entry| (layer, entry)));
    all.map(|(layer, entry)| validate(layer, entry)).collect()
}

fn exclude(layers: &[Layer<'_>]) -> Result<Globs> {
    let mut all = Globs::default();
    for layer in layers {
        all.0.extend(layer.globs(&layer.written.exclude)?.0);
    }
    Ok(all)
}

/// `layers` are those of the base, and `today` is the config that judges both sides.
fn former_config(layers: &[Layer<'_>], flags: &Flags, today: &Config, workspace: &Arc<Workspace>) -> Result<Former> {
    let mut rules = Registry::load(&today.rule_directories, Vec::new(), workspace)?;
    for layer in layers {
        for (id, value) in &layer.written.rules {
            // The rule may be a script that is gone, or have had other options.
            _ = layer.configure(&mut rules, id, value);
        }
    }
    let pairs = rules.all().iter().zip(today.rules.all());
    let lowered = pairs.filter(|(then, now)| flags.only.is_empty() && now.level < then.level);
    let exemptions = entries(layers, |file| &file.exempt, |layer, exempt| Ok(layer.exemption(exempt, &rules).ok()))?;
    Ok(Former {
        file: layers[layers.len() - 1].file.clone(),
        lowered: lowered
            .map(|(then, now)| LoweredRule { id: Arc::clone(&now.id), from: then.level, to: now.level })
            .collect(),
        exemptions: exemptions.into_iter().flatten().collect(),
        exclude: exclude(layers)?,
    })
}

fn config(layers: &[Layer<'_>], flags: &Flags, workspace: &Arc<Workspace>) -> Result<Config> {
    let mut rule_directories =
        entries(layers, |file| &file.rule_dirs, |layer, directory| Ok(layer.base.join(directory)))?;
    rule_directories.extend_from_slice(&flags.rule_directories);
    let mut seen = BTreeSet::new();
    rule_directories.retain(|directory| seen.insert(absolute(directory)));
    let policies = entries(layers, |file| &file.policy, Layer::policy)?;
    let mut rules = Registry::load(&rule_directories, policies.clone(), workspace)?;
    for layer in layers {
        for (id, value) in &layer.written.rules {
            layer.configure(&mut rules, id, value)?;
        }
    }
    rules.turn_on(&flags.also)?;
    if !flags.only.is_empty() {
        rules.keep_only(&flags.only)?;
    }
    let addons = entries(layers, |file| &file.addon, |layer, addon| Ok(layer.addon(addon)))?;
    let (addons, mut selectors): (Vec<_>, Vec<_>) = addons.into_iter().unzip();
    selectors.extend(policies.iter().map(|policy| policy.selector.clone()));
    Ok(Config {
        facts: facts(layers, flags, workspace)?,
        recognizer: Recognizer::new(addons, flags.all_workloads, distro::installs),
        exclude: exclude(layers)?,
        exemptions: entries(layers, |file| &file.exempt, |layer, exempt| layer.exemption(exempt, &rules))?,
        baseline: layers.iter().rev().find_map(|layer| Some(layer.base.join(layer.written.baseline.as_ref()?))),
        named: flags.named.clone(),
        extra_variables: flags.extra_variables.clone(),
        renderer: flags.renderer.clone(),
        rules,
        rule_directories,
        policies,
        selectors,
    })
}

fn facts(layers: &[Layer<'_>], flags: &Flags, workspace: &Workspace) -> Result<Facts> {
    let usage = Arc::new(Usage::read(&flags.usage, workspace)?);
    let top_versions = layers.iter().rev().fold(Versions::default(), |nearer, layer| nearer.or(&layer.versions.top));
    let mut usage_by_files = UsageByFiles::new();
    let mut clusters = Vec::new();
    for layer in layers {
        for (cluster, its_versions) in layer.written.cluster.iter().zip(&layer.versions.clusters) {
            let versions = flags.versions.clone().or(its_versions).or(&top_versions);
            clusters.push(layer.cluster(cluster, versions, &mut usage_by_files)?);
        }
    }
    let configured_labels = layers.iter().flat_map(|layer| &layer.written.runtime_labels);
    Ok(Facts {
        clusters,
        helm: entries(layers, |file| &file.helm, Layer::helm)?,
        runtime_labels: ADDONS
            .runtime_labels
            .iter()
            .chain(configured_labels)
            .map(|label| WildMatch::new(label))
            .collect(),
        overrides: entries(layers, |file| &file.overrides, Layer::override_of)?,
        versions: flags.versions.clone().or(&top_versions),
        usage,
    })
}
