"""The command line with a model that replies at once, to time all that isn't the model."""

from sightwise.cli import main
from sightwise.core.request import Reply, Request
from sightwise.models import team


class InstantBackend:
    revision = identity = family = "instant"
    kind, labels = "vision", ()

    def __init__(self, *_: object) -> None:
        pass

    async def load(self) -> None:
        pass

    async def generate(self, request: Request) -> Reply:
        if count := len(request.options):
            return Reply.of_options(request, [0.9, *[0.1 / count] * (count - 1)], 100)
        return Reply("a cup", probability=0.9, input_tokens=100, output_tokens=2)

    async def catch_up(self) -> bool:
        return False


if __name__ == "__main__":
    team.LocalBackend = InstantBackend
    main()
