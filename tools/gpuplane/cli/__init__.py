"""The command line: arguments, printing and exit codes. Nothing else in gpuplane prints or exits.

Start at `main.py`, which lists the groups of commands. Each group is one module, with its flags and its handlers.
`--help` imports all those modules, so a handler imports its feature inside the function.
`commands.py` helps to declare a command, and `console.py` helps to run one.
"""
