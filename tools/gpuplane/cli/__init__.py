"""Arguments, printing and exit codes. Nothing else in the package prints or exits."""
