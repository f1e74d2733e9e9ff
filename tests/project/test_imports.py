import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name

import pytest

from tests.project.checkout import ROOT

ORDER = [
    *("model", "stats", "formats", "datasets", "planning", "execution"),
    *("analysis", "checks", "questions", "present", "report", "cli"),
]
READING_NO_FILE = ("analysis", "checks", "questions")
LOADING = ("datasets", "load", "comparing", "compare", "comparison")
SOURCES = {
    ".".join(path.relative_to(ROOT / "lib").with_suffix("").parts): path.read_text()
    for path in sorted((ROOT / "lib/nvmelab").glob("*/**/*.py"))
}


def imports(module, source):
    """Every name that a module imports, wherever in it and however it is written."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=name, names=names, level=level):
                base = resolve_name("." * level + (name or ""), module.rpartition(".")[0])
                yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name


def forbidden_imports(module, source):
    package = module.split(".")[1]
    later = ORDER[ORDER.index(package) + 1 :]
    forbidden = [f"nvmelab.{name}." for name in later]
    if "datasets" in later or package in READING_NO_FILE:
        forbidden += [f"nvmelab.{name}." for name in LOADING]
    if package != "present":
        forbidden += ["matplotlib.", "seaborn."]
    return [name for name in imports(module, source) if f"{name}.".startswith(tuple(forbidden))]


def test_a_package_imports_only_those_before_it():
    assert {module.split(".")[1] for module in SOURCES} == set(ORDER)
    found = {module: forbidden_imports(module, source) for module, source in SOURCES.items()}
    assert {module: names for module, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import nvmelab.formats",
        "from nvmelab import cli",
        "from nvmelab import load",
        "from ..datasets.loading import load_dataset",
        "def lazy():\n    from nvmelab.checks import run_checks",
        "importlib.import_module('nvmelab.report')",
        "import matplotlib.pyplot as plt",
        "from seaborn import lineplot",
    ],
)
def test_each_way_of_importing_is_seen(source):
    assert forbidden_imports("nvmelab.stats.example", source)


@pytest.mark.parametrize("name", ["datasets.loading", "load", "comparing"])
def test_analysis_may_not_load(name):
    assert forbidden_imports("nvmelab.analysis.example", f"import nvmelab.{name}")


def test_every_library_that_is_imported_is_declared():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    tops = {name.split(".")[0] for item in SOURCES.items() for name in imports(*item)}
    providers = packages_distributions()
    undeclared = [
        top
        for top in sorted(tops - {"nvmelab", *sys.stdlib_module_names})
        if not {name.lower().replace("_", "-") for name in providers.get(top, [top])}
        & {re.match(r"[\w-]+", requirement)[0] for requirement in declared}
    ]
    assert undeclared == []


def test_help_imports_nothing_heavy():
    call = [sys.executable, "-X", "importtime", "-m", "nvmelab", "--help"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"pandas", "numpy", "scipy", "matplotlib", "papermill", "rich"}


def test_no_modules_import_each_other_in_a_circle():
    """A name counts as its module's, so a package that gathers its modules' names is no circle."""
    modules = {name.removesuffix(".__init__"): name for name in SOURCES}
    needs = {
        module: {
            name if name in modules else name.rpartition(".")[0]
            for name in imports(source, SOURCES[source])
        }
        - {module}
        for module, source in modules.items()
    }
    TopologicalSorter(needs).prepare()
    assert "nvmelab.model.columns" in needs["nvmelab.model.dataset"]
