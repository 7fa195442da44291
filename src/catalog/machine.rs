//! The machine types of the clouds.

use memchr::memmem;

use crate::kube::Quantity;

const TABLE: &str = include_str!("machines.tsv");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub cloud: &'static str,
    pub architecture: &'static str,
    pub cpu: Quantity,
    pub memory: Quantity,
    /// How many pods its network interfaces can address, on a cloud that limits that.
    pub addressable_pods: Option<i64>,
    /// Known only on AWS.
    pub has_gpu: bool,
}

impl Machine {
    /// Looks up a machine type. No cloud is needed, because no two clouds use the same name.
    pub fn named(name: &str) -> Option<Self> {
        let cell = format!("\t{}\t", name.to_lowercase());
        let found = memmem::find(TABLE.as_bytes(), cell.as_bytes())?;
        let start = TABLE[..found].rfind('\n')? + 1;
        let cells: Vec<&str> = TABLE[start..].lines().next()?.split('\t').collect();
        let [cloud, listed, architecture, cpus, mebibytes, pods, gpus] = cells[..] else { return None };
        if !listed.eq_ignore_ascii_case(name) {
            return None;
        }
        Some(Self {
            cloud,
            architecture,
            cpu: Quantity::from_units(cpus.parse().ok()?),
            memory: Quantity::from_units(mebibytes.parse::<i64>().ok()? << 20),
            addressable_pods: pods.parse().ok().filter(|pods| *pods > 0),
            has_gpu: gpus != "0",
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_cloud_has_its_types() {
        let described = |name| {
            Machine::named(name).map(|machine| (machine.architecture, machine.cpu.exact(), machine.memory.exact()))
        };
        assert_eq!(described("m7g.large"), Some(("arm64", "2".into(), "8Gi".into())));
        assert_eq!(described("e2-standard-4"), Some(("amd64", "4".into(), "16Gi".into())));
        assert_eq!(described("Standard_D2s_v3"), Some(("amd64", "2".into(), "8Gi".into())));
        assert_eq!(described("cax11"), Some(("arm64", "2".into(), "4Gi".into())));
        assert_eq!(["m7g", "amd64", "2", ""].map(described), [None, None, None, None]);
        assert_eq!(Machine::named("t3.small").unwrap().addressable_pods, Some(11));
    }

    #[test]
    fn no_name_stands_twice() {
        let mut names = BTreeSet::new();
        for row in TABLE.lines().filter(|line| !line.starts_with('#')) {
            assert!(names.insert(row.split('\t').nth(1)), "{row}");
        }
    }
}
