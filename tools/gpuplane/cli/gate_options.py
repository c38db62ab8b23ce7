"""The flags of `check`, `render` and `codeowners`."""

from gpuplane.cli.commands import FINDING_FORMATS, Commands, add_envs_option


def add_gate_commands(commands: Commands) -> None:
    examples = ("", "--env prod --format json")
    check = commands.add("check", "gate:check", "run the whole gate", examples, FINDING_FORMATS)

    summary = "run the gate, then write each environment's manifests"
    render = commands.add("render", "gate:render", summary, ("--out rendered",), FINDING_FORMATS)
    render.add_argument("--out", metavar="DIR", required=True, help="writes DIR/ENV/; on a refusal, nothing")

    for each in (check, render):
        add_envs_option(each)
        each.add_argument("--opa-url", metavar="URL", help="ask this OPA server instead of running opa")
    check.add_argument("--base", metavar="REF", help="fail only on what the change since this commit brings")


def add_codeowners_command(commands: Commands) -> None:
    commands.add("codeowners", "gate:codeowners", "write CODEOWNERS from the owners in the sources", ("",))
