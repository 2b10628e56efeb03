"""The hub's real client, against a hub on loopback that fails when told to."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from builders import memory, store_of
from whyforget import InputError, Searcher, rank

library = pytest.importorskip("huggingface_hub")
constants = pytest.importorskip("huggingface_hub.constants")
MODEL, COMMIT = "some/model", "a" * 40
POOLING, BEST, OTHER = "1_Pooling/config.json", "onnx/model_quantized.onnx", "onnx/model.onnx"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.split("/", 5)[-1]
        self.server.asked.append(name)
        status, headers = self.server.faults.get(name, (200, {"X-Repo-Commit": COMMIT}))
        self.send_response(status)
        etag = hashlib.sha256(name.encode()).hexdigest()
        for header in (headers | {"ETag": etag, "Content-Length": "2"}).items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.faults, server.asked = {}, []
        # HF_ENDPOINT and HF_HUB_CACHE are read into these on import.
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's retries
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def is_downloaded():
    """This hub's files are no model, so one that has come whole is refused as such."""
    with pytest.raises(InputError, match=r"cannot be (down)?loaded") as refused:
        Searcher(rank(store_of(memory("a"))), model=MODEL)
    return refused.value.place == "`model`"


@pytest.mark.parametrize("was_cached", [False, True])
@pytest.mark.parametrize("name", [POOLING, BEST])
def test_a_model_is_not_used_until_a_file_that_failed_has_come(hub, name, was_cached):
    if was_cached:
        for other in {"tokenizer.json", POOLING, BEST, OTHER} - {name}:
            library.hf_hub_download(MODEL, other)
    hub.faults[name] = (503, {})
    assert [is_downloaded(), is_downloaded()] == [False, False]
    hub.faults.clear()
    assert is_downloaded()
    assert isinstance(library.try_to_load_from_cache(MODEL, name), str)


@pytest.mark.parametrize("headers", [{"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT}, {}])
def test_a_file_that_the_hub_or_a_mirror_lacks_is_asked_for_once(hub, headers):
    hub.faults = dict.fromkeys((POOLING, BEST), (404, headers))
    assert is_downloaded()
    assert OTHER in hub.asked
    hub.asked.clear()
    assert is_downloaded()
    assert not hub.asked
