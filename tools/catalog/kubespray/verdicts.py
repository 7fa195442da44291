"""Records whether kubespray's own checks accept some seeded inventories, as real Ansible runs them.

Only the tasks that assert or fail are run, so nothing connects to a host or changes this machine.
"""

import json
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml

from ..repository import CatalogError, Release

ORACLE = Path(__file__).parents[3] / "tests/oracle/kubespray-verdicts"
INVENTORIES = 100
# Each file of checks, the role whose defaults it sees, and when the playbook reaches it.
CHECKS = [
    ("validate_inventory/tasks/main.yml", None, "true"),
    ("network_plugin/calico/tasks/check.yml", "network_plugin/calico_defaults", "kube_network_plugin == 'calico'"),
    ("network_plugin/cilium/tasks/check.yml", "network_plugin/cilium", "kube_network_plugin == 'cilium'"),
    ("network_plugin/custom_cni/tasks/main.yml", "network_plugin/custom_cni", "kube_network_plugin == 'custom_cni'"),
    ("kubernetes/node/tasks/loadbalancer/kube-vip.yml", "kubernetes/node", "kube_vip_enabled"),
    ("kubernetes-apps/metallb/tasks/main.yml", "kubernetes-apps/metallb", "metallb_enabled"),
    ("kubernetes-apps/registry/tasks/main.yml", "kubernetes-apps/registry", "registry_enabled"),
]
# What only a running host can tell.
NEEDS_HOST = re.compile(r"ansible_(kernel|facts)|\.stdout|\.stat\.|_conf\b")


def assertions_in(tasks: list[dict[str, Any]], conditions: list[str]) -> Iterator[dict[str, Any]]:
    for task in tasks:
        clauses = task.get("when", [])
        when = conditions + (clauses if isinstance(clauses, list) else [clauses])
        yield from assertions_in(task.get("block", []), when)
        if any(key.endswith(("assert", "fail")) for key in task) and not NEEDS_HOST.search(str([task, when])):
            yield {key: value for key, value in task.items() if key not in ["delegate_to", "run_once"]} | {"when": when}


def write_playbook(checkout: Path, directory: Path) -> None:
    roles = ["kubespray_defaults", *(role for _, role, _ in CHECKS if role)]
    for number, role in enumerate(roles):
        (directory / f"roles/{number}").mkdir(parents=True)
        for part in ["defaults", "vars"]:
            if (checkout / "roles" / role / part).is_dir():
                (directory / f"roles/{number}" / part).symlink_to(checkout / "roles" / role / part)
    tasks: list[dict[str, Any]] = []
    for path, _, condition in CHECKS:
        tasks += assertions_in(yaml.safe_load((checkout / "roles" / path).read_text()), [condition])
    play = {"hosts": "all", "gather_facts": False, "roles": [str(number) for number in range(len(roles))], "tasks": tasks}
    play["vars"] = {"ansible_connection": "local", "ansible_architecture": "x86_64", "ansible_system": "Linux"}
    (directory / "checks.yml").write_text(yaml.safe_dump([play]))


def seeded_variables(seed: int) -> dict[str, Any]:
    choices: list[list[dict[str, Any]]] = yaml.safe_load((Path(__file__).parent / "verdict-choices.yml").read_text())
    chooser = random.Random(seed)
    variables: dict[str, Any] = {}
    for alternatives in chooser.sample(choices, 3):
        variables |= chooser.choice(alternatives)
    return variables


def failed_tasks(directory: Path, inventories: list[dict[str, Any]]) -> dict[str, str]:
    """Each inventory is one host of one run, as starting Ansible takes longer than the checks."""
    hosts = {f"host{number}": variables for number, variables in enumerate(inventories)}
    groups: dict[str, Any] = {group: {"hosts": {"host0": {}}} for group in ["kube_control_plane", "etcd"]}
    groups["k8s_cluster"] = {"hosts": hosts}
    inventory = directory / f"hosts-{id(inventories)}.json"
    inventory.write_text(json.dumps({"all": {"children": groups}}))
    command = ["ansible-playbook", "--inventory", str(inventory), "checks.yml"]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if "PLAY RECAP" not in result.stdout:
        raise CatalogError(result.stderr)
    failures: dict[str, str] = {}
    for number, section in enumerate(result.stdout.split("\nTASK [")):
        failures |= dict.fromkeys(re.findall(r"^(?:fatal|failed): \[(\w+)", section, re.MULTILINE), f"task {number}")
    return failures


def record(release: Release) -> str:
    inventories = [seeded_variables(seed) for seed in range(INVENTORIES)]
    # As many hosts as hosts.ini has, since one check counts them.
    batches = [inventories[start : start + 4] for start in range(0, INVENTORIES, 4)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        directory = Path(scratch)
        (directory / "checkout").mkdir()
        release.extract(directory / "checkout", "roles")
        write_playbook(directory / "checkout", directory)
        outcomes = list(pool.map(lambda batch: failed_tasks(directory, batch), batches))
    rows = ["verdict\tstopped_at\tvariables"]
    for batch, failures in zip(batches, outcomes, strict=True):
        for number, variables in enumerate(batch):
            task = failures.get(f"host{number}")
            rows.append(f"{'refused' if task else 'accepted'}\t{task or '-'}\t{json.dumps(variables, sort_keys=True)}")
    return "\n".join(rows) + "\n"
