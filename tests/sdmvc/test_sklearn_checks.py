import pytest
from sklearn.utils import estimator_checks as checks

from skmvc import SDMVCClustering

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ESTIMATORS = [SDMVCClustering(), SDMVCClustering(views=[slice(0, 1), slice(1, None)])]


@checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=["one view", "two views"])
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
def test_output_and_feature_name_checks(estimator, check):
    short = SDMVCClustering(views=estimator.views, update_interval=2, tol=1)
    check("SDMVCClustering", short)
