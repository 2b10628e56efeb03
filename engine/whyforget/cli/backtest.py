"""The commands that replay a search log."""

from typing import Annotated

import polars as pl
import typer

from whyforget.api.study import Study
from whyforget.cli.cluster import Clustered
from whyforget.cli.options import AsJson, Fallback, Shared, StoreName, with_shared
from whyforget.cli.output import print_json, print_table, progress_bar, say, say_notices
from whyforget.cli.stores import print_explanation
from whyforget.formats.saving import write_file
from whyforget.model.errors import InputError
from whyforget.model.settings import policy_toml
from whyforget.model.text import with_cap_units
from whyforget.model.times import day

app = typer.Typer()
_MOST_CAPS = 12


@app.command(epilog="Example: whyforget backtest support-fleet --cap 40")
@with_shared
def backtest(
    shared: Clustered,
    store: StoreName,
    target: Annotated[float, typer.Option(help="The share of searches to serve.")] = Study.target,
    why: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Explain that miss, as of its night.")
    ] = None,
    fallback: Fallback = None,
    as_json: AsJson = False,
) -> None:
    """Replay a search log, and show what the cap would have missed."""
    study = shared.spread_study(store, needs="log", target=target).with_recall(fallback=fallback)
    with progress_bar() as progress:
        found = study.backtest(progress)
    if why is not None and why > found.misses.height:
        raise InputError("--why", f"there is no miss {why}", f"There are {found.misses.height:,}")
    explained = None if why is None else found.why(why - 1)
    notices = (*study.store.notices, *found.notices)
    real = found.real_misses
    if as_json:
        names = ("searches", "served", "cap_for_target", "curve", "misses", "sentence")
        more = {"cap": study.cap, "estimated": found.traffic.is_estimated, "problems": notices}
        tallies = {
            "by_week": found.by_week(),
            "by_user": found.by_user(),
            "why": explained and vars(explained),
        }
        looks = {"looked": found.looked, "found_hidden": found.found_hidden, "note": found.fallback_note}
        recorded = {"cause": "recorded", "sentence": real.sentence} | vars(real)
        more |= {
            "cause": "simulated",
            "fallback": looks if found.fallback_note else None,
            "real_misses": recorded,
        }
        return print_json({name: getattr(found, name) for name in names} | more | tallies)
    if why is not None and explained is not None:
        say(f"Miss {why}, as it stood on the night before {day(found.misses['time'][why - 1])}:")
        return print_explanation(explained, "Cause: simulated. This policy would have done it.")
    say(found.sentence, "bold")
    say(found.detail)
    if found.fallback_note:
        say(found.fallback_note)
    say(f"{study.store.name} · policy {study.policy.name}", "dim")
    curve = found.curve.gather_every(-(-found.curve.height // _MOST_CAPS))
    print_table(with_cap_units(curve, study.policy.unit))
    if found.misses.height:
        print_table(found.by_week(), 15)
        if found.by_user().height > 1:
            print_table(found.by_user(), 5)
        say("The simulated misses; --why N explains one:", "bold")
        listed = found.misses.with_row_index("N", 1).with_columns(found.misses["time"].dt.date())
        print_table(with_cap_units(listed.drop("id"), study.policy.unit), 20)
    if real.misses.height:
        say(real.sentence, "bold")
        print_table(real.misses.with_columns(pl.col("time").dt.date()).drop("id").reverse(), 20)
    return say_notices(notices)


@app.command(epilog="Example: whyforget tune support-fleet --cap 40 -o policy.toml")
@with_shared
def tune(
    shared: Shared,
    store: StoreName,
    output: Annotated[str | None, typer.Option("--output", "-o", help="Write the policy file here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the policy and settings that serve a search log best."""
    shared.check_output(output, store)
    study = shared.study(store, needs="log")
    with progress_bar() as progress:
        found = study.tune(progress)
    if output is not None:
        write_file(output, policy_toml(found.policy).encode(), shared.files_read(store))
    notices = (*study.store.notices, *found.notices)
    if as_json:
        names = ("served", "baseline", "later_searches", "is_better", "same_service_cap", "sentence", "tried")
        more = {"cap": study.cap, "estimated": found.traffic.is_estimated, "problems": notices}
        policy = {"policy": found.policy.name, "settings": found.policy.model_dump(mode="json")}
        return print_json(policy | {name: getattr(found, name) for name in names} | more)
    say(found.sentence, "bold")
    say(found.detail)
    print_table(
        found.tried.unique(["policy", "yours"], keep="first", maintain_order=True)[
            "policy", "yours", "earlier", "later"
        ]
    )
    if output is not None:
        smaller = f", and --cap {found.same_service_cap} for the same service" * bool(found.same_service_cap)
        say(f"Wrote {output}, at {study.cap_label}. Use it with --policy {output}{smaller}.")
    elif found.is_better:
        say("Add -o policy.toml to save it.", "dim")
    return say_notices(notices)
