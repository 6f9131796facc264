"""scikit-learn's own checks, on all three estimators, with none excused."""

import pytest
from sklearn.utils import estimator_checks as checks

from skmvc import SDMVCClustering
from skmvc.cluster import ConsensusClustering
from skmvc.preprocessing import ViewPreprocessor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CUTS = {"one view": None, "two views": [slice(0, 1), slice(1, None)]}
ESTIMATORS = [
    estimator
    for views in CUTS.values()
    for estimator in (
        SDMVCClustering(views=views),
        ConsensusClustering(views=views),
        ViewPreprocessor(views=views, concatenate=True),
    )
]


@checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_get_feature_names_out_error,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_output_and_feature_name_checks(cut, check):
    check("SDMVCClustering", SDMVCClustering(views=CUTS[cut], update_interval=2, tol=1))
    check("ViewPreprocessor", ViewPreprocessor(views=CUTS[cut], concatenate=True))


@pytest.mark.parametrize("cut", CUTS)
def test_the_consensus_checks_feature_names(cut):
    estimator = ConsensusClustering(views=CUTS[cut])
    checks.check_dataframe_column_names_consistency("ConsensusClustering", estimator)
