"""Makes a command cheap enough to run a hundred thousand times. None of gpuplane's decisions is replaced.

The real engines answer every distinct question, and each answer is used again. So is the parse of a YAML file, and
the search for mistakes in the policies. OPA stays running, and work that a fork would do is done in this process.
"""

import json
import pickle
from contextlib import ExitStack, contextmanager
from functools import cache
from hashlib import sha256
from http.client import HTTPConnection
from itertools import chain
from unittest.mock import patch
from urllib.parse import urlsplit

import orjson
import rjsonnet

from gpuplane.cli import main
from gpuplane.engines import cue, jsonnet, opa, parallel, processes
from gpuplane.gate.policy import inspection
from gpuplane.load import documents, published
from tests.testbed.opa import opa_server


class Shortcuts:
    def __init__(self, folder, stack):
        """OPA's files go in `folder`, and it runs until `stack` is closed."""
        self._folder, self._stack = folder, stack
        self._answers, self._numbers, self._servers = {}, {}, {}
        self._parser = cache(main.parser)

    @contextmanager
    def taken(self):
        query, render, complete = opa.query, jsonnet.render, cue.Contracts.complete
        parse, find_mistakes = documents.parse, inspection.find_mistakes
        replacements = [
            *(
                (module, "parse", lambda text: self._once(text, parse, text))
                for module in (documents, published)
            ),
            (inspection, "find_mistakes", lambda found: self._once(_texts(found), find_mistakes, found)),
            (main, "parser", self._parser),
            *((module, "in_forks", _in_this_process) for module in (processes, parallel, jsonnet)),
            (opa, "query", lambda *arguments: self._query(query, *arguments)),
            (jsonnet, "render", lambda *arguments: self._render(render, *arguments)),
            (cue.Contracts, "complete", lambda *arguments: self._complete(complete, *arguments)),
        ]
        with ExitStack() as stack:
            for owner, name, replacement in replacements:
                stack.enter_context(patch.object(owner, name, replacement))
            yield

    def _number(self, files):
        """Returns a small key that stands for these files."""
        return self._numbers.setdefault(tuple(files.items()), len(self._numbers))

    def _ask(self, keys, questions, answer):
        """Returns the answer to each question. `answer` gets only those that were never asked."""
        new = {
            key: question for key, question in zip(keys, questions, strict=True) if key not in self._answers
        }
        if new:
            self._answers |= zip(new, map(pickle.dumps, answer(list(new.values()))), strict=True)
        return [pickle.loads(self._answers[key]) for key in keys]

    def _once(self, key, function, *arguments):
        return self._ask([key], [None], lambda _: [function(*arguments)])[0]

    def _complete(self, complete, contracts, requests):
        files = self._number(contracts._module)
        keys = [(files, folder, cue.literal(value)) for folder, value in requests]
        answers = self._ask(keys, requests, lambda new: complete(contracts, new))
        assert not contracts.broken, "no history breaks a contract, so that is not remembered"
        return answers

    def _render(self, render, files, calls, shared):
        context = self._number(files), self._number({"": orjson.dumps(shared)})
        keys = [(*context, orjson.dumps(call)) for call in calls]
        return self._ask(keys, calls, lambda new: render(files, new, shared, _collecting))

    def _query(self, query, modules, expression, document=None):
        def answer():
            if expression.startswith("data.") and (result := self._served(modules, expression, document)):
                return result["result"]
            return query(modules, expression, document)

        return self._once(
            (self._number(modules), expression, sha256(orjson.dumps(document)).digest()), answer
        )

    def _served(self, modules, expression, document):
        """Asks a server that has these modules. Returns None if that fails, so that the program can say why."""
        if (number := self._number(modules)) not in self._servers:
            folder = self._folder / f"opa-{number}"
            for path, text in modules.items():
                (folder / "modules" / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / "modules" / path).write_text(text)
            url = self._stack.enter_context(opa_server(folder, "--log-level=error", "modules"))
            self._servers[number] = HTTPConnection(urlsplit(url).netloc)
            self._stack.callback(self._servers[number].close)
        server = self._servers[number]
        path = f"/v1/{expression.replace('.', '/')}?strict-builtin-errors=true"
        server.request("POST", path, orjson.dumps({"input": document}))
        answer = json.load(server.getresponse())
        return answer if "result" in answer else None


def _collecting(*arguments, **options):
    """Evaluates Jsonnet and collects its garbage, which otherwise ends with the fork."""
    return rjsonnet.evaluate_snippet(*arguments, **options | {"gc": True})


def _texts(modules):
    return tuple((module.file, module.text) for module in modules)


@contextmanager
def _in_this_process(name, jobs, **limits):
    yield chain.from_iterable(job() for job in jobs)
