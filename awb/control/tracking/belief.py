"""From a series of views to their light. The live tracker and a finished timelapse both reason this way.

Each estimate is evidence with a variance. Views of one place are compared, which measures how the light has
changed between them; their errors are alike, so the better view is believed. Views of different places can't
be compared, but their errors are independent, so they are pooled. Whatever comes of that, the answer stays
within reach of the present view's own estimate, so that no old mistake can last.
"""

from __future__ import annotations

from typing import NamedTuple

from awb.control.tracking.comparison import NOTICEABLE, Change, Comparison
from awb.control.tracking.evidence import Evidence, Reading
from awb.control.tracking.pool import Pool
from awb.control.tracking.view import DEGREE

INEXACT = 0.04  # the standard error of a measured change of light, as a share of it
LOOKS = 8  # frames of a new view that are averaged, against noise
NEWS = 0.03  # the share of blocks that must differ for a view to be another

_STAYS = 1.15  # blocks that keep their colour outweigh this many times as many that change together
_MAJORITY = 3.0  # the odds of a change of light go as this power of the share of blocks that show it
_DISTINCT_S = 1.0  # a place that is seen for less than this is part of a pan, and much like the next
_PLACES = 4  # that are remembered, for when the camera comes back or something stops blocking it


class Place(NamedTuple):
    """All that is known from one position of the camera."""

    best: Evidence  # the view that later ones are compared with
    before: Pool  # what other places said of that view's light
    light: Reading  # the present one, from this place alone
    change: Change = Change()  # since the best view
    looks: int = 1
    showing: float = 1.0  # the share of the present view that no new, plain subject hides

    def pooled(self, weight: float = 1.0) -> Pool:
        return self.before.moved(self.change.step, self.change.variance).joined(self.light, weight)

    def change_to(self, new: Evidence) -> Change | None:
        """None if the view is of another place. Where blocks tell of two changes, the estimates help choose."""
        options = []
        for change in Comparison(new.blocks, self.best.blocks).accounts(self.change.step, new.reading.colour):
            votes = (change.support or 1) * _STAYS ** sum(
                abs(change.step - known) < DEGREE for known in (0, 0, self.change.step)
            )
            agreement = self.best.reading.moved(change.step, 0).agreement(new.reading)
            options.append((votes**_MAJORITY * agreement, change))
        if not options:
            return None
        doubt = Reading.mixture([(odds**2, Reading(*change[:2])) for odds, change in options]).variance
        return max(options, key=lambda option: option[0])[1]._replace(variance=doubt)

    def seen_again(self, new: Evidence, change: Change) -> Place:
        step, doubt = change.step, change.variance + abs(INEXACT * change.step) ** 2
        best, old, change = self.best, self.best.reading.moved(step, doubt), change._replace(variance=doubt)
        differing = Comparison(new.blocks, best.blocks).glance(step).differing
        if (
            differing.mean() < NEWS
            and abs(step) < NOTICEABLE
            and abs(old.colour - new.reading.colour) < DEGREE
        ):
            mean = best.reading.towards(new.reading.moved(-step, 0), (self.looks < LOOKS) / (self.looks + 1))
            return Place(
                best._replace(reading=mean), self.before, mean.moved(step, 0), change, self.looks + 1
            )
        if (share := new.share_against(Evidence(best.blocks, old), differing)) == 1:
            return Place(new, self.before.moved(step, doubt), new.reading)
        return Place(
            best, self.before, old.towards(new.reading, share), change, LOOKS, new.showing(differing)
        )


class Belief(NamedTuple):
    light: Reading
    moved: complex | None  # the change of light since the view before; None if they could not be compared
    latest: Evidence
    places: tuple[Place, ...]  # the present one first
    stay_s: float = 0.0  # since the camera came to it

    @classmethod
    def of(cls, evidence: Evidence) -> Belief:
        return cls(evidence.reading, None, evidence, (Place(evidence, Pool(), evidence.reading),))

    def after(self, new: Evidence, elapsed_s: float, gap_s: float) -> Belief:
        """With a view that came `elapsed_s` after the latest. For the last `gap_s` of that, nothing was seen."""
        here, moved, stay_s = self.places[0], None, self.stay_s + elapsed_s
        if change := here.change_to(new) or self._behind_a_subject(new):
            places, moved = (here.seen_again(new, change), *self.places[1:]), change.step - here.change.step
            if abs(moved) > DEGREE and (direct := self._since_latest(new)):
                moved = direct.step  # a change of mind about the best view is no change of light
        else:
            places, stay_s = self._elsewhere(new, min(stay_s / _DISTINCT_S, 1), gap_s), 0.0
        pooled = places[0].pooled().reading
        beyond = abs(pooled.colour - new.reading.colour) * places[0].showing ** 2 / new.reading.reach - 1
        return Belief(pooled.towards(new.reading, min(max(2 * beyond, 0), 1)), moved, new, places, stay_s)

    def _since_latest(self, new: Evidence) -> Change | None:
        return Place(self.latest, Pool(), self.light).change_to(new)

    def _behind_a_subject(self, new: Evidence) -> Change | None:
        """Once a worse subject hides all of the best view, the light is followed from one view to the next."""
        here, change = self.places[0], self._since_latest(new)
        if change is None or not change.support:
            return None
        change = change._replace(step=here.change.step + change.step * (abs(change.step) > NOTICEABLE / 2))
        return None if here.seen_again(new, change).best is new else change

    def _elsewhere(self, new: Evidence, weight: float, gap_s: float) -> tuple[Place, ...]:
        for place in self.places[1:]:
            if (change := place.change_to(new)) and change.support:
                return place.seen_again(new, change), *(other for other in self.places if other is not place)
        before = self.places[0].pooled(weight).unwatched(gap_s)
        return Place(new, before, new.reading), *self.places[: _PLACES - 1]
