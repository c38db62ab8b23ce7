"""The command line: arguments, printing and exit codes. Nothing else in gpuplane prints or exits.

Start at `main.py`. Each other module declares and runs one group of commands.
"""
