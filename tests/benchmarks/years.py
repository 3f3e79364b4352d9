"""The cost of each command after three years of use. Run with `python -m tests.benchmarks.years [ROUNDS]`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.benchmarks.measure import MEMLIB, measure, report
from tests.benchmarks.three_years import build_years, todays_notes, write_notes

TARGETS = {
    "context": 6,
    "hook start": 6,
    "facts": 6,
    "status": 6,
    "file": 8,
    "context, ten claims waiting": 8,
    "absorb": 40,
    "hook prompt, first after a pass": 8,
    "context, first after a pass": None,
    "context, with no cache": None,
    "forget": 300,
}
ONCE = ("context, with no cache", "forget")
"""The cases that take too long to be repeated."""


class Bench:
    """A library that was built once. Each case returns a command, after putting the library as that needs it."""

    def __init__(self, folder, share):
        self.folder, self.home = folder, folder / "home"
        # A command's peak memory counts that of the process which starts it, so this one stays small.
        with ProcessPoolExecutor(1) as builder:
            self.memory, self.life = builder.submit(build_years, folder, share).result()
        self.day = todays_notes(self.life)
        record = (self.memory / "01-long-term.md").read_text(encoding="utf-8")
        self.record_bytes = (self.memory / "01-long-term.md").stat().st_size
        self._keys = Counter(re.findall(r"\n- \[stated\] (\w+)(?: \(now\))?: ", record)).most_common()
        self._entries = re.findall(r"(mem-\S+)\n<!-- mem .* \| (.*) -->\n\n- ([^[\n]*)\n", record)[::20]
        self.run("context")
        self.run("status")
        self.run("facts")
        self.run("search", "anything")
        self._files = {path: shutil.copy(path, folder) for path in self.memory.glob("*.md")}
        self._archived = set(os.listdir(self.memory / "absorbed"))
        self._home = shutil.copytree(self.home, folder / "home as it was")
        self._has_changed = False

    def command(self, *arguments):
        return [*MEMLIB, "--home", self.home, "-L", self.memory, *arguments]

    def run(self, *arguments):
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, check=True).stdout

    def reset(self):
        """Put back the library and this machine's data, if a pass or a case has changed more than what waits."""
        for path in set(self.memory.glob("*.md")) - set(self._files):
            path.unlink()
        if self._has_changed:
            for path, copy in self._files.items():
                shutil.copy(copy, path)
            for name in set(os.listdir(self.memory / "absorbed")) - self._archived:
                (self.memory / "absorbed" / name).unlink()
            shutil.rmtree(self.home)
            shutil.copytree(self._home, self.home)
        self._has_changed = False

    def with_a_new_note(self, *arguments):
        """The note is one that no command has seen, and comes from another writer."""
        self.reset()
        write_notes(self.memory, [self.life.note(datetime.now(UTC) - timedelta(minutes=5))])
        return self.command(*arguments)

    def hook(self, event, prompt=""):
        call = self.folder / "call.json"
        call.write_text(json.dumps({"session_id": "one", "cwd": str(self.folder), "prompt": prompt}))
        return ["/bin/sh", "-c", 'exec "$@" <"$0"', call, *self.command("hook", event)]

    def hook_start(self):
        self.with_a_new_note()
        return self.hook("start")

    def file(self):
        self.reset()
        note = self.life.note(datetime.now(UTC))
        fact = f"[stated] {self.life.keys[note.subject][0]}: {self.life.sentence(3)}"
        return self.command("file", "--subject", note.subject, "--long", note.long[0], "--long", fact)

    def ten_claims(self):
        """Each quotes a line from anywhere in the record, and half of them also name its note."""
        self.reset()
        for number, (name, subject, words) in enumerate(self.life.random.sample(self._entries, 10)):
            note = self.life.note(datetime.now(UTC) - timedelta(minutes=20 - number))
            claim = f'[stated] {self.life.sentence(6)} (supersedes: {name if number % 2 else ""} "{words[:50]}…")'
            claim = re.sub(r" \w*…", "…", claim)
            write_notes(self.memory, [note._replace(subject=subject, long=[claim], short=[], drop=[])])
        return self.command("context")

    def absorb(self):
        self.reset()
        write_notes(self.memory, self.day)
        self._has_changed = True
        return self.command("absorb")

    def prompt_after_a_pass(self):
        subprocess.run(self.absorb(), capture_output=True, check=True)
        return self.hook("prompt", f"What about {self._rare_words}?")

    @property
    def _rare_words(self):
        """The three least common words of a line that the pass absorbs."""
        words = self.day[0].long[0].removeprefix("[stated] ").lower().rstrip(".").split()
        return " ".join(sorted(words, key=self.life.words.index)[-3:])

    def context_after_a_pass(self):
        subprocess.run(self.absorb(), capture_output=True, check=True)
        return self.command("context")

    def without_a_cache(self):
        self.reset()
        shutil.rmtree(self.home)
        return self.command("context")

    def forget(self):
        """The key is the one in the middle, by how many values it has had. The library is not put back after this."""
        return self.command("forget", self._keys[len(self._keys) // 2][0], "--yes")

    def cases(self):
        return {
            "context": lambda: self.with_a_new_note("context"),
            "hook start": self.hook_start,
            "facts": lambda: self.with_a_new_note("facts"),
            "status": lambda: self.with_a_new_note("status"),
            "file": self.file,
            "context, ten claims waiting": self.ten_claims,
            "absorb": self.absorb,
            "hook prompt, first after a pass": self.prompt_after_a_pass,
            "context, first after a pass": self.context_after_a_pass,
            "context, with no cache": self.without_a_cache,
            "forget": self.forget,
        }

    def check(self):
        """A hook exits 0 even when it fails, and a claim that finds nothing is quick, so their results are checked."""
        assert "Left out: " in subprocess.run(self.hook_start(), capture_output=True, text=True).stdout
        recalled = subprocess.run(self.prompt_after_a_pass(), capture_output=True, text=True).stdout
        assert self._rare_words.split()[-1] in recalled.lower()
        self.ten_claims()
        assert "nothing was marked" not in self.run("facts", "--json")


def main(scratch, rounds):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    os.environ["MEMLIB_HOOK_SECONDS"] = "100"  # A hook that gave up on a busy machine would seem quick.
    benches = {"a tenth": Bench(scratch / "tenth", 0.1), "all": Bench(scratch / "all", 1)}
    for bench in benches.values():
        bench.check()
    cases = {(name, size): case for size, bench in benches.items() for name, case in bench.cases().items()}
    costs = measure({key: case for key, case in cases.items() if key[0] not in ONCE}, rounds)
    baseline = costs["baseline"].seconds
    costs |= measure({key: case for key, case in cases.items() if key[0] in ONCE}, 1)

    archive, size = len(os.listdir(benches["all"].memory / "absorbed")), benches["all"].record_bytes
    print(f"{archive} archived files and a record of {size / 1e6:.1f} MB. Baseline: {baseline * 1000:.0f} ms.")
    for name, target in TARGETS.items():
        cost = costs[name, "all"]
        report(name, cost.seconds / baseline, target)
        report("  against a tenth of the library", cost.seconds / costs[name, "a tenth"].seconds, 10)
        report("  peak memory", cost.megabytes, 300 if name == "forget" else None, " MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 5)
