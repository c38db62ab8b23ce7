"""The last stage: turns objects into YAML and files, and findings into text, JSON, SARIF and JUnit.

Start at `manifests.py` and `folder.py`, or at `findings_text.py`.
"""
