"""The speed of the running service, beside a bare route and plain inserts."""
