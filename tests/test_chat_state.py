"""A chat's later turns go on from kept state, and say what a fresh model would."""

import math

import pytest

from sightwise.core.chat import Chat, ContextFullError, Turn
from sightwise.core.request import Request
from sightwise.engine.loading import load_runner
from sightwise.media.loading import load_image
from tests.test_engine import finish
from tests.test_families import BLUE, FAST, RED, WIDE


def reply_to(runner, images, turns, text, **fields):
    media = tuple(map(load_image, images))
    request = Request(media, text, max_tokens=12, stop_loops=False, chat=Chat(turns), **fields)
    return finish(runner, request)[0].result()


def afresh(folder, *asked):
    runner = load_runner(folder, "fp32")
    runner._prefixes._longest_start = lambda marks: (None, 0)
    return reply_to(runner, *asked)


def same(one, other):
    scores = [math.log(reply.probability) for reply in (one, other)]
    return one.text == other.text and scores[0] == pytest.approx(scores[1], abs=2e-3)


@pytest.mark.parametrize("family", FAST)
def test_each_turn_reuses_the_last_and_matches_a_fresh_model(checkpoint, family):
    runner, images, turns, before = load_runner(checkpoint(family), "fp32"), [], (), 0
    for number, new in enumerate([[RED], [], [], [WIDE], [], [RED]]):
        images, text = images + new, f"Question {number}, in a good many words?"
        reply = reply_to(runner, images, turns, text)
        assert same(reply, afresh(checkpoint(family), images, turns, text)), number
        assert reply.reused_tokens > before or not number
        turns += (Turn("user", text, len(new)), Turn("assistant", f"Answer {number}."))
        before = reply.reused_tokens


@pytest.mark.parametrize("family", ["idefics3", "qwen3_5"])
def test_the_same_words_about_another_image_reuse_none_of_it(checkpoint, family):
    runner = load_runner(checkpoint(family), "fp32")
    turns = (Turn("user", "Colour?", 1), Turn("assistant", "Hard to say."))
    red, blue = (reply_to(runner, [image], turns, "Sure?") for image in (RED, BLUE))
    assert same(blue, afresh(checkpoint(family), [BLUE], turns, "Sure?"))
    assert not same(red, blue)


def test_a_prompt_that_leaves_no_room_for_its_reply_is_refused(checkpoint):
    runner = load_runner(checkpoint("idefics3"), "fp32")
    used = reply_to(runner, [RED], (), "Colour?").input_tokens
    runner._prefixes._prompter.context = used + 4
    assert reply_to(runner, [RED], (), "Colour?", room=3).input_tokens == used
    with pytest.raises(ContextFullError):
        reply_to(runner, [RED], (), "Colour?", room=4)
