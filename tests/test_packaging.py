"""Packaging, as far as it can be checked without the network. `.ci/run` checks the built wheel itself."""

import tomllib
from fnmatch import fnmatch
from zipfile import ZipFile

from tests.support import text
from tests.wheel_contents import TOP, differences, expected


def test_every_file_that_is_not_a_module_is_declared_as_package_data():
    declared = tomllib.loads(text(TOP / "pyproject.toml"))["tool"]["setuptools"]["package-data"]
    patterns = [f"{package.replace('.', '/')}/{pattern}" for package in declared for pattern in declared[package]]
    data = [name for name in expected() if not name.endswith(".py")]
    assert "memlib/templates/00-index.md" in data
    assert [name for name in data if not any(fnmatch(name, pattern) for pattern in patterns)] == []


def test_the_wheel_check_notices_a_lost_template_and_a_second_package(tmp_path):
    with ZipFile(tmp_path / "memlib.whl", "w") as wheel:
        for name in expected() ^ {"memlib/templates/00-index.md", "backends/store.py", "memlib-0.dist-info/RECORD"}:
            wheel.writestr(name, "")
    found = differences(tmp_path / "memlib.whl")
    assert found == ["unexpected: backends/store.py", "missing: memlib/templates/00-index.md"]


def test_ci_runs_the_test_command_of_the_readme():
    [command] = [line for line in text(TOP / "README.md").splitlines() if "bin/pytest" in line]
    assert f"{command} || exit" in text(TOP / ".ci/run").splitlines()
