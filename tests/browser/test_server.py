from urllib.parse import urlsplit

import psutil


def test_the_server_listens_on_one_loopback_address_only(server):
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    port = urlsplit(server).port
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN" and each.laddr.port == port} == {
        "127.0.0.1"
    }


def test_no_framing_page_may_steer_the_dashboard(window, server):
    assert window.request.get(f"{server}/_stcore/host-config").json()["allowedOrigins"] == []
