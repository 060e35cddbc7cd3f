import pytest

from support.leakage_bench import Bench


@pytest.fixture
def bench(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LEAKLINE_CACHE", str(tmp_path_factory.getbasetemp() / "gates-cache"))
    return Bench(tmp_path)
