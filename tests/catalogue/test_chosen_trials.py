"""A sweep's parameter `trials`. Its trial script runs on this machine."""

import json

from tests.catalogue.pods import output_of
from tests.catalogue.test_runs import SHOW
from tests.support.marks import assert_as_marked

SWEEP = f"type: sweep\ngpus: 1\ncommand: {SHOW}\nargs: [$(A)$(B)]\ngrid: {{B: [x, y, z], A: [a, b, c, d]}}\n"


def test_only_the_chosen_trials_run_and_they_keep_their_values(lab, tmp_path):
    lab.component("team", "some", f"{SWEEP}trials: [9-10, 0, 4]\nparallel: 12")
    spec = lab.render().one("Job", "/some-")["spec"]
    assert (spec["completions"], spec["parallelism"]) == (11 + 3, 11)
    printed = {index: output_of(spec["template"], tmp_path, index) for index in range(11)}
    ran = {index: json.loads(text)[0] for index, text in printed.items() if "does not run" not in text}
    assert ran == {0: ["ax"], 4: ["by"], 9: ["dx"], 10: ["dy"]}


def test_trials_that_the_grid_does_not_have_are_refused(lab):
    mark = "# error[invalid-value]:"
    lab.component("team", "beyond", f"{SWEEP}trials: [3, 10-12] {mark} from 0 to 11")
    lab.component("team", "backwards", f"{SWEEP}trials: [5-3] {mark} goes backwards")
    lab.component("team", "word", f"{SWEEP}trials: [failed] {mark} such as 3 or 10-12")
    assert_as_marked(lab, lab.check())
