"""Deploying to a cluster, and looking at its runs. The cluster is imported only once it is used."""
