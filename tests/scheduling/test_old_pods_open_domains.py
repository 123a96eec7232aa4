"""While old pods leave one by one, they let new ones go where an empty cluster would not."""

from tests.scheduling.asking import (
    ZONE,
    ask_check,
    beside,
    deployment,
    host,
    running,
    spread,
    term,
)


def test_an_old_pod_evens_out_the_spread_for_the_new_ones():
    """Both new pods go to a, each while b still has its old one, which is too small for them."""
    rule = {"topologySpreadConstraints": [spread("web", ZONE)]}
    objects = [host("a", 8, "a"), host("b", 1, "b")]
    objects += [running(f"web-{zone}", zone, **rule) for zone in "ab"]
    assert ask_check(objects, deployment("web", 2, 2, **rule)).verdict == "maybe"
    recreated = deployment("web", 2, 2, strategy={"type": "Recreate"}, **rule)
    assert ask_check(objects, recreated).verdict == "no"


def test_pods_that_keep_together_may_stay_in_the_two_zones_that_they_have():
    """No zone holds all four, but each new pod finds an old one beside it."""
    rule = {"affinity": beside(term("web", ZONE))}
    objects = [host(zone, 3, zone, labels={"pool": "p"}) for zone in "ab"]
    objects += [running(f"web-{zone}{n}", zone, **rule) for zone in "ab" for n in range(2)]
    assert ask_check(objects, deployment("web", 4, **rule)).verdict == "maybe"
    objects = [host(z + n, 1, z, labels={"pool": "p"}) for z in "ab" for n in "012"]
    objects += [running(f"web-{z}{n}", z + n, **rule) for z in "ab" for n in "01"]
    assert ask_check(objects, roll=("pool=p",)).verdict != "no"


def test_a_roll_of_many_racks_gives_no_yes_to_pods_that_may_choose_a_small_one():
    """The first to move may choose a rack with room for it alone, and strand the other."""
    rule = {"affinity": beside(term("web", ZONE))}
    rolled = [host(f"small{n}", 1, f"rack{n}", labels={"pool": "p"}) for n in range(30)]
    objects = [*rolled, host("home", 2, "home", labels={"pool": "p"}), host("large", 8, "large")]
    objects += [running(f"web-{n}", "home", **rule) for n in range(2)]
    assert ask_check(objects, roll=("pool=p",)).verdict == "maybe"
