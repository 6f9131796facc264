from ._sdmvc import SDMVCClustering
from ._views import Views
