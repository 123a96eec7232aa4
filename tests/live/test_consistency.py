from exporter.sources.kube.consistency import LastSync
from exporter.sources.kube.failures import Reason


def test_a_store_at_our_revision_proves_us_current():
    assert LastSync("10", now=0, max_lag=150).relist_reason("10", now=9999) is None


def test_revisions_compare_as_numbers():
    assert LastSync("10", now=0, max_lag=150).relist_reason("9", now=1) is Reason.REWOUND
    assert LastSync("9", now=0, max_lag=150).relist_reason("10", now=1) is None


def test_a_watch_that_keeps_reaching_the_last_probe_is_trusted_for_good():
    last_sync = LastSync("0", now=0, max_lag=150)
    for turn in range(1, 10):
        assert last_sync.relist_reason(str(100 * turn), now=120 * turn) is None
        last_sync.version = str(100 * turn + 50)


def test_a_watch_that_moves_but_stays_behind_is_not():
    last_sync = LastSync("0", now=0, max_lag=150)
    assert last_sync.relist_reason("100", now=120) is None
    last_sync.version = "99"
    assert last_sync.relist_reason("200", now=240) is Reason.BEHIND


def test_opaque_revisions_call_for_no_list():
    assert LastSync("b7", now=0, max_lag=150).relist_reason("a1", now=9999) is None
