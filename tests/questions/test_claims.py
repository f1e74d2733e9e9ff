import shutil

import pandas as pd
import pytest

from nvmelab.datasets.published import load_published, published_folder, published_names
from nvmelab.model.errors import InputError
from nvmelab.questions import claims
from tests.analysis.made import dataset, published


@pytest.fixture(scope="module")
def audited():
    return pd.concat(claims.audit(published(name)) for name in published_names()).set_index("id")


@pytest.fixture
def intel(tmp_path):
    return shutil.copytree(published_folder("intel-23.01"), tmp_path / "intel")


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("claim", "value", "low", "high", "verdict"),
    [
        ("I39", 6.372, 6.328, 6.416, "holds within rounding"),
        ("I26", 3.82, 3.81, 3.83, "holds"),
        ("I30", 48.599, 48.518, 48.681, "holds within rounding"),
        ("H37", 23.27, 23.26, 23.28, "holds"),
        ("H08", 8.019, 8.015, 8.022, "holds within rounding"),
        ("H22", 8.277, 8.271, 8.283, "holds within rounding"),
        ("I24", 6.811, 6.811, 6.811, "differs"),
        ("H40", 0, -0.01, 0.01, "differs"),
        ("I06", 67.441, 67.440, 67.441, "not checkable"),
    ],
)
def test_claims_are_recomputed_with_their_rounding(audited, claim, value, low, high, verdict):
    row = audited.loc[claim]
    assert [row.value, row.low, row.high] == pytest.approx([value, low, high], abs=6e-4)
    assert row.verdict == verdict


def test_every_claim_has_a_verdict_and_a_rule(audited):
    assert len(audited) == 93
    assert audited.index.is_unique
    assert set(audited["verdict"]) == set(claims.VERDICTS)
    assert audited["rule"].str.endswith(".").all()


def test_a_slip_is_told_from_a_matter_of_wording(audited):
    rules = audited.query("verdict == 'differs'")["rule"]
    wording = ["H11", "H29", "H30", "I04", "I19", "I36", "O07"]
    slips = ["H40", "I09", "I12", "I20", "I21", "I24", "I35", "I41", "I42"]
    assert list(rules.index[rules.str.contains("A matter of wording")]) == wording
    assert list(rules.index[rules.str.contains("A slip")]) == slips
    assert rules["I24"].endswith("must be 6, and is 8.")


def test_a_verdict_follows_the_data(intel):
    change(intel / "table-24.csv", ",37.0", ",38.0")
    change(intel / "table-15.csv", "6811.2e3", "7411.2e3")
    verdicts = claims.audit(load_published(intel)).set_index("id")["verdict"]
    assert (verdicts["I39"], verdicts["I24"]) == ("differs", "holds within rounding")


def test_a_claim_that_selects_nothing_is_refused(intel):
    change(intel / "claims.toml", '"Table 6"', '"Table 60"')
    with pytest.raises(InputError, match="claim I01: no row"):
        claims.audit(load_published(intel))


def test_a_campaign_has_no_claims():
    audit = claims.audit(dataset([{"iops": 1}]))
    assert audit.empty
    assert list(audit) == ["id", "claim", "stated", "value", "low", "high", "verdict", "rule"]
