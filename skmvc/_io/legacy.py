"""Everything that only files of older format versions need.

``load`` reads a file into plain values and arrays, and ``migrate`` brings those up to the current
version, one version at a time. The batch corrections of versions 2 and 3 cannot be converted, so
their classes follow. Saved models run through them, so what they compute never changes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._numerics.kmeans import center_costs
from .._parameters import per_view
from ..preprocessing._batches.harmony import Harmony
from ..preprocessing._batches.levels import MIN_BATCH_ROWS, batch_columns, query_rows, split_levels
from ..preprocessing._batches.offsets import Offsets
from .encoding import decode

Saved = dict[str, Any]

_SCALERS = "scaler", "projector"


def _from_version_1(saved: Saved) -> Saved:
    """Version 1 has no batches, imputation or hierarchy, and its views count equally."""
    views = list(map(_view_from_version_1, saved["views"]))
    n_clusters = len(views[0]["centers"])
    scales = per_view("scale", decode(saved["params"]["scale"]), saved["attributes"]["view_names_"])
    kinds = [view["projector"]["kind"]["name"] for view in views]
    kinds = [kind if scale == "auto" else scale for kind, scale in zip(kinds, scales, strict=True)]
    return saved | {
        "attributes": saved["attributes"] | {"n_clusters_": n_clusters, "view_kinds_": kinds},
        "cluster_names": [None] * n_clusters,
        "views": views,
        "vote": {"weights": np.ones(len(views)), "prior": None},
        "tree": None,
        "leaves": None,
        "notes": None,
        "folds": None,
        "prototypes": None,
    }


def _view_from_version_1(view: Saved) -> Saved:
    scalers = {key: view[key] and _scaler_from_version_1(view[key]) for key in _SCALERS}
    absent = {"fingerprint": None, "correction": None, "lift": None}
    return absent | view | scalers | {"probe": view["probe"][None]}


def _scaler_from_version_1(scaler: Saved) -> Saved:
    name, weights, bounds = scaler["kind"], scaler["weights"], scaler["bounds"]
    kind = {"name": name, "weights": weights, "bounds": bounds}
    if name == "text":
        kind = {"name": name, "weights": weights, "energy": weights**2}
    elif name == "root":
        kind |= {"name": "nonnegative", "rooted": np.ones(len(weights), dtype=bool)}
    kept = {key: scaler[key] for key in ("shape", "offset", "components", "gain")}
    return kept | {"kind": kind, "means": None}


def _from_version_2(saved: Saved) -> Saved:
    """Version 2 has fewer kinds of view, an older batch correction, and no summaries of input."""
    absent: Saved = {"summaries": [], "roles": None, "embedding": None, "overrides": None}
    absent["confidence"] = None
    absent["prototypes"] = saved["prototypes"] and saved["prototypes"] | {"whiteners": None}
    notes = saved["notes"] and [{"category": "UserWarning", "text": t} for t in saved["notes"]]
    views = list(map(_view_from_version_2, saved["views"]))
    return saved | absent | {"views": views, "warnings": notes, "n_clusters_scores": []}


def _view_from_version_2(view: Saved) -> Saved:
    old = view["correction"]
    correction = old and {"method": "legacy", "names": old["names"], **old["harmony"]}
    return view | {"correction": correction, "encoder": None, "smoothing": None}


def _from_version_3(saved: Saved) -> Saved:
    """Version 3 has one centroid for each cluster, and no calibration or heights."""
    views = list(map(_view_from_version_3, saved["views"]))
    hierarchy = saved["tree"]
    if hierarchy is not None:
        heights = np.maximum.accumulate(1 / (1 + np.maximum(hierarchy["affinities"], 0)))
        hierarchy = hierarchy | {"heights": heights}
    attributes = saved["attributes"] | {"device_": None}
    return saved | {
        "centroid_clusters": None,
        "views": views,
        "tree": hierarchy,
        "attributes": attributes,
    }


def _view_from_version_3(view: Saved) -> Saved:
    encoder = view["encoder"] and view["encoder"] | {"sees_whole_photo": False}
    return view | {"sharpness": None, "encoder": encoder}


# MIGRATIONS[n] turns a tree of version n into one of version n + 1, with the same predictions.
# What an older file lacks becomes None, and a method that needs it says to fit again.
MIGRATIONS: dict[int, Callable[[Saved], Saved]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
}


def current_version() -> int:
    """Give the version that is written: one more than the last that has a migration."""
    return len(MIGRATIONS) + 1


def migrate(saved: Saved) -> Saved:
    for version in range(saved["format_version"], current_version()):
        saved = MIGRATIONS[version](saved) | {"format_version": version + 1}
    return saved


_SOFTNESS, _DIVERSITY, _RIDGE = 0.1, 2.0, 1.0
_ROUNDS, _BALANCING_STEPS = 10, 3
_WHOLE = 0.8  # a new batch that spans this share of the centres' variance has all the clusters
_CLEARLY_BETTER = 0.85  # of another fit's squared error
_V2_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Version2Correction:
    """Where each batch's part of each cluster lies, and how far that is from the cluster."""

    names: list[str]
    centers: np.ndarray  # (n_clusters, n_dims), corrected
    sizes: np.ndarray  # (n_batches, n_clusters)
    shifts: np.ndarray  # (n_batches, n_clusters, n_dims)

    def extended(self, batch: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Add the new batches that are large enough. ``read`` gives the components of rows."""
        extended = self
        for name, rows in _split(batch):
            if name not in self.names and len(rows) >= MIN_BATCH_ROWS:
                extended = extended._with_batch(name, read(query_rows(rows)))
        return extended

    def has_valid_shapes(self, n_dims: int) -> bool:
        """Tell whether the parts agree with each other, and with components of this width."""
        return self.shifts.shape == (len(self.names), len(self.centers), n_dims)

    def unknown(self, batch: np.ndarray) -> list[str]:
        return [name for name, _ in _split(batch) if name not in self.names]

    def effect(self, x: np.ndarray, batch: np.ndarray) -> np.ndarray:
        """Give what to subtract from the components ``x``."""
        effect = np.zeros_like(x)
        for name, rows in _split(batch):
            if name in self.names:
                effect[rows] = self._effect(x[rows], self.names.index(name))
        return effect

    def _with_batch(self, name: str, x: np.ndarray) -> Self:
        """Add one batch, whose rows are ``x``. The others stay where they are."""
        x = x.astype(np.float32)
        usual = self.sizes.sum(axis=0) / self.sizes.sum()
        offset = _offset(x, self.centers)
        reached = self.centers[_nearest(x - offset, self.centers)].var(axis=0).sum()
        # Balancing would spread a batch of a few clusters over all of them.
        is_whole = reached > _WHOLE * usual @ np.sum((self.centers - usual @ self.centers) ** 2, 1)
        corrected, factors = x - offset, np.ones(len(usual), dtype=np.float32)
        for _ in range(_ROUNDS if is_whole else 1):
            kernel = _kernel(corrected, self.centers)
            for _ in range(_BALANCING_STEPS if is_whole else 1):
                memberships = normalize(kernel * factors, "l1")
                factors = _rebalanced(factors, usual * len(x), memberships.sum(axis=0))
            sizes = memberships.sum(axis=0)
            shifts = _shrunk(memberships.T @ x - sizes[:, None] * self.centers, sizes)
            corrected = x - memberships @ shifts
        return replace(
            self,
            names=[*self.names, name],
            sizes=np.vstack([self.sizes, sizes]),
            shifts=np.vstack([self.shifts, shifts[None]]),
        )

    def _effect(self, x: np.ndarray, batch: int) -> np.ndarray:
        """Give what to subtract from rows of one batch, by the clusters that they lie near."""
        shifts, sizes = self.shifts[batch].astype(x.dtype), self.sizes[batch]
        origin = (sizes @ shifts / max(sizes.sum(), _V2_TINY)).astype(x.dtype)
        cosines = normalize(x - origin) @ normalize(self.centers + shifts - origin).T
        prior = np.log(sizes + _V2_TINY).astype(x.dtype)
        return softmax(2 * cosines / _SOFTNESS + prior, axis=1) @ shifts


def _split(batch: np.ndarray) -> list[tuple[str, np.ndarray]]:
    [labels] = batch_columns(batch, [""])
    return split_levels(labels)


def _offset(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Find the one shift that brings a batch's rows nearest to the centres.

    The batch's mean is that only if it has all the clusters in their usual shares. A batch of one
    cluster fits any other as well, so unless the mean leads to a better fit, no shift is the start.
    """
    fits = []
    for offset in np.zeros_like(x[0]), x.mean(axis=0):
        for _ in range(_ROUNDS):
            residuals = x - centers[_nearest(x - offset, centers)]
            offset = residuals.mean(axis=0)
        fits.append((residuals.var(axis=0).sum(), offset))
    (near_cost, near), (far_cost, far) = sorted(fits, key=lambda fit: np.linalg.norm(fit[1]))
    return far if far_cost < _CLEARLY_BETTER * near_cost else near


def _nearest(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.argmin(np.sum(centers**2, axis=1) - 2 * x @ centers.T, axis=1)


def _kernel(x: np.ndarray, centers: np.ndarray) -> np.ndarray:
    cosines = _unit(x) @ _unit(centers).T
    cosines -= 1
    cosines *= 2 / _SOFTNESS
    return np.exp(cosines, out=cosines)


def _unit(x: np.ndarray) -> np.ndarray:
    """Normalise rows. scikit-learn takes longer to check a small batch than to scale it."""
    return x / np.maximum(np.sqrt(np.einsum("ij,ij->i", x, x)), _V2_TINY)[:, None]


def _rebalanced(factors: np.ndarray, expected: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Step towards Harmony's (expected / observed) ** theta, damped so as not to oscillate."""
    wanted = ((expected + 1) / (observed + 1)) ** _DIVERSITY
    return (factors**_DIVERSITY * wanted) ** (1 / (1 + _DIVERSITY))


def _shrunk(excess: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give each part's mean ``excess``, shrunk towards its batch's where it has few rows."""
    usual = excess.sum(axis=-2, keepdims=True) / (sizes.sum(axis=-1)[..., None, None] + _V2_TINY)
    return (excess + _RIDGE * usual) / (sizes[..., None] + _RIDGE)


_SAME_CLUSTERS = 0.75  # a batch with a higher overlap is shifted by its mean, and others by ICP
_OWN_CLUSTERS = 0.1  # a batch with a lower overlap is not shifted far
_MAX_GROWTH = 2  # "far" is this many times the longest shift of the fit
_STANDARD_ERRORS = 3
_ICP_STEPS = 5
_EFFECT_VARIANCES = np.r_[0, np.logspace(-3, 2, 11)]  # multiples of the rows' mean variance
_COMPOSITION_VARIANCES = np.r_[0, np.logspace(-2, 0, 5)]  # multiples of that between clusters
_TINY = 1e-9


class Version3Offsets(Offsets):
    """Offsets that shift a new batch by its shrunken mean, or by iterated closest points (ICP)."""

    def estimate_shift(self, x: np.ndarray, reference: Harmony) -> np.ndarray:
        """Estimate the shift of a new batch whose rows are ``x``."""
        overlap = self._overlap(x)
        rotated = (x - self.center) @ self.axes
        if overlap > _SAME_CLUSTERS:
            between = np.maximum(self.variances - np.median(self.variances), 0)
            compositions = [multiple * between for multiple in _COMPOSITION_VARIANCES]
            shift = self._shrink(rotated.mean(axis=0), len(x), compositions)
        else:
            shift = np.zeros(x.shape[1])
            for _ in range(_ICP_STEPS):
                moved = rotated - shift
                nearest = center_costs(moved, reference.means).argmin(axis=1)
                step = np.mean(moved - reference.means[nearest], axis=0)
                shift += self._shrink(step, len(x), [np.zeros_like(step)])
        if overlap <= _OWN_CLUSTERS and np.linalg.norm(shift) > _MAX_GROWTH * self.longest:
            return np.zeros_like(shift)
        return shift @ self.axes.T

    def _overlap(self, x: np.ndarray) -> float:
        """Regress the batch's covariance on that of the fit, each less its spherical part."""
        n_rows, n_dims = x.shape
        residuals = x - x.mean(axis=0)
        own, rest = residuals.T @ residuals / n_rows, (self.axes * self.variances) @ self.axes.T
        squares, trace = np.vdot(rest, rest), np.trace(rest)
        shared = np.vdot(own, rest) - np.trace(own) * trace / n_dims
        structure = max(squares - trace**2 / n_dims - (trace**2 + squares) / self.n_rows, 0)
        error = _STANDARD_ERRORS * 2 * trace**2 / n_dims / np.sqrt(n_rows * self.n_rows)
        return float(np.clip((shared + error) / (structure + error), 0, 1)) if error else 1.0

    def _shrink(
        self, difference: np.ndarray, n_rows: int, compositions: list[np.ndarray]
    ) -> np.ndarray:
        """Compute the posterior mean of the effect in a sum of effect, composition and noise."""
        effects = np.repeat(_EFFECT_VARIANCES * self.variances.mean(), len(compositions))[:, None]
        others = np.tile(compositions, (len(_EFFECT_VARIANCES), 1)) + self.variances / n_rows
        totals = effects + others
        likelihoods = -0.5 * np.sum(np.log(totals) + difference**2 / totals, axis=1)
        posterior = softmax(likelihoods + np.log(softmax(likelihoods) + _TINY))
        return difference * (posterior @ (effects / totals))
