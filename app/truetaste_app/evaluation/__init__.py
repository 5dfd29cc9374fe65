"""`truetaste evaluate`: what fraud would cost, measured before deploying."""
