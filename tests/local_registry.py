"""A local HTTP server with the parts of the Schema Registry's published API that serializers use."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class LocalRegistry(ThreadingHTTPServer):
    """Set `outage` to an HTTP status, and every request gets that. Without `has_compiler`, Protobuf is served as given.

    Each context numbers its schemas from 1. An id is looked for in the context that has the given subject.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.entries = []
        self.outage = self.outage_body = None
        self.has_compiler = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, subject, schema):
        if found := self.find(subject=subject, schema=schema["schema"]):
            return found
        context, guid = subject[: subject.rfind(":") + 1], str(uuid.UUID(int=len(self.entries) + 1))
        number = 1 + sum(entry["context"] == context for entry in self.entries)
        version = 1 + sum(entry["subject"] == subject for entry in self.entries)
        self.entries.append(
            schema | {"context": context, "subject": subject, "version": version, "id": number, "guid": guid}
        )
        return self.entries[-1]

    def find(self, **wanted):
        return next((entry for entry in self.entries if all(str(entry[k]) == v for k, v in wanted.items())), None)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        routes = (
            r"/schemas/ids/(?P<id>\d+)(?:/versions)?",
            "/schemas/guids/(?P<guid>.+)",
            "/subjects/(?P<subject>.+)/versions/(?P<version>.+)",
        )
        match = next(filter(None, (re.fullmatch(route, unquote(url.path)) for route in routes)), None)
        wanted = match and match.groupdict()
        if wanted and "id" in wanted:
            [subject] = parse_qs(url.query).get("subject", [None])
            owners = (e["context"] for e in self.server.entries if e["subject"] == f"{e['context']}{subject}")
            wanted["context"] = next(owners, "")
        entry = wanted and self.server.find(**wanted)
        if url.path == "/schemas/types":
            entry = ["AVRO", "JSON", "PROTOBUF"]
        elif entry and url.path.endswith("/versions"):
            entry = [{"subject": entry["subject"], "version": entry["version"]}]
        elif (
            entry
            and entry.get("schemaType") == "PROTOBUF"
            and self.server.has_compiler
            and "serialized" not in url.query
        ):
            entry = entry | {"schema": 'syntax = "proto3"; // A real registry answers with source text here.'}
        self.answer(entry)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        subject = unquote(urlsplit(self.path).path.removeprefix("/subjects/").removesuffix("/versions"))
        self.answer(None if self.server.outage else self.server.register(subject, json.loads(body)))

    def answer(self, entry):
        status = self.server.outage or (200 if entry else 404)
        failure = {"error_code": self.server.outage or 40403, "message": "failed"}
        failure = failure if self.server.outage_body is None else self.server.outage_body
        body = json.dumps(entry if status == 200 else failure).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
