"""Sends every kind of command through redis-py: `commands.py PORT PROTOCOL`."""

import sys

import redis

port, protocol = map(int, sys.argv[1:])
send = redis.Redis(port=port, protocol=protocol, decode_responses=True).execute_command


def fields(reply):
    return reply if protocol == 3 else dict(zip(reply[::2], reply[1::2], strict=True))


assert send("ACOR.CREATE", "k", "IGNORE", "ACCENTS", "IGNORE", "WIDTH") == "OK"
assert send("ACOR.ADD", "k", "fuss", "cafe", "🍋", "istanbul") == 4
assert send("ACOR.SET", "k", "猫", "VALUE", "cat", "TAG", "pet") == 1
assert fields(send("ACOR.APPLY", "k", "ADD", "fig", "REM", "none"))["added"] == 1
assert fields(send("ACOR.GET", "k", "猫"))["tags"] == ["pet"]
assert fields(send("ACOR.INFO", "k"))["version"] == send("ACOR.VERSION", "k")

parts = ["İstanbul", "Fuß", "cafe\u0301", "🍋", "𝐟𝐢𝐠", "猫"]
text = " 👩‍🔧 ".join(parts)
matches = send("ACOR.FIND", "k", text, "WITHSPANS", "UNIT", "CHARS")
assert [text[start:end] for _, start, end in matches] == parts
assert send("ACOR.MFIND", "k", "TEXTS", "FIG", "") == [["fig"], []]
assert send("ACOR.CONTAINS", "k", text) == 1
assert send("ACOR.MASK", "k", "a 🍋") == "a *"
assert send("ACOR.SUBST", "k", "a 猫") == "a cat"
assert send("ACOR.SUGGEST", "k", "F") == ["fig", "fuss"]
assert len(send("ACOR.SCAN", "k", 0, "COUNT", 100)[1]) == send("ACOR.CARD", "k") == 6
assert (send("ACOR.REM", "k", "fig"), send("ACOR.CLEAR", "k")) == (1, 5)
