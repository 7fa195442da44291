//! Whether the API server accepts a workload.

use std::collections::BTreeSet;

use super::{Draw, REQUIRED, workload};
use crate::control_plane::ControlPlane;
use crate::support::text;

const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

impl Draw {
    fn key(&mut self) -> String {
        let odd = format!("on|010|1.10|''|'a b'|A.com/x|a/b/c|a.com/|/x|-a|a_|é|{0}|{0}a|{0}aa.io/x|~", "k".repeat(63));
        self.mostly("pool|kubernetes.io/os|a.b-c/D_e", &odd)
    }

    fn value(&mut self) -> String {
        let odd = format!(
            "yes|n|tRue|1|1e3|1e999|0o17|1_0|1.2.3|2024-01-01|'12:30'|~|'-1'|'a b'|[a]|!!str on|{0}|{0}v",
            "v".repeat(63)
        );
        self.mostly("infra|'true'|''|'4'|A.b_c", &odd)
    }

    fn expression(&mut self) -> String {
        let operator = self.mostly("In|NotIn|Exists|DoesNotExist|Gt|Lt", "in|Equal|''|In|In");
        let values = match self.0.usize(..10) {
            0 => self.pick(", values: []|, values: a|, values: null|, value: [a]|"),
            2.. if operator.contains("Exist") => String::new(),
            _ => format!(", values: [{}]", self.some(if operator.ends_with('t') { 1 } else { 2 }, Self::value)),
        };
        format!("{{key: {}, operator: {operator}{values}}}", self.key())
    }

    fn affinity(&mut self) -> String {
        let (weight, expressions) = (self.mostly("1|100", "0|101|'5'|1.0|1.5"), self.some(2, Self::expression));
        let fields = format!(
            "{{key: {}, operator: {}, values: {}}}",
            self.mostly("metadata.name", "name"),
            self.mostly("In|NotIn", "Exists"),
            self.mostly("[w1]", "[W1]|[]|[a, b]")
        );
        let term = self.mostly(
            &format!("{{matchExpressions: [{expressions}]}}"),
            &format!("{{}}|null||{{matchFields: [{fields}]}}|{{matchFields: [{fields}]}}"),
        );
        let scope = self.mostly("", ", namespaces: [a]|, namespaces: [A]|, namespaceSelector: {}|, matchLabelKeys: [a]|, mismatchLabelKeys: ['a b']");
        let pods =
            format!("{{topologyKey: {}, labelSelector: {{matchExpressions: [{expressions}]}}{scope}}}", self.key());
        match (self.0.usize(..5), self.pick("podAffinity|podAntiAffinity")) {
            (0 | 1, _) => format!("nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{term}]}}}}"),
            (2, _) => format!("nodeAffinity: {{{PREFERRED}: [{{weight: {weight}, preference: {term}}}]}}"),
            (3, kind) => format!("{kind}: {{{REQUIRED}: [{pods}]}}"),
            (_, kind) => format!("{kind}: {{{PREFERRED}: [{{weight: {weight}, podAffinityTerm: {pods}}}]}}"),
        }
    }

    fn toleration(&mut self) -> String {
        let parts = [
            format!("key: {}", self.key()),
            format!("operator: {}", self.mostly("Equal|Exists", "exists|Gt|''")),
            format!("value: {}", self.value()),
            format!("effect: {}", self.mostly("NoSchedule|NoExecute|PreferNoSchedule", "noschedule|''")),
            self.mostly("", "tolerationSeconds: 5|tolerationSeconds: -1|tolerationSeconds: '5'|Effect: NoSchedule"),
        ];
        format!(
            "{{{}}}",
            parts.into_iter().filter(|part| !part.is_empty() && self.0.usize(..4) > 0).collect::<Vec<_>>().join(", ")
        )
    }

    fn resource(&mut self) -> String {
        let name =
            self.mostly("cpu|memory|ephemeral-storage", "CPU|example.com/gpu|hugepages-2Mi|storage|kubernetes.io/x");
        let quantity = self.mostly("1|70|0.5|100", "|.|.5|5.|+1|-1|-0|010|0x10|1_000|1.2.3| 1")
            + &self.mostly("|m|Mi|M|Gi|k", "MB|mi|K|e3|E|e|Ei|u|n| Mi|e-3|e1.5");
        format!("{name}: {}", self.pick(&format!("{quantity}|'{quantity}'")))
    }

    fn admission_case(&mut self, name: &str) -> String {
        let (mut pod, mut resources) = (String::new(), String::new());
        match self.0.usize(..4) {
            0 => {
                pod = format!("nodeSelector: {{{}}},", self.some(2, |draw| format!("{}: {}", draw.key(), draw.value())))
            }
            1 => pod = format!("affinity: {{{}}},", self.affinity()),
            2 => pod = format!("tolerations: [{}],", self.some(2, Self::toleration)),
            _ => {
                resources = format!(
                    "requests: {{{}}}, limits: {{{}}}",
                    self.some(2, Self::resource),
                    self.some(1, Self::resource)
                )
            }
        }
        workload("DaemonSet", name, "", &pod, &format!("resources: {{{resources}}}"))
    }
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn admission_agrees_with_a_real_api_server() {
    let (plane, mut draw) = (ControlPlane::start(), Draw::new());
    let cases: Vec<(String, String)> =
        (0..1000).map(|case| format!("c{case}")).map(|name| (draw.admission_case(&name), name)).collect();
    cases.iter().for_each(|(manifest, name)| _ = plane.directory.write(format!("cases/{name}.yaml"), manifest));
    let applied = plane.kubectl("apply --dry-run=server --output name --filename cases");
    let accepted: BTreeSet<&str> =
        applied.stdout.lines().filter_map(|line| line.strip_prefix("daemonset.apps/")).collect();
    let findings = plane.directory.findings("cases");
    let refused: BTreeSet<&str> =
        findings.iter().filter(|finding| finding["rejected"] == true).map(|finding| text(&finding["path"])).collect();
    let disputed: Vec<String> = cases
        .iter()
        .filter(|(_, name)| accepted.contains(name.as_str()) == refused.contains(format!("cases/{name}.yaml").as_str()))
        .map(|(manifest, name)| format!("accepted by the server: {}\n{manifest}", accepted.contains(name.as_str())))
        .collect();
    assert!(disputed.is_empty(), "{}", disputed.join("\n"));
    assert!((300..700).contains(&accepted.len()), "{} accepted is too one-sided", accepted.len());
}
