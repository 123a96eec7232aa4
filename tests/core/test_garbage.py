import gc

import pytest

from exporter.garbage import collecting_seldom


def test_the_collector_is_as_it_was_once_the_last_has_left_even_by_an_error():
    usual, first = gc.get_threshold(), collecting_seldom()
    first.__enter__()
    with pytest.raises(KeyError), collecting_seldom():
        first.__exit__(None, None, None)  # as another thread may
        assert gc.get_threshold()[0] > usual[0]
        raise KeyError
    assert gc.get_threshold() == usual
