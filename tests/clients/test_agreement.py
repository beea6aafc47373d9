"""All of check_server.py, whose cases LangChain's own server passes, on sled and on PostgreSQL."""

import subprocess
import sys
from pathlib import Path

from conftest import new_postgres

CHECK = Path(__file__).with_name("check_server.py")


def test_every_case_agrees_on_both_databases(start, tmp_path):
    # Both run at once, since one case waits for the clock's next minute.
    servers = [start("serve", database) for database in (tmp_path, new_postgres())]
    checks = [subprocess.Popen([sys.executable, CHECK, server.url], stdout=subprocess.PIPE, text=True) for server in servers]
    reports = [check.communicate()[0] for check in checks]
    assert [check.returncode for check in checks] == [0, 0], "\n".join(reports)
