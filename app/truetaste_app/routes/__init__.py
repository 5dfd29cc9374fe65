"""The API, a module for each domain."""
