"""Whether pods fit some nodes, against trying every assignment."""

import random
from collections import Counter
from itertools import product

from gpuplane.gate.node_fit import could_fit


def fits_somehow(pods, node, nodes):
    def holds(own):
        return all(sum(pod[index] for pod in own) <= capacity for index, capacity in enumerate(node))

    return any(
        all(
            holds([pod for pod, at in zip(pods, places, strict=True) if at == place])
            for place in range(nodes)
        )
        for places in product(range(nodes), repeat=len(pods))
    )


def test_small_cases_are_decided_exactly():
    choose, answers = random.Random(1), Counter()
    for _ in range(400):
        nodes = choose.randint(1, 3)
        shapes = [(choose.randint(0, 6), choose.randint(1, 9)) for _ in range(3)]
        pods = choose.choices(shapes, k=choose.randint(1, 6))
        answer = could_fit(Counter(pods), (8, 12), nodes)
        assert answer == fits_somehow(pods, (8, 12), nodes), (pods, nodes)
        answers[answer] += 1
    assert min(answers[True], answers[False]) > 100


def test_large_cases_are_decided_by_counting():
    assert could_fit({(600,): 5000, (360,): 5000}, (960,), 5000)
    assert not could_fit({(600,): 5000, (361,): 1}, (960,), 5000)
    assert not could_fit({(3,): 10_000, (4,): 1}, (8,), 5000)
