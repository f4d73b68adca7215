"""The codec that a policy's `format` names."""

from collections.abc import Mapping

from maskwire.codecs.protocol import Codec, JsonCodec, TextCodec
from maskwire.support.extras import needs_extra


def codec_for(plain_format: str, registry: Mapping[str, str], topic: str) -> Codec:
    """Gives the codec for `json` or `text` values, which also reads framed ones if there are `registry` settings.

    Raises SetupError if those settings are wrong, or the `registry` extra is not installed.
    """
    plain = TextCodec() if plain_format == "text" else JsonCodec()
    if not registry:
        return plain
    with needs_extra("registry", "a Schema Registry"):
        from maskwire.codecs.registry import RegistryCodec

        return RegistryCodec(registry, topic, plain)
