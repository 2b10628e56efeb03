"""Traces and recall logs serve as the log."""

import csv
import json

import pytest

from live_sql import LangGraphSqlite
from whyforget import InputError, Study

AT, NANOS = "2026-03-01T10:00:00Z", "1772359200000000000"
TEA, SESAME = "Likes green tea.", "Is allergic to sesame."
MEMORIES = [("ana", "m1", TEA), ("ana", "m2", SESAME), ("bob", "m1", TEA), ("bob", "m3", "Has a cat.")]


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def typed(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [typed(each) for each in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": k, "value": typed(v)} for k, v in value.items()]}}
    return {"stringValue": value}


def otlp(id, attributes, parent=""):
    span = {"traceId": "t", "spanId": id, "parentSpanId": parent, "startTimeUnixNano": NANOS}
    span["attributes"] = typed(attributes)["kvlistValue"]["values"]
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def retriever(*texts):
    hits = {f"retrieval.documents.{n}.document.content": text for n, text in enumerate(texts)}
    return {"openinference.span.kind": "RETRIEVER", "input.value": "Drink?"} | hits


ROOT = otlp("root", {"user.id": "bob"})
GENAI = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "Drink?"}
MEMORY = {"gen_ai.operation.name": "search_memory", "gen_ai.memory.query.text": "Drink?"}
PHOENIX = {
    "context.span_id": "s",
    "span_kind": "RETRIEVER",
    "start_time": 1772359200000,
    "attributes.user": {"id": "bob"},
    "attributes.input.value": "Drink?",
    "attributes.retrieval.documents": [{"document.id": "chunk-7", "document.content": TEA}],
}
OBSERVATION = {"id": "o", "traceId": "t", "type": "RETRIEVER", "startTime": AT, "input": {"query": "Drink?"}}
OBSERVATION["output"] = {"results": [{"memory": TEA}]}
BLOB = {"id": "o", "trace_id": "t", "type": "RETRIEVER", "start_time": "2026-03-01 10:00:00.000000"}
BLOB |= {"input": '{"args": ["Drink?"], "kwargs": {}}', "output": json.dumps([TEA])}
LOGS = {
    "openinference": lines(otlp("s", retriever(TEA), "root"), ROOT),
    "user on a sibling": lines(otlp("s", retriever(TEA)), ROOT),
    "exported twice": lines(ROOT, *[otlp("s", retriever(TEA), "root")] * 2),
    "wrapped retriever": lines(
        ROOT, otlp("s", retriever(TEA), "root"), otlp("in", retriever("Has a cat."), "s")
    ),
    "genai": lines(ROOT, otlp("s", GENAI | {"gen_ai.retrieval.documents": '[{"id": "m1"}]'}, "root")),
    "genai memory": lines(ROOT, otlp("s", MEMORY | {"gen_ai.memory.records": [{"content": TEA}]}, "root")),
    "phoenix": json.dumps([PHOENIX]),
    "langfuse table": json.dumps([OBSERVATION | {"userId": "bob"}]),
    "langfuse trace": json.dumps({"id": "t", "userId": "bob", "observations": [OBSERVATION]}, indent=2),
    "langfuse blob": lines(BLOB | {"user_id": "bob"}),
    "langfuse older blob": lines({"id": "t", "user_id": "bob", "bookmarked": False}, BLOB),
}


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "store.jsonl"
    rows = ({"scope": s, "id": id, "content": text, "created_at": "2026-01-01"} for s, id, text in MEMORIES)
    path.write_text(lines(*rows))
    return path


def opened(store, text):
    (log := store.parent / "trace.log").write_text(text)
    return Study.open(str(store), log=str(log))


def hits(study):
    return study.store.searches.select("scope", "id", "question").rows()


@pytest.mark.parametrize("name", LOGS)
def test_each_export_gives_the_same_search(store, name):
    study = opened(store, LOGS[name])
    assert hits(study) == [("bob", "m1", "Drink?")]
    assert f"{study.store.searches['at'][0]:%F %R}" == "2026-03-01 10:00"


def test_phoenix_as_a_table(store):
    with (log := store.parent / "spans.csv").open("w", newline="") as file:
        csv.writer(file).writerows([PHOENIX, (PHOENIX | {"start_time": AT}).values()])
    assert hits(Study.open(str(store), log=str(log))) == [("bob", "m1", "Drink?")]


def test_what_the_sdk_prints(store):
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    export = pytest.importorskip("opentelemetry.sdk.trace.export")
    with (log := store.parent / "spans.json").open("w") as file:
        provider = sdk.TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter(out=file)))
        tracer = provider.get_tracer("agent")
        with tracer.start_as_current_span("turn", attributes={"user.id": "bob"}):
            tracer.start_span("search", attributes=retriever(TEA)).end()
    assert hits(Study.open(str(store), log=str(log))) == [("bob", "m1", "Drink?")]


def test_a_text_of_several_users_is_not_guessed_and_keeps_its_rank(store):
    study = opened(store, lines(otlp("a", retriever(TEA, SESAME)), otlp("b", retriever(SESAME))))
    assert hits(study) == [("ana", "m2", "Drink?")]
    (notice,) = (each for each in study.store.notices if each.kind == "unmatched-uses")
    assert "1 of 2" in notice.message
    assert TEA not in notice.message


def test_another_users_text_is_no_match(store):
    with pytest.raises(InputError, match="no row matches"):
        opened(store, lines(ROOT, otlp("s", retriever(SESAME), "root")))


def test_a_trace_without_retrievals_says_so(store):
    with pytest.raises(InputError, match="no retrieval"):
        opened(store, lines(ROOT))


def test_the_best_recall_is_every_memory_on_its_lines(tmp_path):
    (notes := tmp_path / "MEMORY.md").write_text("- Likes tea\n- Has a cat\n  called Fig\n- Rows\n- Sings\n")
    event = {"type": "memory.recall.recorded", "timestamp": AT, "query": "pets"}
    weak, best = ({"path": "MEMORY.md", "startLine": n, "endLine": n + 1, "score": n} for n in (1, 3))
    skipped = event | {"type": "memory.recall.skipped", "results": [best]}
    study = opened(notes, lines({"type": "memory.dream.completed"}, event | {"results": [weak]}, skipped))
    found = study.store.searches.join(study.store.records, "id", maintain_order="left")
    assert found["content"].to_list() == ["Has a cat\ncalled Fig", "Rows"]
    assert found["search"].n_unique() == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openinference", "langfuse blob"])
def test_a_pass_goes_by_a_trace_and_erasure_names_it_and_leaves_it_whole(cli, tmp_path, name):
    live = LangGraphSqlite(tmp_path / "store.db", [])
    live.put([("bob", "tea", TEA), ("bob", "cat", "Has a cat."), ("ana", "tea", TEA)])
    (log := tmp_path / "trace.jsonl").write_text(LOGS[name])
    done = cli(
        "sync", live.name, "--name", "bot", "--log", log, "--policy", "lfu", "--cap", 1, "--yes", "--json"
    )
    assert done.json["hidden"] == [{"scope": "bob", "id": "cat"}]
    assert "A trace does not show" in cli("status", "bot").out
    before = log.read_text()
    erased = cli("erase", "bot", "--scope", "bob", "--all", "--reason", "Asked", "--yes", "--json").json
    assert str(log) in [each["place"] for each in erased["remains"]]
    assert log.read_text() == before


def test_a_broken_trace_on_one_line_names_the_fault(store):
    with pytest.raises(InputError) as refused:
        opened(store, json.dumps(ROOT)[:-1] + ",}")
    assert refused.value.place.endswith("line 1")
