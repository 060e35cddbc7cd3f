"""Lets `pytest --leakline` collect scenarios. Pytest loads this file always, so it stays light."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("leakline")
    group.addoption("--leakline", action="store_true", help="Collect leakline scenarios as tests.")
    group.addoption(
        "--leakline-profile",
        choices=("quick", "pr", "nightly"),
        default="pr",
        help="Skip the scenarios of heavier profiles. Default: pr.",
    )
    group.addoption("--leakline-strict", action="store_true", help="Fail a gate that skips a part.")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("leakline"):
        from leakline.runner.pytest_items import ScenarioCollection

        config.pluginmanager.register(ScenarioCollection(config), "leakline-scenarios")
