#!/usr/bin/env python3
"""Builds the texts of the moderation benchmark, one a line, as NAME.texts.

They come from pinned git commits and Debian packages. No data is committed. docs/moderation.md credits it.
"""

import argparse
import csv
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from published_workloads import open_repository
from workloads import read_fortunes

RUSTRICT_COMMIT = "2b000a98a855c0d0680a944d597c4ee364dbe399"
SURGE_COMMIT = "77dabf36454fd9b0f85c777c2808d416bc41f797"
FORTUNE_LINE_COUNT = 8000


def read_debian_words() -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["apt-get", "-qq", "download", "wamerican"], cwd=directory, check=True)
        subprocess.run(["dpkg-deb", "--extract", next(Path(directory).glob("*.deb")), directory], check=True)
        return Path(directory, "usr/share/dict/american-english").read_text(encoding="utf-8").splitlines()


def read_sets(workloads_directory: Path) -> Iterator[tuple[str, list[str]]]:
    rustrict = open_repository(workloads_directory / "clones", "finnbear/rustrict", RUSTRICT_COMMIT)
    yield "evasion", [line for line in rustrict.read_lines("src/test_evasion.txt") if not line.startswith("#")]
    yield "positive", rustrict.read_lines("src/test_positive.txt")
    yield "negative", rustrict.read_lines("src/test_negative.txt")
    surge = open_repository(workloads_directory / "clones", "surge-ai/profanity", SURGE_COMMIT)
    yield "surge", [row["text"] for row in csv.DictReader(surge.read_lines("profanity_en.csv"))]

    keywords = set((workloads_directory / "ldnoobw-en.keys").read_text(encoding="utf-8").splitlines())
    yield "wamerican", [word for word in read_debian_words() if "'" not in word and word.lower() not in keywords]
    sources = workloads_directory / "sources"
    fortunes = {language: read_fortunes(sources, language) for language in ("ru", "de", "pl")}
    fortunes["zh"] = (sources / "usr/share/games/fortunes/chinese").read_text(encoding="utf-8")
    for language, text in fortunes.items():
        lines = [line for line in text.splitlines() if any(character.isalpha() for character in line)]
        yield f"fortunes-{language}", lines[:FORTUNE_LINE_COUNT]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads_directory", type=Path, help="the output of both runs of workloads.py")
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    output_directory: Path = arguments.output_directory
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, lines in read_sets(arguments.workloads_directory):
        content = "".join(f"{line}\n" for line in lines if line.strip())
        (output_directory / f"{name}.texts").write_text(content, encoding="utf-8")
    (output_directory / "complete").touch()


if __name__ == "__main__":
    main()
