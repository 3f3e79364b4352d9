"""Dropbox's `files` routes. Where its behaviour is not documented, the harsher one is taken."""

import secrets
from collections import Counter
from typing import NamedTuple

from tests.emulators.dropbox_space import Refused, digest, fold, tagged


class Cursor(NamedTuple):
    path: str
    """A cursor follows the path, not the folder."""
    seen: dict
    """The nodes, by folded name, that the client has once nothing is pending."""
    pending: list
    page: int
    limit: int


class FileRoutes:
    """One method a route. Each takes the request's space, its decoded argument and the request."""

    def __init__(self, emulator):
        self.emulator, self.files = emulator, emulator.files
        self.cursors = {}
        self.batches_are_jobs = True
        self._jobs, self._waiting_jobs, self._sessions = {}, [], {}

    def get_metadata(self, space, argument, request):
        node = space.look_up(argument.path, "path")
        assert node.id != space.top, "the root has no metadata"
        return space.tagged_metadata(node)

    def list_folder(self, space, argument, request):
        assert not argument.recursive
        folder = space.look_up(argument.path, "path")
        if folder.data is not None:
            raise Refused("path", "not_folder")
        return self._page(space, self._catch_up(space, Cursor(space.path(folder), {}, [], 0, argument.limit or 500)))

    def list_folder_continue(self, space, argument, request):
        if not (cursor := self.cursors.get(argument.cursor)):
            raise Refused("reset")
        return self._page(space, cursor if cursor.pending else self._catch_up(space, cursor))

    def is_further_page(self, cursor):
        return cursor in self.cursors and bool(self.cursors[cursor].pending)

    def _catch_up(self, space, cursor):
        folder = space.look_up(cursor.path, "path")
        now = {fold(node.name): node for node in self.files.children(folder.id, self.emulator.faults.lag)}
        changed = [node for name, node in now.items() if cursor.seen.get(name) is not node]
        deleted = [node.name for name, node in cursor.seen.items() if name not in now]
        return cursor._replace(seen=now, pending=[*changed, *deleted], page=0)

    def _page(self, space, cursor):
        """Two entries, then none, then ever more. A page that is not the last has its final entry sent again."""
        size = min({0: 2, 1: 0}.get(cursor.page, 4**cursor.page), cursor.limit)
        size = size if self.emulator.short_pages else cursor.limit
        sent = cursor.pending[:size]
        pending = cursor.pending[size - (size > 1) :] if len(cursor.pending) > size else []
        token = secrets.token_urlsafe()
        self.cursors[token] = cursor._replace(pending=pending, page=cursor.page + 1)
        entries = [
            {".tag": "deleted", "name": each, "path_lower": fold(f"{cursor.path}/{each}")}
            if isinstance(each, str)
            else space.tagged_metadata(each)
            for each in sent
        ]
        return {"entries": entries, "cursor": token, "has_more": bool(pending)}

    def download(self, space, argument, request):
        node = self._file(space, argument.path)
        if space.is_paper(node):
            raise Refused("unsupported_file")
        return space.metadata(node), node.data

    def export(self, space, argument, request):
        node = self._file(space, argument.path)
        if not space.is_paper(node):
            raise Refused("non_exportable")
        if argument.export_format not in (None, "html", "markdown"):
            raise Refused("invalid_export_format")
        data = node.data if argument.export_format == "markdown" else b"<html>" + node.data
        export = {"name": node.name, "size": len(data), "export_hash": digest(data), "paper_revision": node.revision}
        return {"export_metadata": export, "file_metadata": space.metadata(node)}, data

    def _file(self, space, address):
        node = space.look_up(address, "path")
        if node.data is None:
            raise Refused("path", "not_file")
        return node

    def upload(self, space, argument, request):
        assert not argument.autorename, "a clash would leave a second copy"
        assert len(request.body) <= 150 * 1024 * 1024
        try:
            return space.metadata(self._write(space, argument, request.body))
        except Refused as refused:
            raise Refused({".tag": "path", "reason": refused.error, "upload_session_id": "session"}) from None

    def upload_session_start(self, space, argument, request):
        self._sessions[id := secrets.token_urlsafe()] = request.body
        return {"session_id": id}

    def upload_session_append_v2(self, space, argument, request):
        assert argument.cursor.offset == len(self._sessions[argument.cursor.session_id])
        self._sessions[argument.cursor.session_id] += request.body

    def upload_session_finish_batch_v2(self, space, argument, request):
        """Only an upload that succeeds is emulated. memlib itself uses no session."""
        made = (
            self._write(space, each.commit, self._sessions.pop(each.cursor.session_id)) for each in argument.entries
        )
        return {"entries": [{".tag": "success"} | space.metadata(node) for node in made]}

    def _write(self, space, argument, data):
        if self.emulator.full:
            raise Refused("insufficient_space")
        (node, missing), mode = space.walk(argument.path), argument.mode
        conditional = mode.is_update() and self.emulator.enforces_preconditions
        if not node or missing or node.data is None:
            if node and conditional and argument.strict_conflict:
                raise Refused("conflict", "file")
            return self.files.add(*space.place(argument.path), data)
        space.require_writable(node)
        if node.data == data and not argument.strict_conflict:
            return node
        if mode.is_add() or (conditional and mode.get_update() != space.rev(node)):
            raise Refused("conflict", "file")
        return self.files.update(node.id, data=data)

    def create_folder_v2(self, space, argument, request):
        assert not argument.autorename, "a clash would leave a second folder"
        return {"metadata": space.metadata(self.files.add(*space.place(argument.path, "path")))}

    def delete_v2(self, space, argument, request):
        node = space.look_up(argument.path, "path_lookup")
        space.require_writable(node, "path_write")
        return {"metadata": space.tagged_metadata(self.files.update(node.id, trashed=True))}

    def move_v2(self, space, argument, request):
        assert not argument.autorename, "a clash would give the file another name"
        return {"metadata": self._move(space, argument)}

    def _move(self, space, paths):
        node = space.look_up(paths.from_path, "from_lookup")
        space.require_writable(node, "from_write")
        folder, name = space.place(paths.to_path, "to")
        if node in space.line(self.files.nodes[folder]):
            raise Refused("cant_move_folder_into_itself")
        return space.tagged_metadata(self.files.update(node.id, parent=folder, name=name))

    def move_batch_v2(self, space, argument, request):
        assert not argument.autorename, "a clash would give the file another name"
        job, targets = secrets.token_urlsafe(), Counter(fold(paths.to_path) for paths in argument.entries)

        def run():
            parts = [self._part(space, paths, targets[fold(paths.to_path)] > 1, request) for paths in argument.entries]
            self._jobs[job] = {".tag": "complete", "entries": parts}
            return self._jobs[job]

        if not self.batches_are_jobs:
            return run()
        self._jobs[job] = tagged("in_progress")
        self._waiting_jobs.append(run)
        return {".tag": "async_job_id", "async_job_id": job}

    def take_jobs(self):
        """A job runs only after the request that follows its launch, which therefore sees nothing of it."""
        jobs, self._waiting_jobs = self._waiting_jobs, []
        return jobs

    def _part(self, space, paths, doubled, request):
        fault = self.emulator.faults.draw(request)
        if fault in ("throttle", "server error"):
            return tagged("failure", "too_many_write_operations" if fault == "throttle" else "internal_error")
        if doubled:
            return tagged("failure", "relocation_error", "duplicated_or_nested_paths")
        try:
            moved = self._move(space, paths)
        except Refused as refused:
            return tagged("failure", "relocation_error", refused.error)
        return tagged("failure", "internal_error") if fault else tagged("success", moved)

    def move_batch_check_v2(self, space, argument, request):
        if argument.async_job_id not in self._jobs:
            raise Refused("invalid_async_job_id")
        return self._jobs[argument.async_job_id]
