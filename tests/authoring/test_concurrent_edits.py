"""Two commands, or a command and an editor, that change one file at the same time."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gpuplane.authoring import drafts, edit
from tests.support.repo import Repo, objects_in

FILE = "tenants/team/train.yaml"


@pytest.fixture
def lab(tmp_path):
    lab = Repo.lab(tmp_path)
    lab.component("team", "train")
    return lab


def save_after(monkeypatch, module, step, save, times=1):
    """Calls `save`, as an editor would, each of the first times that a real step of the command has ended."""
    real, left = getattr(module, step), iter(range(times))

    def then_save(*arguments, **options):
        result = real(*arguments, **options)
        if next(left, None) is not None:
            save()
        return result

    monkeypatch.setattr(module, step, then_save)


def at_once(lab, *commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: lab.spawn(*command.split()), commands))


def test_two_sets_at_once_keep_both_edits(lab):
    results = at_once(lab, "set team/train envVars.A=a", "set team/train envVars.B=b")
    assert [result.code for result in results] == [0, 0]
    assert objects_in(lab.read(FILE))[0]["spec"]["envVars"] == {"A": "a", "B": "b"}


def test_of_two_new_components_with_one_name_the_second_is_refused(lab):
    results = at_once(lab, *(f"new component team/twin --image ghcr.io/acme/app:v{tag}" for tag in (0, 1)))
    codes = [result.code for result in results]
    assert sorted(codes) == [0, 1]
    assert "already exists" in results[codes.index(1)].err
    assert f"app:v{codes.index(0)}" in lab.read("tenants/team/twin.yaml")


@pytest.mark.parametrize(("module", "step"), [(edit, "_edited"), (drafts, "check_change")])
def test_what_an_editor_saves_meanwhile_is_kept(lab, monkeypatch, module, step):
    save_after(monkeypatch, module, step, lambda: lab.edit(FILE, "gpus: 1", "gpus: 2"))
    assert lab.run("set", "team/train", "retries=5").code == 0
    assert objects_in(lab.read(FILE))[0]["spec"].items() >= {"gpus": 2, "retries": 5}.items()


def test_new_does_not_replace_a_file_that_appears_meanwhile(lab, monkeypatch):
    save_after(monkeypatch, drafts, "check_change", lambda: lab.write("tenants/team/other.yaml", "# Mine\n"))
    result = lab.run("new", "component", "team/other", "--image", "ghcr.io/acme/app:v1")
    assert (result.code, lab.read("tenants/team/other.yaml")) == (1, "# Mine\n")


def test_a_file_that_keeps_changing_is_left_alone(lab, monkeypatch):
    save_after(monkeypatch, drafts, "check_change", lambda: lab.write(FILE, lab.read(FILE) + "#\n"), times=99)
    result = lab.run("set", "team/train", "retries=5")
    assert (result.code, f"{FILE} was changed" in result.err) == (1, True)
    assert "retries" not in lab.read(FILE)
