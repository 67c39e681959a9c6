import os

import pytest

from tests.stack.floegate import running_server

# A test's Java ends before its optimising compiler has repaid the processor time that it takes.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server, shared by every test that can leave it running. Its only configuration opens `files_dir`."""
    files_dir = tmp_path_factory.mktemp("server_files")
    configuration = f"files = {{ read = ['{files_dir}'], write = ['{files_dir}'] }}"
    with running_server(tmp_path_factory.mktemp("server"), configuration) as started:
        started.files_dir = files_dir
        yield started
