"""The `gpuplane` command's arguments, and the places where the docs use them."""

import re
import shlex
from argparse import _HelpAction, _SubParsersAction

from gpuplane.cli.main import parser
from tests.docs.pages import blocks, prose


def command_parsers(parent=None):
    """Returns the parser of each command, by its words after `gpuplane`."""
    parent = parent or parser()
    for action in parent._actions:
        if isinstance(action, _SubParsersAction):
            children = map(command_parsers, action.choices.values())
            return {name: command for child in children for name, command in child.items()}
    return {parent.prog.removeprefix("gpuplane "): parent}


def arguments_of(leaf):
    return [action for action in leaf._actions if not isinstance(action, _HelpAction)]


def session(page):
    """Each command of the page's console blocks, with the output that is shown for it."""
    text = "".join(blocks(page, "console"))
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)


def shown(page):
    """The words after `gpuplane` of each command in a code block."""
    lines = [line for text in blocks(page, "sh") for line in text.replace("\\\n", " ").splitlines()]
    lines += [command.replace("\\\n", " ") for command, _ in session(page)]
    return [words for line in lines for words in _commands_in(line)]


def mentioned(page):
    """The same for running text, where a command may have placeholders or lack arguments."""
    spans = re.findall(r"`([^`]+)`", prose(page))
    return [span.split()[1:] for span in spans if re.match(r"gpuplane\s+[-a-z]", span)]


def _commands_in(line):
    if "gpuplane " not in line:
        return
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    command = []
    for word in (*lexer, ";"):
        if word.strip("();<>|&"):
            command.append(word)
            continue
        if command[:1] == ["gpuplane"]:
            yield command[1:]
        command = []
