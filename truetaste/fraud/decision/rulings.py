"""What a scan says of one row. Kernels import this, so it imports nothing."""

GENUINE, UNRULED, CAMPAIGN, HIJACK = 1, 0, -1, -2
