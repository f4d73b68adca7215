"""Settings from a TOML file, `MASKWIRE_*` variables and flags, later ones winning."""

import difflib
import logging
import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maskwire.core.errors import SetupError
from maskwire.settings.model import Settings
from maskwire.settings.toml import read_toml, validate

log = logging.getLogger(__name__)
PREFIX = "MASKWIRE_"
HOW_TO_MAKE_A_SECRET = 'export MASKWIRE_SECRET="$(openssl rand -hex 32)"'
SHORTEST_GOOD_SECRET = 16
# Kubernetes sets these for every service whose name starts with maskwire.
_SERVICE_VARIABLE = re.compile(r".*_(?:SERVICE_HOST|SERVICE_PORT\w*|PORT_\d+_[A-Z]+\w*)=.*|.*_PORT=[a-z]+://.*")
_NOT_SETTINGS = (f"{PREFIX}TEST_", f"{PREFIX}CONFIG")


def load_settings(config: Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """Reads and checks the settings. Raises SetupError, which names what is wrong.

    A flag's name may reach into a section, as in `unsure__threshold`. None means that it was not given.
    """
    if config is None and (named := os.environ.get(f"{PREFIX}CONFIG")):
        config = Path(named)
    values = _read_file(config) if config else {}
    for name, value in (*_variables().items(), *(flags or {}).items()):
        if value is not None:
            _assign(values, name, value)
    return validate(Settings, values)


def read_secret(settings: Settings) -> bytes | None:
    """Gives the secret, if there is one, without the line ending that an editor leaves. Raises SetupError."""
    if settings.secret and settings.secret_file:
        raise SetupError("both a secret and a secret file are set; use one")
    secret = settings.secret.get_secret_value().encode() if settings.secret else b""
    if settings.secret_file:
        try:
            secret = settings.secret_file.read_bytes()
        except OSError as error:
            raise SetupError(f"cannot read the secret file {settings.secret_file}: {error.strerror}") from None
    secret = secret.removeprefix(b"\xef\xbb\xbf").strip()
    if 0 < len(secret) < SHORTEST_GOOD_SECRET:
        log.warning("the secret is short enough to guess; make a better one: %s", HOW_TO_MAKE_A_SECRET)
    return secret or None


def lasting_secret(settings: Settings) -> bytes:
    """Gives the secret. Raises SetupError, which says how to make one, if there is none."""
    if (secret := read_secret(settings)) is None:
        raise SetupError(
            "keys and ids are pseudonymized, which needs a secret. Make one, keep it, and give the same to every "
            f"worker: {HOW_TO_MAKE_A_SECRET} (or --secret-file)"
        )
    return secret


def any_secret(settings: Settings) -> bytes:
    """Gives the secret, or else a random one for this run alone."""
    return read_secret(settings) or secrets.token_bytes(32)


def _read_file(config: Path) -> dict[str, Any]:
    """Lists and files of secrets are found from the folder of the file that names them."""
    values = read_toml(config)
    topics = values.get("topics")
    places: list[tuple[Any, str]] = [(values, "secret_file"), (values, "review_tokens_file")]
    for policy in (values, *(topics.values() if isinstance(topics, dict) else ())):
        if isinstance(policy, dict) and isinstance(detect := policy.get("detect"), dict):
            places.append((detect, "allow_file"))
            if isinstance(files := detect.get("deny_files"), dict):
                places += [(files, label) for label in files]
    for table, key in places:
        if isinstance(table.get(key), str):
            table[key] = config.parent / table[key]
    return values


def _variables() -> dict[str, str]:
    found = {}
    for variable, value in os.environ.items():
        if not variable.startswith(PREFIX) or variable.startswith(_NOT_SETTINGS):
            continue
        if _SERVICE_VARIABLE.fullmatch(f"{variable}={value}"):
            continue
        name = variable.removeprefix(PREFIX).lower()
        if name.partition("__")[0] in Settings.model_fields:
            found[name] = value
        elif close := difflib.get_close_matches(name, Settings.model_fields, n=1, cutoff=0.8):
            raise SetupError(f"unknown setting {variable}; did you mean {PREFIX}{close[0].upper()}?")
        else:
            log.warning("%s is no setting, and has no effect", variable)
    return found


def _assign(values: dict[str, Any], name: str, value: Any) -> None:
    *sections, key = name.split("__")
    if sections in (["kafka"], ["registry"]):
        key = key.replace("_", ".")
    elif sections == ["operators"]:
        key = key.upper()
    for section in sections:
        values = values.setdefault(section, {})
        if not isinstance(values, dict):
            raise SetupError(f"the setting {section} must be a table")
    values[key] = value
    if not sections and key in ("secret", "secret_file"):
        values.pop("secret_file" if key == "secret" else "secret", None)
