"""Calibration, on made-up scores whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import expit, logit

from perception.datasets import Sample
from perception.evaluation.reliability import curves
from perception.manifest import Pathway
from perception.stage import TaskOutput
from perception.temporal import read_samples
from perception.temporal.series import Series
from perception.training.calibration import calibrate
from perception.training.held_out import HeldOut
from perception.training.recipe import Calibration

NAMES = ["boastful", "blind", "unseen", "local"]
FRAMES = 2000


@pytest.fixture(scope="module")
def pathway():
    """`local` is right in the one operation with the most of it, and is a false alarm in the others."""
    random, operations = np.random.default_rng(0), np.arange(FRAMES) % 4
    scores = random.uniform(0.01, 0.99, (FRAMES, len(NAMES)))
    truth = random.random(scores.shape) < expit(logit(scores) - 1)
    scores[:, 1:3], truth[:, 1], truth[:, 2] = 0.01, random.random(FRAMES) < 0.03, False
    scores[:, 3] = np.where(random.random(FRAMES) < np.where(operations == 0, 0.5, 0.1), 0.99, 0.01)
    truth[:, 3] = (scores[:, 3] > 0.5) & (operations == 0)
    samples = [
        Sample("toy", str(n), f"toy/{n}", labels={"event": dict(zip(NAMES, row.tolist(), strict=True))})
        for n, row in zip(operations, truth, strict=True)
    ]
    bare = Pathway(task="event", decoder="labels", labels=[{"name": name} for name in NAMES], rank=1, width=1)
    return calibrate(bare, Calibration(), HeldOut.of(bare, samples, [TaskOutput(row) for row in scores.tolist()]))


def test_scores_become_probabilities_and_fall_into_three_bands(pathway):
    scores = np.array([0.1, 0.7, 0.98])
    reading = read_samples(pathway, Series.apart(scores[:, None].repeat(len(NAMES), axis=1)))
    assert reading.series.scores[:, 0] == pytest.approx(expit(logit(scores) - 1), abs=0.08)
    assert reading.present[:, 0].tolist() == [False, False, True]
    assert reading.unsure[:, 0].tolist() == [False, True, False]


def test_saying_less_lowers_the_risk():
    true, chances = np.array([True, True, False, True, False, True]), np.array([0.99, 0.95, 0.7, 0.6, 0.3, 0.05])
    found = curves("event", true, chances, {})
    assert [dict(found.risk)[coverage] for coverage in (50, 74, 100)] == [0, 25, 33.3]
    assert found.bins[-1] == (97, 100, 2)


def test_only_what_held_up_on_other_operations_may_be_stated(pathway):
    assert [label.validated for label in pathway.labels] == [True, False, False, False]
    assert [label.rules_out for label in pathway.labels][:3] == [True, False, False]
    assert pathway.labels[0].record.precision >= 0.8 and pathway.labels[2].record.recall is None
