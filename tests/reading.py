"""The dashboard with no browser, through Streamlit's `AppTest`: for wording, and for what a control does."""

import json
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from streamlit import config
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.proto.WidgetStates_pb2 import WidgetState
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

import whyforget_dashboard

APP = Path(whyforget_dashboard.__file__).with_name("app.py")
# The live controls register once, when imported, so every AppTest must look them up in one place.
_COMPONENTS = BidiComponentManager()
# As the server has them. Each would take a good part of every run.
config.set_option("runner.magicEnabled", False)
config.set_option("browser.gatherUsageStats", False)


def _dashboard_modules():
    return {name: module for name, module in sys.modules.items() if name.startswith("whyforget_dashboard.")}


def unimport_the_dashboard():
    """Live controls that were imported outside a run are registered nowhere."""
    for name in _dashboard_modules():
        del sys.modules[name]
        vars(whyforget_dashboard).pop(name.split(".")[1], None)


def restart(*, keep_stores=False):
    """Forget what a server would on stopping: the caches at the top of each module.

    The stores that it has read are in those of cachetools. Keeping them spares reading the samples again.
    """
    for module in _dashboard_modules().values():
        for held in vars(module).values():
            is_own = hasattr(held, "cache_clear") and held.__module__ == module.__name__
            if is_own and not (keep_stores and hasattr(held, "cache_key")):
                held.cache_clear()


class _Words(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.lines = []
        self.feed(html)

    def handle_data(self, data):
        if self.lasttag != "style" and data.strip():
            self.lines.append(data)


def _lines(node):
    match node.type:
        case "html":
            return _Words(node.proto.body).lines
        case "dataframe":
            return [" | ".join(map(str, row)) for row in (node.value.columns, *node.value.to_numpy())]
        case "bidi_component":
            frame = json.loads(node.proto.json or "{}").get("frame", {})
            return [frame[part] for part in ("headline", "detail") if part in frame]
    return [said for name in ("label", "body", "text", "code_text") if (said := _field(node, name))]


def _field(node, name):
    """Of an element or a block."""
    proto = getattr(node, "proto", None)
    return getattr(getattr(proto, node.type, proto), name, None)


class Page:
    """One tab. Every action runs the script, sees that it did not crash, and returns the page.

    A control is named by its key or its label. `app` is the AppTest, for anything else.
    """

    def __init__(self, address, user=None):
        self.app = AppTest.from_file(APP, default_timeout=120)
        self.app._bidi_component_manager = _COMPONENTS
        self.app.query_params.update(parse_qs(urlsplit(address).query))
        self.app.user = user or {}
        self._unfolded = set()
        self.go_to(urlsplit(address).path.strip("/"))

    def run(self, *states):
        """Run the script again, as any action does."""
        sent = self.app._tree.get_widget_states()
        sent.widgets.extend(states)
        sent.widgets.extend(WidgetState(id=id, bool_value=True) for id in self._unfolded)
        self.app._run(sent)
        assert not self.app.exception, "\n".join(
            [(crash := self.app.exception[0]).message, *crash.stack_trace]
        )
        return self

    @property
    def headline(self):
        """The sentence that the page opens with."""
        for node in self.app._tree:
            if node.type == "html" and "<h1" in node.proto.body:
                return _Words(node.proto.body[node.proto.body.index("<h1") :]).lines[0]
            if node.type == "bidi_component" and (lines := _lines(node)):
                return lines[0]
        raise AssertionError(f"no headline in:\n{self.text}")

    @property
    def text(self):
        """Sentences, labels and tables' rows, a line each. Not charts, nor the lists under live sliders."""
        return "\n".join(line for node in self.app._tree for line in _lines(node))

    def part(self, key):
        """The text of the container or element with this key; empty if there is none."""
        found = [node for node in self.app._tree if node.type != "root" and node.key == key]
        nodes = found[0] if found and hasattr(found[0], "children") else found
        return "\n".join(line for node in nodes for line in _lines(node))

    def chart(self, key):
        """Its traces and layout, as the JSON that is sent."""
        (found,) = (node for node in self.app.get("plotly_chart") if node.key == key)
        return found.proto.spec

    def live(self, key):
        """What a live control, such as "map" or "verdict", is sent."""
        (found,) = (node for node in self.app.get("bidi_component") if node.proto.id.endswith(f"-{key}"))
        return json.loads(found.proto.json)

    @property
    def errors(self):
        return [
            line for node in self.app.get("html") if "wf-error" in node.proto.body for line in _lines(node)
        ]

    @property
    def address(self):
        """To open again, as a refresh or a copied link would."""
        shown = self.app._registered_pages.get(self.app._finished_page_script_hash, {})
        return f"/{shown.get('url_pathname', '')}?{urlencode(self.app.query_params, doseq=True)}"

    @property
    def sent(self):
        """Every element as it goes to the browser, with tables' bytes and charts' JSON, and the address."""
        protos = [node.proto for node in self.app._tree if getattr(node, "proto", None) is not None]
        return b"\n".join([*(proto.SerializeToString() for proto in protos), self.address.encode()])

    def control(self, name, can="set_value"):
        controls = [node for node in self.app._tree if hasattr(type(node), can)]
        found = [node for node in controls if node.key == name]
        found = found or [node for node in controls if _field(node, "label") == name]
        assert found, f"no {name!r} among {[(node.key, _field(node, 'label')) for node in controls]}"
        return found[0]

    def offering(self, option):
        """The key of the control that has this option."""
        (found,) = (node for node in self.app._tree if option in vars(node).get("options", ()))
        return found.key

    def press(self, name):
        self.control(name, can="click").click()
        return self.run()

    def submit(self, button, **values):
        """Fill in a form's fields, by label, and press its button."""
        for name, value in values.items():
            self.control(name).set_value(value)
        return self.press(button)

    def set(self, name, value):
        """Type in a box, tick or untick, or move one of Streamlit's own sliders."""
        self.control(name).set_value(value)
        return self.run()

    def choose(self, name, text):
        """Pick the option that reads `text`, or else the first that holds it."""
        control = self.control(name, can="format_func")
        options = [option for option in control.options if text in option]
        assert options, f"no {text!r} among {control.options}"
        option = text if text in options else options[0]
        state = control._widget_state
        if control.type in ("selectbox", "radio"):
            state.string_value = option
        else:
            kept = state.string_array_value.data[:] if control.type == "multiselect" else []
            state.string_array_value.data[:] = [*kept, option]
        return self.run(state)

    def type(self, name, text):
        """In a select box that takes new options."""
        return self.run(WidgetState(id=self.control(name, can="format_func").id, string_value=text))

    def section(self, name):
        return self.choose("section", name)

    def go_to(self, path):
        """By the page's address, such as "choose"."""
        self.app._page_hash = calc_hash(path or "explore")
        return self.run()

    def unfold(self, *names):
        """Open popovers and expanders that are drawn only when open, and keep them so. With no name, all."""
        folded = [node for node in self.app._tree if hasattr(node, "children") and _field(node, "label")]
        folded = [node for node in folded if not names or {node.key, _field(node, "label")} & {*names}]
        assert len(folded) >= len(names), f"not all of {names} are on the page"
        ids = {_field(node, "id") for node in folded} - {"", None, *self._unfolded}
        self._unfolded |= ids
        return self.run() if ids else self

    def upload(self, label, *paths):
        """To the uploader whose label starts with `label`."""
        if not any(box.label.startswith(label) for box in self.app.file_uploader):
            self.press("Open a file")
        (box,) = (box for box in self.app.file_uploader if box.label.startswith(label))
        files = [(path.name, path.read_bytes(), "application/octet-stream") for path in paths]
        box.set_value(files if box.proto.multiple_files else files[0])
        return self.run()
