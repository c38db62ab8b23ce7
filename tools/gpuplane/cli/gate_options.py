"""The flags of `check`, `render` and `codeowners`."""

from gpuplane.cli.commands import FINDING_FORMATS, Commands, add_envs_option, given


def add_gate_commands(commands: Commands) -> None:
    examples = ("", "--env prod --format json")
    check = commands.add("check", "gate:check", "run the whole gate", examples, FINDING_FORMATS)

    summary = "run the gate, then write each environment's manifests"
    render = commands.add("render", "gate:render", summary, ("--out rendered",), FINDING_FORMATS)
    help = "writes DIR/ENV/; on a refusal, nothing"
    render.add_argument("--out", metavar="DIR", type=given, required=True, help=help)

    for each in (check, render):
        add_envs_option(each)
        each.add_argument("--opa-url", metavar="URL", help="ask this OPA server instead of running opa")
    help = "fail only on what the change since this commit brings"
    check.add_argument("--base", metavar="REF", type=given, help=help)


def add_codeowners_command(commands: Commands) -> None:
    commands.add("codeowners", "gate:codeowners", "write CODEOWNERS from the owners in the sources", ("",))
