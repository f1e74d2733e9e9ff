"""Smyth's moderated t (2004): a few runs borrow the spread of others like them.

Three runs say little about their own spread, so their interval is wide. A family of such estimates
says much more. Each variance is averaged with the family's, and gains degrees of freedom by it.
"""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from nvmelab.stats.ratios import Sample

_FEWEST_TO_BORROW = 4  # The size of a family, with the borrower.
# A variance is unlike the family's if chance would make it so large, or so small, this seldom.
_TOO_NOISY, _TOO_QUIET = 0.003, 0.0001
# A few variances that are far beyond the rest are exceptions. More are the family's nature.
_FAR_TOO_NOISY, _MOST_EXCEPTIONS = 1e-9, 1 / 8
# Welch's degrees of freedom are too many when the noisier side's few runs happen to agree.
# So they are computed as if either side's variance were this many times what it seems.
_UNDERSTATED = 2.25
_LEAST_KEPT = 0.75  # Of a variance that is above the family's, since it may truly be.
_ROUNDING = 1e-20  # A variance below this is that of identical runs.


class Difference(NamedTuple):
    """A difference of means. Its squared standard error is `variance` ÷ `runs`."""

    value: float
    variance: float  # Of one run.
    runs: float
    freedom: float  # The degrees of freedom of the variance, if both sides are equally noisy.
    safe_freedom: float  # Those that hold if they are not.

    @classmethod
    def of_pairs(cls, differences: Sample) -> "Difference":
        freedom = differences.n - 1
        return cls(differences.mean, differences.deviation**2, differences.n, freedom, freedom)

    @classmethod
    def between(cls, new: Sample, base: Sample) -> "Difference":
        """Welch's: the sides may differ in spread and in runs."""

        def freedom(new_part: float, base_part: float) -> float:
            share = new_part / (new_part + base_part)
            return 1 / (share**2 / (new.n - 1) + (1 - share) ** 2 / (base.n - 1))

        new_part, base_part = (side.deviation**2 / side.n for side in (new, base))
        runs = 1 / (1 / new.n + 1 / base.n)
        usual = safe = freedom(1 / new.n, 1 / base.n)
        if new_part + base_part > 0:
            safe = min(
                usual,
                freedom(new_part * _UNDERSTATED, base_part),
                freedom(new_part, base_part * _UNDERSTATED),
            )
        return cls(new.mean - base.mean, (new_part + base_part) * runs, runs, usual, safe)


class Prior(NamedTuple):
    """A family's typical variance, and the degrees of freedom that it is worth."""

    variance: float
    freedom: float


def fit_prior(family: Sequence[Difference], independent: float) -> Prior | None:
    """None if the family is too small. The more its variances differ, the less the prior is worth.

    `independent` is the family's size, less what its members share, such as one base.
    """
    from scipy.special import digamma, zeta

    lenders = _lenders(family)
    size = min(len(lenders), independent)
    if size < _FEWEST_TO_BORROW:
        return None
    # The logarithm of a sample variance is too low by a known amount, and has a known variance.
    halves = [each.freedom / 2 for each in lenders]
    logs = [
        math.log(each.variance * half) - digamma(half)
        for each, half in zip(lenders, halves, strict=True)
    ]
    centre = fmean(logs)
    scatter = math.fsum((each - centre) ** 2 for each in logs) / (len(logs) - 1)
    beyond_chance = scatter - fmean(zeta(2, halves))  # zeta(2, x) is the trigamma function.
    # This solves trigamma(freedom / 2) = beyond_chance, since trigamma(x) is near 1 / (x - 1/2).
    freedom = 1 + 2 / beyond_chance if beyond_chance > 0 else math.inf
    return Prior(math.exp(centre), min(freedom, size - 1))


def _lenders(family: Sequence[Difference]) -> list[Difference]:
    """The members whose variance says something about the others'."""
    # Runs that are identical, or held steady by a rate limit, do not.
    varied = [each for each in family if each.variance > _ROUNDING]
    if not varied:
        return []
    middle = median(each.variance for each in varied)
    varied = [each for each in varied if _chance_of_less(each, middle) >= _TOO_QUIET]
    usual = [each for each in varied if _chance_of_less(each, middle) <= 1 - _FAR_TOO_NOISY]
    return usual if len(varied) - len(usual) <= _MOST_EXCEPTIONS * len(varied) else varied


def half_width(difference: Difference, prior: Prior | None, risk: float) -> float:
    """Half of the two-sided interval that misses the true difference with this chance."""
    from scipy.special import stdtrit

    variance, freedom = difference.variance, difference.safe_freedom
    if prior and _is_too_noisy(difference, prior):
        # A small sample misleads when its runs happen to agree, and these do not.
        freedom += 1
    elif prior and not _is_too_quiet(difference, prior):
        # The fewer its own runs, the more easily a noisy point passes for one of the family.
        borrowed = min(prior.freedom, difference.freedom**2 / 2)
        average = (freedom * variance + borrowed * prior.variance) / (freedom + borrowed)
        variance, freedom = max(_LEAST_KEPT * variance, average), freedom + borrowed
    return float(stdtrit(freedom, 1 - risk / 2)) * math.sqrt(variance / difference.runs)


def _is_too_noisy(difference: Difference, prior: Prior) -> bool:
    return _chance_of_less(difference, prior.variance) > 1 - _TOO_NOISY


def _is_too_quiet(difference: Difference, prior: Prior) -> bool:
    # Identical runs may only have been rounded, so they are not taken as exact.
    is_varied = difference.variance > _ROUNDING
    return is_varied and _chance_of_less(difference, prior.variance) < _TOO_QUIET


def _chance_of_less(difference: Difference, true_variance: float) -> float:
    """That runs of this true variance would show a smaller one than these do."""
    from scipy.special import chdtr

    freedom = difference.freedom
    return float(chdtr(freedom, freedom * difference.variance / true_variance))
