from exporter.sources.kube.failures import Reason
from exporter.sources.kube.position import Position


def test_a_store_at_our_revision_proves_us_current():
    assert Position("10", now=0, longest_lag=150).doubt("10", now=9999) is None


def test_revisions_compare_as_numbers():
    assert Position("10", now=0, longest_lag=150).doubt("9", now=1) is Reason.REWOUND
    assert Position("9", now=0, longest_lag=150).doubt("10", now=1) is None


def test_a_watch_that_keeps_reaching_the_last_probe_is_trusted_for_good():
    position = Position("0", now=0, longest_lag=150)
    for turn in range(1, 10):
        assert position.doubt(str(100 * turn), now=120 * turn) is None
        position.version = str(100 * turn + 50)


def test_a_watch_that_moves_but_stays_behind_is_not():
    position = Position("0", now=0, longest_lag=150)
    assert position.doubt("100", now=120) is None
    position.version = "99"
    assert position.doubt("200", now=240) is Reason.BEHIND


def test_opaque_revisions_raise_no_doubt():
    assert Position("b7", now=0, longest_lag=150).doubt("a1", now=9999) is None
