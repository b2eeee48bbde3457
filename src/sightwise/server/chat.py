"""OpenAI's chat completions, from the model itself or, as `sightwise/METHOD`, from a method."""

import math
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from sightwise.core.answer import Answer
from sightwise.core.chat import Chat, Token
from sightwise.core.errors import CallError, InputError
from sightwise.core.question import Question
from sightwise.core.replies import before_stop
from sightwise.core.request import Reply
from sightwise.methods.registry import Method
from sightwise.models.trace import Trace
from sightwise.server.chat_request import ChatRequest
from sightwise.server.errors import RefusedError
from sightwise.server.events import event_stream, json_response
from sightwise.server.inputs import schema_from
from sightwise.server.service import Service, Shared, as_written

PREFIX = "sightwise/"
PLAIN = f"{PREFIX}raw"

_AS_GENERATED: dict[str, Any] = {"raw": True, "min_confidence": 0, "sure_at": 0}

router = APIRouter(prefix="/v1", tags=["OpenAI"])


@router.get("/models")
async def list_models(service: Shared) -> dict[str, Any]:
    names = [PLAIN, *(PREFIX + name for name in service.methods), service.team.name()]
    return {"object": "list", "data": [_model(name) for name in names]}


@router.get("/models/{name:path}")
async def get_model(name: str, service: Shared) -> dict[str, Any]:
    _method_named(name, service)
    return _model(name)


@router.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def chat_completions(body: ChatRequest, service: Shared) -> Response:
    method, (text, chat) = _method_named(body.model, service), body.conversation()
    is_plain = method is _plain
    schema = schema_from(body.response_format.document)
    media = await service.uploads.media([url for message in body.messages for url in message.files])
    question = Question(media, text if text.strip() or not media else "Describe it.", schema=schema)
    ask = partial(
        service.answer,
        method,
        question,
        chat=chat,
        detail=body.detail,
        max_tokens=body.max_completion_tokens or body.max_tokens,
        **_AS_GENERATED if is_plain else {},
    )
    writer = _Writer(body, chat or Chat())
    if body.stream:
        return await event_stream(writer.chunks(as_written(ask)))
    return json_response(writer.whole(await ask()))


async def _plain(question: Question, trace: Trace) -> Answer:
    schema = question.schema and question.schema.document
    reply = await trace.ask(
        "answer", question.media, question.text, schema=schema, listener=trace.listener
    )
    return Answer("answered", reply.text)


def _method_named(name: str, service: Service) -> Method:
    if name in (PLAIN, service.team.name()):
        return _plain
    try:
        return service.method(name.removeprefix(PREFIX) if name.startswith(PREFIX) else "")
    except InputError:
        cause = f"there is no model {name[:80]!r} here; /v1/models lists them"
        raise RefusedError(404, cause, "model", "model_not_found") from None


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "sightwise"}


class _Writer:
    def __init__(self, body: ChatRequest, chat: Chat) -> None:
        self._body, self._chat = body, chat
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": body.model,
        }

    def whole(self, answer: Answer) -> dict[str, Any]:
        message, ending = self._ending(answer)
        choice = {"index": 0, "message": {"role": "assistant", **message}, **ending}
        facts = {"choices": [choice], "usage": _usage(answer), "sightwise": _facts(answer)}
        return self._head | {"object": "chat.completion", **facts}

    async def chunks(self, written: AsyncIterator[str | Answer]) -> AsyncIterator[dict[str, Any]]:
        sent, role = "", {"role": "assistant"}
        async for item in written:
            message, ending = (
                ({"content": item}, {}) if isinstance(item, str) else self._ending(item)
            )
            text = message["content"] or ""
            if isinstance(item, Answer) and not text.startswith(sent):
                raise CallError("the reply changed after a part of it was sent")
            if len(text) > len(sent) or message.get("refusal"):
                yield self._chunk(role | message | {"content": text[len(sent) :]})
                sent, role = text, {}
            if isinstance(item, Answer):
                yield self._chunk(role, **ending) | {"sightwise": _facts(item)}
                if self._body.stream_options.include_usage:
                    yield self._chunk({}) | {"choices": [], "usage": _usage(item)}

    def _chunk(self, delta: dict[str, Any], **ending: Any) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": None} | ending
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}

    def _ending(self, answer: Answer) -> tuple[dict[str, Any], dict[str, Any]]:
        replies = [step.reply for step in answer.steps if step.name == "answer"]
        is_cut = bool(replies) and replies[-1].finish in ("length", "loop")
        ending: dict[str, Any] = {"finish_reason": "length" if is_cut else "stop", "logprobs": None}
        if answer.status != "answered":
            return {"content": None, "refusal": answer.error}, ending
        if self._body.logprobs:
            tokens = _tokens(answer, replies, self._body.top_logprobs)
            ending["logprobs"] = {"content": [*map(_logprob, tokens)], "refusal": None}
        return {"content": before_stop(str(answer), self._chat.stop), "refusal": None}, ending


def _tokens(answer: Answer, replies: list[Reply], rivals: int) -> Sequence[Token]:
    """An answer that was weighed, and not written, is one token with its confidence."""
    text = str(answer).strip()
    for reply in reversed(replies):
        if (reply.tokens or not text) and reply.text.strip() in (text, f"{text}."):
            return reply.tokens[
                : -1 if reply.text.strip() != text and reply.tokens[-1].text == "." else None
            ]
    if not answer.confidence:
        raise RefusedError(400, "this model gives no logprobs for that request", "logprobs")
    logprob = math.log(answer.confidence)
    return [Token(text, logprob, ((text, logprob),)[:rivals])]


def _logprob(token: Token) -> dict[str, Any]:
    def entry(text: str, logprob: float) -> dict[str, Any]:
        whole = None if "\ufffd" in text else list(text.encode())  # It may be part of a character.
        return {"token": text, "logprob": max(logprob, -9999), "bytes": whole}

    return entry(token.text, token.logprob) | {
        "top_logprobs": [entry(*rival) for rival in token.rivals]
    }


def _usage(answer: Answer) -> dict[str, Any]:
    usage, cached = answer.usage, sum(step.reply.reused_tokens for step in answer.steps)
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": cached},
    }


def _facts(answer: Answer) -> dict[str, Any]:
    whole = replace(answer, steps=()).to_dict()
    return {
        name: whole[name]
        for name in ("status", "confidence", "calibrated", "explanation", "evidence")
    }
