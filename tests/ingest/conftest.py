from functools import partial

import pytest

from tests.ingest.helpers import cleaned_text


@pytest.fixture
def load(tmp_path):
    return partial(cleaned_text, tmp_path)
