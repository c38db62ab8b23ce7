"""Reuses the answers of `cue` and `opa` within one test process.

Many tests build the same sources, and starting those two programs is half of what a build costs. The real
program still answers every distinct question.
"""

import hashlib
import os

from gpuplane.engines import cue, opa
from gpuplane.engines.programs import engine
from gpuplane.engines.scratch import run_engine

_answers = {}


def _run_once(name, arguments, files, **options):
    # Variables choose the program and its limits, so they are part of the question.
    variables = {key: value for key, value in os.environ.items() if key != "PYTEST_CURRENT_TEST"}
    question = (engine(name), arguments, sorted(files.items()), options, sorted(variables.items()))
    key = hashlib.sha256(repr(question).encode()).digest()
    if key not in _answers:
        _answers[key] = run_engine(name, arguments, files, **options)
    return _answers[key]


def reuse_answers(enabled):
    for module in (cue, opa):
        assert module.run_engine in (run_engine, _run_once)
        module.run_engine = _run_once if enabled else run_engine
