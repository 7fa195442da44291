"""Stands in, on loopback, for the part of GitHub's API that lists and writes comments.

The JSON file that the first argument names holds the comments, and whether the token may write.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

STATE = Path(sys.argv[1]).resolve()
LONGEST_COMMENT = 65536


class Api(BaseHTTPRequestHandler):
    def answer(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        if not url.path.endswith("/issues/7/comments"):
            return self.answer(403, {})
        size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
        return self.answer(200, json.loads(STATE.read_text())["comments"][(page - 1) * size : page * size])

    def write(self):
        state = json.loads(STATE.read_text())
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        if self.headers["Authorization"] != "Bearer none" or not state["may_write"]:
            return self.answer(403, {})
        if len(body) > LONGEST_COMMENT:
            return self.answer(422, {})
        comments = state["comments"]
        if self.command == "POST":
            comments.append({"id": len(comments), "body": body, "user": {"login": "github-actions", "type": "Bot"}})
        else:
            comments[int(self.path.rsplit("/issues/comments/")[1])]["body"] = body
        STATE.write_text(json.dumps(state))
        return self.answer(200, {})

    do_POST = do_PATCH = write


HTTPServer(("127.0.0.1", 8081), Api).serve_forever()
