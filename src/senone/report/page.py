"""One self-contained HTML page about a model."""

from __future__ import annotations

from collections import Counter
from dataclasses import astuple
from pathlib import Path

import numpy as np

from senone.formats.files import PathLike, write_text
from senone.model import Model
from senone.phonology.polyphones import Coverage
from senone.recipes.coverage import mutual_coverage
from senone.report.wording import Wording

_QUESTIONS_SHOWN, _CONTEXTS_SHOWN = 15, 6


def write_report(model: Model, path: PathLike, title: str = "Model") -> None:
    import jinja2

    from senone.report.plots import plots

    folder, wording = Path(__file__).parent, Wording(model)
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(folder), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    facts, record = model.info(), model.training
    inventory = model.phones.inventory() if facts.pop("inventory", None) else {}
    questions, positions = _most_asked(model, wording)
    page = templates.get_template("page.html").render(
        title=title,
        facts={name.replace("_", " "): _shown(value) for name, value in facts.items()},
        plots=list(plots(model, wording)),
        questions=questions.most_common(_QUESTIONS_SHOWN),
        positions=positions.most_common(),
        inventory=[(sound, " ".join(names)) for sound, names in inventory.items()],
        mapping=[astuple(row) for row in (record.mapping if record else ())],
        coverage=[(row.width, *_percentages(row)) for row in (record.coverage if record else ())],
        shared=[
            (code, row.width, *_percentages(row))
            for code, rows in mutual_coverage(model).items()
            for row in rows[::2]
        ],
        example=" ".join(
            ["*"] * model.window.centre
            + [wording.values[0][-1]]
            + ["*"] * (model.window.width - model.window.centre - 1)
        ),
        tree=_tree(model, wording),
    )
    write_text(path, page)


def _percentages(row: Coverage) -> tuple[int, float, float]:
    return row.types, round(100 * row.type_share, 1), round(100 * row.token_share, 1)


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " ".join(value)
    return f"{value:,.0f}" if isinstance(value, int | float) else str(value)


def _most_asked(model: Model, wording: Wording) -> tuple[Counter[str], Counter[str]]:
    nodes = [node for node in range(len(model.state_map.nodes)) if wording.is_question(node)]
    columns = model.state_map.nodes[nodes, 0].tolist()
    return Counter(map(wording.subject, nodes)), Counter(wording.columns[at] for at in columns)


def _tree(model: Model, wording: Wording) -> dict[str, object]:
    state_map, record = model.state_map, model.training
    seen: list[list[str]] = [[] for _ in range(state_map.states)]
    if record and record.tying:
        order = np.argsort(-record.tying.counts, kind="stable")
        contexts = record.tying.contexts[order]
        for row, state in zip(contexts.tolist(), state_map(contexts).tolist(), strict=True):
            if len(seen[state]) < _CONTEXTS_SHOWN:
                seen[state].append(wording.context(row))
    return {
        "nodes": state_map.nodes.tolist(),
        "partitions": state_map.partitions.tolist(),
        "children": state_map.children.tolist(),
        "names": wording.names,
        "columns": wording.columns,
        "values": wording.values,
        "width": model.window.width,
        "centre": model.window.centre,
        "frames": record.occupancy.round().astype(int).tolist() if record else None,
        "seen": seen,
    }
