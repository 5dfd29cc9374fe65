"""The dashboard: a static page, and the JSON behind each of its views."""
