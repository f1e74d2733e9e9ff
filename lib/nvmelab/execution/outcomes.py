"""Reads how a step went from the files that it left. An exit status alone can mislead."""

from pathlib import Path

from nvmelab.datasets.loads import summarise_load
from nvmelab.formats.facts import read_facts
from nvmelab.model.step import Call, Outcome, Step
from nvmelab.model.text import decode_text
from nvmelab.planning.survey import INVENTORY_FILE

_LOADS = ("fio_run", "perf_run")
# A load that ends this much before its time was stopped by something.
_SHORTEST_SHARE = 0.9


def read_outcome(step: Step, folder: Path, *, ended_well: bool, runtime_s: float = 0) -> Outcome:
    hosts = sorted(path for path in folder.glob("*") if path.is_dir())
    errors = [] if ended_well else [line for host in hosts for line in _errors(host)]
    if not ended_well and not errors:
        errors = ["the step failed without a message. Is the disk full?"]
    iops = None
    for host in [] if errors else loaders(step):
        load = summarise_load(folder / host)
        iops = (iops or 0) + load.iops
        if load.error or not load.total_ios:
            errors.append(f"{host}: {load.error or 'the load completed no I/O'}")
        elif load.runtime_s < _SHORTEST_SHARE * runtime_s:
            errors.append(f"{host}: the load ended after {load.runtime_s:.1f} s of {runtime_s:g}")
    facts = {
        host.name: facts_in(host / INVENTORY_FILE) | facts_in(host / "stack.tsv") for host in hosts
    }
    return Outcome(errors=tuple(errors), iops=None if errors else iops, facts=facts)


def loaders(step: Step) -> list[str]:
    return [call.host for phase in step.phases for call in phase if _is_load(call)]


def _is_load(call: Call) -> bool:
    return call.commands[-1][0] in _LOADS


def facts_in(path: Path) -> dict[str, str]:
    facts = read_facts(decode_text(path.read_bytes()).encode()) if path.exists() else []
    return {f"{fact.kind}/{fact.name}/{fact.key}": fact.value for fact in facts}


def _errors(host: Path) -> list[str]:
    log = host / "runner.log"
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    errors = []
    for before, line in zip(["", *lines], lines, strict=False):
        if line.startswith("error: "):
            # What the command itself said is on the line before.
            unexplained = line.startswith("error: this failed") and not before.startswith("error: ")
            said = f" ({before})" if unexplained and before else ""
            errors.append(f"{host.name}: {line.removeprefix('error: ').strip()}{said}")
    return list(dict.fromkeys(errors))
