"""The networks, and Algorithm 1 of the SDMVC paper, which trains them."""
