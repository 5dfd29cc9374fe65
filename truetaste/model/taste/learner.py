"""The streaming learner: feedback in, profiles and labels out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truetaste.feedback import FEEDBACK, RATING, Feedback
from truetaste.model.interest.parameters import encode, with_repeats
from truetaste.model.model import Model
from truetaste.model.scale import COUNTED
from truetaste.model.taste.prior import POPULATION
from truetaste.model.taste.profile import pack
from truetaste.model.taste.review import gather
from truetaste.model.taste.state import Terms
from truetaste.model.taste.stream import take_in
from truetaste.model.taste.user_table import NOBODY, UserTable, report_labels
from truetaste.regression._solvers.streaming.alternation import weighted_rows
from truetaste.regression._solvers.streaming.posterior import Posterior, WeightedRows
from truetaste.regression._solvers.streaming.state import LEAST_SQUARES, METHODS, Config


class Learner:
    """Many users' tastes under one model version. For one thread at a time.

    >>> from truetaste.feedback import ItemFacts, make_feedback
    >>> from truetaste.model.taste.profile import read_profile
    >>> from truetaste.model.trainer import train
    >>> model, _ = train(make_feedback([], [], []), [ItemFacts()] * 3)
    >>> learner = Learner(model)
    >>> learner.learn(make_feedback(user=7, item=[0, 1, 2], value=[4, 5, 1e6]))
    >>> read_profile(model, learner.profiles([7])[0]).distrusted
    1
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        """May be replaced by the same version with more items."""
        self._users = UserTable(len(model.liking.prior_mean))

    def load(self, histories: Feedback) -> None:
        """Replace these users wholly. The result is that of learning each row in turn."""
        self.forget(np.unique(histories["user"]))
        self._take_in(histories, may_repeat=False)

    def learn(self, rows: Feedback) -> None:
        """Take each row as the new state of its user, item and kind. NaN deletes it."""
        self._take_in(rows, may_repeat=True)

    def forget(self, users: ArrayLike) -> None:
        self._users.close(np.ravel(users).tolist())

    def profiles(self, users: ArrayLike, revisions: ArrayLike = -1) -> list[bytes]:
        """What serving needs of each user. An unknown user has the empty profile.

        With `revisions` they look back: today's taste and labels, but only the rows of then.
        """
        users = np.asarray(users, np.int64)
        slots, trust = self._users.find(users), self.model.reputation.trust(users)
        revisions = np.full(len(users), revisions, np.int64)
        return pack(self.model, self._users.states, slots, trust, revisions)

    def fit(self, user: int) -> tuple[Posterior, WeightedRows, NDArray[np.int64]]:
        """A user's taste, the weighted regression that it solves, and the places of its rows."""
        states, slot = self._users.states, self._users.slots.get(user, NOBODY)
        places, window, current = gather(states, slot, terms := _terms(self.model))
        rows = weighted_rows(current, window, terms.regression)
        return current.fit, rows, places - states.accounts[slot]["start"]

    def covariances(self, users: list[int]) -> NDArray[np.float64]:
        """Of each user's taste. An unknown user's is the prior's."""
        covariances = self._users.states.covariances[self._users.find(np.array(users, np.int64))]
        covariances[[user not in self for user in users]] = np.diag(
            self.model.liking.prior_variance
        )
        return covariances

    def labels(self, user: int) -> NDArray[np.uint8]:
        """The `Reason` of each of a user's rows, in history order."""
        states = self._users.states
        account = states.accounts[self._users.slots.get(user, NOBODY)]
        return states.rows["label"][account["start"] : account["start"] + account["count"]].copy()

    def relabelled(self) -> Feedback:
        """The rows whose label differs from the one they came with, or were last reported with."""
        slots = np.flatnonzero(self._users.touched)
        self._users.touched[slots] = False
        accounts = self._users.states.accounts
        most = (accounts["count"][slots] - accounts["unreported"][slots]).sum()
        changed = np.zeros(most, FEEDBACK)
        changed = changed[: report_labels(self._users.states, slots, changed)].copy()
        changed["kind"][changed["kind"] == COUNTED] = RATING
        return changed

    def __contains__(self, user: int) -> bool:
        return user in self._users.slots

    @property
    def nbytes(self) -> int:
        return self._users.nbytes

    def _take_in(self, rows: Feedback, may_repeat: bool) -> None:
        model, rows = self.model, np.require(self.model.scale.interpret(rows), FEEDBACK, ["C", "W"])
        slots = self._users.make_room(rows["user"])
        with np.errstate(invalid="ignore"):  # a deletion has no code
            codes = encode(rows["kind"], with_repeats(rows), model.scale.low, model.scale.high)
        rulings: NDArray[np.int8] = model.reputation.rulings(rows)
        take_in(self._users.states, _terms(model), slots, rows, rulings, codes, may_repeat)


def _terms(model: Model) -> Terms:
    liking, scale = model.liking, model.scale
    method = METHODS[model.config.method] if model.defended else LEAST_SQUARES
    return Terms(
        liking.vectors,
        liking.offsets,
        liking.variances,
        Config(liking.prior_mean, liking.prior_variance, bool(liking.people >= POPULATION), method),
        float(liking.noise),
        float(scale.low),
        float(scale.high),
        float(scale.step),
        float(scale.floor),
        float(scale.ceiling),
        scale_given=model.config.rating_scale is not None,
    )
