"""Reads a plan, with the plans that it includes, into each experiment's grid of settings."""

import itertools
import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from nvmelab.model.errors import InputError, suggestion
from nvmelab.model.plan import SCHEDULE, TABLES, Experiment, Plan, Settings
from nvmelab.model.rig import Name
from nvmelab.model.tomlfile import convert, read_toml, respell_keys
from nvmelab.planning.files import locate
from nvmelab.planning.options import check_options

MAX_POINTS = 10_000
MAX_INCLUDE_DEPTH = 8

KEYS = Settings.__struct_fields__
# A key and its option, which is empty outside the tables, to the values that it sweeps.
Sweeps = dict[tuple[str, str], list[Any]]


class _Header(msgspec.Struct, kw_only=True):
    description: str = ""
    include: list[str] = []
    experiment: list[dict[str, Any]] = []
    spdk_optional: bool = False


class _ExperimentHeader(msgspec.Struct, kw_only=True):
    name: Name
    case: list[dict[str, Any]] = []


def read_plan(name: str, assignments: Sequence[str] = ()) -> Plan:
    """The plan with `--set KEY=VALUE` applied. The key `experiment` picks among its experiments."""
    path = locate("plan", name)
    return plan_of_table(read_toml(path), path, assignments)


def plan_of_table(table: dict[str, Any], path: Path, assignments: Sequence[str] = ()) -> Plan:
    """As `read_plan`, from parsed TOML. `path` gives its name, and where its includes are."""
    assigned = _assigned(assignments)
    picked = [str(each) for each in _listed(assigned.pop("experiment", []))]
    description, experiments = _read(table, path, _sweeps(assigned, "--set"), ())
    names = [experiment.name for experiment in experiments]
    for each in picked:
        if each not in names:
            raise InputError(
                f"--set: {path.stem} has no experiment '{each}'. {suggestion(each, names)}"
            )
    chosen = tuple(each for each in experiments if not picked or each.name in picked)
    _limit(sum(len(experiment.grid) for experiment in chosen), str(path))
    return Plan(name=path.stem, description=description, experiments=chosen)


def _read(
    plan: dict[str, Any], path: Path, overrides: Sweeps, chain: tuple[Path, ...]
) -> tuple[str, list[Experiment]]:
    if path.resolve() in chain or len(chain) > MAX_INCLUDE_DEPTH:
        raise InputError(
            f"{path}: includes itself, or lies more than {MAX_INCLUDE_DEPTH} includes deep."
        )
    header, defaults = _split(plan, _Header, str(path))
    experiments: list[Experiment] = []
    for name in header.include:
        try:
            included = locate("plan", name, path.parent)
        except InputError as error:
            raise InputError(f"{path}: include: {error}") from None
        settings = _over(defaults, overrides)
        experiments += _read(read_toml(included), included, settings, (*chain, path.resolve()))[1]
        # At once, since plans that include each other twice over would multiply.
        _check_names(experiments, path)
        _limit(sum(len(experiment.grid) for experiment in experiments), str(path))
    for number, table in enumerate(header.experiment, 1):
        own, sweeps = _split(table, _ExperimentHeader, f"{path}: experiment {number}")
        where = f"{path}: experiment '{own.name}'"
        cases = [_sweeps(case, f"{where}, case {n}") for n, case in enumerate(own.case, 1)] or [{}]
        merged = [_over(defaults, sweeps, case, overrides) for case in cases]
        planned = sum(len(experiment.grid) for experiment in experiments)
        _limit(planned + sum(math.prod(map(len, case.values())) for case in merged), where)
        grid = tuple(settings for case in merged for settings in _grid(case, where))
        experiments.append(
            Experiment(name=own.name, file=str(path), grid=grid, spdk_optional=header.spdk_optional)
        )
    if not experiments:
        raise InputError(f"{path}: has no [[experiment]] and includes no plan.")
    _check_names(experiments, path)
    return header.description, experiments


def _check_names(experiments: list[Experiment], path: Path) -> None:
    ((name, count),) = Counter(each.name for each in experiments).most_common(1)
    if count > 1:
        raise InputError(f"{path}: two experiments are named '{name}'.")


def _split(table: dict[str, Any], header: Any, where: str) -> tuple[Any, Sweeps]:
    """A table's own keys as a `header`, and its settings."""
    table = respell_keys(table, (*header.__struct_fields__, *KEYS), where)
    own = {key: table.pop(key) for key in header.__struct_fields__ if key in table}
    for key in own.keys() & {"include", "experiment", "case"}:
        own[key] = _listed(own[key])
    return convert(own, header, where), _sweeps(table, where)


def _sweeps(table: dict[str, Any], where: str) -> Sweeps:
    sweeps: Sweeps = {}
    for key, value in respell_keys(table, KEYS, where).items():
        if key in SCHEDULE and isinstance(value, list):
            raise InputError(f"{where}: {key} takes one value, not a list.")
        if key not in TABLES:
            sweeps[key, ""] = _listed(value)
        elif isinstance(value, dict):
            sweeps |= {(key, option.lower()): _listed(each) for option, each in value.items()}
        else:
            raise InputError(f"{where}: {key} is a table: write {key}.NAME = VALUE.")
    # Each value is tried where it is written, so that an error names that place.
    for (key, option), values in sweeps.items():
        if not values:
            raise InputError(f"{where}: {key}{option and '.'}{option} has no values.")
        for value in values:
            _settings({(key, option): value}, where)
    return sweeps


def _over(*layers: Sweeps) -> Sweeps:
    """Later layers win. Either way of giving the depth replaces the other."""
    merged: Sweeps = {}
    depths = {("queue_depth", ""), ("iodepth", "")}
    for layer in layers:
        replaced = depths if depths & layer.keys() else set()
        merged = {key: values for key, values in merged.items() if key not in replaced} | layer
    return merged


def _grid(sweeps: Sweeps, where: str) -> Iterator[Settings]:
    keys = sorted(sweeps, key=lambda key: KEYS.index(key[0]))
    for values in itertools.product(*(sweeps[key] for key in keys)):
        yield _settings(dict(zip(keys, values, strict=True)), where)


def _settings(values: dict[tuple[str, str], Any], where: str) -> Settings:
    table: dict[str, Any] = {}
    for (key, option), value in values.items():
        if value == "":  # Unsets the key.
            continue
        if key in TABLES:
            check_options(key, option, value, where)
            table.setdefault(key, {})[option] = value
        else:
            table[key] = value
    return convert(table, Settings, where)


def _assigned(assignments: Sequence[str]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write KEY=VALUE.")
        words = re.sub(r"^\[(.*)\]$", r"\1", text.strip()).split(",")
        value = _scalar(text, otherwise=None)
        if value is None:
            values = [_scalar(word, otherwise=word.strip()) for word in words]
            value = values if len(values) > 1 else values[0]
        key, dot, option = name.strip().partition(".")
        earlier = table.get(key)
        table[key] = (
            (earlier if isinstance(earlier, dict) else {}) | {option: value} if dot else value
        )
    return table


def _scalar(text: str, otherwise: str | None) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return otherwise


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _limit(points: int, where: str) -> None:
    if points > MAX_POINTS:
        raise InputError(f"{where}: {points:,} points are more than the limit of {MAX_POINTS:,}.")
