"""The internals of the estimators. The model's kernels use them too."""
