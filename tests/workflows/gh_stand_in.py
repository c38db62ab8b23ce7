"""A stand-in for `gh`, since tests have no GitHub. It keeps comments, pull requests and statuses in the
file GH_STATE, records each call there, and refuses what the job's permissions do not allow."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

BOT = {"login": "github-actions[bot]"}


def require(permission):
    if permission not in os.environ["GH_TOKEN"].split():
        sys.exit(f"HTTP 403: this needs {permission}: write")


def api(state, call):
    fields = dict(each.split("=", 1) for each in call.raw_field)
    for key, value in (each.split("=", 1) for each in call.field):
        fields[key] = Path(value[1:]).read_text("utf-8") if value.startswith("@") else value
    request = f"{call.method} {call.words[1].removeprefix('repos/' + os.environ['GITHUB_REPOSITORY'])}"
    if found := re.fullmatch(r"POST /statuses/([0-9a-f]{40})", request):
        require("statuses")
        state["statuses"].setdefault(found[1], {})[fields["context"]] = fields["state"]
        return None
    require("pull-requests")
    comments = state["comments"]
    if found := re.fullmatch(r"GET /issues/(\d+)/comments", request):
        return [each for each in comments if each["issue"] == int(found[1])]
    if found := re.fullmatch(r"POST /issues/(\d+)/comments", request):
        comments.append({"id": len(comments), "issue": int(found[1]), "user": BOT, "body": fields["body"]})
    elif found := re.fullmatch(r"PATCH /issues/comments/(\d+)", request):
        comments[int(found[1])]["body"] = fields["body"]
    else:
        sys.exit(f"HTTP 404: {request}")
    return None


def pr(state, call):
    require("pull-requests")
    pulls = state["pulls"]
    same = [each for each in pulls if (each["base"], each["head"]) == (call.base, call.head)]
    if call.words[1] == "list":
        return [{key: each[key] for key in call.json.split(",")} for each in same]
    text = {"title": call.title, "body": Path(call.body_file).read_text("utf-8")}
    if call.words[1] == "edit":
        pulls[int(call.words[2])].update(text)
    elif call.words[1] == "create" and all(each["isCrossRepository"] for each in same):
        branches = {"base": call.base, "head": call.head, "isCrossRepository": False}
        pulls.append({"number": len(pulls), **branches, **text})
    else:
        sys.exit(f"cannot {call.words[1]} this pull request")
    return None


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("words", nargs="+")
    parser.add_argument("--method", default="GET")
    for flag in ("--jq", "--json", "--base", "--head", "--title", "--body-file"):
        parser.add_argument(flag)
    for flag in ("--field", "--raw-field"):
        parser.add_argument(flag, action="append", default=[])
    for flag in ("--paginate", "--silent"):
        parser.add_argument(flag, action="store_true")
    call, file = parser.parse_args(), Path(os.environ["GH_STATE"])
    state = json.loads(file.read_text("utf-8"))
    state["calls"].append(sys.argv[1:])
    answer = {"api": api, "pr": pr}[call.words[0]](state, call)
    file.write_text(json.dumps(state), "utf-8")
    if call.jq:
        subprocess.run(["jq", "--raw-output", call.jq], input=json.dumps(answer), text=True, check=True)


if __name__ == "__main__":
    main()
