"""Reads and checks what users write: tables, rubrics, prompts and judge.yaml."""
