"""Every call that differs between Linux, macOS and Windows. Failures are plain `OSError`s."""

from memlib.local.platforms.files import (
    can_name,
    is_placeholder,
    is_read_only,
    make_folders,
    may_be_link,
    open_without_waiting,
    rename_exclusively,
    replace,
    sync_file,
    sync_folder,
    write_durably,
    write_new,
)
from memlib.local.platforms.locks import locked
from memlib.local.platforms.places import config_dir, data_dir, synced_folders
from memlib.local.platforms.processes import machine_id, process_alive, shell_line

__all__ = [
    "can_name",
    "config_dir",
    "data_dir",
    "is_placeholder",
    "is_read_only",
    "locked",
    "machine_id",
    "make_folders",
    "may_be_link",
    "open_without_waiting",
    "process_alive",
    "rename_exclusively",
    "replace",
    "shell_line",
    "sync_file",
    "sync_folder",
    "synced_folders",
    "write_durably",
    "write_new",
]
