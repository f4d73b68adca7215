"""A local HTTP server with the parts of the Schema Registry's published API that serializers use."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class LocalRegistry(ThreadingHTTPServer):
    """Set `outage` to an HTTP status, and every request gets that."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.entries = []
        self.outage = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, subject, schema):
        if found := self.find(subject=subject, schema=schema["schema"]):
            return found
        number, version = len(self.entries) + 1, 1 + sum(entry["subject"] == subject for entry in self.entries)
        self.entries.append(
            schema | {"subject": subject, "version": version, "id": number, "guid": str(uuid.UUID(int=number))}
        )
        return self.entries[-1]

    def find(self, **wanted):
        return next((entry for entry in self.entries if all(str(entry[k]) == v for k, v in wanted.items())), None)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        routes = (
            "/schemas/ids/(?P<id>.+)",
            "/schemas/guids/(?P<guid>.+)",
            "/subjects/(?P<subject>.+)/versions/(?P<version>.+)",
        )
        match = next(filter(None, (re.fullmatch(route, unquote(url.path)) for route in routes)), None)
        entry = match and self.server.find(**match.groupdict())
        if entry and entry.get("schemaType") == "PROTOBUF" and "format=serialized" not in url.query:
            entry = entry | {"schema": 'syntax = "proto3"; // A real registry answers with source text here.'}
        self.answer(entry)

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        subject = unquote(urlsplit(self.path).path.removeprefix("/subjects/").removesuffix("/versions"))
        self.answer(self.server.register(subject, schema))

    def answer(self, entry):
        status = self.server.outage or (200 if entry else 404)
        failure = {"error_code": self.server.outage or 40403, "message": "failed"}
        body = json.dumps(entry if status == 200 else failure).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
