"""Why a measurement could not be taken."""


class BenchmarkError(Exception):
    """A figure is absent. It is reported as such, and never replaced by a guess."""


class NotInstalledError(BenchmarkError):
    """A peer or a tool is not on this machine."""


class WrongAnswerError(BenchmarkError):
    """A contender answered, but not with the expected numbers."""


class ProcessError(BenchmarkError):
    """A command or a server failed."""
