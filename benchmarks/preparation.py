"""Views prepared for the peers, as their users would prepare them."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

# The customary values of single-cell pipelines.
COMPONENTS = 30
MULTIOME_COMPONENTS = 50
DEPTH = 1e4
LARGEST_Z = 10


def prepare(view):
    """Pixels over 255, TF-IDF for views of mostly zeros, and standardised columns otherwise."""
    if view.ndim > 2:
        return view.reshape(len(view), -1) / 255
    if view.min() >= 0 and np.mean(view == 0) > 0.8:
        return TfidfTransformer().fit_transform(view).toarray()
    return StandardScaler().fit_transform(view.astype(float))


def prepare_field(views):
    """A field set's views, each treated as its kind is, and then given equal variance."""
    recipes = {"rna": _rna, "adt": _protein, "rna_pca": _reduced, "atac_lsi": _lsi}
    return [_unit_variance(recipes.get(name, _table)(view)) for name, view in views.items()]


def _rna(counts):
    """Principal components of scaled log counts at one depth. Cells without RNA get the mean."""
    measured = np.nansum(counts, axis=1) > 0
    x = counts[measured].astype(float)
    x = np.log1p(DEPTH * x / x.sum(axis=1, keepdims=True))
    components = np.zeros((len(counts), COMPONENTS))
    components[measured] = _components(StandardScaler().fit_transform(x).clip(max=LARGEST_Z))
    return components


def _protein(counts):
    """Principal components of each cell's centred log ratios."""
    x = np.log1p(counts.astype(float))
    return _components(x - x.mean(axis=1, keepdims=True))


def _reduced(components):
    return components[:, :MULTIOME_COMPONENTS].astype(float)


def _lsi(components):
    """Without the first component, which follows sequencing depth."""
    return _reduced(components)[:, 1:]


def _table(view):
    """Standardised columns, with categories one-hot and the median for missing values."""
    x = pd.get_dummies(pd.DataFrame(view)).to_numpy(dtype=float)
    x = x[:, ~np.isnan(x).all(axis=0)]
    return StandardScaler().fit_transform(SimpleImputer(strategy="median").fit_transform(x))


def _components(x):
    return PCA(COMPONENTS, svd_solver="covariance_eigh").fit_transform(x)


def _unit_variance(x):
    x = x - x.mean(axis=0)
    return x / np.sqrt(x.var(axis=0).sum())
