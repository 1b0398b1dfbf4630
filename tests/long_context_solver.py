"""Answers the generated long-context prompts from their text alone. It must import nothing from the package."""

import re
from collections import Counter


def _holders(text, value):
    holders = []
    for name, source in re.findall(r"VAR (\w+) = (\w+)\.", text):
        if source == value or source in holders:
            holders.append(name)
    return holders


def _founders(text, firm):
    return re.findall(rf"The {firm} company makes \w+\. It was founded by (\w+)", text)


def answers(prompt):
    text, _, question = prompt.rpartition("Question: ")
    question = question.partition("\n")[0]
    if "passkey" in question:
        return re.findall(r"The passkey is (\d+)\.", text)
    if asked := re.search(r"secret codes? for (.*)\?", question):
        return [code for key, code in re.findall(r"code for (\S+) is (\S+)\.", text) if key in asked[1].split(", ")]
    if asked := re.search(r"hold the value (\d+)", question):
        return _holders(text, asked[1])
    if asked := re.search(r"the (\d+) most (common|frequent) words", question):
        *top, runner_up = [*Counter(re.findall(r"[a-z]+", text.strip().split("\n")[-1])).most_common(), ("", 0)][
            : int(asked[1]) + 1
        ]
        return [word for word, count in top if count > runner_up[1]]  # a tie is no answer
    if asked := re.search(r"Who founded the (\w+) company", question):
        return _founders(text, asked[1])
    if asked := re.search(r"founder of the (\w+) company born", question):
        return [town for name in _founders(text, asked[1]) for town in re.findall(rf"{name} was born in (\w+)", text)]
    return []


def solve(prompt):
    return ", ".join(answers(prompt))


def seeing_last(tokens):
    """A solver to which only the end of a prompt is visible. A token is a word."""
    return lambda prompt: solve("".join(re.findall(r"\S+\s*", prompt)[-tokens:]))
