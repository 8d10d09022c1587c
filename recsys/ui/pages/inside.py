"""The Inside the model page: the network as toggled, and the tables that the wide side learned."""

from collections.abc import Callable, Collection

import streamlit as st

from features.sets import Side
from recsys.movies import inside
from recsys.movies.run import MovieRun
from recsys.movies.task import VISIT
from recsys.text import counted
from recsys.ui import charts, state
from recsys.ui.charts import SIDE_COLOURS
from recsys.ui.controls import SIDES
from recsys.ui.crosses import show_crosses
from recsys.ui.display import cell, errors_shown, plain
from recsys.ui.pages.inside_movies import show_rules, show_similar
from recsys.ui.sidebar import Model

WIRE, LONG_WIRE = '<div class="net-wire"></div>', '<div class="net-wire net-long"></div>'
BUS = '<div class="net-bus"></div>'
NARROWEST, WIDEST = 40, 80  # per cent of a side that a layer's box takes


def show(model: Model) -> None:
    st.title("Inside the model")
    st.caption(plain(f"What run {model.run.name!r} learned from {model.run.record.data.name}."))
    tabs = st.tabs(list(VIEWS), **state.in_address("view", next(iter(VIEWS)), VIEWS))
    for tab, view in zip(tabs, VIEWS.values(), strict=True):
        if tab.open:
            with tab, errors_shown():
                view(model)


def _network(model: Model) -> None:
    diagram = model.run.diagram(model.off)
    st.caption(
        "A user's history and one candidate movie go in at the top, and its scores come out. "
        "Switch sets off in the sidebar to see what is left."
    )
    sides = "".join(_side(diagram, side, model.chosen) for side in SIDES)
    score = _box("Score", "wide + deep; movies are ranked by it")
    if not model.run.has_stars:
        score = _box("Scores", "wide + deep, for the next visit and for the same sitting")
    elif VISIT in model.run.horizons:
        score = _box("Scores", "wide + deep, in three heads: next visit, same sitting and stars")
    st.html(
        f'<div class="net" role="group" aria-label="The network"><div class="net-sides">{sides}</div>'
        f'<div class="net-join">{BUS}{WIRE}{score}</div></div>'
    )
    _sparsity(model.run)


def _side(diagram: inside.Diagram, side: Side, chosen: Collection[str]) -> str:
    blocks, inputs = [block for block in diagram.blocks if block.side == side], diagram.inputs(side)
    sets = "".join(_box(block.label, _about(block, block.name in chosen), block.state) for block in blocks)
    look = "on" if inputs else "off"
    if trained := any(block.state != "absent" for block in blocks):
        role = f"{SIDES[side].verb} · {diagram.weights[side]:,} weights"
        steps = [_box("Weighted sum", counted(inputs, "input"), look)]
    else:
        role, steps = "not in this run", []
    if trained and side == "deep":
        steps = [_box("Joined", counted(inputs, "input"), look)]
        for width in diagram.layers:
            share = NARROWEST + (WIDEST - NARROWEST) * width / max(diagram.layers)
            steps.append(_box(counted(width, "ReLU unit"), "", look, f"width:{share:.0f}%"))
    return (
        f'<div class="net-side{"" if inputs else " net-idle"}" style="--tone:{SIDE_COLOURS[side]}">'
        f'<strong>{side.capitalize()}</strong><small>{role}</small><div class="net-sets">{sets}</div>'
        f"{BUS}{''.join(WIRE + step for step in steps)}{LONG_WIRE}</div>"
    )


def _about(block: inside.Block, chosen: bool) -> str:
    if block.state == "absent":
        return "needs retraining" if chosen else "not in this run"
    if block.state == "off":
        return "off: held at its mean"
    return counted(block.inputs, "input") + (" · learned lookup" if block.weights else "")


def _box(label: str, note: str, look: str = "on", style: str = "") -> str:
    return f'<div class="net-box net-{look}" style="{style}">{cell(label, note)}</div>'


def _sparsity(run: MovieRun) -> None:
    st.subheader("How sparse the wide side is")
    tables = run.sparsity()
    if tables.empty:
        st.caption("This run has no learned tables on its wide side.")
        return
    weights, kept = tables["weights"].sum(), tables["nonzero"].sum()
    st.caption(
        "FTRL's L1 penalty keeps a weight at exactly zero until the data insist. "
        f"Of {weights:,} table weights, {kept:,} are in use and {1 - kept / weights:.1%} are zero."
    )
    shares = tables[["label", "nonzero", "weights"]].itertuples(index=False)
    rows = [charts.share_row(*share) for share in shares]
    with st.container(width=640):
        charts.row_chart(rows, "Share of weights in use", (0, 1))


VIEWS: dict[str, Callable[[Model], None]] = {
    "Network": _network,
    "Rules": show_rules,
    "Crosses": lambda model: show_crosses(model.run),
    "Similar movies": show_similar,
}
