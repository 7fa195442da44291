//! Restates the catalogs as JSON, which every start reads several times faster than TOML.

use std::path::Path;
use std::{env, fs};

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
    let table: toml::Table = fs::read_to_string(source)?.parse()?;
    let target = Path::new(&env::var("OUT_DIR")?).join(source.strip_prefix("src")?).with_extension("");
    fs::create_dir_all(target.parent().ok_or("no directory")?)?;
    Ok(fs::write(target, serde_json::to_string(&table)?)?)
}
