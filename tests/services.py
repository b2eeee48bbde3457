"""A real Ray cluster and a real S3 server, which listen on loopback and call no other host."""

import json
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "disabled",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
KEY = "not-a-real-key-0123456789"


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def wait_for(is_ready, seconds=120):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with suppress(OSError):
            if found := is_ready():
                return found
        time.sleep(0.05)
    raise TimeoutError


@contextmanager
def running(command, log, **options):
    """It ends with all that it started."""
    with log.open("wb") as file:
        process = psutil.Popen([*map(str, command)], stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        kill_tree(process)


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@contextmanager
def ray_cluster(nodes, *, gpus=0, pinned=False):
    """Its address. Each node has one core, or one for each GPU. With `pinned`, it is its own."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray")))
        # With this file in its home, Ray doesn't ask a metadata service which cloud it is in.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        hub = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        own = {"HOME": str(folder), "HF_HOME": hub, "PYTHONUNBUFFERED": "1"}
        own["PYTHONPATH"] = os.pathsep.join(sys.path)
        environment = os.environ | RAY_ENVIRONMENT | own | {"SIGHTWISE_HOME": str(folder)}
        address = f"127.0.0.1:{free_ports(1)[0]}"
        for node in range(nodes):
            command = [sys.executable, "-m", "tests.services", address, folder, node, gpus]
            if pinned:
                command = ["taskset", "-c", sorted(os.sched_getaffinity(0))[node], *command]
            log = folder / f"{node}.log"
            process = stack.enter_context(running(command, log, env=environment, cwd=ROOT))
            wait_for(lambda p=process, log=log: p.poll() or "ready" in log.read_text().split())
            assert process.poll() is None, log.read_text()
        yield address


def _run_node(address, folder, number, gpus):
    """As `ray start` does, which won't add a node while Ray is held to loopback."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    is_head = number == "0"
    place = {"gcs_server_port": int(address.split(":")[1])} if is_head else {"gcs_address": address}
    sizes = {"num_cpus": int(gpus) or 1, "num_gpus": int(gpus), "object_store_memory": 200_000_000}
    Node(RayParams(**place, **sizes, temp_dir=folder, include_dashboard=False), head=is_head)
    print("ready")
    signal.pause()


@contextmanager
def s3_server(folder):
    """SeaweedFS. It gives the environment by which a client finds it."""
    credentials = [{"accessKey": KEY, "secretKey": KEY}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = [
        f"{p}.port{kind}" for p in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = free_ports(len(parts))
    command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
    command += [f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=100", "-master.raftHashicorp"]
    command += [f"-{part}={port}" for part, port in zip(parts, ports, strict=True)]
    with running(command, folder / "weed.log", cwd=folder):
        wait_for(lambda: socket.create_connection(("127.0.0.1", ports[0])).close() or True)
        yield {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[0]}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": str(folder / "none"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }


if __name__ == "__main__":
    _run_node(*sys.argv[1:])
