"""``SDMVCClustering``: its parameters, its training and the fitted model."""
