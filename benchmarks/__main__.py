"""The commands that repeat the measurements in the manual."""

from typing import Annotated

import polars as pl
import typer

from whyforget.cli import run
from whyforget.cli.options import AsJson, JudgeOption
from whyforget.cli.output import print_json, print_table, say
from whyforget.read.writing import write_file

LocomoFile = Annotated[str, typer.Argument(metavar="LOCOMO_FILE", help="Your copy of the LoCoMo data set.")]

app = typer.Typer(
    help="Repeat the measurements in the manual.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_shares(table: pl.DataFrame) -> None:
    percent = (pl.selectors.float() * 100).round(1).cast(pl.String) + "%"
    print_table(table.with_columns(percent))


@app.command()
def retention(file: LocomoFile, as_json: AsJson = False) -> None:
    """How many questions keep their evidence under each policy, beside retainkit."""
    from benchmarks import peer
    from benchmarks.retention import FITTED_ON, TOKENS, read_locomo, retention_table

    locomo = read_locomo(file)
    table = retention_table(locomo)
    beside = peer.peer_table(locomo.turns) if peer.is_available() else None
    notes = [FITTED_ON]
    if locomo.observations is None:
        notes.append("The file has no observations that answer a question, so only turns were measured.")
    if beside is None:
        notes.append(peer.MISSING)
    if as_json:
        scopes = list(locomo.turns.scopes)
        return print_json(scopes=scopes, retention=table, retainkit=beside, notes=notes)
    say("Questions with all their evidence kept, pooled over conversations", "bold")
    say("The cap is for each conversation, and nothing fades. Tokens are an estimate: characters ÷ 4.", "dim")
    asked = dict(table.select("memories", "questions").iter_rows())
    say(f"Questions: {', '.join(f'{number:,} on {kind}' for kind, number in asked.items())}.", "dim")
    _print_shares(table.drop("questions"))
    if beside is not None:
        say(f"retainkit's question-blind policies, on the same turns at {TOKENS:,} tokens", "bold")
        say('"Whole" is the rule above. "In part" is its own: one sentence stands for its turn.', "dim")
        _print_shares(beside.rename({"in_part": "in part"}))
    for note in notes:
        say(f"Note: {note}", "yellow")
    return None


@app.command()
def recall(
    file: LocomoFile,
    model: Annotated[str | None, typer.Option(help="Another embedding model for hybrid recall.")] = None,
    as_json: AsJson = False,
) -> None:
    """How often recall finds a question's evidence, against the salience weight and with fallback."""
    from benchmarks.recall import TOP, fallback_table, recall_curve
    from whyforget.recall.embedding import is_available
    from whyforget.recall.hybrid import DEFAULT_MODEL

    curve = recall_curve(file, model or (DEFAULT_MODEL if is_available() else None))
    fallback = fallback_table(file)
    if as_json:
        return print_json(top=TOP, recall=curve, fallback=fallback)
    say(f"Questions with all their evidence in the top {TOP}, by salience weight", "bold")
    if "hybrid" not in curve.columns:
        say("Hybrid recall was not run: install the extra whyforget[hybrid].", "yellow")
    _print_shares(curve.with_columns(pl.col("weight").cast(pl.String)))
    say("With a quarter kept: what falling back to the archive wins back, by BM25", "bold")
    return _print_shares(fallback)


@app.command()
def fit(
    file: LocomoFile,
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="Save weights fitted on it all.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Refit the informative policy, and judge it on each conversation left out of the fit."""
    from benchmarks import fitting

    table = fitting.cross_validate(file)
    if output is not None:
        write_file(output, fitting.weights_json(fitting.fit(file)).encode(), [file])
    if as_json:
        return print_json(left_out=table)
    say("Questions with all their evidence kept, in conversations left out of the fit", "bold")
    return _print_shares(table)


@app.command()
def speed(
    memories: Annotated[int, typer.Option(min=5000, help="The size of the invented store.")] = 1_000_000,
    policy: Annotated[
        list[str] | None, typer.Option(help="Whose growth to time; else every policy's.")
    ] = None,
    locomo: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also race retainkit on this file.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="The fastest of this many runs counts.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Time a sweep against its yardsticks, each pair in this one run."""
    from benchmarks.speed import measure_speed

    table = measure_speed(memories, policy, locomo, repeats)
    return print_json(speed=table) if as_json else print_table(table)


@app.command("one-user")
def one_user(
    memories: Annotated[int, typer.Option(min=5000, help="The size of the invented store.")] = 3_600_000,
    repeats: Annotated[int, typer.Option(min=1, help="The fastest of this many runs counts.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Time one user's plan out of a Parquet file against reading it whole."""
    from benchmarks.speed import measure_one_user

    table = measure_one_user(memories, repeats)
    return print_json(one_user=table) if as_json else print_table(table)


@app.command()
def cluster(
    memories: Annotated[
        int, typer.Option(min=5000, help="The size of the smaller invented store.")
    ] = 2_000_000,
    times: Annotated[int, typer.Option(min=2, help="How many times as large the other is.")] = 10,
    repeats: Annotated[int, typer.Option(min=1, help="Of the smaller, the fastest run counts.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Time a sweep on local workers against one process, and as the store grows."""
    from benchmarks.cluster import measure_cluster

    table = measure_cluster(memories, times, repeats)
    return print_json(cluster=table) if as_json else print_table(table)


@app.command()
def judge(
    file: Annotated[str | None, typer.Argument(metavar="PYRXSUM_FILE", help="Your copy of PyrXSum.")] = None,
    judge: JudgeOption = "words",
    pairs: Annotated[int, typer.Option(min=1, help="How many of PyrXSum's pairs to sample.")] = 400,
    as_json: AsJson = False,
) -> None:
    """How often a judge of claims agrees with model-labelled pairs and, given PyrXSum, with people."""
    from benchmarks.judging import against_people, by_kind, held_out, in_one_text
    from whyforget.claims.judge import judge_named

    chosen, labelled = judge_named(judge), held_out(file) if file else None
    kinds, people, seconds = by_kind(chosen), None, None
    if labelled is not None:
        joined, seconds = in_one_text(chosen, labelled)
        alone = against_people(chosen, labelled, pairs)
        people = pl.DataFrame([{"text": "one summary", **alone}, {"text": "many summaries", **joined}])
    if as_json:
        return print_json(kinds=kinds, people=people, seconds=seconds)
    say("Against model-labelled pairs", "bold")
    print_table(kinds)
    if people is not None:
        say("Against people's labels", "bold")
        _print_shares(people.rename(lambda name: name.replace("_", " ")))
        say(f"The claims about many summaries took {seconds:.1f} seconds of CPU.")
    return None


@app.command()
def ask(
    model: Annotated[str | None, typer.Option(help="Another embedding model.")] = None,
    as_json: AsJson = False,
) -> None:
    """How often ask finds the memory behind a complaint in other words, and how often sure is wrong."""
    from benchmarks.asking import ask_table
    from whyforget.recall.hybrid import DEFAULT_MODEL

    table = ask_table(model or DEFAULT_MODEL)
    if as_json:
        return print_json(ask=table)
    say("Model-labelled complaints, each set among 305 notes", "bold")
    return print_table(table.rename(lambda name: name.replace("_", " ")))


@app.command("import")
def import_speed(
    memories: Annotated[int, typer.Option(min=1, help="How many invented memories to import.")] = 100_000,
    as_json: AsJson = False,
) -> None:
    """Time an import into a temporary workspace, against plain sqlite3 inserts."""
    from benchmarks.workspace import time_import

    took = time_import(memories)
    ratio = took.workspace / took.plain
    if as_json:
        return print_json(memories=memories, seconds=took, ratio=ratio)
    return say(
        f"{memories:,} memories: workspace {took.workspace:.2f} s, sqlite3 {took.plain:.2f} s, {ratio:.1f}×"
    )


@app.command("workspace")
def workspace_growth(
    memories: Annotated[int, typer.Option(min=400, help="How many invented memories to import.")] = 100_000,
    nights: Annotated[int, typer.Option(min=2, max=3650, help="Each changes 1% of them.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Weigh a temporary workspace after nightly imports, against its first night."""
    from benchmarks.workspace import measure_growth

    growth = measure_growth(memories, nights)
    if as_json:
        return print_json(memories=memories, nights=nights, growth=growth)
    say(f"{memories:,} memories, {nights:,} nights of 1% change", "bold")
    return print_table(
        growth.with_columns(pl.selectors.float().round(2)).rename(lambda name: name.replace("_mb", " MB"))
    )


@app.command()
def dashboard(
    memories: Annotated[int, typer.Option(min=100, help="Invented memories, all of one user.")] = 100_000,
    rounds: Annotated[int, typer.Option(min=1, max=20, help="How often each slider is moved.")] = 11,
    as_json: AsJson = False,
) -> None:
    """Time the sliders in Chromium, against a bare range input and a bare Streamlit page."""
    from benchmarks.dashboard import time_dashboard

    pairs = time_dashboard(memories, rounds)
    if as_json:
        return print_json(memories=memories, pairs=pairs)
    say(f"The sliders, on one user with {memories:,} memories", "bold")
    say("A drag is timed from input to paint, a release until the rerun has finished.", "dim")
    return print_table(
        pairs.select(
            "work",
            "statistic",
            whyforget=pl.format("{} ms", pl.col("whyforget_ms").round().cast(pl.Int64)),
            bare=pl.format("{} ms", pl.col("bare_ms").round().cast(pl.Int64)),
            ratio=pl.format("{}×", pl.col("ratio").round(2)),
        )
    )


@app.command()
def watch(
    searches: Annotated[int, typer.Option(min=1, help="How many searches to time on each store.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Time a search through whyforget-watch, against the bare call."""
    from benchmarks.watching import time_watch

    table = time_watch(searches)
    if as_json:
        return print_json(watch=table)
    return print_table(table.with_columns(pl.selectors.float().round(2).cast(pl.String)))


@app.command()
def traffic(
    memories: Annotated[int, typer.Option(min=50, help="Invented memories, about 250 a user.")] = 5000,
    searches: Annotated[int, typer.Option(min=200, help="Invented searches, over 90 days.")] = 5000,
    seed: Annotated[int, typer.Option(min=0, help="Another seed invents other traffic.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Tune on four kinds of invented traffic, beside the classic rules, and time the backtest."""
    from benchmarks.traffic import CAP, backtest_costs, tuned_against_classics

    served, costs = tuned_against_classics(memories, searches, seed), backtest_costs(memories, searches, seed)
    if as_json:
        return print_json(served=served, costs=costs)
    say(f"Later searches served at a cap of {CAP} memories", "bold")
    _print_shares(served)
    say("The whole curve against a ranking for each day with searches", "bold")
    return print_table(costs.with_columns(pl.selectors.float().round(1).cast(pl.String) + "×"))


@app.command()
def holding(
    seed: Annotated[int, typer.Option(min=0, help="The first seed. The method was chosen below 200.")] = 200,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="For each kind of traffic and growth.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Choose a cap on growing stores, and see how it serves the next two weeks."""
    from benchmarks.holding import holding

    trials = holding(range(seed, seed + seeds))
    above = pl.col("above")
    found = trials.group_by("traffic", maintain_order=True).agg(
        pl.col("held", "served").mean(), close=(above <= 1 / 3).mean(), above=above.median(), most=above.max()
    )
    return print_json(kinds=found, trials=trials) if as_json else _print_shares(found)


@app.command()
def nightly(
    nights: Annotated[int, typer.Option(min=2, max=3650, help="Each has an import and a pass.")] = 365,
    memories: Annotated[int, typer.Option(min=1, help="The size of the store that ages.")] = 5000,
    large: Annotated[int, typer.Option(min=1, help="The size of the store for apply and log.")] = 200_000,
    repeats: Annotated[int, typer.Option(min=1, help="The cheapest of this many askings counts.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Ask on a workspace's last night against its first, and weigh apply and log."""
    from benchmarks.nightly import measure_asking, measure_recording

    recording = measure_recording(large)  # first, while this process is small
    asking = measure_asking(memories, nights, repeats)
    if as_json:
        return print_json(asking=asking, recording=recording)
    for title, table in (
        (f"Seconds of CPU after {nights:,} nights of {memories:,} memories, and after one", asking),
        (f"With {large:,} memories", recording),
    ):
        say(title, "bold")
        print_table(table.rename(lambda name: name.replace("_", " ")))
    return None


def main(arguments: list[str] | None = None) -> None:
    run(app, "python -m benchmarks", arguments)


if __name__ == "__main__":
    main()
