"""Fetches schemas from a Schema Registry, and tells a bad record from a registry that fails."""

import struct
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from maskwire.core.errors import BadInputError, SetupError, UnavailableError

_SERIALIZED = "serialized"


class Fetched(NamedTuple):
    """`references` has every schema that this one refers to, by name, each after those that it needs."""

    kind: str
    text: str
    references: dict[str, str]


class SchemaSource:
    def __init__(self, settings: Mapping[str, str]) -> None:
        # The caller does the waiting, and can be stopped meanwhile.
        config = {"max.retries": 0, "timeout": 5} | {k: int(v) if v.isdigit() else v for k, v in settings.items()}
        try:
            # A client remembers a schema in the first form that it asked for, and Protobuf needs another.
            self._clients = {form: SchemaRegistryClient(config) for form in (None, _SERIALIZED)}
        except (ValueError, TypeError, OSError) as error:
            raise SetupError(f"a [registry] setting is wrong: {error}") from None

    def fetch(self, frame: bytes, subject: str) -> Fetched:
        """Gives the schema with the id in `frame`. An id is unique only in its context, which `subject` leads to.

        Blocks. Raises BadInputError if a working registry has no such schema, SetupError if it refuses the
        credentials, and UnavailableError for any other failure.
        """
        if frame[0] == 0 and _schema_id(frame) <= 0:
            raise BadInputError("unknown-schema", "the schema id is not positive")
        try:
            return self._fetch(frame, subject)
        except BadInputError:
            # Some registries take the subject for a filter, and a schema need not be registered under the topic's.
            return self._fetch(frame, None)

    def _fetch(self, frame: bytes, subject: str | None) -> Fetched:
        form, schema = None, self._schema(frame, subject, None)
        if schema.schema_type == "PROTOBUF":
            with suppress(BadInputError):  # Not every registry knows this form.
                form, schema = _SERIALIZED, self._schema(frame, subject, _SERIALIZED)
        context = self._context(frame, subject) if schema.references else ""
        return Fetched(
            schema.schema_type or "AVRO", schema.schema_str or "", self._references(schema, context, form, {})
        )

    def _schema(self, frame: bytes, subject: str | None, form: str | None) -> Schema:
        with self._asking(may_lack_route=frame[0] == 1):
            if frame[0] == 1:
                return self._clients[form].get_schema_by_guid(str(uuid.UUID(bytes=frame[1:])), fmt=form)
            return self._clients[form].get_schema(_schema_id(frame), subject, form)

    def _context(self, frame: bytes, subject: str | None) -> str:
        if frame[0] == 0:
            with suppress(BadInputError), self._asking(may_lack_route=True):
                for version in self._clients[None].get_schema_versions(_schema_id(frame), subject):
                    return _context_of(version.subject or "")
        return ""

    def _references(self, schema: Schema, context: str, form: str | None, found: dict[str, str]) -> dict[str, str]:
        for reference in schema.references or ():
            if reference.name and reference.subject and reference.version and reference.name not in found:
                # A subject that names no context lies in that of the schema which refers to it.
                subject = reference.subject if _context_of(reference.subject) else context + reference.subject
                with self._asking():
                    needed = self._clients[form].get_version(subject, reference.version, True, form).schema
                self._references(needed, _context_of(subject), form, found)
                found[reference.name] = needed.schema_str or ""
        return found

    @contextmanager
    def _asking(self, may_lack_route: bool = False) -> Iterator[None]:
        """Only a refusal by a working registry blames the record. A gateway's 404 does not."""
        try:
            yield
        except SchemaRegistryError as error:
            status = error.http_status_code
            if status == 404 and str(error.error_code) in ("40401", "40402", "40403"):
                raise BadInputError("unknown-schema", "the registry does not have the record's schema") from None
            if status in (401, 403):
                raise SetupError(f"the Schema Registry refuses our credentials (HTTP {status})") from None
            if (status in (400, 422) or (may_lack_route and status in (404, 405))) and self._is_working():
                raise BadInputError("unknown-schema", "the registry does not know the record's kind of id") from None
            raise UnavailableError(f"the Schema Registry answers HTTP {status}") from None
        except Exception as error:  # The HTTP client, the OAuth client and the parser of answers each have their own.
            raise UnavailableError(f"the Schema Registry does not answer ({type(error).__name__})") from None

    def _is_working(self) -> bool:
        with suppress(Exception):
            return isinstance(self._clients[None].get_schema_types(), list)
        return False


def _schema_id(frame: bytes) -> int:
    return int(struct.unpack(">i", frame[1:])[0])


def _context_of(subject: str) -> str:
    """`:.team:` of `:.team:orders-value`."""
    return subject[: subject.find(":", 1) + 1] if subject.startswith(":.") else ""
