//! Times `--render` with a warm cache, beside one run of helm for each chart.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::measure::{Job, side_by_side};
use crate::{Result, files_in, sarif};

/// Each gets every chart with the same values, so they all share its render.
const CLUSTERS: usize = 3;

/// `charts` has archives that are named `NAME-VERSION.tgz`, as `helm pull` leaves them.
pub fn against_helm(charts: &Path, scratch: &Path, rounds: usize) -> Result<()> {
    let charts = charts.canonicalize()?;
    let (mut config, mut commands) = (String::new(), Vec::new());
    for archive in files_in(&charts) {
        let stem = archive.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (name, version) = stem.rsplit_once('-').ok_or("an archive is not named NAME-VERSION.tgz")?;
        config += &format!(
            "[[helm]]\nname = '{name}'\nchart = '{name}'\nrepo = 'https://charts.example.com'\nversion = '{version}'\ncluster = '*'\n"
        );
        let mut helm = Command::new("helm");
        helm.args(["template", "--no-hooks", "--kube-version=1.34", name]).arg(&archive);
        commands.push(helm);
    }
    fs::write(scratch.join("addonlint.toml"), config)?;
    for number in 0..CLUSTERS {
        fs::write(scratch.join(format!("cluster-{number}.yaml")), crate::growth::cluster(number, "", 2))?;
    }
    let cache = format!("--chart-cache={}", charts.display());
    let flags = ["--render", "--offline", &cache];
    let title = format!("{} charts in {CLUSTERS} clusters", commands.len());
    let jobs = [
        Job { name: "helm template", commands },
        // No chart breaks this rule, so no marker is rendered.
        sarif("--render, no finding", scratch, &[&flags[..], &["--only=invalid-toleration"]].concat()),
        sarif("--render, every rule", scratch, &flags),
    ];
    let [helm, clean, with_markers] = side_by_side(&title, rounds, jobs)?;
    println!(
        "  {:.2} times helm's CPU, and {:.2} times with markers",
        clean.cpu / helm.cpu,
        with_markers.cpu / helm.cpu
    );
    Ok(())
}
