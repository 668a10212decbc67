"""Takes a job from its body to its answer, within a budget and in batches. It knows nothing of HTTP."""
