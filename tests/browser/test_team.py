"""Sign-in against a local OIDC provider. Everything listens on loopback."""

import json
import re
import time
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

import driving
from teams import team_file
from whyforget import Workspace

SECRET = "Mira is allergic to walnuts"
UNSERVED = "A file that was never served"
USERS = {
    "viewer": {"email": "vik@example.com", "email_verified": True},
    "changer": {"email": "Cho@Example.com", "email_verified": True},
    "stranger": {"email": "sam@example.com", "email_verified": True},
    "late": {},
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("team"), driving.free_port()
    for name, content in (("clinic", SECRET), ("unserved", UNSERVED)):
        memory = {"id": "m1", "content": content, "created_at": "2026-03-01"}
        (folder / f"{name}.jsonl").write_text(json.dumps(memory))
    users = [User(sub=name, claims=claims) for name, claims in USERS.items()]
    with run_server_in_thread(user_claims=users) as provider:
        team = team_file(
            folder,
            redirect_uri=f"http://127.0.0.1:{port}/oauth2callback",
            server_metadata_url=f"http://localhost:{provider.server_port}/.well-known/openid-configuration",
        )
        workspace = folder / "workspace.db"
        with driving.serving(
            folder / "clinic.jsonl",
            "--team",
            team,
            port=port,
            environment={"WHYFORGET_WORKSPACE": str(workspace)},
        ) as address:
            yield SimpleNamespace(
                provider=f"http://localhost:{provider.server_port}",
                address=address,
                folder=folder,
                team=team,
                workspace=workspace,
            )


@pytest.fixture
def tab(window):
    """Keeps all that the server sends over the socket, in `received`.

    Not from `new_tab`, since the provider's form links to a style sheet on the web, which the window refuses.
    """
    tab = driving.Tab(window.new_page())
    tab.received = bytearray()
    tab.page.on("websocket", lambda ws: ws.on("framereceived", lambda frame: tab.received.extend(frame)))
    yield tab
    tab.page.close()
    window.clear_cookies()


def at_the_provider(tab, site, path=""):
    expect(tab.open(site.address + path).answer).to_have_text("Sign in to whyforget")
    expect(tab.page.get_by_role("dialog")).to_have_count(0)
    tab.page.get_by_role("button", name="Sign in").click()
    tab.page.wait_for_url(f"{site.provider}/**")
    return tab


def pick(tab, user):
    tab.page.get_by_role("button", name=user, exact=True).click()
    expect(
        tab.page.get_by_role("button", name=re.compile("Account|View only|Sign out")).first
    ).to_be_visible()
    return tab


def sign_in(tab, user):
    expect(pick(tab, user).answer).not_to_be_empty()
    return tab.settle()


def refused(client, site, file="/media/any.toml"):
    answers = client.get(site.address + file), client.put(f"{site.address}/_stcore/upload_file/session/file")
    return ["Sign in to whyforget first." in each.text() for each in answers]


def test_nothing_is_sent_before_sign_in_or_to_someone_refused(tab, site):
    sign_in(at_the_provider(tab, site, "/store"), "stranger").follow(f"{site.address}/store")
    expect(tab.answer).to_have_text("You do not have access")
    assert b"You do not have access" in tab.received
    assert SECRET.encode() not in tab.received
    assert b"clinic" not in tab.received


def test_a_viewer_sees_only_the_store_and_downloads_until_taken_off_the_list(tab, site):
    sign_in(at_the_provider(tab, site), "viewer")
    assert SECRET.encode() in tab.received
    (policy := site.folder / "policy.toml").write_text("cap = 4321")
    paths = {"store": site.folder / "unserved.jsonl", "policy": policy, "set": f"name={policy}"}
    tab.follow(f"{site.address}/?{urlencode(paths)}")
    expect(tab.page.locator(".wf-error").filter(has_text="cannot be used")).to_have_count(3)
    assert UNSERVED.encode() not in tab.received
    assert "cap=4321" not in tab.page.url

    tab.follow(f"{site.address}/choose?section=Defend").press("Download…")
    with tab.page.expect_download() as download:
        tab.press("Download the policy")
    client, file = tab.close_panels().page.request, urlsplit(download.value.url).path
    assert client.get(site.address + file).ok
    assert refused(client, site, file) == [False, False]

    before = site.team.read_text()
    site.team.write_text(before.replace("Vik@", "val@"))
    try:
        expect(tab.answer).to_have_text("You do not have access")
    finally:
        site.team.write_text(before)
    tab.page.get_by_role("button", name="Sign out").click()
    tab.page.get_by_role("button", name="End session").click()
    expect(tab.answer).to_have_text("Sign in to whyforget")
    assert refused(client, site, file) == [True, True]


def test_a_sign_in_ends_in_an_open_tab_and_a_changer_signs_off_the_typed_cap_once(tab, site, cli):
    assert cli("import", "priya", "--name", "live", "--workspace", site.workspace).code == 0
    began = time.time()
    at_the_provider(tab, site)
    ends = time.time() + 3 + 2 * (time.time() - began)  # ample for the page to load again
    claims = USERS["viewer"] | {"iat": int(ends - 12 * 3600)}
    assert tab.page.request.put(f"{site.provider}/users/late", data=claims).ok
    expect(pick(tab, "late").answer).to_have_text("Sign in to whyforget")
    assert time.time() > ends - 1
    assert refused(tab.page.request, site) == [True, True]

    tab.page.get_by_role("button", name="Sign in").click()
    sign_in(tab, "changer").follow(f"{site.address}/choose?store=live&section=Defend")
    tab.part("current-cap").locator("input").fill("12")
    dialog = tab.press("Sign off…").page.get_by_role("dialog")
    expect(dialog).to_contain_text("A cap of 12 memories fails the exam.")
    tab.press("Sign off a cap of 12 memories")
    expect(dialog).to_contain_text("Give a reason")
    dialog.get_by_role("textbox").fill("Cost")
    dialog.get_by_role("button", name="Sign off a cap of 12 memories").dblclick()
    expect(tab.settle().page.get_by_text("Signed off a cap of 12 memories")).to_be_visible()
    expect(dialog).to_have_count(0)
    log = Workspace(site.workspace).log("live").filter(kind="sign-off")
    assert log.select("actor", "cap", "verdict", "reason").rows() == [
        ("cho@example.com", 12, "fails", "Cost")
    ]
