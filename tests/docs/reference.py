"""The reference's section on commands, from their parsers."""

from argparse import SUPPRESS

from tests.docs.commands import arguments_of, command_parsers

GUIDES = {
    "check": "platform.md#the-gate",
    "render": "platform.md#what-is-rendered",
    "plan": "releases.md#the-plan",
    "publish": "releases.md#publishing",
    "promote": "releases.md#promotion",
    "rollback": "releases.md#rollback",
    "history": "releases.md#the-daily-flow",
    "verify": "releases.md#verify",
    "run": "experiments.md#run",
    "shell": "experiments.md#open-a-shell",
    "runs": "experiments.md#list-runs",
    "logs": "experiments.md#logs",
    "cancel": "experiments.md#cancel",
    "status": "status.md",
    "rerun": "status.md#running-again",
    "retire": "status.md#retiring-finished-runs",
    "drift": "clusters.md#drift",
    "apply": "clusters.md#apply",
    "doctor": "clusters.md#doctor",
    "cost": "cost.md",
    "schemas pull": "platform.md#schemas-of-custom-kinds",
    "schemas editor": "authoring.md#editors",
    "codeowners": "releases.md#codeowners",
    "init": "authoring.md#starting-a-repository",
    "new tenant": "authoring.md#writing-and-changing-sources",
    "new component": "authoring.md#writing-and-changing-sources",
    "set": "authoring.md#writing-and-changing-sources",
    "explain": "authoring.md#explaining",
    "completion": "authoring.md#shell-completion",
    "import": "import.md",
    "site": "site.md",
}


def spelling(action):
    value = "|".join(action.choices or ()) or action.metavar or action.dest.upper()
    if action.option_strings:
        return action.option_strings[0] + (f" {value}" if action.nargs != 0 else "")
    return {"?": f"[{value}]", "*": f"[{value}…]"}.get(action.nargs, value)


def usage(name, leaf):
    needed = [action for action in arguments_of(leaf) if action.required or not action.option_strings]
    needed.sort(key=lambda action: bool(action.option_strings))
    return " ".join(["gpuplane", name, *map(spelling, needed)])


def argument_rows(leaf):
    for action in arguments_of(leaf):
        usual = action.dest == "repo" or action.choices == ("text", "json")
        if action.help != SUPPRESS and not usual and (action.help or action.option_strings):
            yield f"`{spelling(action)}`", (action.help or "") % vars(action)


def command_blocks(table):
    commands = command_parsers()
    summaries = [
        (f"[`{usage(name, leaf)}`]({GUIDES[name]})", leaf.description) for name, leaf in commands.items()
    ]
    yield table(("Command, linked to its guide", "Does"), summaries)
    yield (
        "`gpuplane --version` prints the version. Every command has `--help`, with examples, and `--repo DIR`, whose\n"
        "default is the nearest folder, from here upwards, that contains `platform/`. For commands on runs it\n"
        "[can be a URL](#environment-variables). All but `completion`, `logs` and `shell` have `--format`,\n"
        "which is `text` or `json` unless more are listed. `run` and `shell` take a command after `--`."
    )
    for name, leaf in commands.items():
        if rows := list(argument_rows(leaf)):
            yield from (f"### {name}", table(("Argument", "Meaning"), rows))
