"""The real server on a free loopback port, in this process, so that scripted models reach it."""

import asyncio
import base64
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx2
import uvicorn

from sightwise.core.settings import Settings
from sightwise.models.team import open_team
from sightwise.server.app import _bound, create_app


@contextmanager
def serving(key=None, queue=64, **settings):
    (listener := _bound("127.0.0.1", 0)).listen()
    server = uvicorn.Server(uvicorn.Config(None, log_config=None))

    async def run():
        async with open_team(Settings(**settings)) as team:
            server.config = uvicorn.Config(create_app(team, key, queue), log_config=None, ws="none")
            await server.serve([listener])

    (thread := threading.Thread(target=asyncio.run, args=(run(),))).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def data_url(image):
    data = image if isinstance(image, bytes) else Path(image).read_bytes()
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def user(text, *images, **fields):
    parts = [{"type": "image_url", "image_url": {"url": data_url(i), **fields}} for i in images]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}


def openai_for(client, key="none"):
    import openai

    http = httpx2.Client(trust_env=False)
    return openai.OpenAI(
        base_url=f"{client.base_url}/v1", api_key=key, max_retries=0, http_client=http
    )
