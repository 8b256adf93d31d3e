"""`python scripted_claude.py SCRIPT COMMAND...` runs the command beside a scripted model that speaks Anthropic's API.

It is meant for a network namespace of its own. SCRIPT is a JSON file that maps the first prompt of each agent to its
replies, in order. A reply is a text, or `[TOOL, INPUT]`. After the last one, the agent says "Done."
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def next_reply(script, request):
    messages = request["messages"]
    opening = json.dumps(messages[0])
    for prompt, replies in script.items():
        if prompt in opening and request.get("tools"):  # Claude Code's side requests, such as for a title, have none
            given = sum(message["role"] == "assistant" for message in messages)
            if given < len(replies):
                return replies[given]
    return "Done."


def events(reply, model):
    if isinstance(reply, str):
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": reply}
        reason = "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
        reason = "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not request.get("stream"):
            self.send_error(404)
            return
        script = Path(sys.argv[1])
        with script.with_name("requests.jsonl").open("a") as log:
            log.write(json.dumps(request) + "\n")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(next_reply(json.loads(script.read_text()), request), request["model"]):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def main():
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    return subprocess.call(sys.argv[2:], env={**os.environ, "ANTHROPIC_BASE_URL": address})


if __name__ == "__main__":
    sys.exit(main())
