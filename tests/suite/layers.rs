//! Imports run one way, as `docs/architecture.md` lists them.

use crate::support::{contents, project};

/// The modules in the first column of the architecture page's table, lowest first.
fn layers() -> Vec<String> {
    let page = std::fs::read_to_string(project().join("docs/architecture.md")).unwrap();
    let cells = page
        .split("\n## ")
        .find(|section| section.starts_with("Modules"))
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    cells.flat_map(|cell| cell.split(", ")).map(|name| name.trim_matches('`').to_owned()).collect()
}

#[test]
fn a_module_imports_only_from_those_below_it() {
    let layers = layers();
    let rank = |module: &str| {
        layers.iter().position(|known| known == module).unwrap_or_else(|| panic!("{module} is not in the table"))
    };
    for (path, bytes) in contents(&project().join("src"))
        .into_iter()
        .filter(|(path, _)| path.extension().is_some_and(|extension| extension == "rs"))
    {
        let (module, source) =
            (path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs"), String::from_utf8(bytes).unwrap());
        let imports =
            source.split("crate::").skip(1).map(|rest| rest.split(|c: char| !c.is_ascii_lowercase()).next().unwrap());
        for import in imports.filter(|import| *import != "seeded") {
            assert!(rank(import) <= rank(module), "{path:?} imports {import}");
        }
        assert!(
            !source.contains("Command::new")
                || ["render/process.rs", "workspace/git.rs", "ansible/tests.rs", "ansible/differential.rs"]
                    .iter()
                    .any(|allowed| path.ends_with(allowed)),
            "{path:?} starts a process"
        );
    }
}

/// Comments and the rules' documentation may speak of a distribution. Code may not.
#[test]
fn only_the_list_and_the_flags_name_a_distribution() {
    for (path, bytes) in contents(&project().join("src")) {
        let is_exempt = path.starts_with("cli") || path.starts_with("distro") || path.ends_with("tests.rs");
        if is_exempt || path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let source = String::from_utf8(bytes).unwrap();
        let mut is_in_docs = false;
        for line in source.lines().filter(|line| !line.trim_start().starts_with("//")) {
            is_in_docs |= line.contains("DOCS: &str");
            let names_one = ["kops", "kubespray"].iter().any(|name| line.to_lowercase().contains(name));
            assert!(is_in_docs || !names_one, "{path:?}: {line}");
            is_in_docs &= !line.ends_with("\";");
        }
    }
}
