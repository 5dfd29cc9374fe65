"""Item vectors from what the caller says: tags and text, and a vector of the caller's own."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.feedback import ItemFacts
from truetaste.fraud.features.keys import find
from truetaste.model.spectral import Matrix, leading_directions, unit_rows
from truetaste.model.terms import terms_of

TOPICS = 32
LONGEST_VECTOR = 64
"""A longer caller's vector is cut to its leading principal directions."""


class Description(NamedTuple):
    """Items as vectors, a row each; zeros where the caller gave nothing."""

    topics: Matrix
    """From tags and text; of length 1, the most telling coordinates first."""
    vectors: Matrix
    """The caller's own; no columns if the catalogue had none."""

    def features(self) -> Matrix:
        """The constant 1, the caller's vector and the topics."""
        return np.hstack([np.ones((len(self.topics), 1), np.float32), self.vectors, self.topics])

    def traits(self) -> Matrix:
        """Both as one vector of length 1. The caller's vector, where given, counts for more."""
        return unit_rows(np.hstack([2 * unit_rows(self.vectors), self.topics]))


class Content(NamedTuple):
    """Latent semantic analysis of the catalogue, kept so that new items can be described."""

    terms: NDArray[np.int64]
    """Sorted hashes of the tags and words that items share."""
    term_topics: Matrix
    projection: Matrix
    """From a caller's vector to the one that the model uses."""
    largest_entry: float
    """Of a caller's vector. Past it an entry is clipped, so that scores stay finite."""

    def describe(self, items: Sequence[ItemFacts]) -> Description:
        vectors = _stack_vectors(items, len(self.projection))
        return self._describe(*_count_terms(items), vectors)

    def _describe(self, counts: sparse.csr_array, terms: NDArray, vectors: Matrix) -> Description:
        places, known = find(self.terms, terms)
        topics = counts[:, known] @ self.term_topics[places[known]]
        # Items with no known term still resemble each other through the terms that they share.
        strange = ~topics.any(axis=1)
        if strange.any():
            topics[strange] = counts[strange] @ _random_topics(terms)
        vectors = vectors.clip(-self.largest_entry, self.largest_entry)
        return Description(unit_rows(topics), vectors @ self.projection)


def fit_content(items: Sequence[ItemFacts]) -> tuple[Content, Description]:
    """Learn the topics of a catalogue, and describe it."""
    counts, terms = _count_terms(items)
    frequency = np.bincount(counts.indices, minlength=len(terms))
    shared = frequency > 1
    described = np.count_nonzero(np.diff(counts.indptr))
    rarity = np.log((1 + described) / frequency[shared]).astype(np.float32)
    # The square root keeps common tags such as genres ahead of the many rare words.
    weighted = (counts[:, shared] * np.sqrt(rarity)).tocsr()
    _, directions = leading_directions(
        lambda basis: weighted.T @ (weighted @ basis), len(rarity), TOPICS
    )
    length = next((len(item.vector) for item in items if item.vector is not None), 0)
    vectors = _stack_vectors(items, length)
    content = Content(terms[shared], directions * np.sqrt(rarity)[:, None], *_projection(vectors))
    return content, content._describe(counts, terms, vectors)


def _count_terms(items: Sequence[ItemFacts]) -> tuple[sparse.csr_array, NDArray[np.int64]]:
    """An items by terms matrix, and the sorted hashes that name its columns."""
    per_item = [terms_of(item) for item in items]
    hashes = np.fromiter(chain.from_iterable(per_item), np.int64)
    terms, columns = np.unique(hashes, return_inverse=True)
    weights = np.fromiter(chain.from_iterable(map(dict.values, per_item)), np.float32)
    starts = np.cumsum([0, *map(len, per_item)])
    return sparse.csr_array((weights, columns, starts), (len(items), len(terms))), terms


def _random_topics(terms: NDArray[np.int64]) -> Matrix:
    """A fixed pattern of signs for each term: the top bits of a multiplicative hash."""
    mixed = terms.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = mixed[:, None] >> np.arange(64 - TOPICS, 64, dtype=np.uint64) & np.uint64(1)
    return bits.astype(np.float32) * 2 - 1


def _stack_vectors(items: Sequence[ItemFacts], length: int) -> Matrix:
    vectors = np.zeros((len(items), length), np.float32)
    for row, item in enumerate(items):
        if item.vector is not None and len(item.vector) == length:
            vectors[row] = item.vector
    return vectors


def _projection(vectors: Matrix) -> tuple[Matrix, float]:
    """Keep the vectors as they are, unless they are too long or far from length 1."""
    length, peaks = vectors.shape[1], np.abs(vectors).max(axis=1, initial=0)
    peaks = peaks[peaks > 1e-30]
    usual = float(np.quantile(peaks, 0.5, method="lower")) if len(peaks) else 1.0
    shrink, largest = np.float32(1 if 0.01 < usual < 100 else 1 / usual), min(100 * usual, 3e38)
    if length <= LONGEST_VECTOR:
        return np.eye(length, dtype=np.float32) * shrink, largest
    shrunk = vectors.clip(-largest, largest) * shrink
    _, directions = leading_directions(
        lambda basis: shrunk.T @ (shrunk @ basis), length, LONGEST_VECTOR
    )
    return directions * shrink, largest
