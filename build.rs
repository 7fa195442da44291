//! Restates the catalogs as JSON, which every start reads several times faster than TOML.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    for directory in ["src/catalog", "src/distro"] {
        println!("cargo::rerun-if-changed={directory}");
        restate_all_in(Path::new(directory))?;
    }
    Ok(())
}

fn restate_all_in(directory: &Path) -> Result<()> {
    for entry in directory.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            restate_all_in(&path)?;
        } else if path.extension().is_some_and(|ending| ending == "toml") {
            restate(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        }
    }
    Ok(())
}

fn restate(source: &Path) -> Result<()> {
    let mut table: Value = toml::from_str(&fs::read_to_string(source)?)?;
    let target = Path::new(&env::var("OUT_DIR")?).join(source.strip_prefix("src")?).with_extension("");
    fs::create_dir_all(target.parent().ok_or("no directory")?)?;
    if let Some(Value::Array(workloads)) = table.get_mut("workload") {
        fs::write(target.with_extension("facts"), take_facts(workloads))?;
    }
    Ok(fs::write(target, table.to_string())?)
}

/// Leaves in each workload only where its facts lie in the result, so that a run parses just
/// those that it needs.
fn take_facts(workloads: &mut [Value]) -> String {
    let mut all = String::new();
    for workload in workloads {
        let start = all.len();
        all += &workload["facts"].to_string();
        workload["facts"] = json!({"start": start, "end": all.len()});
    }
    all
}
