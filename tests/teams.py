"""A team file for tests."""

import tomli_w

COOKIE_SECRET = "a-cookie-secret-of-32-characters"
CLIENT_SECRET = "a-client-secret"


def team_file(folder, people=None, **sign_in):
    """A setting given as None is left out."""
    settings = {
        "redirect_uri": "https://whyforget.example.com/oauth2callback",
        "server_metadata_url": "https://login.example.com/.well-known/openid-configuration",
        "client_id": "whyforget",
        "client_secret": CLIENT_SECRET,
        "cookie_secret": COOKIE_SECRET,
    } | sign_in
    tables = {
        "sign_in": {key: value for key, value in settings.items() if value is not None},
        "people": {"view": ["Vik@example.com"], "change": ["cho@example.com"]} if people is None else people,
    }
    (folder / "team.toml").write_text(tomli_w.dumps(tables))
    return folder / "team.toml"
