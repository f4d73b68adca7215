"""Validates under a registry's JSON Schemas, which are written for Java's regular expressions and URIs."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import re2
import regex
from jsonschema import Draft7Validator, ValidationError, validators
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT7, specification_with

from maskwire.core.errors import BadInputError
from maskwire.core.values import Event

STAND_IN_BY_FORMAT = {
    "email": "masked@example.com",
    "idn-email": "masked@example.com",
    "uri": "https://example.com/",
    "uri-reference": "https://example.com/",
    "iri": "https://example.com/",
    "hostname": "example.com",
    "ipv4": "0.0.0.0",
    "ipv6": "::",
    "date": "1970-01-01",
    "time": "00:00:00Z",
    "date-time": "1970-01-01T00:00:00Z",
    "uuid": "00000000-0000-0000-0000-000000000000",
}
_SECONDS_TO_MATCH = 1


def validator_for(root: Any, named: dict[str, Any]) -> Any:
    """Gives a validator of `root`. Its links are never fetched: only the `named` schemas are known."""
    kind = validators.validator_for(root, Draft7Validator)
    dialect = specification_with(kind.META_SCHEMA.get("$schema", ""), DRAFT7)
    own = {"format": _check_format, "pattern": _check_pattern, "uniqueItems": _check_unique}
    own |= {"patternProperties": _check_pattern_properties, "additionalProperties": _check_additional_properties}
    resources = {name: dialect.create_resource(_without_dialect(schema)) for name, schema in named.items()}
    known: Any = Registry(retrieve=partial(_by_ending, resources))  # type: ignore[call-arg]
    checked = validators.extend(kind, own)  # type: ignore[no-untyped-call]
    registry = known.with_resources(resources.items())
    return checked(_without_dialect(root), registry=registry, format_checker=kind.FORMAT_CHECKER)


def _without_dialect(schema: Any) -> Any:
    """On meeting `$schema`, jsonschema would go on with its own validator."""
    return {key: part for key, part in schema.items() if key != "$schema"} if isinstance(schema, dict) else schema


def _by_ending(resources: dict[str, Resource[Any]], uri: str) -> Resource[Any]:
    """A relative reference has been resolved against an `$id`, while the registry names it as it was written."""
    fitting = [name for name in resources if f"/{uri}".endswith("/" + re.sub(r"^[./]*/", "", name))]
    return resources[max(fitting, key=len)]


def _check_pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    for name, value in instance.items() if isinstance(instance, dict) else ():
        for pattern in (pattern for pattern in patterns if _matches(pattern, name)):
            yield from validator.descend(value, patterns[pattern], path=name, schema_path=pattern)


def _check_additional_properties(validator: Any, rule: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, dict):
        patterns = schema.get("patternProperties", ())
        rest = {name: value for name, value in instance.items() if not any(_matches(p, name) for p in patterns)}
        check = Draft7Validator.VALIDATORS["additionalProperties"]
        yield from check(validator, rule, rest, {"properties": schema.get("properties", {})})


def _check_format(validator: Any, name: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """jsonschema checks most formats only with more packages, but a placeholder is none of them."""
    if isinstance(instance, str) and name in STAND_IN_BY_FORMAT:
        is_ours = not instance or re.search(r"^<|^\*|^k\d\d_|<[A-Z]", instance)
        if is_ours or not validator.format_checker.conforms(instance, name):
            yield ValidationError("the format does not hold")


def _check_pattern(_: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError("the pattern does not match")


def _matches(pattern: str, text: str) -> bool:
    try:
        return bool(_search(pattern)(text.encode(errors="replace").decode()))
    except TimeoutError:
        raise BadInputError("invalid-once-masked", "a pattern of the schema takes too long to match") from None


@lru_cache(maxsize=1000)
def _search(pattern: str) -> Any:
    """RE2 where it can, since a placeholder is just what sets a loose pattern backtracking."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options).search
    except re2.error:
        return partial(regex.compile(pattern).search, timeout=_SECONDS_TO_MATCH)


def _check_unique(_: Any, wanted: bool, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """In linear time, which jsonschema's own check is not."""
    if wanted and isinstance(instance, list) and len(distinct(instance)) < len(instance):
        yield ValidationError("items repeat")


def distinct(items: list[Event]) -> list[Event]:
    """Gives the items without repeats, in their order."""
    return list({json.dumps(item, sort_keys=True, default=str): item for item in items}.values())
