"""Sites whose users answer their lists, round after round, while a gang pushes an item."""
