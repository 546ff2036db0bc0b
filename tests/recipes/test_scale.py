import os
import shutil
import signal
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import senone
from senone.features import Mfcc
from senone.features.store import FRAMES, STORE, Room
from senone.model import file
from senone.progress import Progress
from senone.recipes import checkpoint, training_set
from senone.recipes.sizes import size_for
from support import DEMO, small_corpus, spoken

CORPUS = senone.Corpus.load(DEMO / "train")


@pytest.fixture
def speakers(monkeypatch):
    """Five speakers, in several shards."""
    monkeypatch.setattr(training_set, "SHARD_FRAMES", 9000)
    return senone.Corpus(
        tuple(replace(u, speaker=str(n % 5)) for n, u in enumerate(CORPUS.utterances[::2]))
    )


def digest(model):
    return file.fingerprint((model,))


class Notes(Progress):
    def __init__(self):
        self.said = ""

    def note(self, text):
        self.said += text


@pytest.mark.parametrize(
    "options",
    [{"until": "sgmm"}, {"emissions": "discrete", "tying": "senones", "vtln": True}],
    ids=str,
)
def test_training_stopped_at_any_step_ends_with_the_same_model(
    speakers, lexicon, tmp_path, monkeypatch, options
):
    whole, save, saved = senone.train(speakers, lexicon, **options), file.save, []

    def fill_the_disk(value, path):
        saved.append(path)
        if len(saved) % 14 == 0:
            raise OSError(28, "No space left on device")
        save(value, path)

    monkeypatch.setattr(checkpoint, "SOONEST", 0)
    monkeypatch.setattr(file, "save", fill_the_disk)
    notes = Notes()
    while not (tmp_path / "model").exists():
        with suppress(OSError):
            senone.train(speakers, lexicon, output=tmp_path / "model", progress=notes, **options)
    assert notes.said.count("Resuming") >= 4
    assert digest(senone.load(tmp_path / "model")) == digest(whole)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_sigkill_then_resuming_gives_the_same_bytes(model_file, tmp_path):
    start = "import senone.recipes.checkpoint as c, senone.cli as cli; c.SOONEST = 0; cli.main()"
    command = [
        sys.executable,
        "-c",
        start,
        "train",
        DEMO / "train",
        DEMO / "lexicon.txt",
        "--until",
        "tri",
        "-o",
        tmp_path / "m",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "First triphones" in line)
        run.kill()
    other = subprocess.run(
        [*command[:-1], tmp_path / "m", "--seed", "0"], capture_output=True, text=True
    )
    assert "Resuming" in other.stderr
    assert (tmp_path / "m").read_bytes() == model_file.read_bytes()


def test_a_checkpoint_of_other_training_is_not_used(lexicon, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "discard", lambda _: None)
    monkeypatch.setattr(checkpoint, "SOONEST", 0)
    name = small_corpus(tmp_path / "corpus")[0]

    def resumes(**options):
        corpus, notes = senone.Corpus.load(tmp_path / "corpus"), Notes()
        senone.train(
            corpus, lexicon, until="mono", output=tmp_path / "m", progress=notes, **options
        )
        return "Resuming" in notes.said

    assert [resumes(), resumes(), resumes(seed=1)] == [False, True, False]
    (tmp_path / f"corpus/{name}.lab").write_text("please")
    assert not resumes(seed=1)


@pytest.mark.parametrize("options", [{"until": "sgmm"}, {"emissions": "discrete", "vtln": True}])
def test_past_the_budgets_of_memory_the_model_is_the_same(speakers, lexicon, monkeypatch, options):
    in_memory = senone.train(speakers, lexicon, **options)
    monkeypatch.setattr(STORE.budget, "left", -(2**40))
    monkeypatch.setattr(FRAMES, "left", -(2**40))
    monkeypatch.setattr(training_set, "_ROOMY_SHARDS", 0)
    assert digest(senone.train(speakers, lexicon, **options)) == digest(in_memory)


def test_past_the_budget_only_an_idle_room_loses_its_memory(monkeypatch):
    monkeypatch.setattr(FRAMES, "left", -(2**40))
    monkeypatch.setattr(Room, "_lenders", weakref.WeakSet())
    idle, busy, new = Room(), Room(), Room()
    with idle.in_use():
        first, idle.holds = idle.floats(100, 0), "idle"
    with busy.in_use():
        second, busy.holds = busy.floats(90, 0), "busy"
        with new.in_use():
            third = new.floats(90, 0)
    assert (np.shares_memory(first, second), np.shares_memory(second, third)) == (True, False)
    assert (idle.holds, busy.holds) == ("", "busy")


def test_the_cache_goes_by_content(model, tmp_path, monkeypatch):
    monkeypatch.setenv("SENONE_CACHE", str(tmp_path / "cache"))
    samples, rate, text = spoken()
    (tmp_path / "corpus").mkdir()
    soundfile.write(path := tmp_path / "corpus/a.wav", np.append(samples, np.zeros(rate)), rate)
    path.with_suffix(".lab").write_text(text)
    made, of_blocks = [], Mfcc.of_blocks
    monkeypatch.setattr(Mfcc, "of_blocks", lambda *given: made.append(1) or of_blocks(*given))

    def start():
        ((_, alignment),) = senone.align_corpus(
            senone.Aligner(model), senone.Corpus.load(path.parent)
        )
        return alignment.words[3].start

    first = start()
    assert (start(), len(made)) == (first, 1)
    (kept,) = (tmp_path / "cache/features").iterdir()
    kept.write_bytes(bytes(64) + kept.read_bytes()[64:])
    assert (start(), len(made)) == (first, 2)
    facts = path.stat()
    soundfile.write(path, np.append(np.zeros(rate), samples), rate)
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert start() == pytest.approx(first + 1, abs=0.01)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    "work",
    [
        "each(lambda _: best_split(np.ones((24, 9000)), Criterion.entropy(9000)), [0, 1], jobs)",
        "agglomerate(np.random.rand(9000, 4000), jobs=jobs)",
        "each(lambda _: viterbi(loops, TableScorer(np.zeros((10**7, 1), 'f'))), [0, 1], jobs)",
    ],
    ids=["split", "merge", "search"],
)
def test_ctrl_c_stops_a_kernel_that_would_run_for_minutes(work, jobs):
    program = f"""import numpy as np
from senone.emissions import TableScorer
from senone.hmm import Graph
from senone.parallel import each
from senone.search.viterbi import viterbi
from senone.tying import *
jobs, n = {jobs}, np.arange(20000)
ends = np.append(n, n)
loops = Graph.from_arrays(np.append(0 * n, n), ends, 0 * ends, 0 * ends - 1, 0 * ends, 0 * n)
print(flush=True)
{work}"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        time.sleep(0.7)
        run.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in run.communicate(timeout=30)[1]
        finally:
            run.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and three worker processes: its address, and the workers."""
    import distributed

    folder, dask = tmp_path_factory.mktemp("dask"), [sys.executable, "-m", "dask"]
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        folder / "address",
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    scheduler = subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet)
    worker = [*dask, "worker", "--nthreads", "1", "--memory-limit", "0", "--no-nanny", *local]
    workers = [subprocess.Popen(worker, **quiet) for _ in range(3)]
    try:
        with distributed.Client(scheduler_file=str(folder / "address"), timeout=120) as client:
            client.wait_for_workers(3, timeout=120)
            address = client.scheduler.address
        yield address, workers
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.wait()


def test_dask_aligns_and_decodes_as_threads_do(cli, cluster, speakers, lexicon, tmp_path):
    senone.train(speakers, lexicon, output=tmp_path / "model")
    shutil.copytree(DEMO / "test", tmp_path / "corpus")
    (tmp_path / "corpus/junk.wav").write_text("junk")
    for name, options in (("here", []), ("there", ["--scheduler", cluster[0]])):
        common = [tmp_path / "model", tmp_path / "corpus", *options]
        assert cli("align", *common, "-o", tmp_path / name)[0] == 1
        assert (
            cli("decode", *common, "--lm", DEMO / "lm.arpa", "-o", tmp_path / name / "heard.ctm")[0]
            == 1
        )
    for result in ("phones.tsv", "status.tsv", "heard.ctm"):
        assert (tmp_path / "here" / result).read_text() == (tmp_path / "there" / result).read_text()


def test_dask_trains_the_same_model_even_if_a_worker_is_lost(cluster, speakers, lexicon):
    class Saboteur(Progress):
        def track(self, task, items, total):
            for number, item in enumerate(items):
                if (task, number) == ("Mixtures", 9):
                    cluster[1][0].kill()
                yield item

    options = {"until": "sgmm", "eigenvoices": 2}
    there = senone.train(speakers, lexicon, scheduler=cluster[0], progress=Saboteur(), **options)
    assert cluster[1][0].poll() is not None
    assert digest(there) == digest(senone.train(speakers, lexicon, **options))


def test_the_usual_model_stops_growing():
    assert size_for(10**6) < size_for(10**8) == size_for(10**10)
