//! A real control plane with no kubelets, on loopback, for as long as a test holds it.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command};
use std::time::Duration;

use crate::support::{Run, Sandbox, tool};

const TOKEN: &str = "only-for-this-test";

pub struct ControlPlane {
    processes: Vec<Child>,
    pub directory: Sandbox,
}

/// `ADDONLINT_SEED` draws other cases.
pub fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("ADDONLINT_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// Polls for up to five minutes.
pub fn wait_for<T>(what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let attempt = |_| {
        std::thread::sleep(Duration::from_secs(2));
        answer()
    };
    (0..150).find_map(attempt).unwrap_or_else(|| panic!("gave up waiting for {what}"))
}

impl ControlPlane {
    pub fn start() -> Self {
        let [api, client, peer] = [(); 3]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|listener| listener.local_addr().unwrap().port());
        let mut plane = Self { processes: Vec::new(), directory: Sandbox::new() };
        let kubeconfig = serde_json::json!({
            "clusters": [{"name": "test", "cluster": {"server": format!("https://127.0.0.1:{api}"), "certificate-authority": "tls/apiserver.crt"}}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        });
        plane
            .directory
            .write("kubeconfig", kubeconfig.to_string())
            .write("tokens", format!("{TOKEN},test,test,system:masters\n"));
        tool("openssl", plane.directory.path(), ["genrsa", "-out", "signing.key", "2048"]).exits(0);
        let (client, peer) = (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        plane.spawn("etcd", &format!("--listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"));
        // Without these two plugins, a Node keeps just the taints it is given, and a Pod needs no account.
        plane.spawn("kube-apiserver", &format!(
            "--etcd-servers={client} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api} --cert-dir=tls \
             --allow-privileged --token-auth-file=tokens --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 \
             --service-account-issuer=test --service-account-key-file=signing.key --service-account-signing-key-file=signing.key \
             --disable-admission-plugins=TaintNodesByCondition,ServiceAccount"
        ));
        wait_for("the API server", || (plane.kubectl("get namespace kube-system").status == 0).then_some(()));
        plane
    }

    pub fn start_scheduling(&mut self) {
        let common =
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=500 --kube-api-burst=500";
        let controllers = "daemonset,deployment,replicaset,disruption,resourcequota";
        self.spawn("kube-controller-manager", &format!("{common} --controllers={controllers}"));
        self.spawn("kube-scheduler", common);
    }

    fn spawn(&mut self, program: &str, arguments: &str) {
        let log = File::create(self.directory.path().join(format!("{program}.log"))).unwrap();
        let child = Command::new(program)
            .args(arguments.split_whitespace())
            .current_dir(self.directory.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn();
        self.processes.push(child.unwrap_or_else(|error| panic!("cannot run {program}: {error}")));
    }

    pub fn kubectl(&self, arguments: &str) -> Run {
        tool(
            "kubectl",
            self.directory.path(),
            ["--kubeconfig=kubeconfig", "--cache-dir=cache"].into_iter().chain(arguments.split(' ')),
        )
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        for process in self.processes.iter_mut().rev() {
            _ = (process.kill(), process.wait());
        }
    }
}
