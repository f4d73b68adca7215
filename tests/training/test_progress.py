import logging

from maskwire.training.progress import plan, progress
from maskwire.training.recipe import load_recipe


def test_the_estimate_comes_within_seconds_and_leaves_out_what_was_resumed(caplog):
    caplog.set_level(logging.INFO)
    seconds = iter(range(1000))
    with progress("training small", 1000, done=400, clock=lambda: next(seconds)) as advance:
        for _ in range(40):
            advance(1)
    assert caplog.messages == [
        "training small: 40% done, about 10 min left",
        "training small: 43% done, about 9 min left",
    ]


def test_the_plan_names_each_thing_that_is_trained():
    assert plan(load_recipe("finetune"))[1:] == ["train the large network", "train the small network", "calibrate"]
    assert "train the language identifier" in plan(load_recipe("default"))
    assert "train the embedding domain-forward" in plan(load_recipe("bilstm-crf-glove-domain"))
