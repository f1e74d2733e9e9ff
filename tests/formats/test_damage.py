"""No damage to a file does worse than get it refused."""

import gzip
import math
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nvmelab
from nvmelab.formats import files
from nvmelab.formats.detect import read_content
from nvmelab.model.errors import InputError
from tests.formats.made import SAMPLES, job, pooled, report, sample

NAMES = sorted(path.name for path in SAMPLES.iterdir())
ODD = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"1e-320",
    b"9" * 30,
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"\n",
]
ODD += [b"\x00", b"\xff", b";", b",", b'"', b"0.0", "²".encode(), "٣".encode()]


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 4))):
        pattern = draw(st.sampled_from([rb"[\d.]+", rb"[\d.]+", rb"\w+", rb".*\n", rb"\W"]))
        spans = [match.span() for match in re.finditer(pattern, data)] or [(0, 0)]
        start, end = draw(st.sampled_from(spans))
        new = draw(st.sampled_from([*ODD, data[start:end] * 2]))
        everywhere = draw(st.booleans()) and end > start
        data = data.replace(data[start:end], new) if everywhere else data[:start] + new + data[end:]
    return data[: draw(st.integers(0, len(data)))] if draw(st.integers(0, 3)) == 0 else data


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=30)
@given(data=st.data())
def test_no_mutation_crashes_a_reader(tmp_path_factory, name, data):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data.draw(damaged(files.read_bytes(SAMPLES / name)[:20_000])))
    with suppress(InputError):
        runs = nvmelab.load(path).runs
        results = runs[["iops", "bw_mibps", "lat_mean_us", "p99_us", "busy_cores"]].to_numpy()
        assert all(math.isnan(value) or 0 <= value < math.inf for value in results.ravel())


@pytest.mark.parametrize(
    "name",
    ["fio-3.41-plus.json", "fio-3.41.txt", "perf-17.txt", "bdevperf.json", "bdevperf-shutdown.txt"],
)
def test_no_truncation_changes_the_rate_in_silence(name):
    text = sample(name)
    (whole,) = pooled(text)
    for size in range(0, len(text), len(text) // 300):
        with suppress(InputError):
            if read_content(text[:size].encode()).loads[0].status == "ok":
                assert pooled(text[:size])[0]["iops"] == pytest.approx(whole["iops"], rel=0.01)


@pytest.mark.parametrize("name", ["fio-3.41-plus.json", "sadf.json", "bdevperf.json"])
def test_nesting_is_read_up_to_its_limit(name):
    def nested(levels):
        extra = f', "x": {"[" * (levels - 1)}{"]" * (levels - 1)}}}'
        return extra.join(sample(name).rsplit("}", 1)).encode()

    assert read_content(nested(100)).findings == read_content(sample(name).encode()).findings
    for levels in (101, 200_000):
        with pytest.raises(InputError, match="limit of 100 levels"):
            read_content(nested(levels))


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1 << 20)
    cases = {
        "larger than the limit": b" " * (2 << 20),
        "unpacks to more than the limit": gzip.compress(b" " * (2 << 20)),
        "gzip data is cut short": gzip.compress(report(job({1: 1})).encode())[:-9],
        "the file is empty": b"",
        "binary data": bytes(range(256)),
    }
    for cause, content in cases.items():
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            nvmelab.load(tmp_path / "file")
