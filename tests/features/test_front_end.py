import kaldi_native_fbank
import numpy as np
import pytest
import soundfile
import soxr
from scipy.fft import dct

from senone.errors import InputError
from senone.features import FrontEnd, Mfcc, Projection
from senone.features.store import FeatureStore
from support import spoken


def plain_mfcc(samples, settings):
    length, rate = settings.length, settings.sample_rate
    windows = np.lib.stride_tricks.sliding_window_view(samples * 32768.0, length)[:: settings.shift]
    windows = windows - windows.mean(1, keepdims=True)
    windows = (windows - 0.97 * np.hstack([windows[:, :1], windows[:, :-1]])) * np.hamming(length)
    size = 2 ** int(np.ceil(np.log2(length)))
    power = abs(np.fft.rfft(windows, size)) ** 2
    mels = np.log(1 + np.fft.rfftfreq(size, 1 / rate) / 700)
    edges = np.linspace(np.log(1 + 20 / 700), np.log(1 + rate / 1400), settings.bands + 2)
    filters = np.array(
        [np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(settings.bands)]
    )
    cepstra = dct(np.log(power @ filters.T), norm="ortho")[:, : settings.cepstra]
    return cepstra * (1 + 11 * np.sin(np.pi * np.arange(settings.cepstra) / 22))


@pytest.mark.parametrize(
    ("rate", "milliseconds", "bands", "count"),
    [(16000, 25, 23, 400), (16000, 32, 40, 3001), (8000, 25, 15, 1500), (1000, 13, 3, 333)],
)
def test_mfcc_matches_numpy(isa, rng, rate, milliseconds, bands, count):
    settings = Mfcc(
        rate, milliseconds, 10, bands, min(13, bands), window="hamming", dither=0, snip_edges=True
    )
    samples = rng.uniform(-0.3, 0.4, count)
    np.testing.assert_allclose(settings(samples, rate), plain_mfcc(samples, settings), atol=2e-3)


@pytest.mark.parametrize("snip_edges", [True, False])
@pytest.mark.parametrize("count", [401, 12345])
def test_mfcc_matches_kaldis_library(snip_edges, count):
    samples = spoken()[0][5000 : 5000 + count]
    options = kaldi_native_fbank.MfccOptions()
    options.use_energy = False
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    options.mel_opts.num_bins = 23
    online = kaldi_native_fbank.OnlineMfcc(options)
    online.accept_waveform(16000, (samples * 32768).tolist())
    online.input_finished()
    expected = [online.get_frame(i) for i in range(online.num_frames_ready)]
    ours = Mfcc(dither=0, snip_edges=snip_edges)(samples, 16000)
    np.testing.assert_allclose(ours, expected, atol=0.01)


@pytest.mark.parametrize(("energy", "warp"), [(False, 1), (True, 0.9), (False, 1.1)])
def test_whole_front_end_matches_kaldis_programs(kaldi, tmp_path, energy, warp):
    soundfile.write(tmp_path / "a.wav", spoken()[0][4000:40000], 16000)
    text = kaldi(
        f"echo a a.wav | compute-mfcc-feats --use-energy={energy} --vtln-warp={warp} "
        "--dither=0 --snip-edges=false "
        "scp:- ark:a.ark; compute-cmvn-stats ark:a.ark ark:- | apply-cmvn ark:- ark:a.ark ark:- "
        "| add-deltas ark:- ark,t:-",
        tmp_path,
    ).stdout
    expected = np.array(text.split()[2:-1], float).reshape(-1, 39)
    ours = FrontEnd(Mfcc(dither=0, use_energy=energy, warp=warp))(
        *soundfile.read(tmp_path / "a.wav")
    )
    np.testing.assert_allclose(ours, expected, atol=0.01)


@pytest.mark.parametrize(("count", "dim", "outputs"), [(1, 1, 1), (3, 13, 40), (131, 5, 97)])
def test_projection_matches_numpy(isa, rng, count, dim, outputs):
    frames, mean = rng.normal(size=(count, dim)), rng.normal(size=dim)
    projection = Projection(3, 1, rng.normal(size=(outputs, 5 * dim + 1)))
    window = (np.arange(count)[:, None] + np.arange(-3, 2)).clip(0, count - 1)
    spliced = np.column_stack([(frames - mean)[window].reshape(count, -1), np.ones(count)])
    np.testing.assert_allclose(projection(frames, mean), spliced @ projection.matrix.T, atol=1e-4)


def test_sample_types_channels_and_rates_agree():
    samples, mfcc = spoken()[0], Mfcc(high=7000)
    whole = np.round(samples * 32767).astype(np.int16)
    usual = mfcc(whole / 32768, 16000)
    np.testing.assert_array_equal(mfcc(whole, 16000), usual)
    np.testing.assert_array_equal(mfcc(np.stack([whole, whole], 1), 16000), usual)
    assert np.median(abs(mfcc(soxr.resample(whole / 32768, 16000, 44100), 44100) - usual)) < 0.05


def test_digital_silence_does_not_move_the_mean():
    front_end, samples = FrontEnd(), spoken()[0][4000:40000]
    plain, padded = (front_end.mfcc(x, 16000) for x in (samples, np.pad(samples, 160000)))
    np.testing.assert_allclose(front_end.mean([padded]), front_end.mean([plain]), atol=0.5)


@pytest.mark.parametrize(
    ("samples", "problem"),
    [
        (np.zeros(0), "no samples"),
        (np.zeros(10), "shorter than one frame"),
        (np.full(999, np.nan), "NaN"),
        (np.full(999, 1e30), "too large"),
        (np.zeros((2, 999)), "shape"),
        (np.zeros(999, np.int64), "int16"),
    ],
)
def test_bad_samples_are_named(samples, problem):
    with pytest.raises(InputError, match=problem):
        Mfcc()(samples, 16000)


def test_the_store_maps_files_past_its_budget(tmp_path, monkeypatch, rng):
    monkeypatch.setenv("SENONE_CACHE", str(tmp_path / "cache"))
    store, arrays = FeatureStore(budget=500), list(rng.normal(size=(3, 10, 10)).astype("f"))
    kept = [store.keep(array) for array in arrays]
    np.testing.assert_array_equal(kept, arrays)
    assert [array.flags.owndata for array in kept] == [True, False, False]
    assert not list((tmp_path / "cache").iterdir())
