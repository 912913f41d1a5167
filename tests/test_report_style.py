import matplotlib

from ttlkit.reporting.style import colour, look


def test_main_methods_have_their_own_colours_whatever_the_settings():
    main = [colour(method) for method in ("clip", "ttl", "ttr", "tpt", "zero", "ttl-fast", "ttr-plus")]
    assert len(set(main)) == 7
    assert colour("ttl:steps=3") == colour("ttl")
    assert matplotlib.colors.is_color_like(colour("mine.py:Mine")) and colour("mine.py:Mine") not in main


def test_the_look_is_opaque_and_leaves_global_settings_alone():
    with matplotlib.rc_context({"font.size": 5, "figure.facecolor": "none"}):
        with look():
            assert (matplotlib.rcParams["font.size"], matplotlib.rcParams["figure.facecolor"]) == (
                12,
                "white",
            )
        assert matplotlib.rcParams["font.size"] == 5
