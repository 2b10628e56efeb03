"""A grid of claims by rounds, for both loops. Like the waterfall, it is HTML so that it is drawn at once."""

from html import escape

from whyforget.compaction.loops import Drift
from whyforget.compaction.losses import lost_rounds
from whyforget.present.redactor import PLAIN, Redactor

MOST_CLAIMS = 60


def claim_grid(drift: Drift, redactor: Redactor = PLAIN) -> str:
    """A table, which the page's `wf-grid` styles lay out. Of a longer list, an even spread of the claims."""
    claims = lost_rounds(drift.naive).select(
        "content", "lost_in", again=lost_rounds(drift.rederived)["lost_in"]
    )
    rounds = len(drift.naive.claims)

    def marks(lost_in: int | None) -> str:
        held = rounds if lost_in is None else lost_in
        said = "never lost" if lost_in is None else f"lost in round {lost_in}"
        runs = f'<b style="--marks: {held}"></b><s style="--marks: {rounds - held}"></s>'
        return f'<td title="{said}" aria-label="{said}">{runs}</td>'

    numbers = "".join(f"<i>{number}</i>" for number in range(rounds))
    head = "".join(f'<th scope="col">{name}<br>{numbers}</th>' for name in ("Naive", "Re-derived"))
    rows = "".join(
        f'<tr><th scope="row" title="{escape(redactor.text(content))}">'
        f"{escape(redactor.text(content, 70))}</th>{marks(naive)}{marks(rederived)}</tr>"
        for content, naive, rederived in claims.gather_every(-(-claims.height // MOST_CLAIMS)).iter_rows()
    )
    return f'<table class="wf-grid"><thead><tr><td></td>{head}</tr></thead><tbody>{rows}</tbody></table>'
