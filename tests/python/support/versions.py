"""Marks that narrow a test, which otherwise runs on every STOMP version."""

import pytest


def only(*versions):
    return pytest.mark.parametrize("version", versions)


since_1_1 = only("1.1", "1.2")
latest = only("1.2")
