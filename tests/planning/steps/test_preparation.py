import re

import pytest

from tests.planning.labs import commands, lab_of, one_experiment, steps_of


def story(tmp_path, keys, lab=None):
    """A letter for each step: purge, sequential and random writes, and a run."""
    steps = steps_of(one_experiment(tmp_path, f'transport = "pcie"\n{keys}'), lab or lab_of())
    letters = ""
    for step in steps:
        if step.kind == "measure":
            letters += "."
        elif commands(step, "purge_devices"):
            letters += "P"
        for _, _, job_file in commands(step, "write_file") if step.kind == "prepare" else ():
            letters += {"write": "S", "randwrite": "R"}[re.search("rw=(.*)", job_file)[1]]
    return letters


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('pattern = "write"', "PSSSSSS..."),
        ('pattern = "write"\nprecondition_s = 9', "PSS..."),
        ('pattern = "randwrite"', "PSRRRRRR..."),
        ('pattern = "randwrite"\nprecondition_s = 9', "SR..."),
        ('pattern = ["randwrite", "write", "randread"]\nprecondition_s = 9', "SR......PSS..."),
    ],
)
def test_a_steady_state_is_that_of_the_workload_and_is_prepared_once(tmp_path, keys, expected):
    assert story(tmp_path, f'drive_state = "steady"\n{keys}') == expected


def test_a_drive_that_cannot_be_purged_is_made_steady_without(tmp_path):
    lab = lab_of()
    lab.learn({"target": {"purge/drive:EXAMPLE01/method": "none"}})
    assert story(tmp_path, 'drive_state = "steady"\ndevices = 1', lab) == "SRRRRRR..."


@pytest.mark.parametrize(("passes", "expected"), [(3, "P.RRRRR."), (2, "P.PSRRRRRR.")])
def test_a_drive_written_over_since_its_purge_needs_only_the_rounds(tmp_path, passes, expected):
    cases = f'{{ drive_state = "purged", drive_writes = {passes} }}, {{ drive_state = "steady" }}'
    assert story(tmp_path, f'pattern = "randwrite"\nrepeats = 1\ncase = [{cases}]') == expected
