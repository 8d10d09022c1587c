import numpy as np
import pytest
import tensorflow as tf

from recsys.model.optimisers import Adagrad, Adam, Ftrl


def after(optimiser, start, gradients, rows=None):
    """The weights once each gradient has been applied in turn."""
    start = np.array(start, np.float32)
    weight, state = tf.Variable(start), [tf.Variable(slot) for slot in optimiser.start(start)]
    for step, gradient in enumerate(gradients, 1):
        optimiser.apply(weight, state, tf.constant(gradient), rows, tf.constant(float(step)), 1.0)
    return weight.numpy()


@pytest.mark.parametrize("rows", [None, [0, 1]])
def test_ftrl_follows_the_papers_update(rows):
    # w = -(z - sign(z) l1) / (sqrt(n) / rate + 2 l2); n starts at 0.1; z += g - (rise of sqrt(n)) w / rate.
    # g = 3: n = 9.1, z = 3, w = -2 / (6.033241 + 2) = -0.248966.
    # g = 4: n = 25.1, z = 7 + 3.986739 * 0.248966 = 7.992561, w = -6.992561 / (10.019980 + 2) = -0.581745.
    ftrl = Ftrl(rate=0.5, l1=1.0, l2=1.0)
    assert after(ftrl, [0, 0], [[3.0, 0.6]], rows) == pytest.approx([-0.248966, 0], abs=1e-6)
    assert after(ftrl, [0, 0], [[3.0, 0.6], [4.0, 0.3]], rows) == pytest.approx([-0.581745, 0], abs=1e-6)


def test_ftrl_keeps_a_weight_at_zero_until_its_summed_gradient_passes_l1():
    ftrl = Ftrl(rate=0.5, l1=1.0, l2=0.0)
    assert after(ftrl, [0], [[0.4]] * 2)[0] == 0
    assert after(ftrl, [0], [[0.4]] * 3)[0] < 0


def test_ftrl_carries_on_from_the_weights_it_is_given():
    start = [0.7, -0.2, 0.0]
    assert after(Ftrl(0.05, 2.0, 10.0), start, [[0.0] * 3]) == pytest.approx(start, abs=1e-6)


@pytest.mark.parametrize("rows", [None, [0]])
def test_adagrad_divides_by_the_root_of_its_summed_squares(rows):
    expected = 1 - 0.5 * 3 / 9.1**0.5 - 0.5 * 4 / 25.1**0.5
    assert after(Adagrad(0.5), [1], [[3.0], [4.0]], rows) == pytest.approx([expected], abs=1e-6)


@pytest.mark.parametrize("rows", [None, [0]])
def test_adam_corrects_the_bias_of_its_moments(rows):
    mean, square = (0.09 * 3 - 0.1) / 0.19, (0.000999 * 9 + 0.001) / 0.001999
    expected = 1 - 0.1 - 0.1 * mean / square**0.5
    assert after(Adam(0.1), [1], [[3.0], [-1.0]], rows) == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize("optimiser", [Ftrl(0.5, 0.0, 0.0), Adagrad(0.5), Adam(0.5)])
def test_rows_that_a_step_did_not_use_stay_as_they_were(optimiser):
    weights = after(optimiser, [[1], [2], [3]], [[[5.0]]], rows=[1])[:, 0]
    assert weights[[0, 2]].tolist() == [1, 3]
    assert weights[1] < 2
