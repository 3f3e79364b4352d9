"""Shell completion."""

import os
import shutil
import subprocess
import sysconfig

import pytest

from tests.support import run

LIST = """
eval "$(memlib completion bash)"
for line in "memlib abs" "memlib absorb --plan-" "memlib file -s g" "memlib -L t" \
    "memlib config set tidy.d" "memlib read 02" "memlib forget be"
do
    COMP_WORDS=($line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
    _memlib_completion memlib
    echo "${COMPREPLY[*]}"
done
"""


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_flags_subjects_libraries_settings_and_files(library):
    for subject in ("garden", "g; touch x", "kitchen"):
        library.file(subject, short="Seeds: sown", long="[stated] bed_height: 60 cm")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(["bash", "-c", LIST], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.stdout.splitlines() == [
        "absorb",
        "--plan-out",
        "garden",
        "test",
        "tidy.days",
        "02-short-term.md",
        "bed_height",
    ]


def test_a_path_is_left_to_the_shell_and_no_library_is_no_error():
    def offered(line):
        words = {"_MEMLIB_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        done = run(env=words)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    assert offered("memlib import ex") == ["file,ex"] and offered("memlib split g") == []
