"""Decoding scores into steps, and grouping steps into work cycles."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from kinelens.analysis.recording.model import Recording, ScoredSegment, Span, StepLimits
from kinelens.analysis.recording.viterbi import (
    compute_emission_scores,
    decode_viterbi,
    run_length_encode,
)

# Transition costs, in the units of the emission scores. The expected order resolves ambiguous
# scores, but one second of confident scores overrides it.
_IN_ORDER_COST = 0.3
_OUT_OF_ORDER_COST = 2.5
_DEFAULT_IDLE_PROBABILITY = 0.4  # For a model that has no class other than the steps.
# The Viterbi path may visit a step briefly only to keep the order. Such steps are discarded.
_MIN_STEP_CONFIDENCE = 0.25
_CLEAR_STEP_CONFIDENCE = 0.6


@dataclass
class Cycle:
    """The steps of one attempt at a rod.

    Args:
        steps: Every decoded step.
        ordered_steps: The confident steps that occurred in the expected order.
        has_early_step: A confident step occurred before one of its predecessors.
    """

    steps: list[Span] = field(default_factory=list)
    ordered_steps: list[Span] = field(default_factory=list)
    has_early_step: bool = False

    @property
    def start(self) -> float:
        return self.steps[0].start

    @property
    def end(self) -> float:
        return self.steps[-1].end


def decode_steps(recording: Recording, cycle: Sequence[str]) -> list[Span]:
    """Return the intervals of the steps in `cycle`, each with its peak confidence."""
    return [
        step
        for segment in recording.segments
        for step in _decode_segment(segment, recording, cycle)
    ]


def group_cycles(
    steps: Iterable[Span], cycle: Sequence[str], limits: Mapping[str, StepLimits] | None = None
) -> list[Cycle]:
    """A cycle ends with its last step, or when the first step recurs.

    A step may repeat, and the work may return to an earlier step other than the first.
    """
    cycles: list[Cycle] = []
    previous_index = None
    for step in steps:
        index = cycle.index(step.label)
        is_restart = previous_index == len(cycle) - 1 or index == 0
        if previous_index is None or (is_restart and index != previous_index):
            cycles.append(Cycle())
        current_cycle = cycles[-1]
        current_cycle.steps.append(step)
        if limits is None or limits[step.label].accepts(step):
            current_cycle.has_early_step |= index > len(current_cycle.ordered_steps)
            if index == len(current_cycle.ordered_steps):
                current_cycle.ordered_steps.append(step)
        previous_index = index
    return cycles


def recover_weak_step(
    attempt: Cycle, limits: Mapping[str, StepLimits], recording: Recording
) -> Cycle:
    """Complete a cycle whose steps are clear and in order, except one that is not the last.

    That step must reach its `weak_confidence` within two windows before the next step.
    """
    names = list(limits)
    steps = [step for step in attempt.steps if limits[step.label].accepts(step)]
    order = [label for label, _ in itertools.groupby(step.label for step in steps)]
    name = next((name for name in names[:-1] if order == [n for n in names if n != name]), None)
    if name is None or any(
        s.label == name and s.seconds > limits[name].max_seconds for s in attempt.steps
    ):
        return attempt
    best_steps = {step.label: step for step in sorted(steps, key=lambda step: step.confidence)}
    if min(step.confidence for step in best_steps.values()) < _CLEAR_STEP_CONFIDENCE:
        return attempt
    next_start = next(step.start for step in steps if step.label == names[names.index(name) + 1])
    segment = next(segment for segment in recording.segments if segment.edges[-1] > next_start)
    bounds = next_start + recording.window_seconds * np.array([-2, 0.5])
    first, stop = np.searchsorted(segment.edges[:-1], bounds)
    probabilities = segment.probabilities[first:stop, recording.class_names.index(name)]
    if probabilities.max(initial=0) < limits[name].weak_confidence:
        return attempt
    index = first + probabilities.argmax()
    start, end = segment.edges[index : index + 2].tolist()
    best_steps[name] = Span(name, start, end, float(probabilities.max()))
    all_steps = sorted([*attempt.steps, best_steps[name]], key=lambda step: step.start)
    return Cycle(all_steps, [best_steps[name] for name in names])


def _decode_segment(
    segment: ScoredSegment, recording: Recording, cycle: Sequence[str]
) -> list[Span]:
    """The states are the steps, then one idle state per step, which preserves the cycle's phase."""
    step_count, durations = len(cycle), segment.timestep_seconds
    probabilities = segment.probabilities[:, [recording.class_names.index(name) for name in cycle]]
    idle_probability = 1 - probabilities.sum(axis=1, keepdims=True)
    if step_count == len(recording.class_names):
        idle_probability = np.full_like(idle_probability, _DEFAULT_IDLE_PROBABILITY)
    state_probabilities = np.hstack([probabilities, *[idle_probability] * step_count])
    scores = compute_emission_scores(state_probabilities, durations)
    states = decode_viterbi(scores, _build_transition_costs(step_count))
    edges, steps = segment.edges.tolist(), []
    for state, start, stop in run_length_encode(states):
        if state < step_count:
            confidence = _compute_peak_confidence(
                probabilities[start:stop, state], durations[start:stop], recording.window_seconds
            )
            steps.append(Span(cycle[state], edges[start], edges[stop], confidence))
    return [step for step in steps if step.confidence >= _MIN_STEP_CONFIDENCE]


def _build_transition_costs(step_count: int) -> np.ndarray:
    costs = np.full((2 * step_count, 2 * step_count), np.inf)
    for step_state in range(step_count):
        idle_state = step_count + step_state
        costs[[step_state, idle_state], :step_count] = _OUT_OF_ORDER_COST
        costs[[step_state, idle_state], (step_state + 1) % step_count] = _IN_ORDER_COST
        costs[step_state, idle_state] = costs[idle_state, step_state] = _IN_ORDER_COST
    np.fill_diagonal(costs, 0)
    return costs


def _compute_peak_confidence(
    probabilities: np.ndarray, durations: np.ndarray, window_seconds: float
) -> float:
    """Return the maximum moving average over half a window, capped for a shorter step.

    This prevents a step that only the expected order suggests from counting as detected.
    """
    kernel_size = max(round(window_seconds / 2 / float(durations.max())), 1)
    peak = float(np.convolve(probabilities, np.ones(kernel_size)).max() / kernel_size)
    return peak if len(probabilities) >= kernel_size else min(peak, _MIN_STEP_CONFIDENCE)
