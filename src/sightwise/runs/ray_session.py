"""Start or join Ray, and divide its machines among workers."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from sightwise.core.errors import InputError, one_line

WORKER_BYTES = 6_000_000_000
"""The default model with all of its helpers."""

_CONNECT_SECONDS = 10
_PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""No reports to Ray's makers, and on any system no port that another machine can reach."""


@dataclass(frozen=True)
class Layout:
    workers: int
    cores: int
    """Of each worker."""
    gpus: int


def divide(nodes: list[dict[str, float]], wanted: int | None, *, is_remote: bool) -> Layout:
    """One worker for each GPU or, with none, for each core that has the memory."""
    on_gpus = not is_remote and any(node.get("GPU") for node in nodes)
    kind = "GPU" if on_gpus else "CPU"
    nodes = [node for node in nodes if min(node.get(kind, 0), node.get("CPU", 0)) >= 1]
    most = [int(min(node[kind], node["CPU"])) for node in nodes]
    if (wanted or 1) > sum(most):
        raise InputError(f"the Ray cluster has {sum(most)} {kind}s, and each worker takes one")
    if not (wanted or on_gpus or is_remote):
        fitting = (max(1, int(node.get("memory", 0)) // WORKER_BYTES) for node in nodes)
        most = [*map(min, most, fitting)]
    workers = wanted or sum(most)

    def places(cores: int) -> int:
        return sum(min(n, int(node["CPU"]) // cores) for n, node in zip(most, nodes, strict=True))

    largest = int(max(node["CPU"] for node in nodes))
    cores = max(cores for cores in range(1, largest + 1) if places(cores) >= workers)
    return Layout(workers, cores, int(on_gpus))


@contextmanager
def ray_session(address: str) -> Iterator[list[dict[str, float]]]:
    """Gives each node's resources. A session that the caller had opened is used, and left open."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _PRIVATE if address == "local" else {}))
        import ray

        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # It warns of Ray Data's own ways.
        if not ray.is_initialized():
            # Else any call that comes after the end starts Ray anew, and not as `_start` does.
            stack.enter_context(patch("ray._private.auto_init_hook.enable_auto_connect", False))
            stack.callback(ray.shutdown)
            _start() if address == "local" else _join(address)
        yield [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _start() -> None:
    import ray

    # The dashboard's process asks the cloud's metadata service where it is, even when both it and
    # usage reports are off. Ray has no setting for that, so the process isn't started.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition(":")
    if not (address == "auto" or (host and port.isdecimal())):
        raise InputError(f"{address!r} is no address for Ray; give the head's HOST:PORT")
    try:
        if host:  # Ray would try for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"can't join Ray at {address} ({one_line(error)})") from None
