use std::net::IpAddr;

use ipnet::IpNet;

use super::shared::known_faults;
use super::{Builtin, Check};
use crate::base::words::list;
use crate::catalog::FaultRule;
use crate::finding::Level;
use crate::rule::{Found, Meta, Tier, Violation};
use crate::simulate::Simulation;
use crate::simulate::dns::{self, Cache, DnsAddresses};

const DOCS: &str = "\
The parts of cluster DNS disagree on an address

The kubelet gives each pod one address as its resolver. The DNS Service or the node-local cache must answer there, and the Service's address must lie in the Service range. With kube-proxy in IPVS mode, every node already holds that address, so the cache cannot take it too.

The addresses come from the spec or inventory, from the Service `kube-dns` or `coredns`, from the cache's `-localip`, and from ConfigMaps with the configuration of the kubelet or kube-proxy.

## Example

```yaml
args: [-localip, \"169.254.20.10,10.43.0.10\"] # the kubelets use 10.233.0.3
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "dns-mismatch", level: Level::Error, tier: Tier::Policy, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    found.extend(known_faults::find(FaultRule::DnsMismatch, cluster).into_iter().map(Found::InSource));
    if cluster.is_mixed {
        return;
    }
    let addresses = DnsAddresses::of(cluster);
    found.extend(
        dns::caches(cluster).filter_map(|cache| Some(Found::In(cache.manifest, of_cache(&cache, &addresses)?))),
    );
    let has_cache = cluster.manifests.iter().any(|manifest| {
        manifest.object.addon.as_ref().is_some_and(|addon| addon.per_node.as_deref() == Some("node-local DNS"))
    });
    found.extend(of_service(&addresses, has_cache));
}

fn of_cache(cache: &Cache<'_>, addresses: &DnsAddresses<'_>) -> Option<Violation> {
    let listens_on = |address: &&String| cache.addresses.contains(&address.as_str());
    if let Some(service) = addresses.service.as_ref().filter(listens_on)
        && addresses.proxy_mode.as_deref() == Some("ipvs")
    {
        let problem = format!("it listens on {service}, which kube-proxy in ipvs mode holds on every node");
        let violation = Violation::silent(cache.argument, problem, "the two compete for the DNS Service's queries");
        return Some(violation.help("listen on the link-local address only, and give the kubelets that address"));
    }
    let kubelet = addresses.kubelet.as_ref().filter(|address| !listens_on(address))?;
    let problem = format!("it listens on {}, and the kubelets give pods {kubelet}", list(&cache.addresses, "and"));
    let violation = Violation::silent(cache.argument, problem, "no pod ever uses the cache");
    Some(violation.help(format!("listen on {kubelet}, or give the kubelets one of the cache's addresses")))
}

fn of_service(addresses: &DnsAddresses<'_>, has_cache: bool) -> Option<Found> {
    let (manifest, node) = addresses.written_service?;
    let address: IpAddr = node.text().parse().ok()?;
    let range = addresses.service_range.as_ref().and_then(|range| range.parse::<IpNet>().ok());
    let violation = if let Some(range) = range.filter(|range| !range.contains(&address)) {
        Violation::rejected(node, format!("its address {address} is outside the Service range {range}"))
            .help("give it the address that the kubelets use")
    } else {
        let kubelet = addresses.kubelet.as_ref().filter(|kubelet| !has_cache && **kubelet != node.text())?;
        let problem = format!("its address is {address}, and the kubelets give pods {kubelet}");
        Violation::silent(node, problem, "no pod can resolve a name").help(format!("give it {kubelet}"))
    };
    Some(Found::In(manifest, violation))
}
