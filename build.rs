//! Restates the catalogs as JSON, which every start reads several times faster than TOML.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for source in ["catalog/addons", "catalog/kops", "catalog/kubespray", "render/templates"] {
        let source = Path::new("src").join(source).with_extension("toml");
        println!("cargo::rerun-if-changed={}", source.display());
        let table: toml::Table =
            fs::read_to_string(&source)?.parse().map_err(|cause| format!("{}: {cause}", source.display()))?;
        let target = Path::new(&env::var("OUT_DIR")?).join(source.file_stem().unwrap_or_default());
        fs::write(target, serde_json::to_string(&table)?)?;
    }
    Ok(())
}
