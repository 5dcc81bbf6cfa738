"""A broker with users, and the ways to change and to watch it."""

import contextlib
import json
import subprocess

from support.broker import TRUNKLINE
from support.logins import Stomp
from support.waiting import PATIENCE_SECONDS, wait_until


def password_of(user):
    return f"{user}'s secret"


def users(**groups):
    """TOML for users whose passwords are `password_of` their names."""
    return "".join(
        f'[[security.user]]\nname = "{user}"\npassword = "{password_of(user)}"\ngroups = {json.dumps(names.split())}\n'
        for user, names in groups.items()
    )


def rule(*patterns, **grants):
    lines = [f"{right} = {json.dumps(names.split())}\n" for right, names in grants.items()]
    return f"[[security.rule]]\nmatch = {json.dumps(patterns)}\n" + "".join(lines)


def user_command(data, *arguments, typed=""):
    command = [TRUNKLINE, "user", *arguments, "--data", data]
    return subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", timeout=PATIENCE_SECONDS)


def change_user(data, action, user, *options, password=None):
    result = user_command(data, action, user, *options, typed=(password or password_of(user)) + "\n")
    assert result.returncode == 0, result.stderr


class Secured:
    def __init__(self, broker, cleanup):
        self.broker, self._cleanup = broker, cleanup

    def login(self, user, protocol=Stomp, password=None, **options):
        """With no user, it gives no credentials."""
        client = protocol(self.broker.host, user, password or (user and password_of(user)), **options)
        return self._cleanup.enter_context(contextlib.closing(client))

    def audit(self):
        path = self.broker.data / "audit.log"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def audited(self, **wanted):
        """Waits for an entry of the audit log."""

        def find():
            return next((entry for entry in self.audit() if wanted.items() <= entry.items()), None)

        return wait_until(find, f"an audit entry with {wanted}")
