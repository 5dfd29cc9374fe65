"""The speed of the running service, beside a bare route and the database's own driver."""
