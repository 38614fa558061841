import pickle

import numpy as np
import pytest

import octavo
from octavo import sym

PREPROCESS = octavo.Preprocess(mean=(123, 117, 104), std=(58, 57, 59))


def test_a_session_normalizes_pixels_itself():
    pixels = np.random.default_rng(0).integers(0, 256, (2, 5, 7, 3), np.uint8)
    floats = (pixels - np.float32(PREPROCESS.mean)) / np.float32(PREPROCESS.std)
    session = octavo.Session(octavo.Model(sym.relu(sym.Variable("data")), {}), pixels=PREPROCESS)
    for each in (session, pickle.loads(pickle.dumps(session))):
        np.testing.assert_array_equal(each.run(pixels)[0], floats.clip(0).transpose(0, 3, 1, 2))
    with pytest.raises(octavo.Error, match="uint8 pixels, not float32"):
        session.run(floats)
