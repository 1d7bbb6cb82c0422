"""Markov logic: Alchemy's files, exact and sampled inference, and weight learning."""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
