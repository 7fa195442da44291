use super::{Builtin, Check};
use crate::finding::{Level, rule_id};
use crate::rule::{Meta, Tier};

const DOCS: &str = "\
One cluster or object is defined twice, differently

Whichever is applied last wins, so the files do not say what the cluster will be. Both definitions are checked.

The rule reports two Clusters of one name in one directory, two InstanceGroups of one name in one cluster, and two objects of one kind, namespace and name. For an addon or an object in `kube-system`, the two may be anywhere in the cluster's files. For any other, they must be in one file, as applications often have a file for each environment or variant. Copies that are equal but for their `metadata` are no conflict.";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::CONFLICTING_DEFINITION, level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::WhileReading,
};
