import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import senone
from senone._kernels import isa as instruction_sets
from senone.cli import main
from support import DEMO, unavailable

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(params=instruction_sets.available())
def isa(request):
    """Runs the test on each instruction set of this machine."""
    usual = instruction_sets.current()
    instruction_sets.select(request.param)
    yield request.param
    instruction_sets.select(usual)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("SENONE_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "corpora").is_dir():
        unavailable("the corpora are not here; set SENONE_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def kaldi():
    """Runs a shell command with Kaldi's programs on the path, and returns the finished process."""
    path = os.pathsep.join(filter(None, [os.environ.get("KALDI_BIN"), os.environ["PATH"]]))
    if not shutil.which("gmm-info", path=path):
        unavailable("Kaldi is not installed; set KALDI_BIN to the folder of its programs")

    def run(command, cwd=None, check=True):
        # The libraries that a sanitizer preloads do not suit Kaldi's programs.
        env = os.environ | {"PATH": path, "LC_ALL": "C", "LD_PRELOAD": ""}
        shell = ["bash", "-e", "-o", "pipefail", "-c", command]
        done = subprocess.run(
            shell, cwd=cwd, env=env, capture_output=True, text=True, errors="replace"
        )
        assert not check or done.returncode == 0, done.stderr[-3000:]
        return done

    run.path = path
    return run


@pytest.fixture(scope="session")
def lexicon():
    return senone.Lexicon.load(DEMO / "lexicon.txt")


@pytest.fixture(scope="session")
def language_model():
    return senone.LanguageModel.load(DEMO / "lm.arpa")


@pytest.fixture(scope="session")
def model(lexicon):
    """Triphones trained on the demo's speech."""
    return senone.train(senone.Corpus.load(DEMO / "train"), lexicon, until="tri")


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "demo.senone"
    model.save(path)
    return path


@pytest.fixture
def cli(capsys):
    """Runs the command in this process: its exit status, standard output and standard error."""

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
