"""Decides from the IOPS of successive rounds of load whether a system has settled."""

from collections.abc import Sequence
from statistics import fmean, linear_regression
from typing import NamedTuple

ROUND_S = 5
MAX_WARM_UP_ROUNDS = 24
MAX_SNIA_ROUNDS = 25


class Decision(NamedTuple):
    stop: bool
    converged: bool  # False when it stops only because it reached its bound.
    reason: str


class Rule(NamedTuple):
    """Limits on the last `rounds` rounds, as percentages of their mean."""

    rounds: int
    range_pct: float
    drift_pct: float  # Of the fitted line, from the first of them to the last.


SNIA = Rule(rounds=5, range_pct=20, drift_pct=10)
# On 5 s rounds SNIA's limits pass a drift of 20% a minute. Under 1% noise, eight rounds put a
# drift of 10% a minute four standard errors beyond this limit; five rounds would often miss it.
WARM_UP = Rule(rounds=8, range_pct=5, drift_pct=1.5)


def snia_decision(rounds: Sequence[float]) -> Decision:
    """Whether a drive's preparation may end, by the steady-state rule of SNIA's test method."""
    return _decide(rounds, SNIA, MAX_SNIA_ROUNDS)


def warm_up_decision(rounds: Sequence[float], max_rounds: int = MAX_WARM_UP_ROUNDS) -> Decision:
    """Whether a run's warm-up may end."""
    return _decide(rounds, WARM_UP, max_rounds)


def _decide(rounds: Sequence[float], rule: Rule, max_rounds: int) -> Decision:
    count, window = len(rounds), rounds[-rule.rounds :]
    steady = False
    if count < rule.rounds:
        evidence = f"the rule needs {rule.rounds} rounds"
    elif not all(iops > 0 for iops in window):
        evidence = f"one of the last {rule.rounds} completed no I/O"
    else:
        mean = fmean(window)
        range_pct = 100 * (max(window) - min(window)) / mean
        slope = linear_regression(range(rule.rounds), window).slope
        drift_pct = 100 * slope * (rule.rounds - 1) / mean
        steady = range_pct <= rule.range_pct and abs(drift_pct) <= rule.drift_pct
        evidence = (
            f"the last {rule.rounds} range over {range_pct:.1f}% (limit {rule.range_pct:g}%) "
            f"and drift by {drift_pct:+.1f}% (limit {rule.drift_pct:g}%)"
        )
    reason = f"{'steady' if steady else 'not steady'} after {count} rounds: {evidence}"
    return Decision(steady or count >= max_rounds, steady, reason)
