"""What a fit, and a later prediction, get from the data layer."""

from skmvc._data import Layout, read_as_fitted, read_for_fit


def fitted(X, spec=None):
    return read_for_fit(X, spec).samples


def only_view(data):
    return fitted({"t": data}).views[0]


def predicted(X, new, spec=None):
    given = read_for_fit(X, spec)
    layouts = list(map(Layout.of, given.samples.views))
    return read_as_fitted(new, layouts, given.groups, spec, lambda matrix: None)
