"""Disposable state: profiles, the queue and leases, in Redis or in the process."""
