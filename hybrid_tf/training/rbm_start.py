"""An RBM that starts as the vote of coordinated ConvNets. The few `rbm` people teach weaker weights."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from hybrid_tf.model.heads import Heads
from hybrid_tf.model.relational import RelationalFeatures

# The start's log-odds stay within this of zero.
_REACH = 8.0


def start_from_vote(
    heads: Heads, convnets: RelationalFeatures, features: np.ndarray, same: np.ndarray
) -> None:
    """Fits only the vote's slope and threshold to the pairs. Call it once `heads` has its standardisation."""
    # Coordination left each network's weight in the size of its features, which its own neuron divides out.
    kernels = np.stack([neuron.kernel.numpy().T for neuron in convnets.output_neurons()])
    weights = kernels / np.abs(kernels).max(axis=2, keepdims=True) * np.ones(features.shape[1:])
    votes = np.einsum("nrmf,rmf->n", features, weights) - np.sum(heads.mean.numpy() * weights)
    platt = LogisticRegression().fit(votes[:, None] / votes.std(), same)
    # Each hidden unit adds a sigmoid of its drive, from 0 to 2 × `pull`, to the log-odds.
    pull = _REACH / (units := heads.architecture.hidden_units)
    gain = 1 / (units * np.tanh(pull / 2))
    kernel = gain * platt.coef_.item() / votes.std() * weights / heads.scale.numpy()
    for rbm in heads.rbms:
        rbm.kernel.assign_add(np.tile(kernel.reshape(-1, 1), units).astype(np.float32))
        rbm.hidden_bias.assign(np.full(units, gain * platt.intercept_.item()))
        rbm.class_kernel.assign(np.outer([-pull, pull], np.ones(units)))
        rbm.class_bias.assign([_REACH / 2, -_REACH / 2])
