"""Callers of a Service, from the pods' network."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import urllib3

from tests.containers.bench import NAMESPACE
from tests.testbed.client import ref


def url_of(bench, name):
    spec = bench.client.get(ref("v1", "Service", name, NAMESPACE))["spec"]
    return f"http://{spec['clusterIP']}:{spec['ports'][0]['port']}"


def ask(url, body=None, timeout=120):
    """The answer's text, or what went wrong after `failed: `. It opens a new connection, and tries once."""
    try:
        with urllib3.PoolManager(retries=False, timeout=timeout) as pool:
            answer = pool.request("POST" if body else "GET", url, json=body)
    except urllib3.exceptions.HTTPError as error:
        return f"failed: {error!r}"
    return answer.data.decode() if answer.status == 200 else f"failed: {answer.status} {answer.data!r}"


@contextmanager
def steady(*urls):
    """Asks each URL again and again for the length of the block. It gives the list that gathers the answers."""
    answers, over = [], threading.Event()

    def call(url):
        while not over.wait(0.02):
            answers.append(ask(url, timeout=30))

    with ThreadPoolExecutor(len(urls)) as pool:
        callers = [pool.submit(call, url) for url in urls]
        try:
            yield answers
        finally:
            over.set()
    for caller in callers:
        caller.result()


def await_answer(bench, url):
    """Waits until kube-proxy has acted on a Service's first ready pod."""
    bench.wait(f"{url} to answer", lambda: not ask(url, timeout=2).startswith("failed"))
