"""A dataset's runs, each with all that is known of its set-up."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import pandas as pd

from nvmelab.analysis.comparison.option_differences import FACTORS, Settings
from nvmelab.analysis.comparison.setup_differences import flat_settings, machines_of
from nvmelab.analysis.selection import known
from nvmelab.model.columns import ROW_NUMBER, Column
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import declare
from nvmelab.model.fio_run import Section
from nvmelab.model.setups import fact_column, fact_text, in_effect

RIG, PLAN = "rig", "plan."


def runs_with_setups(data: Dataset) -> pd.DataFrame:
    """With a factor for each fact of the hosts, each setting, and the rig's name.

    These take the place of the factors that tell campaigns apart, so that a folder of campaigns
    gives what its campaigns give one by one. A dataset without runs gives its points.
    """
    if data.runs.empty:
        return data.points
    runs = data.runs.dropna(axis="columns", how="all")
    labels = {name for each in data.campaigns for point in each.points for name in point.factors}
    machines, stacks, options = machines_of(data), defaultdict(list), _OptionReader(data)
    for fact in data.stack.to_numpy(object):
        stacks[fact[0]].append(fact)

    def setup_of(source: str) -> dict[str, str]:
        facts = machines.get(source, {}) | in_effect(stacks[source])
        setup = {fact_column(what, labels): fact_text(each) for what, each in facts.items()}
        if not (settings := data.settings.get(source)):
            return {
                name: text
                for name, text in (setup | options.of(source)).items()
                if name not in runs
            }
        for name, text in flat_settings(settings["plan"]):
            if name not in labels and not name.startswith("labels."):
                setup[PLAN + name] = text
        return setup | {fact_column(RIG, labels): settings["rig"]}

    setups = pd.DataFrame(map(setup_of, runs["source"]), runs.index, dtype=str)
    replaced = {*setups, *(["variant"] if data.campaigns and "variant" not in labels else [])}
    joined = pd.concat([runs.drop(columns=list(replaced), errors="ignore"), setups], axis="columns")
    return declare(joined, (Column(str(name), text=True, follows=(RIG,)) for name in setups))


def joined_runs(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Those of several campaigns. The runs of a campaign's copy count once."""
    if len(parts) == 1:
        return parts[0]
    runs = pd.concat(parts, ignore_index=True).drop(columns=ROW_NUMBER, errors="ignore")
    return runs.drop_duplicates(known(runs, "date", "point", "repeat", "status", "iops"))


class _OptionReader:
    """fio's options, of runs that no plan describes."""

    def __init__(self, data: Dataset) -> None:
        self._runs = data.fio_runs
        self._sections: dict[int, Section] = {}
        self._read = cache(self._options)

    def of(self, source: str) -> dict[str, str]:
        jobs = (job for run in self._runs.get(source, ()) for job in run.jobs)
        sections = {id(each.options): each for job in jobs for each in job.sections}
        self._sections |= sections
        return self._read(tuple(sections))

    def _options(self, tables: tuple[int, ...]) -> dict[str, str]:
        settings = Settings([self._sections[table] for table in tables], set())
        shown = {name: settings.values(name) for name in settings.names - FACTORS.keys()}
        return {f"fio_{name}": fact_text(each.values()) for name, each in shown.items() if each}
