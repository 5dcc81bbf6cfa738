"""The Debian package, installed into a private copy of this machine's folders."""

import configparser
import os
import subprocess

import pytest

from support.broker import ROOT, TRUNKLINE

pytestmark = pytest.mark.trunkline_only("is about its package")

# Without /run/systemd, the package's scripts leave this machine's services alone.
OVERLAYS = """
mount -t tmpfs tmpfs layers
for folder in etc usr var; do
  mkdir layers/$folder layers/$folder.work
  mount -t overlay -o lowerdir=/$folder,upperdir=layers/$folder,workdir=layers/$folder.work overlay /$folder
done
mount -t tmpfs tmpfs /run
"""

LIFE = """
dpkg --force-unsafe-io --no-triggers --path-include='/usr/share/*' --install "$PACKAGE"
start() {
  (cd "$DIRECTORY" && exec setpriv --reuid "$ACCOUNT" --regid "$ACCOUNT" --init-groups env "$SETTING" $START) &
  until trunkline status >/dev/null 2>&1; do kill -0 $!; sleep 0.05; done
}
echo secret-word | trunkline user add admin --group admins --data /var/lib/trunkline
export TRUNKLINE_USER=admin TRUNKLINE_PASSWORD=secret-word
start
trunkline send orders 'kept through an upgrade'
kill $! && wait $!

dpkg --force-unsafe-io --no-triggers --path-include='/usr/share/*' --install "$PACKAGE"
start
trunkline receive orders --count 1
zgrep -c 'memory\\\\-limit' /usr/share/man/man1/trunkline-serve.1.gz
kill $! && wait $!

dpkg --force-unsafe-io --no-triggers --purge trunkline
test ! -e /usr/bin/trunkline -a ! -e /etc/trunkline -a -s /var/lib/trunkline/users.toml
"""


def test_package_installs_serves_upgrades_and_keeps_the_data_when_purged(tmp_path):
    environment = os.environ | {"TRUNKLINE_BIN": str(TRUNKLINE), "DPKG_DEB_COMPRESSOR_TYPE": "none"}
    package = subprocess.check_output([ROOT / "packaging/debian/build", tmp_path], env=environment, text=True).strip()
    unit = configparser.ConfigParser(strict=False)
    unit.read(ROOT / "packaging/debian/trunkline.service")
    service = unit["Service"]
    variables = {
        "PATH": "/usr/sbin:/usr/bin",
        "PACKAGE": package,
        "ACCOUNT": service["User"],
        "DIRECTORY": service["WorkingDirectory"],
        "SETTING": service["Environment"],
        "START": service["ExecStart"],
    }
    (tmp_path / "layers").mkdir()
    as_root = [] if os.geteuid() == 0 else ["sudo", f"--preserve-env={','.join(variables)}"]
    private = ["unshare", "--mount", "--pid", "--fork", "--kill-child", ROOT / "scripts/isolated"]
    command = [*as_root, *private, "bash", "-ec", OVERLAYS + LIFE]
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=150)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "\nkept through an upgrade\n" in result.stdout
