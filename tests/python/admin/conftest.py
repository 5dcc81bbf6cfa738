import pytest

from support.api import Api


@pytest.fixture
def version():
    return "1.2"


@pytest.fixture
def api(broker):
    return Api(broker)


@pytest.fixture
def configured(new_broker, tmp_path):
    """Starts a broker of its own from a TOML text, and gives its API."""

    def make(settings="", *options, **more):
        (tmp_path / "trunkline.toml").write_text(settings)
        return Api(new_broker("--config", tmp_path / "trunkline.toml", *options, **more))

    return make
