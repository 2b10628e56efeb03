"""What another user of the machine, who lacks the command's certificate, gets from a local cluster."""

import httpx
import pytest
from distributed import Client, Security


def test_no_part_of_it_admits_a_client_without_its_certificate(address):
    with Client(address, set_as_default=False) as client:
        assert client.submit(abs, -1).result() == 1
        found = client.scheduler_info()
    worker, about = next(iter(found["workers"].items()))
    assert all(each.startswith("tls://127.0.0.1:") for each in (address, worker, about["nanny"]))

    stranger = Security.temporary()
    stranger.tls_ca_file = (
        Security().tls_ca_file
    )  # it trusts the scheduler, so any refusal is the scheduler's
    for place, security in ((address, stranger), (address.replace("tls", "tcp"), None)):
        with pytest.raises(OSError):  # noqa: PT011
            Client(place, security=security, timeout=1, set_as_default=False)

    for part, page in ((found, "json/identity.json"), (about, "health")):
        page = f"http://127.0.0.1:{part['services']['dashboard']}/{page}"
        assert httpx.get(page, trust_env=False).status_code == 404
