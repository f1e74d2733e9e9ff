"""Reads every load generator's report in a text, whatever its format and the heading above it."""

import math
from collections.abc import Callable, Iterator

from nvmelab.formats.fio import json_report, terse_report, text_report
from nvmelab.formats.headings import Passage, passages
from nvmelab.formats.records import Flow, Load, Reading, remark
from nvmelab.formats.spdk import bdevperf
from nvmelab.formats.spdk import perf as spdk_perf
from nvmelab.model.errors import InputError

Reader = Callable[[str], Reading]


def read_loads(text: str) -> Reading | None:
    """None if it holds no report. An error is raised only if none of its reports can be read."""
    if not any(_readers(text)):
        return None
    readings: list[Reading] = []
    errors: list[InputError] = []
    for passage in passages(text):
        readings += _read_passage(passage, errors)
    if not readings:
        raise errors[0] if errors else InputError("it holds no whole report")
    whole, *others = readings
    for other in others:
        whole.loads += other.loads
        whole.findings += other.findings
        whole.version = whole.version or other.version
    whole.findings += [
        remark("warning", "damaged-file", f"A report is left out: {error}.") for error in errors
    ]
    return whole


def is_shown_by(load: Load, flows: list[Flow]) -> bool:
    """Whether all of a load's flows are among these, as far as the poorer format can tell."""
    return all(
        any(
            flow.runtime_s == each.runtime_s
            and math.isclose(flow.iops or 0, each.iops or 0, rel_tol=0.005, abs_tol=1)
            for each in flows
        )
        for flow in load.flows
    )


def _read_passage(passage: Passage, errors: list[InputError]) -> list[Reading]:
    """A reading for each format, in the order in which they begin."""
    readings: list[tuple[int, Reading]] = []
    for start, read in _readers(passage.text):
        # A command under another heading may be a recipe that this run did not follow.
        text = passage.own_text if read is text_report.read_fio_text else passage.text
        try:
            reading = read(text)
        except InputError as error:
            errors.append(error)
            continue
        # fio can print one run in several formats at once.
        earlier = [load for _, each in readings for load in each.loads if load.form]
        reading.loads = [load for load in reading.loads if not _is_among(load, earlier)]
        for load in reading.loads:
            for each in (load, *load.tenants):
                each.headings = passage.headings
        if reading.loads:
            readings.append((start, reading))
    if not readings and text_report.RATE.search(passage.text) and "(groupid=" not in passage.text:
        errors.append(InputError(text_report.NO_JOB_LINE))
    return [reading for _, reading in sorted(readings, key=lambda pair: pair[0])]


def _readers(text: str) -> Iterator[tuple[int, Reader]]:
    """Each format that the text holds, with where it begins. Those that say most come first."""
    start = json_report.START.search(text)
    in_json = '"fio version"' in text or ('"jobname"' in text and start)
    if in_json:
        yield start.start() if start else 0, json_report.read_fio_json
    terse = terse_report.MARK.search(text)
    # fio announces its jobs in the same way whatever the format of their results.
    if (plain := text_report.MARK.search(text)) and ("(groupid=" in text or not (terse or in_json)):
        yield plain.start(), text_report.read_fio_text
    if terse:
        yield terse.start(), terse_report.read_fio_terse
    if spdk := bdevperf.MARK.search(text):
        yield spdk.start(), bdevperf.read_bdevperf
    alone = not (in_json or terse or plain or spdk)
    if perf := (spdk_perf.MARK if alone else spdk_perf.HEADER).search(text):
        yield perf.start(), spdk_perf.read_perf


def _is_among(load: Load, others: list[Load]) -> bool:
    if not load.form or not others:
        return False
    if not load.flows:
        return any(load.name == other.name and not other.flows for other in others)
    return is_shown_by(load, [flow for other in others for flow in other.flows])
