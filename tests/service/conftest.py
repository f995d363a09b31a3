import pytest

import dkt
from tests.service.serving import PAST


@pytest.fixture(scope="package")
def saved(tmp_path_factory):
    """The folder of a model that has learned from PAST."""
    dkt.fit(PAST, epochs=2, units=8, learning_rate=0.05).save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(params=["sqlite", "postgres"])
def log_url(request, tmp_path):
    return f"sqlite:///{tmp_path}/log.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
