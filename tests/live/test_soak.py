"""Each kind of fault strikes once. The benchmark runs a longer soak, for its memory and rates."""

from exporter.core.model.records import Kind
from tests.live.soak import WATCHED, soak


def test_every_watched_kind_changes_in_the_soak():
    assert sorted(Kind) == WATCHED, "give the new kind a row in tests/live/numbered.py"


def test_it_converges_after_every_fault(tmp_path):
    outcome = soak(tmp_path)
    assert outcome.scrapes and outcome.rounds_of_questions
