"""A small file system that a test can fill, seen only by the processes that ask for it."""

import contextlib
import os
import subprocess


@contextlib.contextmanager
def small_disk(mount_point, megabytes):
    """Mounts a tmpfs in a private mount namespace, and yields the prefix that runs a command there.

    A process of its own holds the namespace, so the files outlive a broker that is killed.
    """
    is_root = os.geteuid() == 0
    mount_point.mkdir()
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--mount", *([] if is_root else ["--map-root-user"]), "sh", "-c", script, mount_point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "mounted\n":
            raise RuntimeError("cannot mount a tmpfs in a private mount namespace")
        yield [
            "nsenter",
            f"--target={holder.pid}",
            "--mount",
            *([] if is_root else ["--user", "--preserve-credentials"]),
        ]
