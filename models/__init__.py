"""What a model is, how it predicts, and how it is stored."""
