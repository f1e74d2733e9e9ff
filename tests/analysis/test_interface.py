"""The names of `nvmelab.__all__`."""

import doctest
import inspect

import pytest

import nvmelab
from tests.project.checkout import ROOT

EXAMPLES = [name for name in nvmelab.__all__ if name != "InputError"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_in_each_docstring_runs(name, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    public = getattr(nvmelab, name)
    space = {"nvmelab": nvmelab, name: public} | vars(inspect.getmodule(public))
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(public), space, name, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


def test_the_manual_names_each():
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in nvmelab.__all__ if f"`{name}" not in page] == []


def test_a_dataset_shows_what_it_varies():
    shown = nvmelab.load("intel-23.01")._repr_mimebundle_()["text/plain"].splitlines()
    assert shown[0] == "Dataset intel-23.01: published, 99 points, 0 runs"
    assert shown[-1].endswith("target (kernel, spdk); connections (1, 4, 8, 12, 16)")
