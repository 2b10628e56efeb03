"""What tests of policies cannot arrange from outside."""

import polars as pl

from whyforget.policy import registry
from whyforget.recall.models import suggested_model


def install_policy(monkeypatch, scorer):
    """As if a package with this plug-in had been installed before the process started."""
    monkeypatch.setitem(registry._BUILT_IN, scorer.name, scorer)


def uninstall_policy(monkeypatch, name):
    """Only a built-in policy can fade a memory, so one stands in for a plug-in that is gone."""
    monkeypatch.delitem(registry._installed(), name)
    monkeypatch.delitem(registry._BUILT_IN, name)


def run_a_later_edition(monkeypatch, name):
    """As if a later release had changed this policy's rules."""
    monkeypatch.setattr(type(registry.SCORERS[name]), "edition", 99)


def is_offered_a_multilingual_model(*texts):
    """From outside, the offer shows only once a model has been downloaded."""
    return suggested_model(pl.Series(texts, dtype=pl.String)).multilingual
