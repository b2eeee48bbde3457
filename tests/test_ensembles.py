import pytest

import sightwise
from sightwise.core.request import Reply


def picking(*wanted):
    """Its first pick, and then its pick as a judge."""

    def script(request):
        text = wanted["differently" in request.preamble]
        return Reply(
            "?", option_probabilities=tuple(float(o.text == text) for o in request.options)
        )

    return script


@pytest.mark.parametrize(
    ("method", "second", "value", "calls"),
    [
        ("complement", ["ice"], "ice", 1),
        ("complement", ["It can't be told"], "steam", 2),
        ("judge", ["steam"], "steam", 2),
        ("judge", ["It can't be told"], "steam", 2),
        ("judge", ["ice", "water"], "water", 3),
    ],
)
def test_the_second_model_answers_or_decides(team, method, second, value, calls):
    team["main"].script = picking("steam")
    blind = team.add("blind", picking(*second), kind="text")
    options = {"choices": "ice,water,steam", "roles": {"analyser": "blind"}}
    answer = sightwise.ask("desk.png", "Which state?", method=method, **options)
    assert (answer.value, len(answer.steps)) == (value, calls)
    assert not any(request.media for request in blind.requests)


def test_with_no_second_model_the_main_one_answers_blind(team):
    sightwise.ask("desk.png", "Which state?", method="judge")
    assert sorted(len(request.media) for request in team["main"].requests) == [0, 1]
