"""The codec that a policy's `format` names."""

from maskwire.codecs.protocol import Codec, JsonCodec, TextCodec
from maskwire.extras import needs_extra
from maskwire.settings.model import Settings
from maskwire.settings.policy import Policy


def codec_for(policy: Policy, settings: Settings) -> Codec:
    plain = TextCodec() if policy.format == "text" else JsonCodec()
    if not settings.registry:
        return plain
    with needs_extra("registry", "a Schema Registry"):
        from maskwire.codecs.registry import RegistryCodec

        return RegistryCodec(settings.registry, plain)
