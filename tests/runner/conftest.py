import pytest

from support.projects import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Runs happen inside it, with a cache of its own and without Renode."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEAKLINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("leakline.engines.renode.engine.find_renode", lambda: None)
    return Project(tmp_path)
