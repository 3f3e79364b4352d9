"""The emulated accounts that the sample logins and queued notes belong to."""

import os
from contextlib import contextmanager
from unittest.mock import patch

from tests.emulators.services import EMULATORS, upload

FOLDER_IDS = {
    "drive": "1SampleMemoryFolder",
    "onedrive": "01" + "SAMPLEMEMORYFOLDER".ljust(32, "A"),
    "dropbox": "id:SampleMemoryFolder",
}


@contextmanager
def account(service, memory):
    """Start the service's emulator with a copy of this library under the ID that the samples know it by."""
    with EMULATORS[service]() as cloud, patch.dict(os.environ, cloud.environment):
        if service == "onedrive":
            cloud.drives[cloud.root] = "b!SampleDrive"
        folder = cloud.files.add(cloud.root, "Memory", id=FOLDER_IDS[service]).id
        for path in sorted(memory.iterdir()):
            if path.is_dir():
                upload(cloud, folder, path)
            else:
                cloud.files.add(folder, path.name, path.read_bytes())
        yield cloud


def sample_tokens(cloud):
    """Within this, the emulator gives out the tokens that the sample logins hold."""

    def issue(kind):
        getattr(cloud.grants, kind).add(f"invented-{kind}-token")
        return f"invented-{kind}-token"

    return patch.object(cloud.grants, "issue", issue)
