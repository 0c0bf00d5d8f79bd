"""The geodesic weighted Bayesian model (Wang, Ma and Chen, 2016), which refines a map."""
