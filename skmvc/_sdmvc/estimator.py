"""``SDMVCClustering``: its parameters and public methods. ``fitting`` does the work of a fit."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
import torch
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
    clone,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data import (
    NO_LABEL,
    Samples,
    Views,
    accepts_sparse,
    blank_warnings,
    unwrap,
    wrap,
)
from .._inputs import input_attributes, read_fit_input, read_new_input, set_fitted
from .._parameters import check_limits, get_entry_params, set_entry_params
from .._runtime import Message, inference_device, isolated, keeping_warnings, usable_device, warn
from ..preprocessing._estimator import MAX_SAMPLES, prepare_new_samples
from ..preprocessing._pretrained.encoder import EncodingOptions
from .fitting import Fit, fit_model
from .known_labels import KnownLabels
from .model.editing import (
    cluster_mapping,
    label_samples,
    read_new_names,
    with_mapped_clusters,
    with_overrides,
)
from .model.model import Model, Output, view_scores
from .model.shift import checked_input
from .parameters import LIMITS, PAPER, check_params, read_params


class SDMVCClustering(
    ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator
):
    """Cluster samples that are described by several views.

    Each view gets an autoencoder and a clustering layer, and all are trained against one target
    drawn from the views together (SDMVC, [1]_). The defaults need no tuning;
    :meth:`from_paper` gives the published settings.

    Wherever a method takes ``X``, it may be a list, tuple or dict of views, a :class:`Views`, a
    MuData object, or one matrix or DataFrame that ``views`` cuts into views. A sample lacks a view
    if its row there is all NaN. One that lacks them all gets the label -1, with a warning, and NaN
    for its probabilities and embeddings.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. With ``"auto"`` the data chooses it, and may choose 1.
    views : list, dict, "prefix" or None, default=None
        How to cut one matrix or DataFrame into views: a width for each, or a column selector for
        each (positions, names, a slice, a boolean mask, or a callable on ``X``). A dict names the
        views. ``"prefix"`` groups columns named ``view__feature``. With None, a matrix is one view.
    view_weights : "auto", list or dict, default="auto"
        How much each view counts in the start, the target and the vote; 0 leaves it out, and a
        view that a dict omits has 1. With ``"auto"``, a view that shows no clusters and is
        unrelated to the others is left out. The rest are weighted by how well they predict each
        other, or equally with ``init="k-means"``. Any other value, even ``[1, 1]``, turns this off.
    autoencoder : "auto", "paper", factory, list or dict, default="auto"
        The networks, for all views or for each. ``"auto"`` is a dense one with two hidden layers,
        of 64 units after the consensus start and 128 after another; with more clusters than that,
        it has one layer of 256. It is a small convolutional one for images that reach it as pixels
        (when their kind is not ``"image"`` or ``projection_dim`` is None). ``"paper"`` is the
        published dense or convolutional network; if all views have it, Adam's epsilon, the order of
        the batches and the iterations of k-means also follow the authors' code (see
        :doc:`/method`). For factories, see :mod:`skmvc.autoencoders`. Those in a list or dict can
        be searched, as in ``autoencoder__rna__hidden_layer_sizes``.
    embedding_dim : int or "auto", default="auto"
        The width of each view's embedding. ``"auto"`` is ``n_clusters``, kept from 10 to 64.
    scale : str, None, list or dict, default="auto"
        The kind of all views, or of each, which decides how they are prepared. ``"auto"`` tells it
        by the values, from ``"counts"``, ``"peaks"``, ``"text"``, ``"documents"``, ``"image"``,
        ``"series"``, ``"table"``, ``"embedding"``, ``"nonnegative"`` and ``"plain"``; see
        :doc:`/preprocessing`. ``"unit"`` maps each column (or all pixels together) to [0, 1],
        unless the view lies there already. None leaves the values alone.
    projection_dim : int, "auto" or None, default="auto"
        Dense networks see at most this many principal components of a view; with None, every
        feature. ``"auto"`` is ``n_samples / 20``, kept from 64 to 128. Other networks always get
        the view in its own shape, and a number here warns of that if one of them is your own.
    pretrained : bool or dict, default=False
        With True, every text and photo goes through a pretrained encoder, which is downloaded on
        first use. A dict maps a view's name to a model's name or folder, or to True for the
        default; other views get none. See :ref:`pretrained`.
    memory : str, path, joblib.Memory or None, default=None
        A folder in which each sample's encoding is kept between fits, as in a grid search.
    init : "consensus", "k-means", clusterer or array-like, default="consensus"
        Where the first labels come from. ``"consensus"`` is
        :class:`~skmvc.cluster.ConsensusClustering` of the prepared views. ``"k-means"`` clusters
        the pretrained embeddings, as in the paper. Any object with ``fit_predict`` is cloned, and
        given the training samples' concatenated components; its label -1 means "not known", and a
        search reaches its parameters, as in ``init__n_neighbors``. Or give every sample a label;
        if some are -1 or missing, the rest act as ``known_labels`` do in :meth:`fit`.
    init_weight : float or "auto", default="auto"
        The strength of the first target as a prior: each later target ``P`` becomes proportional to
        ``P * P_first ** init_weight``. ``"auto"`` is ``250 / n_samples``, at most 0.25. It is 0
        with ``init="k-means"``, and with a ``target`` other than ``"unified"``.
    target : "unified", "own" or callable, default="unified"
        What the views are trained against. ``"own"`` gives each view its own target, as in the
        paper's ablation. A function ``target(embeddings, n_clusters)`` takes a tensor for each
        view, and returns P; see :doc:`/extending`. Unless ``init="k-means"``, the first round is
        against the start.
    extra_loss : callable, default=None
        ``extra_loss(embeddings, soft_assignments)`` takes a batch's tensors for each view, and
        returns a scalar to add to the sum of the views' losses in every round.
    gamma : float, default=2.0
        The weight of the clustering loss against the reconstruction loss. With 0, the centroids
        are the means of the target's clusters.
    noise : float or "auto", default="auto"
        The standard deviation of Gaussian noise on the scaled inputs during training. With
        ``"auto"``, it is each feature's standard deviation within the first clusters, times
        ``clip(1500 / n_samples, 0.1, 0.6)``. It is less for a view of few features, and for a lone
        view.
    pretrain_epochs : int or "auto", default="auto"
        Passes over the data with the reconstruction loss alone. With ``init="k-means"`` or
        ``max_iter=0``, ``"auto"`` is ``100000 / n_samples``, at most 50. Otherwise it is 0.
    update_interval : int or "auto", default="auto"
        The batches in a round, between refreshes of the target. ``"auto"`` is
        ``n_samples / 64``, kept from 120 to 160, and less for fewer than 120 samples. With the
        default ``target``, later rounds are then a third as long, unless ``init="k-means"``.
    max_iter : int, default=30
        The most rounds. Reaching it while labels still change gives a ``ConvergenceWarning``. With
        0, the pretrained networks give the labels.
    tol : float or None, default=0.005
        Stop when a round, from the second on, changes at most this share of the labels; with
        ``init="k-means"``, when two in a row do. With None, train for exactly ``max_iter`` rounds,
        whatever ``alignment_threshold`` is.
    alignment_threshold : float or None, default=None
        Also stop when the aligned rate has been above this for ``alignment_patience`` rounds.
    alignment_patience : int or "auto", default="auto"
        See above. ``"auto"`` is 3, or 2 with more than three views.
    rescale_embeddings : "whiten", bool or "auto", default="whiten"
        How each view's embedding is scaled before they are joined for the target. ``"whiten"``
        lets k-means find what several views share, and applies only with ``init="k-means"``.
        False leaves them as they are, as in the paper. True is min-max scaling, and ``"auto"`` is
        True with six or more views, as in the authors' code.
    kmeans_restarts : int, default=5
        Each k-means keeps the best of this many runs. Those of the consensus start have at most
        ``100 / n_clusters``.
    batch_size : int, default=128
        The samples in a batch.
    learning_rate : float, default=0.008
        Adam's step size.
    learning_rate_decay : float or "auto", default="auto"
        The step size is multiplied by this after each round, which lets the labels settle.
        ``"auto"`` is 0.8 with ``init="k-means"``, and 0.35 otherwise.
    max_samples : int or None, default=30000
        Train on a random choice of at most this many samples; with None, on all. Every sample is
        labelled either way.
    n_init : int, default=1
        Train this many times, and keep the run that is best by the criterion of :meth:`score`, on
        the training samples and with the fit's own view weights.
    n_jobs : int or None, default=None
        How many of those runs joblib does at once. It does not change the result.
    device : str, default="auto"
        ``"cpu"``, ``"cuda"``, ``"cuda:N"`` or ``"mps"``. With ``"auto"``, training and pretrained
        encoders use a CUDA device if one works, and prediction uses the CPU, where it is faster.
        Prediction also uses the CPU if a named device is absent, and in place of MPS.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        The arithmetic of the layers in training. ``"auto"`` is bfloat16 where the hardware has it,
        except for small dense networks, which train stacked together in float32.
    cuda_optimizations : bool, default=False
        On CUDA, capture the training step as a graph, and stream large data through pinned memory.
        Neither has yet run on a GPU.
    random_state : int, RandomState or None, default=None
        The seed. An integer gives the same result every time on one machine.
    verbose : int, default=0
        From 1, show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster; -1 for one that has no view.
    n_clusters_ : int
        The number of clusters in use.
    n_clusters_scores_ : dict
        The score, from 0 to 1, of each number that ``"auto"`` tried. It is empty if the number was
        given, or if the data is one cluster.
    cluster_names_ : ndarray of shape (``n_clusters_``,)
        The label from :meth:`with_labels`, ``known_labels`` or ``init`` that each cluster stands
        for, or None. Labels that are integers from 0 to ``n_clusters_ - 1`` are their clusters'
        numbers too. To name samples, use :meth:`names_of`.
    linkage_ : ndarray of shape (n_leaves - 1, 4)
        A SciPy linkage over small groups of samples. :meth:`labels_at` cuts it.
    view_kinds_ : list
        The kind that each view was taken for, as ``scale`` names it.
    smoothing_ : list of dict or None
        For each view, how its neighbours are used: their ``source`` (``"coords"`` or ``"graph"``),
        their reach in ``hops``, and their ``weight`` from 0 to 1. None where they are not used.
    view_labels_ : ndarray of shape (n_samples, n_views)
        Each view's own label for each sample; -1 where the view is missing or was left out. A
        network learns its training samples by heart, so even a weak view agrees with ``labels_``
        here. To judge a view, use ``view_importances_``, or :meth:`predict_views` on new samples.
    init_labels_ : ndarray of shape (n_samples,)
        The labels of the first target; -1 for samples that were not trained on.
    cluster_centers_ : ndarray of shape (n_clusters, n_views * embedding_dim)
        The views' centroids side by side, in the space of :meth:`transform`. A cluster that
        :meth:`with_labels` has merged has the mean of its parts' centroids.
    view_importances_ : ndarray of shape (n_views,)
        How well each view alone predicts the clusters of held-out samples, as shares that sum to
        1. A view that was left out as noise has exactly 0, and gives every cluster the same
        probability.
    aligned_rate_ : float
        The share of samples on which all trained views give the same label. Like
        ``view_labels_``, it is higher on the training samples than on new ones.
    networks_ : list
        For each view, a torch module with ``encoder``, ``decoder`` and ``centers``; None for a view
        that was left out. They are new copies on the CPU, and take the view as it is after
        ``scale`` and ``projection_dim``. In a loaded model, ``decoder`` is None.
    device_ : str
        Where the fit trained, such as ``"cpu"`` or ``"cuda:0"``. It is None in a model that was
        saved by an earlier release.
    n_iter_ : int
        The number of rounds.
    converged_ : bool
        Whether the last round met ``tol`` or ``alignment_threshold``.
    history_ : list of dict
        A record of each pretraining epoch and each round, ready for ``pandas.DataFrame``, with
        ``phase``, ``iteration``, ``reconstruction_loss``, ``clustering_loss``, ``aligned_rate``
        and ``label_change``.
    view_names_ : list of str
        The views' names.
    n_features_in_ : int
        The number of features in ``X``, over all views.
    feature_names_in_ : ndarray of shape (``n_features_in_``,)
        Their names, if they all had one.

    References
    ----------
    .. [1] J. Xu, Y. Ren, H. Tang, Z. Yang, L. Pan, Y. Yang, X. Pu, P. S. Yu and L. He,
       "Self-Supervised Discriminative Feature Learning for Deep Multi-View Clustering",
       IEEE TKDE 35(7), 2023, doi:10.1109/TKDE.2022.3193569.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from skmvc import SDMVCClustering
    >>> from skmvc.metrics import clustering_accuracy
    >>> X, y = make_blobs(200, n_features=12, centers=3, random_state=0)
    >>> labels = SDMVCClustering(n_clusters=3, random_state=0).fit_predict([X[:, :8], X[:, 8:]])
    >>> clustering_accuracy(y, labels)
    1.0
    """

    _model: Model
    # With metadata routing, Pipeline.score offers sample_weight even if it is None, and fails
    # unless its last step has heard of it.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        views: Any = None,
        view_weights: Any = "auto",
        autoencoder: Any = "auto",
        embedding_dim: int | str = "auto",
        scale: Any = "auto",
        projection_dim: int | str | None = "auto",
        pretrained: Any = False,
        memory: Any = None,
        init: Any = "consensus",
        init_weight: float | str = "auto",
        target: str | Callable[..., Any] = "unified",
        extra_loss: Callable[..., Any] | None = None,
        gamma: float = 2.0,
        noise: float | str = "auto",
        pretrain_epochs: int | str = "auto",
        update_interval: int | str = "auto",
        max_iter: int = 30,
        tol: float | None = 0.005,
        alignment_threshold: float | None = None,
        alignment_patience: int | str = "auto",
        rescale_embeddings: bool | str = "whiten",
        kmeans_restarts: int = 5,
        batch_size: int = 128,
        learning_rate: float = 0.008,
        learning_rate_decay: float | str = "auto",
        max_samples: int | None = MAX_SAMPLES,
        n_init: int = 1,
        n_jobs: int | None = None,
        device: str | torch.device = "auto",
        precision: str = "auto",
        cuda_optimizations: bool = False,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.views = views
        self.view_weights = view_weights
        self.autoencoder = autoencoder
        self.embedding_dim = embedding_dim
        self.scale = scale
        self.projection_dim = projection_dim
        self.pretrained = pretrained
        self.memory = memory
        self.init = init
        self.init_weight = init_weight
        self.target = target
        self.extra_loss = extra_loss
        self.gamma = gamma
        self.noise = noise
        self.pretrain_epochs = pretrain_epochs
        self.update_interval = update_interval
        self.max_iter = max_iter
        self.tol = tol
        self.alignment_threshold = alignment_threshold
        self.alignment_patience = alignment_patience
        self.rescale_embeddings = rescale_embeddings
        self.kmeans_restarts = kmeans_restarts
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_decay = learning_rate_decay
        self.max_samples = max_samples
        self.n_init = n_init
        self.n_jobs = n_jobs
        self.device = device
        self.precision = precision
        self.cuda_optimizations = cuda_optimizations
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_paper(cls, n_clusters: int, **overrides: Any) -> Self:
        """Make an estimator with the published settings, and those of the authors' code.

        It is far slower than the defaults: minutes to hours on a CPU.

        Parameters
        ----------
        n_clusters : int
            The number of clusters.
        **overrides
            Any other parameters.

        Returns
        -------
        SDMVCClustering
            An unfitted estimator.
        """
        params: dict[str, Any] = PAPER | overrides
        return cls(n_clusters, **params)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        known_labels: Any = None,
        callback: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Train the networks and label the samples.

        Parameters
        ----------
        X : views
            The samples.
        y : ignored
            It never takes part in fitting, so a search can use it to score.
        known_labels : array-like of shape (n_samples,), optional
            The class of some samples, as numbers or text; -1 or missing for the rest. They steer
            the start, and classes without any label are still found. See ``cluster_names_``.
        callback : callable, optional
            Called as ``callback(round)`` before the first round and after each, with copies of the
            labels, target, embeddings and losses; see :doc:`/extending`. Returning True ends that
            run. With a callback, the ``n_init`` runs take turns, whatever ``n_jobs`` is.

        Returns
        -------
        self
            Fitted; if this call fails or is interrupted, unchanged.
        """
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback must be a function of one argument; got {callback!r}.")
        check_params(self)
        check_limits(self, LIMITS)
        with keeping_warnings() as kept:
            given = read_fit_input(self, X)
            fit = fit_model(read_params(self), given, known_labels, callback)
            _warn([*fit.warnings, *_convergence_warnings(fit, self.max_iter)])
        model, history = fit.model.with_warnings(kept, given.samples), fit.run.history
        fitted = {
            "labels_": fit.labels,
            "n_clusters_": model.n_clusters,
            "n_clusters_scores_": fit.n_clusters_scores,
            "cluster_names_": fit.cluster_names,
            "view_kinds_": [view.preprocessor.projector.kind.name for view in model.views],
            "view_labels_": fit.view_labels,
            "init_labels_": fit.first_labels,
            "cluster_centers_": model.centers,
            "view_importances_": fit.run.importances,
            "aligned_rate_": model.aligned_rate(fit.view_labels),
            "n_iter_": sum(record["phase"] == "fine-tuning" for record in history),
            "device_": str(fit.device),
            "converged_": fit.run.converged,
            "history_": history,
            "_model": model,
        }
        set_fitted(self, input_attributes(given) | fitted)
        return self

    @property
    def linkage_(self) -> np.ndarray:
        return get_model(self).hierarchy.linkage

    @property
    def smoothing_(self) -> list[dict[str, Any] | None]:
        found = (view.preprocessor.smoothing for view in get_model(self).views)
        return [
            {"source": s.source, "hops": s.hops, "weight": s.weight} if s else None for s in found
        ]

    @property
    def networks_(self) -> list[torch.nn.Module | None]:
        with isolated(torch.device("cpu")):
            return [view.network() if view.is_trained else None for view in get_model(self).views]

    def labels_at(self, k: int, X: Any = None) -> np.ndarray:
        """Cut the hierarchy at another number of clusters, without training again.

        Levels nest, and the level at ``n_clusters_`` is ``labels_``. In a finer one, each cluster
        keeps its number for one of its parts.

        Parameters
        ----------
        k : int
            The number of clusters, from 1 to the number of leaves, ``len(linkage_) + 1``.
        X : views, optional
            The samples to label. By default, those of the fit.

        Returns
        -------
        ndarray of shape (n_samples,)
            The clusters at that level.
        """
        cluster_of_leaf, leaves = get_model(self).hierarchy.cut(k), self._model.leaves
        if X is not None:
            model, samples = read_input(self, X)
            _, leaves = model.locate(samples, inference_device(self.device))
        assert leaves is not None
        return _look_up(cluster_of_leaf, leaves, NO_LABEL)

    def with_labels(self, X: Any, labels: Any) -> Self:
        """Make a fitted copy whose clusters are your own: merged, split or named.

        If the labels only rename or merge clusters, nothing is trained, and the copy divides new
        samples as this model does. Otherwise it is fitted to ``X`` anew, starting from the labels.
        It then remembers the few samples that its networks would label otherwise, so that
        ``predict(X)`` gives the labels too. This model is not changed.

        Parameters
        ----------
        X : views
            The samples, usually those of the fit.
        labels : dict, or array-like of shape (n_samples,)
            A dict gives clusters their names, as in ``{0: "T cell", 3: "T cell"}``, and merges
            those that get the same name. Its keys are the clusters' numbers or present names. A
            cluster that it omits keeps its name, or else is named by its number, as text.

            An array gives each sample's cluster, as a number or a name. The copy chooses the
            cluster of a sample whose label is -1 or missing. A Series is aligned by sample id.

        Returns
        -------
        SDMVCClustering
            The copy. Its ``cluster_names_`` are the distinct labels in sorted order, and its
            ``labels_`` are positions among those. :meth:`names_of` turns them into the names.
        """
        model, samples = read_input(self, X)
        device = inference_device(self.device)
        if isinstance(labels, Mapping):
            known = read_new_names(labels, self.cluster_names_)
            mapping: np.ndarray | None = known.labels(len(known.classes))
            wanted = np.full(len(samples), NO_LABEL)
        else:
            known = KnownLabels.read_edit(labels, samples, model.n_clusters)
            wanted = known.labels(len(known.classes))
            mapping = cluster_mapping(model.predict(samples, device), wanted, model.n_clusters)

        if mapping is None:
            copy = _refitted(self, X, wanted, len(known.classes))
            samples = read_input(copy, X)[1]
            model = with_overrides(get_model(copy), samples, wanted, device)
        else:
            copy, model = deepcopy(self), with_mapped_clusters(get_model(self), mapping)
            copy.init_labels_ = np.full(len(samples), NO_LABEL)
            if len(self.labels_) == len(samples):
                copy.init_labels_ = _look_up(mapping, self.init_labels_, NO_LABEL)
            if model.n_clusters < self.n_clusters_:  # as after a refit, a clone seeks this many
                copy.n_clusters, copy.n_clusters_scores_ = model.n_clusters, {}
                copy.init = _reusable_init(self.init)

        leaves, found, view_labels = label_samples(model, samples, wanted, device)
        copy.__dict__.update(
            labels_=found,
            n_clusters_=model.n_clusters,
            cluster_names_=known.names(model.n_clusters),
            view_labels_=view_labels,
            aligned_rate_=model.aligned_rate(view_labels),
            cluster_centers_=model.centers,
            _model=replace(model, leaves=leaves),
        )
        return copy

    def names_of(self, labels: Any) -> Any:
        """Give the name of the cluster that each label stands for.

        Parameters
        ----------
        labels : int or array-like of int
            Clusters' numbers, such as ``labels_`` or the result of :meth:`predict`.

        Returns
        -------
        ndarray of object, in the shape of ``labels``
            The entries of ``cluster_names_``, and None for the label -1. One label gives one name.
        """
        last, numbers = get_model(self).n_clusters - 1, np.asarray(labels)
        is_valid = np.isin(numbers, np.arange(NO_LABEL, last + 1))
        if not is_valid.all():
            raise ValueError(
                f"labels must be this model's clusters, from 0 to {last}, or -1; got "
                f"{numbers[~is_valid].tolist()[0]!r}."
            )
        return _look_up(self.cluster_names_, numbers.astype(int), None)

    def predict(self, X: Any) -> np.ndarray:
        """Label samples by the vote of their views.

        Parameters
        ----------
        X : views
            The samples, with any of the views seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The clusters; -1 for a sample that has no view.
        """
        model, samples = read_input(self, X)
        return model.predict(samples, inference_device(self.device))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each cluster's probability. The largest says how sure the sample's label is.

        The most probable cluster is always the one that :meth:`predict` gives. Its probability is
        high if other clustering methods agree on the sample, classifiers that never saw it give the
        same label, and it is like the training samples. Otherwise it falls towards
        ``1 / n_clusters``. Use it to rank samples, since it is only a rough chance of being right.
        See :ref:`doubt`.

        After the k-means start, the result is the paper's mean of the views' soft assignments,
        which is near 1 even on noise.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Rows that sum to 1.
        """
        return self._infer(X, get_model(self).probabilities)

    def predict_views(self, X: Any) -> np.ndarray:
        """Label samples by each view alone.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_views)
            The clusters; -1 where the view is missing or was left out.
        """
        model, samples = read_input(self, X)
        return model.decide(samples, inference_device(self.device), view_scores)[0]

    def predict_proba_views(self, X: Any) -> np.ndarray:
        """Give each view's soft assignments.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_views, n_clusters)
            Rows that sum to 1; NaN where the view is missing.
        """
        return self._infer(X, lambda block: block.view_proba)

    def embed(self, X: Any) -> np.ndarray:
        """Place samples in one space that keeps the data's geometry, for plots and neighbours.

        It holds each view's principal components, less any batch effect. The views have equal
        variances, or ones in proportion to ``view_weights``. The clusters play no part in it. A
        missing view is predicted from the others, and one that the fit left out has no columns.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The views' components side by side.
        """
        model, samples = read_input(self, X)
        return model.embed(samples, inference_device(self.device))

    def transform(self, X: Any) -> np.ndarray:
        """Give the networks' embeddings, with all views side by side.

        These **exaggerate the clusters**. Training draws each sample towards its centroid, so even
        noise looks well separated here, and most differences within a cluster are lost. For plots,
        neighbours and scores such as the silhouette, use :meth:`embed`.

        A missing view is placed where the sample's other views expect it: at the mean of its
        centroids, weighted by the vote of those views.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_views * embedding_dim)
            The global features.
        """
        model, samples = read_input(self, X)
        z = model.infer(
            samples, inference_device(self.device), lambda b: b.assignment.completed().flatten(1)
        )
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (output or get_config()["transform_output"]) == "pandas" and samples.ids is not None:
            # scikit-learn finds an index only in one DataFrame, but keeps that of a result.
            return pd.DataFrame(z, samples.pandas_index(), copy=False)
        return z

    def transform_views(self, X: Any) -> Views:
        """Give each view's part of :meth:`transform`, which exaggerates the clusters.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        Views
            The embeddings, with the same names, ids and missing views.
        """
        model, samples = read_input(self, X)
        z = model.infer(samples, inference_device(self.device), lambda b: b.assignment.z).swapaxes(
            0, 1
        )
        embedded = Views(dict(zip(self.view_names_, z, strict=True)), mask=samples.mask)
        return wrap(samples.with_views(unwrap(embedded).views))

    def view_agreement(self, X: Any) -> np.ndarray:
        """Measure how far each view supports each sample's label.

        A low value marks a doubtful sample, or one whose views were paired wrongly. It comes from
        a linear classifier on each view, since the networks learn their training labels by heart.
        No sample is judged by a classifier that was fitted to it. To find samples that fit no
        cluster, use :meth:`score_samples`.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_views)
            The probability that the view gives the predicted cluster; NaN where it is missing.
        """
        model, samples = read_input(self, X)
        return model.agreement(samples, inference_device(self.device))

    def score_samples(self, X: Any) -> np.ndarray:
        """Measure how like the training data each sample is.

        That is minus its distance to the nearest small group of training samples, over the views
        that it has. A training sample is never compared with its own group, so a low quantile of
        the training scores is a threshold for new ones; see :ref:`doubt`.

        Parameters
        ----------
        X : views
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            About -1 for a typical sample, and lower for a strange one; ``-inf`` for one that has
            only views that were left out.
        """
        return self._infer(X, get_model(self).nearness)

    def score(self, X: Any, y: Any = None) -> float:
        """Score the clustering without labels, by how predictable the samples' clusters are.

        This is the criterion by which ``n_clusters="auto"`` chooses. It rises with the probability
        that each view's classifier, and all of them together, give a sample's cluster, and with
        the chance that two samples lie in different clusters. One cluster scores 0. If ``X`` has
        batches, that chance is taken within each, so that telling batches apart scores 0 too. The
        score does not depend on the number of samples in ``X``. :doc:`/method` gives the formula.

        Given ``view_weights``, every view counts equally, even one of weight 0, so that a search
        can compare weights. Otherwise the views count by their estimated weights.

        Parameters
        ----------
        X : views
            The samples. At most 5,000 of them are used.
        y : ignored
            To score against labels, see :mod:`skmvc.metrics`.

        Returns
        -------
        float
            From 0 to 1; higher is better.
        """
        model, samples = read_input(self, X)
        return model.score(
            samples, inference_device(self.device), not isinstance(self.view_weights, str)
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of :meth:`transform`, as in ``rna__z0``.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the names seen in ``fit``.

        Returns
        -------
        ndarray of str
            The names.
        """
        width = len(super().get_feature_names_out(input_features)) // len(self.view_names_)
        return np.array([f"{v}__z{i}" for v in self.view_names_ for i in range(width)], object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, with those of each view's autoencoder if ``deep``."""
        params = super().get_params(deep)
        return params | get_entry_params("autoencoder", params.get("autoencoder") if deep else None)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, by the names that :meth:`get_params` gives."""
        return super().set_params(**set_entry_params(self, "autoencoder", params))

    @property
    def _n_features_out(self) -> int:
        return self.cluster_centers_.shape[1]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = accepts_sparse(self.views)
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _infer(self, X: Any, output: Output) -> np.ndarray:
        model, samples = read_input(self, X)
        return model.infer(samples, inference_device(self.device), output)


Estimator = TypeVar("Estimator", bound=SDMVCClustering)

# These are functions because a method that other modules may call would be a public name.


def get_model(estimator: SDMVCClustering) -> Model:
    """Give the estimator's fitted model, or raise a ``NotFittedError``."""
    check_is_fitted(estimator)
    return estimator._model  # noqa: SLF001


def set_model(estimator: SDMVCClustering, model: Model) -> None:
    estimator._model = model  # noqa: SLF001


def read_input(estimator: SDMVCClustering, X: Any) -> tuple[Model, Samples]:
    """Check ``X`` against the fit, and give the model, extended to its batches, and samples."""
    model = get_model(estimator)
    layouts = [preprocessor.layout for preprocessor in model.preprocessors]
    samples = read_new_input(estimator, X, layouts, model.groups)
    samples = checked_input(samples, model.summaries, model.preprocessors)
    encoding = EncodingOptions(
        estimator.device, estimator.memory, estimator.pretrained, estimator.verbose
    )
    used = [view.is_trained for view in model.views]
    samples, preprocessors = prepare_new_samples(samples, model.preprocessors, encoding, used)
    _warn(blank_warnings(samples))
    return model.with_preprocessors(preprocessors), samples


def _refitted(estimator: Estimator, X: Any, labels: np.ndarray, n_clusters: int) -> Estimator:
    """Fit a clone from ``labels``. Like ``known_labels``, they do not stay among its parameters.

    Attributes are set directly, since the ``set_params`` of a subclass may not know them.
    """
    before = get_model(estimator)
    copy = clone(estimator)
    init, pretrained, device = copy.init, copy.pretrained, copy.device
    copy.device = usable_device(device)  # the model may come from a machine with a GPU
    copy.n_clusters, copy.init, copy.pretrained = n_clusters, labels, before.lent_encoders()
    copy.fit(X)
    set_model(copy, replace(get_model(copy), roles=before.roles))
    copy.init = _reusable_init(init)
    copy.pretrained, copy.device = pretrained, device
    return copy


def _reusable_init(init: Any) -> str:
    """Give an ``init`` that suits any number of clusters, as labels or a clusterer may not."""
    return init if isinstance(init, str) else "consensus"


def _look_up(values: np.ndarray, labels: np.ndarray, for_no_label: Any) -> np.ndarray:
    """Give ``values[labels]``, but ``for_no_label`` where a label is -1."""
    return np.append(values, [for_no_label])[labels]  # as an index, -1 is the last entry


def _warn(warnings: Sequence[str | Warning]) -> None:
    for warning in warnings:
        warn(warning, stacklevel=3)


def _convergence_warnings(fit: Fit, max_iter: int) -> list[ConvergenceWarning]:
    messages = []
    if fit.run.ran_out:
        messages.append(
            Message(
                "Labels were still changing when training ended.",
                f"Raise max_iter={max_iter}, or raise tol.",
            )
        )
    n_found = len(np.unique(fit.labels[fit.labels != NO_LABEL]))
    if n_found < fit.model.n_clusters:
        messages.append(
            Message(
                f"Only {n_found} of n_clusters={fit.model.n_clusters} clusters have samples. The "
                "data may hold fewer clusters, or too few distinct samples.",
                "Otherwise a network has collapsed.",
            )
        )
    return list(map(ConvergenceWarning, messages))
