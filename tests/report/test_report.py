import html
import json
import re
import shutil
import subprocess
from dataclasses import replace

import senone
from senone.report import contexts_in, explain, write_report
from support import DEMO, unavailable

HOSTILE = "</script><img/src=x/onerror=document.title='run'>$\\x$"


def in_browser(page, script):
    """The page's title and the value of a script that runs once it has loaded."""
    if not shutil.which("chromium"):
        unavailable("Chromium is not installed")
    probe = page.with_name("probe.html")
    result = f"JSON.stringify([await ({script})(), document.title])"
    report = f"(async () => document.body.replaceChildren({result}))()"
    probe.write_text(page.read_text().replace("</body>", f"<script>{report}</script></body>"))
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--virtual-time-budget=3000",
        "--dump-dom",
    ]
    flags += ["--disable-background-networking", f"--user-data-dir={page.parent / 'profile'}"]
    done = subprocess.run(
        ["chromium", *flags, probe.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.DOTALL)[1]))


def test_an_explanation_agrees_with_the_states_contexts(cli, model, model_file):
    explanations = explain(model, ["P", "R", "EH"])
    assert [each.context for each in explanations] == [
        f"P [R] EH, state {k}, inside" for k in (1, 2, 3)
    ]
    for context, steps, state in explanations:
        assert context in dict(contexts_in(model, state))
        assert steps[0] == ("which phone?", "R")
    assert f"state {explanations[0].state}\n" in cli("explain", model_file, "P", "R", "EH")[1]
    assert (
        explanations[0].context in cli("explain", model_file, "--state", explanations[0].state)[1]
    )
    assert "no phone 'Q'" in cli("explain", model_file, "P", "Q", "#")[2]


def test_the_tree_folds_and_is_searched_in_a_browser(model, tmp_path):
    write_report(model, page := tmp_path / "report.html")
    assert not re.search(r"""(src|href)=["'](?!#|data:)""", page.read_text())
    script = """async () => {
        const count = (what) => document.querySelectorAll(what).length;
        const box = document.getElementById("search");
        const folded = count("#tree details");
        document.querySelectorAll("#tree summary")[5].click();
        await new Promise((done) => setTimeout(done, 50));
        const opened = count("#tree details, #tree .state"), found = [];
        for (box.value of ["P R EH", "p-r+eh", "QQ"]) {
            box.dispatchEvent(new Event("input"));
            const states = [...document.querySelectorAll(".state")];
            found.push(states.map((e) => +e.childNodes[1].data.match(/\\d+/)));
        }
        const message = document.getElementById("found").textContent;
        return [folded, opened, found, message, count("figure svg")];
    }"""
    (folded, opened, found, message, figures), _ = in_browser(page, script)
    positions = ("begin", "end", "inside", "alone")
    expected = {
        each.state for position in positions for each in explain(model, ["P", "R", "EH"], position)
    }
    assert opened == folded + 3
    assert set(found[0]) == set(found[1]) == expected
    assert (message, figures) == ("The model has no phone QQ", 4)


def test_phone_names_stay_text(lexicon, tmp_path):
    renamed = replace(lexicon, symbols=tuple(HOSTILE + s for s in lexicon.symbols))
    model = senone.train(senone.Corpus.load(DEMO / "test"), renamed, until="sgmm")
    write_report(model, page := tmp_path / "report.html", HOSTILE)
    script = """async () => {
        const box = Object.assign(document.getElementById("search"), {value: model.values[0][5]});
        box.dispatchEvent(new Event("input"));
        const texts = ["#tree", "figure:last-child svg"]
            .map((what) => document.querySelector(what).textContent);
        return [document.querySelectorAll("img").length, texts];
    }"""
    (images, texts), title = in_browser(page, script)
    assert (images, title) == (0, f"{HOSTILE} – senone")
    assert all(HOSTILE in text for text in texts)
