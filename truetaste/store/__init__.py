"""The record in SQL, and the live state and queue in Redis or in the process."""
