from dataclasses import replace

import numpy as np
import pytest
import soxr

from senone import InputError
from senone.features import FrontEnd, deltas
from senone.features.sphinx import sphinx_front_end, sphinx_options
from support import spoken, unavailable


@pytest.mark.parametrize(
    ("rate", "changes"),
    [(16000, {}), (8000, {}), (16000, {"lifter": 22.0, "remove_offset": True, "high": -400.0})],
)
def test_cepstra_are_pocketsphinx_own(rate, changes, tmp_path):
    try:
        import pocketsphinx
    except ImportError:
        unavailable("pocketsphinx is not installed")
    samples, original, _ = spoken()
    speech = (soxr.resample(samples, original, rate) * 20000).astype(np.int16)
    samples = np.concatenate([np.zeros(1000, np.int16), speech])
    front_end = sphinx_front_end(rate)
    front_end = replace(front_end, mfcc=replace(front_end.mfcc, **changes))
    options = tmp_path / "feat.params"
    options.write_text("".join(f"-{k} {v}\n" for k, v in sphinx_options(front_end).items()))
    # Any model will do to have the cepstra logged. The bundled one has three streams.
    decoder = pocketsphinx.Decoder(
        lm=None, featparams=str(options), svspec="0-12/13-25/26-38", mfclogdir=str(tmp_path)
    )
    decoder.set_align_text("hello")
    decoder.start_utt()
    decoder.process_raw(samples.tobytes(), full_utt=True)
    decoder.end_utt()
    theirs = np.fromfile(next(tmp_path.glob("*.mfc")), ">f4")[1:].reshape(-1, 13)
    # PocketSphinx ends with one more frame, padded with zeros.
    np.testing.assert_allclose(front_end.mfcc(samples, rate), theirs[:-1], atol=0.02)


def test_other_front_ends_are_refused():
    with pytest.raises(InputError, match=r"cepstra.*--front-end sphinx"):
        sphinx_options(FrontEnd())
    with pytest.raises(InputError, match=r"LDA.*--until tri"):
        sphinx_options(replace(sphinx_front_end(), projection=deltas(13)))
