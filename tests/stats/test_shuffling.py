from collections import Counter
from itertools import combinations, groupby, product

from nvmelab.stats.shuffling import shuffled

# A target, a connection to it and a depth. Both targets have the same connections.
LAYERS = {"".join(each): each[:2] for each in product("ks", "12", "abc")}


def test_points_that_share_a_layer_stay_together():
    for seed in range(20):
        order = shuffled(LAYERS, seed, 1)
        assert sorted(order) == sorted(LAYERS)
        assert [len(list(groupby(point[:depth] for point in order))) for depth in (1, 2)] == [2, 4]


def test_either_of_two_points_comes_first_as_often_whatever_the_last_round_did():
    orders = [shuffled(LAYERS, 7, repeat) for repeat in range(2000)]
    for one, other in combinations(LAYERS, 2):
        first = [order.index(one) < order.index(other) for order in orders]
        turns = Counter(zip(first[::2], first[1::2], strict=True))
        assert all(190 < turns[turn] < 310 for turn in product((True, False), repeat=2))


def test_the_order_follows_from_the_seed_and_not_from_the_plans_order():
    backwards = dict(reversed(LAYERS.items()))
    assert shuffled(LAYERS, 1, 1) == shuffled(backwards, 1, 1) != shuffled(LAYERS, 2, 1)
