"""Processes: which machine they run on, whether one is alive, and the line that starts one from a shell."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from memlib.local.platforms.system import c_library


@cache
def machine_id() -> str:
    """An opaque name for the space in which this process's ID means something: one machine, one PID namespace."""
    marks: list[str] = []
    if sys.platform == "win32":
        import winreg

        marks.append(os.environ.get("COMPUTERNAME", ""))
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Microsoft\Cryptography") as key:
            marks.append(winreg.QueryValueEx(key, "MachineGuid")[0])
    elif sys.platform == "darwin":
        import ctypes

        # A Mac's host name changes with the network, so it is only the last resort.
        uuid, no_timeout = ctypes.create_string_buffer(16), ctypes.create_string_buffer(16)
        marks.append(os.uname().nodename if c_library().gethostuuid(uuid, no_timeout) else uuid.raw.hex())
    else:
        marks.append(os.uname().nodename)
        with suppress(OSError):
            marks.append(Path("/etc/machine-id").read_bytes().hex())
        with suppress(OSError):
            marks.append(os.readlink("/proc/self/ns/pid"))
    return hashlib.sha256(ascii(["memlib", *marks]).encode()).hexdigest()[:12]


def process_alive(pid: int) -> bool:
    """Whether a process with this ID is running here. One that has ended but was not yet collected is dead."""
    if not 0 < pid < 2**31:
        return False
    if sys.platform == "win32":
        import ctypes

        # os.kill would end the process on Windows, whatever the signal.
        synchronize, access_denied, still_running = 0x100000, 5, 0x102
        kernel = c_library()
        kernel.OpenProcess.restype = ctypes.c_void_p
        handle = kernel.OpenProcess(synchronize, False, pid)
        if not handle:
            return ctypes.get_last_error() == access_denied
        try:
            return bool(kernel.WaitForSingleObject(ctypes.c_void_p(handle), 0) == still_running)
        finally:
            kernel.CloseHandle(ctypes.c_void_p(handle))
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    with suppress(OSError):
        return not _process_state(pid).startswith((b"Z", b"X"))
    return True


def _process_state(pid: int) -> bytes:
    if sys.platform == "linux":
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].strip()
    import subprocess

    return subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()


def shell_line(command: list[str], *, powershell: bool) -> str:
    """The command as one line for a shell. On Windows that is PowerShell if `powershell` is set, else Git Bash."""
    import re
    import shlex

    if sys.platform != "win32" or not powershell:
        return shlex.join(command)
    # PowerShell takes curly quotes for straight ones, and a quoted program for a string unless & comes first.
    line = " ".join(
        word if re.fullmatch(r"[\w:\\/.-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
        for word in command
    )
    return f"& {line}" if line.startswith("'") else line
