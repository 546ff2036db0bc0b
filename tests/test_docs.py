import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(
        "".join(
            re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
        ),
        {},
    )
    printed = capsys.readouterr().out
    assert " NG\n" in printed
    assert "('thank', " in printed
    assert "(2000, 5)" in printed
