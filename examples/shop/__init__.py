"""A small shop that uses TrueTaste from its home page to its checkout. See docs/shop.md."""
