"""A local server that speaks each provider's wire format, for the real SDKs to talk to."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass
class Say:
    text: str = "cat"
    finish: str = "stop"
    """stop, length or refusal."""
    status: int = 200
    code: str | None = None
    headers: dict = field(default_factory=dict)
    delay: float = 0
    thought: str = ""
    rivals: dict | None = None
    """Log probabilities of the first token."""


def openai_chat(say):
    refused = say.finish == "refusal"
    message = {"role": "assistant", "content": None if refused else say.text}
    message |= {"refusal": say.text if refused else None, "reasoning": say.thought or None}
    choice = {"index": 0, "message": message, "finish_reason": "stop" if refused else say.finish}
    if say.rivals:
        top = [
            {"token": token, "logprob": value, "bytes": None} for token, value in say.rivals.items()
        ]
        choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    head = {"id": "c", "object": "chat.completion", "created": 1, "model": "gpt-4o"}
    return head | {"choices": [choice], "usage": usage}


def openai_response(say):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    message = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-4o"}
    return head | {"status": "completed", "output": [message], "usage": usage}


def anthropic(say):
    content = [{"type": "thinking", "thinking": say.thought, "signature": "s"}] * bool(say.thought)
    content += [{"type": "text", "text": say.text}] * bool(say.text)
    reason = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}[say.finish]
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    return head | {"content": content, "stop_reason": reason, "usage": usage}


def bedrock(say):
    thought = {"reasoningContent": {"reasoningText": {"text": say.thought, "signature": "s"}}}
    content = [thought] * bool(say.thought) + [{"text": say.text}] * bool(say.text)
    reason = {"stop": "end_turn", "length": "max_tokens", "refusal": "content_filtered"}[say.finish]
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "totalTokens": 1100}
    message = {"role": "assistant", "content": content}
    return {"output": {"message": message}, "stopReason": reason, "usage": usage, "metrics": {}}


def google(say):
    parts = [{"text": say.thought, "thought": True}] * bool(say.thought) + [{"text": say.text}]
    reason = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[say.finish]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
    if say.rivals:
        top = [{"token": token, "logProbability": value} for token, value in say.rivals.items()]
        candidate["logprobsResult"] = {
            "chosenCandidates": top[:1],
            "topCandidates": [{"candidates": top}],
        }
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-2.5-flash"}


FORMATS = {
    "/chat/completions": openai_chat,
    "/v1/messages": anthropic,
    "/converse": bedrock,
    ":generateContent": google,
}


def error_body(say):
    error = {"message": say.text, "type": say.code or "api_error", "code": say.code or say.status}
    return {"type": "error", "error": error, "message": say.text}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, path = self.server, self.path.partition("?")[0]
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path.endswith("/files"):
            server.upload = [*map(json.loads, re.findall(rb'\{"custom_id".*\}', data))]
            return self.send({"id": "in", "object": "file"})
        body = json.loads(data)
        if path.endswith("/batches"):
            server.batches.append(body.get("requests") or server.upload)
            return self.send(self.batch(len(server.batches) - 1, ended=False))
        with server.lock:
            server.bodies.append(body)
            say = server.script(body)
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        time.sleep(say.delay)
        with server.lock:
            server.open -= 1
        shape = next(shape for ending, shape in FORMATS.items() if path.endswith(ending))
        return self.send(shape(say) if say.status == 200 else error_body(say), say)

    def do_GET(self):
        path = self.path.partition("?")[0]
        number = int(re.search(r"/b(\d+)", path)[1])
        if not path.endswith(("/results", "/content")):
            return self.send(self.batch(number, ended=True), self.server.polling)
        lines = [self.batch_result(request) for request in reversed(self.server.batches[number])]
        return self.send("\n".join(map(json.dumps, lines)))

    def do_DELETE(self):
        self.send({"id": "in", "deleted": True})

    def batch(self, number, ended):
        if "/messages/" not in self.path:
            files = {"input_file_id": "in", "output_file_id": f"b{number}", "created_at": 1}
            return {"id": f"b{number}", "status": "completed" if ended else "in_progress"} | files
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": f"b{number}",
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts,
            "created_at": "2027-01-01T00:00:00Z",
            "expires_at": "2027-01-02T00:00:00Z",
            "results_url": f"{self.server.url}/v1/messages/batches/b{number}/results",
        }

    def batch_result(self, request):
        say, name = self.server.script(request), {"custom_id": request["custom_id"]}
        if "body" in request:
            body = openai_response(say) if say.status == 200 else error_body(say)
            return name | {"response": {"status_code": say.status, "body": body}}
        if say.status == 200:
            return name | {"result": {"type": "succeeded", "message": anthropic(say)}}
        return name | {"result": {"type": "errored", "error": error_body(say)}}

    def send(self, body, say=None):
        data, say = (body if isinstance(body, str) else json.dumps(body)).encode(), say or Say()
        self.send_response(say.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data)} | say.headers
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class MockApi(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = lambda body: Say()
        self.polling = Say()
        self.bodies, self.batches, self.upload = [], [], []
        self.open = self.most_open = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def says(self, *replies):
        """In turn, and then the last one for good."""
        waiting = list(replies)
        self.script = lambda body: waiting.pop(0) if waiting[1:] else waiting[0]

    def handle_error(self, request, client_address):
        pass  # A client that timed out has hung up.
