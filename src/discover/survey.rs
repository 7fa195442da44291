//! A first look at a file: whether it may hold manifests, and what it declares of a cluster.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::Input;
use crate::catalog::KOPS;
use crate::diagnostic::{InFile, Result};
use crate::distro::kops::{self, Part};
use crate::distro::kubespray::{self, stamp};
use crate::rule::script;
use crate::text::{Text, absolute, decode, read_limited};
use crate::yaml::{self, Node};

pub const NO_OBJECT: &str = "no Kubernetes object in it";
pub const TEMPLATE: &str = "an unrendered template";
pub const TEST_CASE_ENDING: &str = ".test.yaml";

/// Enough to get past a licence header.
const HEAD_BYTES: u64 = 16 << 10;
const TEMPLATE_ENDINGS: [&str; 8] = ["j2", "jinja", "jinja2", "tpl", "tmpl", "gotmpl", "template", "tftpl"];
const LEFTOVER_ENDINGS: [&str; 5] = ["bak", "orig", "rej", "swp", "old"];
const TOP_LEVEL_KEYS: [&str; 12] = [
    "apiVersion",
    "kind",
    "metadata",
    "spec",
    "items",
    "data",
    "stringData",
    "rules",
    "roleRef",
    "subjects",
    "aggregationRule",
    "allowVolumeExpansion",
];

#[derive(Debug, PartialEq, Eq)]
pub enum Content {
    Manifests,
    Nodeup,
    Inventory,
    /// For the inventory in this directory.
    Variables(PathBuf),
    Stamp,
    /// With the reason to skip it.
    Other(&'static str),
}

/// A part of one cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// `slot` is something that a cluster has only one of.
    Kops {
        cluster: Option<String>,
        slot: String,
    },
    Nodes,
    Inventory(PathBuf),
    /// The directory of `group_vars/k8s_cluster`, whose hosts may come from a script.
    Variables(PathBuf),
    /// With the inventory that was rendered.
    Stamp(PathBuf),
}

impl Claim {
    pub fn kops_name(&self) -> Option<&str> {
        if let Self::Kops { cluster, .. } = self { cluster.as_deref() } else { None }
    }

    pub fn inventory_directory(&self) -> Option<PathBuf> {
        match self {
            Self::Variables(path) | Self::Stamp(path) if path.is_dir() => Some(path.clone()),
            Self::Inventory(path) | Self::Stamp(path) => path.parent().map(Path::to_owned),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Survey {
    pub content: Content,
    pub claims: Vec<Claim>,
    /// Files that this one, a kustomization, uses as patches. They are objects only in part.
    pub patches: Vec<PathBuf>,
}

impl Survey {
    fn of(content: Content, claims: impl IntoIterator<Item = Claim>) -> Self {
        Self { content, claims: claims.into_iter().collect(), patches: Vec::new() }
    }

    fn skip(reason: &'static str) -> Self {
        Self::of(Content::Other(reason), [])
    }
}

pub fn survey(input: &Input) -> Result<Survey> {
    let (path, name) = (input.path(), input.file_name());
    if let Some(survey) = by_place(input) {
        return Ok(survey);
    }
    if name == stamp::FILE_NAME {
        return Ok(Survey::of(Content::Stamp, [Claim::Stamp(stamp::Stamp::read(path)?.inventory_path(path))]));
    }
    let group = kops::nodeup_group(path);
    // Most of a fleet, which is thus read only once.
    if group.is_none() && KOPS.holds_only_manifests(name) {
        return Ok(Survey::of(Content::Manifests, []));
    }
    let text = match input.is_named || group.is_some() {
        true => input.text()?,
        false => match read_if_promising(path, name).in_file(path)? {
            Ok(text) => Text::new(text).into(),
            Err(reason) => return Ok(Survey::skip(reason)),
        },
    };
    let text = text.as_str();
    let mentions = |word: &str| memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    Ok(if let Some(group) = group {
        let cluster = text
            .lines()
            .find_map(|line| line.strip_prefix("ClusterName:"))
            .map(|name| name.trim().trim_matches(['"', '\'']).to_owned());
        Survey::of(Content::Nodeup, [Claim::Kops { cluster, slot: format!("nodeup {group}") }])
    } else if input.piped.is_none() && !mentions("apiVersion") && kubespray::is_inventory(path, text) {
        Survey::of(Content::Inventory, [Claim::Inventory(path.to_owned())])
    } else if matches!(name, "kustomization.yaml" | "kustomization.yml" | "Kustomization") {
        Survey {
            patches: patches_in(text, path),
            ..Survey::skip("a kustomization; check the output of `kustomize build`")
        }
    } else if input.is_named || mentions("apiVersion") || mentions("kind") || mentions("k\0i\0n\0d") {
        Survey::of(Content::Manifests, claims_in(text, name))
    } else {
        Survey::skip(if text.trim().is_empty() { "blank" } else { NO_OBJECT })
    })
}

/// What a file's name or directory alone tells.
fn by_place(input: &Input) -> Option<Survey> {
    let (path, name) = (input.path(), input.file_name());
    let directories = || {
        path.ancestors().skip(1).filter_map(|directory| Some((directory.file_name()?.to_str()?, directory.parent()?)))
    };
    if let Some((_, inventory)) = directories().take(4).find(|(name, _)| kubespray::VARIABLE_DIRECTORIES.contains(name))
    {
        let is_kubespray = input.is_named
            || path.strip_prefix(inventory).is_ok_and(|below| below.to_string_lossy().contains(kubespray::CLUSTER));
        return Some(Survey::of(
            Content::Variables(inventory.to_owned()),
            is_kubespray.then(|| Claim::Variables(inventory.to_owned())),
        ));
    }
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_in_chart = || directories().any(|(name, parent)| name == "templates" && parent.join("Chart.yaml").exists());
    let is_test_case = || {
        name.ends_with(TEST_CASE_ENDING)
            && path
                .with_file_name(format!("{}.{}", name.split('.').next().unwrap_or_default(), script::ENDING))
                .exists()
    };
    Some(Survey::skip(match () {
        () if input.is_named => return None,
        () if TEMPLATE_ENDINGS.contains(&ending) || is_in_chart() => TEMPLATE,
        () if LEFTOVER_ENDINGS.contains(&ending) || name.ends_with('~') => "a backup",
        () if is_test_case() => "a test case of a rule",
        () => return None,
    }))
}

/// Reads the whole file, unless its first bytes give a reason not to.
fn read_if_promising(path: &Path, name: &str) -> std::io::Result<Result<String, &'static str>> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut bytes = Vec::with_capacity(size.min(HEAD_BYTES) as usize);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase();
    if !matches!(ending.as_str(), "yaml" | "yml" | "json") && KOPS.terraform_name(name).is_none() {
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
        let head = decode(bytes.clone());
        let may_be_inventory = matches!(ending.as_str(), "" | "ini" | "cfg")
            && !head.contains('\0')
            && (size < 16 << 20 || kubespray::is_inventory(path, &head));
        if !starts_like_manifest(&head, size) && !may_be_inventory {
            return Ok(Err(if head.contains('\0') { "binary" } else { "neither YAML nor JSON" }));
        }
        read_limited(file, size, &mut bytes)?;
        let text = decode(bytes);
        return Ok(if starts_like_manifest(&head, size) || kubespray::is_inventory(path, &text) {
            Ok(text)
        } else {
            Err("neither YAML nor JSON")
        });
    }
    read_limited(file, size, &mut bytes)?;
    Ok(Ok(decode(bytes)))
}

/// Prose and code may quote a manifest, but do not start with one.
fn starts_like_manifest(head: &str, size: u64) -> bool {
    let mut significant = head
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("---"));
    match significant.next() {
        _ if head.starts_with("#!") => false,
        Some(line) if line.starts_with('{') => head.contains("\"apiVersion\""),
        Some(line) => {
            line.split_once(':').is_some_and(|(key, _)| TOP_LEVEL_KEYS.contains(&key.trim().trim_matches(['"', '\''])))
        }
        None => size > HEAD_BYTES && !head.contains('\0'),
    }
}

/// The kinds that declare nodes are rare, so only documents that name one are parsed.
fn claims_in(text: &str, file_name: &str) -> Vec<Claim> {
    let names_a_source = |text: &str| {
        memmem::find_iter(text.as_bytes(), "kind").any(|at| {
            let value = text[at + 4..].trim_start_matches(['"', '\'', ':', ' ', '\t', '\r', '\n']);
            let word = &value[..value.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(value.len())];
            matches!(word, "Node" | "NodeList" | "Cluster" | "InstanceGroup")
        })
    };
    let mut claims = Vec::new();
    let chunks = if names_a_source(text) { yaml::chunks(text) } else { Vec::new() };
    for chunk in chunks.into_iter().filter(|chunk| names_a_source(&text[chunk.range.clone()])) {
        let identifies = |key: &str| !matches!(key, "spec" | "status");
        let Ok(document) = yaml::parse_sections(&text[chunk.range], chunk.dialect, identifies) else { continue };
        let root = document.root();
        for claim in root.items_at(&["items"]).chain([root]).filter_map(|object| claim_of(object, file_name)) {
            if claims.last() != Some(&claim) {
                claims.push(claim);
            }
        }
    }
    claims
}

fn claim_of(object: Node<'_>, file_name: &str) -> Option<Claim> {
    if object.str_at(&["apiVersion"]) == Some("v1") {
        return matches!(object.str_at(&["kind"]), Some("Node" | "NodeList")).then_some(Claim::Nodes);
    }
    let (part, cluster) = kops::part_of(object, file_name)?;
    let slot = match part {
        Part::Group => format!("group {}", object.str_at(&["metadata", "name"]).unwrap_or_default()),
        part => format!("{part:?}"),
    };
    Some(Claim::Kops { cluster: cluster.map(str::to_owned), slot })
}

fn patches_in(text: &str, path: &Path) -> Vec<PathBuf> {
    let Ok(document) = yaml::parse(text, yaml::Dialect::Kubectl) else { return Vec::new() };
    let entries = ["patches", "patchesStrategicMerge"].into_iter().flat_map(|field| document.root().items_at(&[field]));
    entries
        .filter_map(|entry| entry.as_str().or_else(|| entry.str_at(&["path"])))
        .map(|patch| absolute(&path.with_file_name(patch)))
        .collect()
}
