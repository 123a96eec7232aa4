"""Each kind of fault strikes once. The benchmark runs a longer soak, for its memory and rates."""

from tests.live.soak import soak


def test_it_converges_after_every_fault(tmp_path):
    outcome = soak(tmp_path)
    assert outcome.scrapes and outcome.rounds_of_questions
