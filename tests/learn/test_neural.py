import numpy as np
import pytest
from scipy import sparse

from lodfeat.learn import PropDRM, PropStar
from lodfeat.learn.neural import embedding_loss, network_loss


def assert_gradients(loss, weights):
    """Against central differences, for every weight."""
    for weight, gradient in zip(weights, loss(weights)[1], strict=True):
        for place in np.ndindex(weight.shape):
            ends = []
            for step in (1e-6, -2e-6, 1e-6):
                weight[place] += step
                ends.append(loss(weights)[0])
            assert gradient[place] == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_gradients(seed):
    rng = np.random.default_rng(seed)
    X, y = sparse.random_array((7, 5), density=0.5, format="csr", rng=rng), np.arange(7) % 4
    kept = (rng.random((7, 3)) > 0.3) / 0.7
    assert_gradients(
        lambda weights: network_loss(weights, X, np.eye(4)[y], kept, penalty=0.2),
        [rng.normal(size=shape) for shape in [(5, 3), 3, (3, 4), 4]],
    )
    assert_gradients(
        lambda weights: embedding_loss(weights, X, (y[:, None] + [0, 1, 3]) % 4),
        [rng.normal(size=shape) for shape in [(5, 3), 3, (4, 3)]],
    )


@pytest.mark.parametrize("learner", [PropDRM, PropStar])
def test_the_seed_fixes_the_model(learner):
    X, y = np.eye(6), [0, 1] * 3
    first, again, other = (learner(random_state=s).fit(X, y).predict_proba(X) for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_propdrm_learns_what_no_line_can():
    X = np.random.default_rng(0).integers(2, size=(400, 2))
    y = X[:, 0] ^ X[:, 1]
    assert PropDRM().fit(X, y).score(X, y) == 1


def test_propstar_puts_each_feature_near_its_label():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 8
    X = np.hstack([np.eye(8)[y], rng.random((400, 30)) < 0.2])
    model = PropStar(negatives=2).fit(X, y, feature_names=[f"word {k}" for k in range(38)])
    assert list(model.nearest_features(1)["feature"]) == [f"word {k}" for k in range(8)]

    items = X @ model.feature_embeddings_.to_numpy() + model.model_.predictor.shared
    bags = items / np.sqrt(X.sum(axis=1, keepdims=True) + 1)
    np.testing.assert_allclose(model.embed(X), bags, atol=1e-5)
    labels = model.label_embeddings_.to_numpy()
    nearest = (bags @ labels.T / np.linalg.norm(labels, axis=1)).argmax(axis=1)
    assert (model.predict(X) == nearest).all()
    assert (nearest == y).all()
