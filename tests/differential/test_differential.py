import numpy as np
import pytest

from .generate import generate
from .oracle import Failure, Options, difference, judge, run
from .shrink import shrink


@pytest.mark.parametrize("seed", range(100))
def test_targets_agree(seed):
    program = generate(seed)
    failure = judge(program, Options(guard_pages=seed % 3 == 0, thresholds=max(seed % 4 - 1, 0)))
    assert failure is None, f"{failure.kind}\n{failure.detail}\n{program}"


def test_a_seed_gives_one_program():
    assert str(generate(7)) == str(generate(7)) != str(generate(8))


def test_one_wrong_element_is_noticed():
    def shows_one_more(result):
        return result.size > 1 and result.facts.whole and result.element == "f32" and result.facts.bound < 2**20

    program = next(p for p in map(generate, range(100)) if shows_one_more(p.results[0]))
    right = run(program, "vmla")
    wrong = [np.array(result) for result in right]
    wrong[0].flat[-1] += 1
    assert difference(program, right, right) is None
    assert "(1 of" in difference(program, wrong, right)


def test_shrinking_leaves_the_op_at_fault():
    def blames_transposes(program):
        return Failure("wrong") if "stablehlo.transpose" in str(program) else None

    program = next(
        p for p in map(generate, range(100)) if len(p.steps) > 8 and any('transpose"' in s.text[:40] for s in p.steps)
    )
    small, _ = shrink(program, Failure("wrong"), blames_transposes)
    assert len(small.steps) == 1
