"""From a series of views to their light. The live tracker and a finished timelapse both reason this way.

Each estimate is evidence with a variance. Views of one place are compared, which measures how the light has
changed between them; their errors are alike, so the better view is believed. Views of different places can't
be compared, but their errors are independent, so they are pooled. Whatever comes of that, the answer stays
within reach of the present view's own estimate, so that no old mistake can last.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from awb.control.tracking.comparison import Change, Comparison
from awb.control.tracking.evidence import SAME_SUBJECT, Evidence, Reading
from awb.control.tracking.pool import Pool
from awb.control.tracking.view import DEGREE, NOTICEABLE

INEXACT = 0.04  # the standard error of a measured change of light, as a share of it, between real lamps
LOOKS = 8  # frames of a new view that are averaged, against noise

_MOST_LOOKS = 64  # each degree that the light moves gives one more look, and older ones fade
_VARIES = 0.25  # the share of a change of light by which the estimates of one subject may fail to follow it
_CLEARLY = 1.8  # the preference that replaces the best view; a lower one would creep after a slow change
_STAYS = 1.6  # the votes of a block that kept its colour since the best view, and again of one that went as expected
_MAJORITY = 3.0  # the odds of a change of light go as this power of the share of blocks that vote for it
_HEED = 0.5  # and as this power of the estimates' agreement, since what confuses blocks misleads them too
_DRIFT = 2 * DEGREE  # a larger change of light is a step, which hides any second thought that comes with it
_SAME_EDGES = 0.9  # the share that noise and JPEG's faults leave in place
_PASSING = 0.3  # the share of a second thought that is taken while the subject keeps changing
_DISTINCT_S = 1.0  # a place that is seen for less than this is part of a pan, and much like the next
_PLACES = 3  # that are remembered, for when the camera comes back or something stops blocking it


class Place(NamedTuple):
    """All that is known from one position of the camera."""

    best: Evidence  # the view that later ones are compared with
    before: Pool  # what other places said of that view's light
    light: Reading  # the present one, from this place alone
    change: Change = Change()  # since the best view
    looks: float = 1
    averaged: complex = 0j  # the change of light at which the best view's subject was last looked at

    @property
    def is_as_usual(self) -> bool:
        """Whether the latest view was one more look at the best view's subject."""
        return self.looks > 1 and self.averaged == self.change.step

    def pooled(self, weight: float = 1.0) -> Pool:
        return self.before.moved(self.change.step, self.change.variance).joined(self.light, weight)

    def seen_again(self, new: Evidence, change: Change) -> Place:
        step, doubt = change.step, change.variance + abs(INEXACT * change.step) ** 2
        best, old, change = self.best, self.best.reading.moved(step, doubt), change._replace(variance=doubt)
        seen, gap = Comparison(new.blocks, best.blocks).glance(step), abs(old.colour - new.reading.colour)
        if seen.differing.mean() < SAME_SUBJECT and gap < DEGREE + _VARIES * abs(step):
            had, looks = self.looks, float(self.looks < LOOKS)
            if (travel := abs(step - self.averaged)) > NOTICEABLE:
                had, looks = max(had, LOOKS), min(travel / DEGREE, LOOKS)
            weight = looks * (best.reading.variance / new.reading.variance) ** 2
            mean = best.reading.towards(new.reading.moved(-step, 0), weight / (had + weight))
            looks = min(had + looks, _MOST_LOOKS)
            return Place(
                Evidence(best.blocks, mean), self.before, mean.moved(step, doubt), change, looks, step
            )
        if (share := new.share_against(Evidence(best.blocks, old), seen.differing)) > _CLEARLY:
            return Place(new, self.before.moved(step, doubt), new.reading)
        return Place(best, self.before, old.towards(new.reading, min(share, 1)), change, LOOKS, self.averaged)


class Belief(NamedTuple):
    light: Reading
    latest: Evidence
    here: Place
    others: tuple[Place, ...] = ()  # the most recent first
    moved: complex | None = None  # the change of light since the view before, if they could be compared
    carried: complex = 0j  # the same, by way of the best view: less smooth, but its errors do not add up
    stay_s: float = 0.0  # since the camera came here
    is_disputed: bool = False  # out of the latest estimate's reach, because a plain subject misleads that
    is_busy: bool = False  # the subject has just changed, so the latest view counted only in part

    @classmethod
    def of(cls, evidence: Evidence, looks: float = 1) -> Belief:
        return cls(evidence.reading, evidence, Place(evidence, Pool(), evidence.reading, looks=looks))

    def after(self, new: Evidence, elapsed_s: float, gap_s: float) -> Belief:
        """With a view that came `elapsed_s` after the latest. For the last `gap_s` of that, nothing was seen."""
        here, others, stay_s = self.here, self.others, self.stay_s + elapsed_s
        last = _change(self.latest, new, 0j)
        expected = here.change.step + (last.step if last and abs(last.step) > NOTICEABLE / 2 else 0)
        change, moved, carried = _change(here.best, new, expected, _STAYS), None, 0j
        if not change and last and last.support:
            # Once a worse subject hides all of the best view, the light is followed from one view to the next.
            change = last._replace(step=expected)
            change = None if here.seen_again(new, change).best is new else change
        if change:
            carried, here = change.step - here.change.step, here.seen_again(new, change)
            moved = last.step if last else carried
            carried = carried if abs(carried - moved) < DEGREE else moved  # or else it is a change of mind
        else:
            (here, others), stay_s = self._elsewhere(new, min(max(stay_s / _DISTINCT_S, 0.01), 1), gap_s), 0.0
        pooled, own = here.pooled().reading, new.reading
        is_going_on = elapsed_s < math.inf  # a new run has no flicker to avoid
        is_busy = is_going_on and not here.is_as_usual and _has_new_subject(new, self.latest, moved)
        if is_busy:
            pooled = self.light.moved(carried, 0).towards(pooled, _PASSING)
        reaches = abs(pooled.colour - own.colour) / own.reach
        showing = min(new.variety / here.best.variety, 1) if reaches > 1 else 1
        share = min(max(2 * (reaches * showing - 1), 0), 1)
        light = pooled.towards(own, share)
        return Belief(light, new, here, others, moved, carried, stay_s, reaches * (1 - share) > 1, is_busy)

    def _elsewhere(self, new: Evidence, weight: float, gap_s: float) -> tuple[Place, tuple[Place, ...]]:
        for place in self.others:
            if (change := _change(place.best, new, place.change.step)) and change.support:
                return place.seen_again(new, change), (self.here, *(p for p in self.others if p is not place))
        before = self.here.pooled(weight).unwatched(gap_s)
        return Place(new, before, new.reading), (self.here, *self.others)[:_PLACES]


def _has_new_subject(new: Evidence, old: Evidence, step: complex | None) -> bool:
    """In the same place, and much the same light."""
    if step is None or abs(step) > _DRIFT:
        return False
    seen = Comparison(new.blocks, old.blocks).glance(step)
    return bool(seen.texture < _SAME_EDGES and seen.differing.mean() > SAME_SUBJECT)


def _change(old: Evidence, new: Evidence, expected: complex, votes: float = 1.0) -> Change | None:
    """None for views of two places. Where blocks tell of two changes, the estimates help to choose.

    At a sudden change all blocks vote alike. A slow drift that leaves a large part out is more likely the subject's.
    """
    options = []
    for change in Comparison(new.blocks, old.blocks).accounts(expected, new.reading.colour):
        stays = sum(abs(change.step - known) < DEGREE for known in (0, expected))
        agreement = old.reading.moved(change.step, 0).agreement(new.reading)
        options.append((((change.support or 1) * votes**stays) ** _MAJORITY * agreement**_HEED, change))
    if not options:
        return None
    doubt = Reading.mixture([(odds, Reading(*change[:2])) for odds, change in options]).variance
    return max(options, key=lambda option: option[0])[1]._replace(variance=doubt)
