"""The team file: how people sign in to the dashboard, and who may view and who may change."""

import ipaddress
import logging
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from whyforget.model.errors import InputError, choose_from
from whyforget.read.files import File

Role = Literal["view", "change"]

CALLBACK = "/oauth2callback"
SHORTEST_COOKIE_SECRET = 32
SIGN_IN_HOURS = 12
_ADDRESSES = ("redirect_uri", "server_metadata_url")
_SECRETS = ("client_secret", "cookie_secret")
_KEYS = {
    "sign_in": (
        *_ADDRESSES,
        "client_id",
        *_SECRETS,
        *(f"{secret}_env" for secret in _SECRETS),
        "trust_emails",
    ),
    "people": ("view", "change"),
}
_EMAIL = re.compile(r"[^\s@*,;<>]+@[^\s@*,;<>]+")


def is_loopback(host: str) -> bool:
    """No name but localhost counts: what a name resolves to can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def email_in(claims: Mapping[str, Any]) -> str | None:
    """The address in a provider's claims, as the lists and the ledger spell it."""
    email = claims.get("email")
    return _folded(email) if isinstance(email, str) and _EMAIL.fullmatch(email) else None


def is_verified(claims: Mapping[str, Any], *, if_unsaid: bool = False) -> bool:
    """Some providers leave the claim out, and some send it as text."""
    verified = claims.get("email_verified")
    return if_unsaid if verified is None else str(verified).lower() in ("true", "1")


def seconds_left(claims: Mapping[str, Any]) -> float:
    """Of a sign-in, counted from when the provider issued it."""
    return float(claims.get("iat", 0)) + SIGN_IN_HOURS * 3600 - time.time()


def _folded(email: str) -> str:
    # ASCII only: str.lower would take the Kelvin sign in a stranger's address for a k.
    return email.encode(errors="replace").lower().decode()


@dataclass(frozen=True)
class Team:
    sign_in: dict[str, str] = field(repr=False)
    """The settings of `st.login`, secrets included."""
    view: frozenset[str]
    change: frozenset[str]
    trust_emails: bool
    """Whether an address counts as verified when the provider does not say."""

    @property
    def address(self) -> str:
        """Where people open the dashboard."""
        return self.sign_in["redirect_uri"].removesuffix(CALLBACK)

    @property
    def hostname(self) -> str:
        return urlsplit(self.address).hostname or ""


def role_in(path: str | Path, claims: Mapping[str, Any]) -> Role | None:
    """The team file is read each time, so that taking someone off a list needs no restart."""
    if seconds_left(claims) <= 0:
        return None
    try:
        team = load_team(path)
    except InputError as error:
        logging.getLogger(__name__).error("Nobody is let in until the team file is mended. %s", error)
        return None
    email = email_in(claims) if is_verified(claims, if_unsaid=team.trust_emails) else None
    return "change" if email in team.change else "view" if email in team.view else None


def load_team(path: str | Path) -> Team:
    """No error repeats a value of `sign_in`, since a secret may have been put in the wrong place."""
    tables = File.read(path).toml()
    _refuse_unknown(tables, tuple(_KEYS), str(path))
    for name, keys in _KEYS.items():
        if not isinstance(tables.get(name), dict):
            raise InputError(str(path), f"[{name}] is missing", f"Add it, with {', '.join(keys[:5])}")
        _refuse_unknown(tables[name], keys, f"{path}, [{name}]")
    place = f"{path}, [people]"
    view, change = (_emails(tables["people"], key, place) for key in _KEYS["people"])
    if not view | change:
        raise InputError(place, "nobody is listed", 'Add someone, as in view = ["ana@example.com"]')
    place = f"{path}, [sign_in]"
    if not isinstance(trust := tables["sign_in"].get("trust_emails", False), bool):
        raise InputError(place, "trust_emails is not true or false", "Write it without quotes")
    return Team(_sign_in(tables["sign_in"], place), view, change, trust)


def _refuse_unknown(table: Mapping[str, Any], known: tuple[str, ...], place: str) -> None:
    for key in table:
        if key not in known:
            raise InputError(place, f"{key} is not a known key", choose_from(key, known))


def _emails(people: Mapping[str, Any], key: str, place: str) -> frozenset[str]:
    listed = people.get(key, [])
    mend = f'List whole addresses, as in {key} = ["ana@example.com"]'
    if not isinstance(listed, list):
        raise InputError(place, f"{key} is not a list", mend)
    for email in listed:
        if not (isinstance(email, str) and _EMAIL.fullmatch(email.strip())):
            raise InputError(place, f"{email!r} in {key} is not an email address", mend)
    return frozenset(_folded(email.strip()) for email in listed)


def _sign_in(table: Mapping[str, Any], place: str) -> dict[str, str]:
    settings = {key: _text(table, key, place) for key in (*_ADDRESSES, "client_id")}
    settings |= {key: _secret(table, key, place) for key in _SECRETS}
    for key in _ADDRESSES:
        if not _is_private_in_transit(settings[key]):
            mend = "Start it with https://; http:// is for localhost only"
            raise InputError(place, f"{key} is not a secure web address", mend)
    redirect = urlsplit(settings["redirect_uri"])
    if redirect.username or settings["redirect_uri"] != f"{redirect.scheme}://{redirect.netloc}{CALLBACK}":
        mend = f"Write it as https://whyforget.example.com{CALLBACK}"
        raise InputError(place, f"redirect_uri is not a host followed by {CALLBACK}", mend)
    if len(settings["cookie_secret"]) < SHORTEST_COOKIE_SECRET:
        problem = f"cookie_secret is shorter than {SHORTEST_COOKIE_SECRET} characters"
        raise InputError(place, problem, "Make one with: openssl rand -hex 32")
    return settings


def _text(table: Mapping[str, Any], key: str, place: str) -> str:
    value = table.get(key)
    if not (isinstance(value, str) and value.strip()):
        raise InputError(place, f"{key} is missing or is not text", f'Write it as {key} = "…"')
    return value.strip()


def _secret(table: Mapping[str, Any], key: str, place: str) -> str:
    indirect = f"{key}_env"
    if (key in table) == (indirect in table):
        mend = f"Give either {indirect}, the name of an environment variable, or {key} itself"
        raise InputError(place, f"{key} is {'given twice' if key in table else 'missing'}", mend)
    if key in table:
        return _text(table, key, place)
    if not (value := os.environ.get(_text(table, indirect, place), "").strip()):
        problem = f"the environment variable that {indirect} names is not set"
        raise InputError(place, problem, "Set it where the server is started")
    return value


def _is_private_in_transit(address: str) -> bool:
    try:
        parts = urlsplit(address)
        host, _ = parts.hostname, parts.port  # reading the port checks it
    except ValueError:
        return False
    return host is not None and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host)))
