"""A password that is pasted into the wrong place stays out of the error."""

import pytest

from maskwire.core.errors import SetupError
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.settings.loading import load_settings

LOGIN = '[kafka]\n"sasl.username" = "worker"\n'


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (LOGIN + '"sasl.password" = hunter2', "line 3"),
        (LOGIN + '"sasl.password" = "hunter2', "not valid TOML"),
        (LOGIN + '"sasl.pasword" = "hunter2"', "sasl.pasword"),
        (LOGIN + '"sasl.password=hunter2" = ""', "sasl.password"),
        (LOGIN + '"security.protocol" = "hunter2"', "security.protocol"),
        (LOGIN + f'"security.protocol" = "{"hunter2" * 100}"', "Invalid value"),
        (LOGIN + '"security.protocol" = "sasl_ssl"\n"sasl.mechanism" = "hunter2"', "SASL mechanism"),
        (LOGIN + '"sasl.jaas.config" = "Module required password=hunter2;"', "JAAS"),
        (LOGIN + '"security.protocol" = "ssl"\n"ssl.key.pem" = "hunter2"', "ssl.key.pem"),
        ('kafka = "sasl.password=hunter2"', "setting kafka"),
        ('secret = ["hunter2"]', "setting secret"),
    ],
    ids=range(11),
)
def test_a_malformed_setting_is_named_without_its_value(tmp_path, text, named):
    (tmp_path / "maskwire.toml").write_text(text)
    with pytest.raises(SetupError, match=named) as raised:
        Cluster(Clients.of(load_settings(tmp_path / "maskwire.toml")))
    assert "hunter2" not in str(raised.value)
