import pytest

from support.leakage_bench import Bench, made_up_coefficients, write_elmo_model


@pytest.fixture
def bench(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LEAKLINE_CACHE", str(tmp_path_factory.getbasetemp() / "leakage-cache"))
    monkeypatch.delenv("LEAKLINE_ELMO_DIR", raising=False)
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """A model of ELMO's kind that needs none of its files. Its sums over bits are linear."""
    coefficients = made_up_coefficients()
    coefficients[169:] = 0
    return str(write_elmo_model(tmp_path_factory.mktemp("fitted"), coefficients))
