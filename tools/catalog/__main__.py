"""The maintainer's command. It writes the catalogs in src/, and compares them with real output."""

import argparse
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from . import compare, history, images, machines
from .kops import derive as kops
from .kops import output as kops_output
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
    write(directory / "images.toml", images.catalog(found, by_release, {workload["name"] for workload in addons["workload"]}))


def main() -> None:
    parser = argparse.ArgumentParser(prog="catalog", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ["kops", "kubespray"]:
        command = commands.add_parser(name, help=f"derive the addons of {name} from its tags, and compare")
        command.add_argument("clone", type=Path, help="a clone of the upstream repository, with its tags")
        command.add_argument("--only", choices=["derive", "images", "compare"])
        command.add_argument("--line", action="append", help="compare only this release, such as 1.32")
    command = commands.add_parser("machines", help="derive the table of machine types")
    command.add_argument("gce", type=Path, help="a clone of Cyclenerd/google-cloud-pricing-cost-calculator")
    command.add_argument("azure", type=Path, help="a clone of kubernetes/autoscaler")
    arguments = parser.parse_args()

    if arguments.command == "machines":
        write(SOURCE / "catalog/machines.tsv", machines.table(arguments.gce, arguments.azure))
        return
    is_kops = arguments.command == "kops"
    notes = kops.NOTES if is_kops else kubespray.NOTES
    found = releases(arguments.clone, notes["oldest"], notes.get("preview"))
    if arguments.only in (None, "derive"):
        with ProcessPoolExecutor() as pool:
            derived = list(pool.map(kops.derive if is_kops else kubespray.derive, found))
        write(SOURCE / "distro" / arguments.command / "addons.toml", history.catalog(found, derived, notes))
        if is_kops:
            write(SOURCE / "distro/kops/fields.toml", kops.fields(found))
    if arguments.only != "compare":
        write_images(SOURCE / "distro" / arguments.command, found, is_kops)
    if arguments.only in (None, "compare"):
        lines = [own for own in last_of_each_line(found) if not arguments.line or own.line in arguments.line]
        compare.report(lines, kops_output.samples if is_kops else kubespray_output.samples, notes["least_recall"])


if __name__ == "__main__":
    try:
        main()
    except CatalogError as error:
        sys.exit(f"error: {error}")
