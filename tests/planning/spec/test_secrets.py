import json

import msgspec
import pytest

from nvmelab.model.errors import InputError
from nvmelab.model.secrets import HIDDEN, hide, is_secret
from tests.planning.labs import commands, lab_of, points_of, steps_of

KEY, OTHER = (f"DHHC-1:00:{letter * 47}+:" for letter in "QZ")
LAB = lab_of()


def points(*assignments):
    return [each.point for each in points_of("intel-latency", LAB, *assignments)]


@pytest.mark.parametrize("option", ["dhchap_secret", "dhchap-ctrl-secret", "tls_key"])
@pytest.mark.parametrize("secret", [KEY, "QQQQ-mistyped"])
def test_a_secret_reaches_the_host_and_no_point(option, secret):
    assignment = f"connect_options.{option}={secret}"
    assert "QQQQ" not in msgspec.json.encode(points(assignment)).decode()
    steps = steps_of("intel-latency", LAB, assignment)
    words = [word for step in steps for command in commands(step) for word in command]
    assert any(secret in word for word in words)
    assert "QQQQ" not in hide(" ".join(words))
    assert json.loads(hide(json.dumps(words))) == list(map(hide, words))


def test_swept_secrets_are_told_apart_by_their_place_alone():
    one, other = (
        points("initiator=kernel", f"connect_options.dhchap_secret=,{first},{second}")
        for first, second in ((KEY, OTHER), (OTHER, KEY))
    )
    assert one == other
    shown = {point.factors.get("connect_dhchap_secret") for point in one}
    assert shown == {None, HIDDEN, "(hidden 2)"}


@pytest.mark.parametrize(
    "assignment", ["connect_options.dhchap_secret=QQQQ QQQQ", f"labels.key={KEY}"]
)
def test_a_secret_that_could_not_be_hidden_is_refused_without_being_shown(assignment):
    with pytest.raises(InputError, match="secret") as raised:
        points(assignment)
    assert "QQQQ" not in str(raised.value)


def test_what_is_no_secret_stays():
    text = (
        "--tls --hdr-digest dhchap_digests=sha256 width=4 dhcp=on connect_dhchap_secret=(hidden 2)"
    )
    assert hide(text) == text
    assert points("labels.dhchap=on")[0].factors["dhchap"] == "on"
    assert not is_secret("tls") and is_secret("connect_dhchap_secret")
    assert hide('{"psk": "0011aa"}') == f'{{"psk": "{HIDDEN}"}}'
