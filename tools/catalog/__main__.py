"""The maintainer's command. It writes the catalogs in src/, and compares them with real output."""

import argparse
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from . import compare, history, images, machines
from .kops import derive as kops
from .kops import fields as kops_fields
from .kops import output as kops_output
from .kubespray import commits, conditions, variables, verdicts
from .kubespray import derive as kubespray
from .kubespray import output as kubespray_output
from .repository import CatalogError, Release, last_of_each_line, releases

SOURCE = Path(__file__).parents[2] / "src"


def write(path: Path, text: str) -> None:
    path.write_text(text)
    print(f"wrote {path}")


def write_images(directory: Path, found: list[Release], is_kops: bool) -> None:
    with ProcessPoolExecutor() as pool:
        by_release = list(pool.map(images.of_kops if is_kops else images.of_kubespray, found))
    addons = tomllib.loads((directory / "addons.toml").read_text())
    if is_kops:
        images.add_kops_inputs(by_release[-1], addons, tomllib.loads((directory / "fields.toml").read_text()))
    write(
        directory / "images.toml", images.catalog(found, by_release, {workload["name"] for workload in addons["workload"]})
    )


def write_variables(directory: Path, found: list[Release], older: list[Release]) -> None:
    with ProcessPoolExecutor() as pool:
        by_release = list(pool.map(variables.of_release, found))
        earlier = list(pool.map(variables.of_release, last_of_each_line(older)))
    variables.check_defaults(found, by_release)
    write(directory / "variables.toml", variables.catalog(found, by_release, earlier))


def main() -> None:
    parser = argparse.ArgumentParser(prog="catalog", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ["kops", "kubespray"]:
        command = commands.add_parser(name, help=f"derive the addons of {name} from its tags, and compare")
        command.add_argument("clone", type=Path, help="a clone of the upstream repository, with its tags")
        command.add_argument("--only", choices=["addons", "settings", "images", "compare"], action="append")
        command.add_argument("--accept-conditions", action="store_true", help="record kubespray's conditions as read")
        command.add_argument("--line", action="append", help="compare only this release, such as 1.32")
    command = commands.add_parser("verdicts", help="record what kubespray's own checks say of seeded inventories")
    command.add_argument("clone", type=Path, help="a clone of kubespray, with its tags")
    command.add_argument("tag", help="such as v2.31.0")
    command = commands.add_parser("machines", help="derive the table of machine types")
    command.add_argument("gce", type=Path, help="a clone of Cyclenerd/google-cloud-pricing-cost-calculator")
    command.add_argument("azure", type=Path, help="a clone of kubernetes/autoscaler")
    arguments = parser.parse_args()

    if arguments.command == "machines":
        write(SOURCE / "catalog/machines.tsv", machines.table(arguments.gce, arguments.azure))
        return
    if arguments.command == "verdicts":
        write(verdicts.ORACLE / "verdicts.tsv", verdicts.record(Release(arguments.clone, arguments.tag, arguments.tag[1:])))
        return
    is_kops = arguments.command == "kops"
    notes = kops.NOTES if is_kops else kubespray.NOTES
    found = releases(arguments.clone, notes["oldest"], notes.get("preview"))
    older = [release for release in releases(arguments.clone, notes["oldest_remembered"], None) if release not in found]
    directory = SOURCE / "distro" / arguments.command
    steps = arguments.only or ["addons", "settings", "images", "compare"]
    if "addons" in steps:
        if not is_kops:
            conditions.check(found, arguments.accept_conditions)
        with ProcessPoolExecutor() as pool:
            derived = list(pool.map(kops.derive if is_kops else kubespray.derive, found))
        if is_kops:
            names = {setting["name"] for workload in derived[0].workloads.values() for setting in workload.settings}
            notes["settings"] = kops_fields.first_releases(names, [*last_of_each_line(older), found[0]])
        write(directory / "addons.toml", history.catalog(found, derived, notes))
    if "settings" in steps and is_kops:
        write(directory / "fields.toml", kops_fields.catalog(found, notes["sections"]))
    elif "settings" in steps:
        write_variables(directory, found, older)
        write(directory / "commits.toml", commits.catalog(arguments.clone, [*older, *found]))
    if "images" in steps:
        write_images(directory, found, is_kops)
    if "compare" in steps:
        lines = [own for own in last_of_each_line(found) if not arguments.line or own.line in arguments.line]
        compare.report(lines, kops_output.samples if is_kops else kubespray_output.samples, notes["least_recall"])


if __name__ == "__main__":
    try:
        main()
    except CatalogError as error:
        sys.exit(f"error: {error}")
