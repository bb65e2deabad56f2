"""Local servers that receive notifications: a webhook and a mail server."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

SECRET = "hunter2token"


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.down:
            self.server.messages.append(message)
            self.server.titles.append(message.get("title"))
        self.send_response(500 if self.server.down else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


class _Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                body = b"".join(iter(self.rfile.readline, b".\r\n"))
                message = email.message_from_bytes(body, policy=email.policy.default)
                self.server.messages.append(message)
                self.server.titles.append(message["Subject"])
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def _serving(server, url):
    with server:
        server.messages, server.titles, server.down = [], [], False
        server.port = server.server_address[1]
        server.url = url.format(server.port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def webhook():
    """Has a `url` for apprise, and keeps `messages` and their `titles`. It refuses while `down`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Webhook)
    return _serving(server, f"json://127.0.0.1:{{}}/{SECRET}")


def mailbox():
    url = "mailto://127.0.0.1:{}?from=kohmap@example.com&to=desk@example.com"
    return _serving(ThreadingTCPServer(("127.0.0.1", 0), _Mail), url)
