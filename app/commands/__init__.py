"""What each command does, once `app.cli` has read its options."""
