"""The workloads that consist of a published keyword list and a public text, read from pinned git commits."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# A template such as `/clones/{owner}/{name}`. If set, repositories are read from there and not fetched.
CLONES_VARIABLE = "ACOR_WORKLOAD_CLONES"

COMMITS = {
    "BurntSushi/rebar": "463d00f31887e84c38467805b9e3122c314b9521",
    "daac-tools/daachorse": "54a9b7c602cf2ae4a11acdde998b500e6ffba331",
    "hermitdave/FrequencyWords": "525f9b560de45753a5ea01069454e72e9aa541c6",
    "konsheng/Sensitive-lexicon": "68a595fb24d31bd9f882c081b4252443a69ac57b",
    "LDNOOBW/List-of-Dirty-Naughty-Obscene-and-Otherwise-Bad-Words": "5faf2ba42d7b1c0977169ec3611df25a3c08eb13",
    "logpai/loghub": "dd61d0952749ee7963bde24220d1be5ede023033",
    "splorp/wordpress-comment-blocklist": "ff9e8c4e48827397561353e223b402cea8437d97",
    "stamparm/ipsum": "3bcf86a91536fa4dab5c1dbd335f848f1687627b",
    "StevenBlack/hosts": "4731c9c341b13b9a4c8282a02eb551ab76090811",
    "stopwords-iso/stopwords-de": "d3826f11cd729d31b491aca27d9fdd0a36984885",
    "thunlp/THUOCL": "a30ce79d895d01ab5132a5c74c29703ff7efb4cc",
}


@dataclass
class Repository:
    directory: Path
    commit: str

    def run_git(self, *arguments: str) -> str:
        command = ["git", "-C", str(self.directory), "-c", "core.quotepath=off", *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.decode("utf-8", "ignore")

    def read_text(self, path: str) -> str:
        return self.run_git("show", f"{self.commit}:{path}")

    def read_lines(self, path: str) -> list[str]:
        return self.read_text(path).split("\n")

    def read_directory_lines(self, directory: str) -> list[str]:
        paths = self.run_git("ls-tree", "-r", "--name-only", self.commit, directory).split("\n")
        return [line for path in paths if path.endswith(".txt") for line in self.read_lines(path)]


def open_repository(cache_directory: Path, full_name: str, commit: str) -> Repository:
    """Uses a local clone if one is configured. Otherwise fetches the commit, and later only the files that are read."""
    owner, name = full_name.split("/")
    if template := os.environ.get(CLONES_VARIABLE):
        return Repository(Path(template.format(owner=owner, name=name)), commit)
    repository = Repository(cache_directory / owner / name, commit)
    repository.directory.mkdir(parents=True, exist_ok=True)
    repository.run_git("init", "--quiet", "--bare")
    repository.run_git("config", "remote.origin.url", f"https://github.com/{full_name}")
    repository.run_git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", repository.commit)
    return repository


def get_first_column(lines: list[str]) -> list[str]:
    return [line.split()[0] for line in lines if line.strip()]


def read_workloads(cache_directory: Path, german_text: str) -> Iterator[tuple[str, list[str], str]]:
    """Yields the name, the keywords and the text of each workload."""
    rebar, daachorse, frequency, lexicon, ldnoobw, loghub, wordpress, ipsum, hosts, stopwords, thuocl = (
        open_repository(cache_directory, full_name, commit) for full_name, commit in COMMITS.items()
    )
    english, chinese, russian = (
        rebar.read_text(f"benchmarks/haystacks/opensubtitles/{language}-sampled.txt") for language in ("en", "zh", "ru")
    )
    japanese = daachorse.read_text("bench/data/wagahaiwa_nekodearu.txt")

    names = ["Sherlock Holmes", "John Watson", "Irene Adler", "Inspector Lestrade", "Professor Moriarty"]
    yield "rebar-5names", names, english
    for name, file in [("rebar-15", "length-15"), ("rebar-10", "length-10"), ("rebar-all", "sorted")]:
        yield name, rebar.read_lines(f"benchmarks/regexes/dictionary/english/{file}.txt"), english
    yield "ldnoobw-en", ldnoobw.read_lines("en"), english
    yield "wordpress", wordpress.read_lines("blacklist.txt"), english
    domains = [line.split()[1] for line in hosts.read_lines("hosts") if line.startswith("0.0.0.0 ")]
    addresses = [line.split()[0] for line in ipsum.read_lines("ipsum.txt") if line[:1].isdigit()]
    systems = ["Apache", "HDFS", "Linux", "Mac", "OpenSSH", "Proxifier"]
    yield "real-ioc", domains + addresses, "".join(loghub.read_text(f"{name}/{name}_2k.log") for name in systems)
    yield "zh-moderation", lexicon.read_directory_lines("Vocabulary"), chinese
    yield "unidic", daachorse.read_lines("bench/data/unidic/unidic"), japanese

    # Held out: reported, and never used for tuning.
    yield "ldnoobw-ru", ldnoobw.read_lines("ru"), russian
    yield "ldnoobw-ja", ldnoobw.read_lines("ja"), japanese
    yield "thuocl", get_first_column(thuocl.read_directory_lines("data")), chinese
    yield "ru-frequent", get_first_column(frequency.read_lines("content/2018/ru/ru_50k.txt")), russian
    yield "stopwords-de", stopwords.read_lines("stopwords-de.txt"), german_text
