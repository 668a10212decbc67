"""Features and targets: what is declared about them, and one class for each kind of value."""
