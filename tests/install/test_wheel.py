"""The wheel, with nothing beside it but the dependencies that it declares.

`make wheel` goes further, and takes minutes: it installs from the index and runs the demo.
"""

import ast
import os
import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution, distribution, packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
IMPLIED = {"llvmlite": "numba", "markupsafe": "jinja2"}
ADAPTED = {"lenskit", "polars", "pyarrow"}
"""Imported only once the user hands in an object of theirs."""
USE = """
import pkgutil, sys
from importlib.metadata import entry_points
import shillscan

assert shillscan.__file__.startswith(sys.argv[1])
for module in pkgutil.walk_packages(shillscan.__path__, "shillscan."):
    extra = ".neural." in module.name or module.name.startswith(tuple(sys.argv[2].split()))
    if not extra and module.name != "shillscan.__main__":
        __import__(module.name)
[command] = entry_points(group="console_scripts", name="shillscan")
shillscan.log.log_table(shillscan.generate_log(40, 30)[0]).to_csv("log.csv", index=False)
audit = "audit log.csv --model itemknn --attack copy --budget 5 --seeds 1 --item i07 --out out"
audit += " --set model.neighbours=5 --set model.shrink=0"
assert command.load()(audit.split()) == 0
assert command.load()([*audit.split(), "--cluster", "unused"]) == 2
"""
NEED_AN_EXTRA = "shillscan.runs.cluster shillscan.runs.parcels shillscan.runs.remote"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return PathDistribution(next((folder / "site").glob("*.dist-info")))


def required(package, extras=()):
    for requirement in map(Requirement, package.requires or ()):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield requirement


def files_under(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder) for file in files if "__pycache__" not in file.parts}


def test_it_holds_the_whole_package_and_no_more(installed):
    assert files_under(installed.locate_file("shillscan")) == files_under(ROOT / "src/shillscan")
    assert {file.parts[0].partition("-")[0] for file in installed.files} == {"shillscan"}


def test_every_import_is_declared(installed):
    """Also those inside functions, which a short run doesn't reach."""
    modules = set()
    for file in installed.locate_file("shillscan").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    declared = {canonicalize_name(r.name) for r in required(installed, ["neural", "cluster"])}
    owners = packages_distributions()
    undeclared = {
        module
        for module in modules - sys.stdlib_module_names - ADAPTED - {"shillscan"}
        if declared.isdisjoint(map(canonicalize_name, owners.get(IMPLIED.get(module, module), ())))
    }
    assert not undeclared


def test_it_runs_without_the_extras(installed, tmp_path):
    packages, waiting = {}, list(required(installed))
    for requirement in waiting:
        if (name := canonicalize_name(requirement.name)) not in packages:
            packages[name] = distribution(name)
            waiting += required(packages[name], requirement.extras)
    assert packages.keys().isdisjoint({"torch", "dask", "distributed"})
    (links := tmp_path / "dependencies").mkdir()
    for package in packages.values():
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (links / top).exists():
                (links / top).symlink_to(package.locate_file(top))

    site = str(installed.locate_file(""))
    # -S hides this environment's own packages. Compiling would triple the time.
    variables = {"PYTHONPATH": os.pathsep.join([site, str(links)]), "NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(
        [sys.executable, "-S", "-c", USE, site, NEED_AN_EXTRA],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stderr
    assert 'pip install ".[cluster]"' in run.stderr
    assert "i07" in (tmp_path / "out/report.html").read_text("utf-8")
