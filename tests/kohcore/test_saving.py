import numpy as np
import pandas as pd
import pytest

from kohcore import SOM, Counterpropagation, KohonenLayer

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)) + 1e6, columns=["а", "b", "c"])


@pytest.mark.parametrize(
    "estimator",
    [
        SOM(4, np.int64(6), topology="hexagonal", toroidal=True, callback=lambda *_: None),
        KohonenLayer(5, init=FRAME[:5], random_state=np.random.RandomState(0)),
        Counterpropagation(7, metric="dot"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_loaded_estimator_answers_the_same(tmp_path, estimator):
    path = tmp_path / "model.any"
    estimator.fit(FRAME, FRAME.b).save(path)
    loaded = type(estimator).load(path)
    np.testing.assert_array_equal(loaded.predict(FRAME), estimator.predict(FRAME))
    assert loaded.feature_names_in_.tolist() == ["а", "b", "c"]
    assert vars(loaded).keys() == vars(estimator).keys()
    with np.load(path, allow_pickle=False) as archive:
        assert all(array.dtype != object for array in archive.values())


def test_a_loaded_map_trains_on_as_the_original_would(tmp_path):
    som = SOM(4, 4, warm_start=True).fit(FRAME)
    som.save(tmp_path / "map")
    loaded = SOM.load(tmp_path / "map")
    np.testing.assert_array_equal(loaded.fit(FRAME[:40]).weights_, som.fit(FRAME[:40]).weights_)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model.npz"
    KohonenLayer().fit(FRAME).save(path)
    with pytest.raises(ValueError, match=r"KohonenLayer\.load"):
        SOM.load(path)
    whole = path.read_bytes()
    for content in (b"", b"date,close\n", whole[: len(whole) // 2]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            SOM.load(path)
    for arrays in ({"weights": np.ones(3)}, {"header": np.array([{}], dtype=object)}):
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match="not written by save"):
            SOM.load(path)
