"""Results as files for other programs: the plan, and the gate as JUnit XML."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import orjson
import polars as pl

from whyforget.caps.gate import Check
from whyforget.caps.grading import passes_at, why_it_fails
from whyforget.caps.sweep import tolerated
from whyforget.health.holds import holds
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.policy import policy_toml
from whyforget.model.secrets import without_secrets
from whyforget.model.text import UNSEEN, cap_label, visible, visible_json
from whyforget.policy.file_cut import limit_at
from whyforget.policy.plan import Plan, to_demote
from whyforget.present.report import MOST_ROWS
from whyforget.read.writing import check_writable, new_file, new_folder, table_csv

DEMOTED = ("evicted", "faded")
ORDER = ("status", "scope", "rank")
PART_ROWS = 1_000_000


def why_demoted(plan: Plan) -> pl.Expr:
    """The reason for an evicted or faded memory. It quotes nothing from the store."""
    policy = plan.ranking.policy
    cap = pl.lit(cap_label(plan.cap, policy.unit))
    evicted = pl.format("Rank {} is past {}; a cap of {} would keep it.", "rank", cap, "needs_cap")
    if plan.ranking.cuts_a_file:
        evicted = pl.lit(f"It is cut by {limit_at(plan.ranking, plan.cap)}; move it up, or fit the file.")
    floor = pl.lit(f"{plan.ranking.fading.floor or 0:g}")
    # Rounding to the nearest could show a strength that is on the floor.
    strength = ((pl.col("strength") * 1000).round(6).floor() / 1000).round(3).cast(pl.Decimal(9, 3))
    faded = pl.format("Strength {} is under the floor of {}; no cap brings it back.", strength, floor)
    if plan.ranking.fading.floor is None:
        faded = pl.lit(f"{plan.ranking.fading.reason.capitalize()}; no cap brings it back.")
    status, superseded = pl.col("status"), pl.lit("The ledger records that another memory supersedes it.")
    return (
        pl.when(status == "evicted").then(evicted).when(status == "faded").then(faded).otherwise(superseded)
    )


def demotions(plan: Plan, exam: Exam | None) -> pl.DataFrame:
    """Evicted memories, then faded and superseded ones, by scope and rank. A pass spares the `held`."""
    cause = pl.when(pl.col("status").is_in(DEMOTED)).then(pl.lit("simulated")).otherwise(pl.lit("recorded"))
    columns = ("scope", "id", "status", "tier", "rank", "strength", "needs_cap")
    demoted = plan.memories.filter(to_demote(plan))
    more = {"cause": cause, "reason": why_demoted(plan), **plan.ranking.place}
    if not plan.ranking.cuts_a_file:  # an agent that cuts its own file holds nothing back
        held = holds(plan, exam)
        more["held"] = pl.col("row").replace_strict(
            held["row"], held["reason"], default=None, return_dtype=pl.String
        )
    return demoted.select(*columns, **more).sort(ORDER)


def strongest_forgotten(plan: Plan) -> pl.DataFrame:
    """The evicted and the faded memories that a report lists."""
    lost = plan.memories.select("row", "status", "strength").with_row_index()
    lost = lost.filter(pl.col("status").is_in(DEMOTED))
    lost = lost.sort("strength", "row", descending=[True, False], nulls_last=True)
    return plan.memories[lost.filter(pl.int_range(pl.len()).over("status") < MOST_ROWS)["index"]]


def _write_plan(file: BinaryIO, ending: str, plan: Plan, parts: Iterable[pl.DataFrame]) -> None:
    """It takes `demotions` in one part or more, so that a fleet's are never all in memory."""
    if ending == ".csv":
        for number, table in enumerate(parts):
            for name in {"scope", "id", "file"}.intersection(table.columns):
                odd = table[name].filter(table[name].str.contains(UNSEEN.pattern)).unique()
                table = table.with_columns(pl.col(name).replace({each: visible(each) for each in odd}))
            file.write(table_csv(table, header=not number))
    elif ending == ".json":
        file.write(visible_json(_about(plan))[:-1] + b',"demote":[')
        for number, table in enumerate(table for table in parts if table.height):
            file.write(b"," * bool(number) + visible_json(table.write_json().encode())[1:-1])
        file.write(b"]}\n")
    else:
        from pyarrow.parquet import ParquetWriter

        tables = (table.to_arrow() for table in parts)
        first = next(tables)
        schema = first.schema.with_metadata({"whyforget": _about(plan)})
        with ParquetWriter(file, schema, compression="zstd") as writer:
            for each in chain([first], tables):
                writer.write_table(each)


def _about(plan: Plan) -> bytes:
    """What stands beside the rows in JSON, and in Parquet's metadata under `whyforget`."""
    ranking = plan.ranking
    document = {
        "cause": "simulated",
        "store_fingerprint": ranking.store.fingerprint,
        "as_of": ranking.as_of,
        "policy": ranking.policy.name,
        "cap": plan.cap,
        "unit": ranking.policy.unit,
        "counts": plan.counts,
        "problems": plan.notices,
    }
    return orjson.dumps(document, option=orjson.OPT_UTC_Z)


# XML 1.0 has no way to write these, even escaped.
_NOT_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")


def junit_xml(result: Check) -> bytes:
    """A case for each question and one for the margin. The suite fails exactly when the gate does."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="whyforget")
    grading = result.grading
    is_tolerated = grading and (~result.failures["critical"]).sum() <= tolerated(grading, result.target)
    for question in (
        grading.questions.with_columns(passes=passes_at(result.cap)).to_dicts() if grading else ()
    ):
        group = ".".join(filter(None, ["exam", question["scope"]]))
        case = _add(suite, "testcase", classname=group, name=question["id"])
        if question["passes"]:
            continue
        because = f"At {cap_label(result.cap, result.unit)}, {why_it_fails(question, result.cap)}."
        if is_tolerated and not question["critical"]:
            _add(case, "skipped", message=f"Fails, but the target tolerates it. {because}")
        else:
            text = f"{without_secrets(question['text'] or '')}\n{because}"
            _add(case, "failure", text.strip(), message=because)
    for name, trial in (("backtest", result.by_log), ("file", result.by_file)):
        if trial is not None:
            case = _add(suite, "testcase", classname="gate", name=name)
            if not trial.passed:
                _add(case, "failure", trial.sentence, message=trial.sentence)
    margin = _add(suite, "testcase", classname="gate", name="margin")
    required = result.required_cap
    if not result.passed and (required is None or result.cap < required) and result.by_file is None:
        needed = "" if required is None else f" The gate asks for {cap_label(required, result.unit)}."
        _add(margin, "failure", result.sentence + needed, message=result.sentence)
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f".//{tag}"))))
    suite.set("errors", "0")
    ElementTree.indent(suites)
    xml: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {key: _legal(value) for key, value in attributes.items()})
    element.text = _legal(text)
    return element


def _legal(text: str) -> str:
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], visible(text))


_PARTS = "plan-*.parquet"


def _is_folder(path: str | Path) -> bool:
    return str(path).endswith(("/", os.sep)) or Path(path).is_dir()


def _ending(name: str | Path) -> str:
    if (ending := Path(name).suffix.lower()) not in (".toml", ".csv", ".json", ".parquet"):
        mend = "End it in .csv, .json or .parquet for the plan, / for Parquet parts, or .toml for the policy"
        raise InputError(str(name), "the name does not say what to write", mend)
    return ending


def check_export(path: str | Path, *sources: str) -> None:
    """Refuse, before a store is read, what `export_to` would."""
    if not _is_folder(path):
        _ending(path)
    check_writable(path, sources, _PARTS if _is_folder(path) else None)


Parts = Callable[[], Iterable[pl.DataFrame]]
"""Gives `demotions` in parts. It is not called when only the policy is written."""


def write_export(file: BinaryIO, name: str | Path, plan: Plan, parts: Parts) -> None:
    """The plan or the policy, as the name's ending says."""
    if (ending := _ending(name)) == ".toml":
        file.write(policy_toml(plan.ranking.policy).encode())
    else:
        _write_plan(file, ending, plan, parts())


def export_to(path: str | Path, plan: Plan, parts: Parts, sources: list[str]) -> None:
    """To a file, or as Parquet parts to a folder, but never over any of the `sources`."""
    if not _is_folder(path):
        _ending(path)
        with new_file(path, sources) as file:
            write_export(file, path, plan, parts)
        return
    with new_folder(path, _PARTS, sources) as folder:
        for number, part in enumerate(parts()):
            with (folder / f"plan-{number:05}.parquet").open("wb") as file:
                _write_plan(file, ".parquet", plan, [part])
