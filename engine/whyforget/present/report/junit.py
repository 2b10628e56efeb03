"""The gate's result as JUnit XML, which CI systems display."""

import re
from xml.etree import ElementTree

from whyforget.exam.grading import passes_at, why_it_fails
from whyforget.model.secrets import without_secrets
from whyforget.model.text import cap_label, visible
from whyforget.traffic.gate import Check

# XML 1.0 has no way to write these, even escaped.
_NOT_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")


def junit_xml(result: Check) -> bytes:
    """A case for each question and one for the margin. The suite fails exactly when the gate does."""
    suite = ElementTree.Element("testsuite", name="whyforget")
    graded = (
        result.grading.questions.with_columns(passes=passes_at(result.cap)).to_dicts()
        if result.grading
        else []
    )
    for question in graded:
        group = ".".join(filter(None, ["exam", question["scope"]]))
        case = _add(suite, "testcase", classname=group, name=question["id"])
        if question["passes"]:
            continue
        because = f"At {cap_label(result.cap, result.unit)}, {why_it_fails(question, result.cap)}."
        if question["critical"] or not result.target_met:
            _add(
                case,
                "failure",
                f"{without_secrets(question['text'] or '')}\n{because}".strip(),
                message=because,
            )
        else:
            _add(case, "skipped", message=f"Fails, but the target tolerates it. {because}")
    if result.by_log is not None:
        case = _add(suite, "testcase", classname="gate", name="backtest")
        if not result.by_log.passed:
            _add(case, "failure", result.by_log.sentence, message=result.by_log.sentence)
    margin = _add(suite, "testcase", classname="gate", name="margin")
    if not result.passed and (result.required_cap is None or result.cap < result.required_cap):
        required = result.required_cap
        needed = "" if required is None else f" The gate asks for {cap_label(required, result.unit)}."
        _add(margin, "failure", result.sentence + needed, message=result.sentence)
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f".//{tag}"))))
    suite.set("errors", "0")
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    ElementTree.indent(suites)
    xml: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {key: _legal(value) for key, value in attributes.items()})
    element.text = _legal(text)
    return element


def _legal(text: str) -> str:
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], visible(text))
