"""Warnings that can be filtered, or turned into errors, by their class."""

__all__ = ["InputShiftWarning", "WeakClustersWarning"]


class InputShiftWarning(UserWarning):
    """New samples look unlike those of the fit, as if they were in other units or codes.

    Examples
    --------
    >>> import warnings
    >>> from skmvc.exceptions import InputShiftWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", InputShiftWarning)
    """


class WeakClustersWarning(UserWarning):
    """The data has no valleys between clusters, is one gradient, or has clusters that overlap.

    The fit is complete, but its clusters may be arbitrary. See :doc:`/validation`.
    """
