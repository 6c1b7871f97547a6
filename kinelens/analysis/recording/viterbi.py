"""The most likely sequence of states, given scores over time and a cost for each change."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_MIN_PROBABILITY = 0.01


def compute_emission_scores(
    probabilities: NDArray[np.floating], seconds: NDArray[np.float64]
) -> np.ndarray:
    """Return log probability × duration, so that costs do not depend on the stride.

    Clamping limits the influence of a single overconfident window.
    """
    return np.log(np.maximum(probabilities, _MIN_PROBABILITY)) * seconds[:, None]


def decode_viterbi(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Find the best path through `scores` (timesteps, states). From i to j costs `costs[i, j]`."""
    backpointers = np.zeros(scores.shape, np.int16)
    path_scores = scores[0]
    for timestep in range(1, len(scores)):
        candidates = path_scores[:, None] - costs
        backpointers[timestep] = candidates.argmax(axis=0)
        path_scores = candidates.max(axis=0) + scores[timestep]
    path = np.full(len(scores), path_scores.argmax())
    for timestep in range(len(scores) - 1, 0, -1):
        path[timestep - 1] = backpointers[timestep, path[timestep]]
    return path


def run_length_encode(states: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Yield each run of equal `states` as (state, start index, stop index)."""
    change_indices = (np.flatnonzero(np.diff(states)) + 1).tolist()
    for start, stop in itertools.pairwise([0, *change_indices, len(states)]):
        yield int(states[start]), start, stop
