"""A publish that is killed, or races another, leaves a whole release and loses none."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from gpuplane.release import publish as publishing
from tests.release.small import add_run, add_service, add_tenant, publish
from tests.support.git import git

pytestmark = pytest.mark.slow

GIT = shutil.which("git")

# Counts the steps of a publish, and kills its process at one: before and after each run of git, and of
# storing the commit.
KILLED_AT_STEP = """
import os, signal, sys
from gpuplane.cli.main import main

left = int(sys.argv[1])

def watch(frame, event, _):
    global left
    name = frame.f_code.co_name
    if (name, event) in (("git", "call"), ("git", "return"), ("write_commit", "call"), ("write_commit", "return")):
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)

sys.setprofile(watch)
sys.exit(main(sys.argv[2:]))
"""


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def command(repo, arguments):
    return f"{shlex.join([sys.executable, '-m', 'gpuplane', '--repo', str(repo.root)])} {arguments}"


@pytest.fixture
def around_push(tmp_path, monkeypatch):
    """Runs shell commands in place of the next `git push`, which they can run as PUSH."""

    def arrange(commands):
        once = shlex.quote(str(tmp_path / "pushed"))
        text = f'[ "$1" = push ] && mkdir {once} 2>/dev/null || exec {GIT} "$@"\n'
        script(tmp_path / "bin/git", text + commands.replace("PUSH", f'{GIT} "$@"'))
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    return arrange


def two_changes(repo):
    add_service(repo, "nlp", "chat", 2)
    add_run(repo, "vision", "detect", 2)
    return repo.merge()


def commits(repo, env):
    return {name: entry["commit"] for name, entry in repo.release(env, remote=True)["tenants"].items()}


def titles(repo, env):
    return git(repo.remote, "log", "--format=%s", f"env/{env}").stdout.decode().splitlines()


def assert_whole_and_finished_by_a_retry(repo, old, whole):
    """`whole` is the tree that an undisturbed publish makes. Returns whether the remote already had it."""
    tips = repo.tips()
    for folder, tip in ((repo.root, tips["local"]["env/dev"]), (repo.remote, tips["remote"]["env/dev"])):
        assert tip == old or git(folder, "rev-parse", f"{tip}^{{tree}}").stdout.decode().strip() == whole
    arrived = tips["remote"]["env/dev"] != old
    assert arrived or tips["local"]["env/dev"] == old
    assert repo.report("publish", "dev", "--push")["status"] == ("unchanged" if arrived else "published")
    assert repo.git("rev-parse", "origin/env/dev^{tree}", "origin/env/dev~").split() == [whole, old]
    return arrived


@pytest.fixture
def pending(live, tmp_path):
    """A repository with something to publish, its tip, and the tree that is to follow."""
    two_changes(live)
    undisturbed = live.copy(tmp_path / "undisturbed")
    undisturbed.report("publish", "dev", "--push")
    return live, live.git("rev-parse", "env/dev"), undisturbed.git("rev-parse", "env/dev^{tree}")


def test_a_publish_that_is_killed_at_each_step(pending, tmp_path):
    start, old, whole = pending
    arrivals = []
    for step in count(1):
        repo = start.copy(tmp_path / str(step))
        arguments = [str(step), "--repo", repo.root, "publish", "dev", "--push"]
        done = subprocess.run([sys.executable, "-c", KILLED_AT_STEP, *arguments], capture_output=True)
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL, done.stderr
        arrivals.append(assert_whole_and_finished_by_a_retry(repo, old, whole))
    assert arrivals == [False] * 11 + [True] * 5


@pytest.mark.parametrize(("hook", "arrives"), [("pre-receive", False), ("post-receive", True)])
def test_a_publish_that_is_killed_with_its_push_under_way(pending, hook, arrives):
    repo, old, whole = pending
    # The publish leads a process group of its own, which holds both ends of the push.
    script(repo.remote / "hooks" / hook, 'rm "$0"\nkill -KILL 0')
    done = subprocess.run(shlex.split(command(repo, "publish dev --push")), start_new_session=True)
    assert done.returncode == -signal.SIGKILL
    assert assert_whole_and_finished_by_a_retry(repo, old, whole) == arrives


def test_a_rollback_whose_answer_is_lost_is_made_once(live, around_push):
    two_changes(live)
    publish(live)
    around_push("PUSH\nexit 1")
    assert live.report("rollback", "dev", "--push")["status"] == "published"
    assert titles(live, "dev").count("Roll back dev") == 1


def test_the_loser_of_a_race_builds_on_the_winner(live, tmp_path, around_push):
    commit = two_changes(live)
    publish(live)
    rival = live.clone(tmp_path / "rival")
    around_push(f"{command(rival, 'promote staging --push --tenant vision')}\nPUSH")
    result = live.run("promote", "staging", "--push", "--tenant", "nlp")
    assert (result.code, "building on its new tip" in result.err) == (0, True)
    assert commits(live, "staging") == {"nlp": commit, "vision": commit}
    assert live.report("verify", "staging")["findings"] == []


def test_a_fetch_during_the_build_does_not_renew_the_lease(live, tmp_path, monkeypatch):
    commit = two_changes(live)
    publish(live)
    rival, build = live.clone(tmp_path / "rival"), publishing.make_release

    def build_while_an_editor_fetches(*arguments, **options):
        monkeypatch.undo()
        rival.report("promote", "staging", "--push", "--tenant", "vision")
        live.git("fetch", "--quiet")
        return build(*arguments, **options)

    monkeypatch.setattr(publishing, "make_release", build_while_an_editor_fetches)
    live.report("promote", "staging", "--push", "--tenant", "nlp")
    assert commits(live, "staging") == {"nlp": commit, "vision": commit}


def test_an_older_publish_that_loses_the_race_is_refused(live, tmp_path, around_push):
    older = two_changes(live)
    add_service(live, "nlp", "chat", 3)
    newer = live.merge()
    rival = live.clone(tmp_path / "rival")
    around_push(f"{command(rival, 'publish dev --push')}\nPUSH")
    result = live.run("publish", "dev", "--push", "--ref", older)
    assert (result.code, "is older than" in result.err) == (1, True)
    assert commits(live, "dev") == {"nlp": newer, "vision": older}


def test_a_rollback_that_loses_the_race_still_goes_where_it_was_meant_to(live, tmp_path, around_push):
    first = commits(live, "dev")
    two_changes(live)
    publish(live)
    add_service(live, "nlp", "chat", 3)
    live.merge()
    rival = live.clone(tmp_path / "rival")
    around_push(f"{command(rival, 'publish dev --push')}\nPUSH")
    live.report("rollback", "dev", "--push")
    assert (commits(live, "dev"), len(titles(live, "dev"))) == (first, 4)


def test_three_at_once_all_arrive(live, tmp_path):
    add_tenant(live, "speech")
    publish(live)
    live.report("promote", "staging", "--push")
    add_run(live, "speech", "listen")
    commit = two_changes(live)
    publish(live)
    names, before = ("nlp", "vision", "speech"), len(titles(live, "staging"))
    # No push goes on until all three have been built on the same tip.
    arrived = tmp_path / "arrived"
    arrived.mkdir()
    wait = f'touch {arrived}/$$\nwhile [ "$(ls {arrived} | wc -l)" -lt 3 ]; do sleep 0.05; done'
    script(live.remote / "hooks/pre-receive", f"timeout 120 sh -c {shlex.quote(wait)}")

    def promote(name):
        return live.clone(tmp_path / name).spawn("promote", "staging", "--push", "--tenant", name)

    with ThreadPoolExecutor(len(names)) as pool:
        results = list(pool.map(promote, names))
    assert [each.code for each in results] == [0, 0, 0], results
    assert sum("building on its new tip" in each.err for each in results) >= 2
    assert commits(live, "staging") == dict.fromkeys(names, commit)
    assert len(titles(live, "staging")) == before + 3
    live.git("fetch", "--quiet")
    assert live.report("verify", "staging")["findings"] == []
