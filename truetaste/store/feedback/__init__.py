"""The record of users, ratings and events."""
