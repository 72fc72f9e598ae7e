"""The cache on disk: `store` holds bytes, and `programs` holds what back ends build."""
