"""`truetaste demo`: a generated shop that uses the service over HTTP, and knows the truth."""
