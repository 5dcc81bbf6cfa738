"""JSON Web Tokens, signed by OpenSSL."""

import base64
import contextlib
import hmac
import json
import shutil
import time

import pytest

from support.broker import Broker, trunkline
from support.certificates import make_identity, openssl
from support.commands import Cli
from support.logins import Denied, NotAdmitted
from support.secured import Secured, rule

pytestmark = pytest.mark.trunkline_only("ActiveMQ takes no tokens")

SECRET = "a shared secret of at least 32 bytes"
CLAIMS = {"iss": "login", "aud": ["other", "trunkline"], "sub": "ann", "realm": {"roles": ["apps"]}, "exp": 4e9}


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Signer:
    def __init__(self, directory):
        self.directory = directory
        self.rsa = make_identity(directory, "rsa", key=("-newkey", "rsa:2048"))
        self.elliptic = make_identity(directory, "elliptic")
        self.public_key, self.jwks = directory / "rsa.pem", directory / "jwks.json"
        self.public_key.write_bytes(openssl("pkey", "-in", self.rsa.key, "-pubout"))
        self.publish(self.elliptic)

    def publish(self, identity):
        point = openssl("pkey", "-in", identity.key, "-pubout", "-outform", "DER")[-64:]
        key = {"kty": "EC", "crv": "P-256", "x": encode(point[:32]), "y": encode(point[32:])}
        self.jwks.write_text(json.dumps({"keys": [{"kty": "OKP"}, key]}))

    def configuration(self):
        keys = f"secret = '{SECRET}'\npublic_key = '{self.public_key}'\njwks = '{self.jwks}'\n"
        claims = 'issuer = "login"\naudience = "trunkline"\ngroups_claim = "realm.roles"\n'
        return f"[[security.jwt]]\n{keys}{claims}" + rule("topic://{user}", read="apps", write="apps", admin="apps")

    def token(self, algorithm="HS256", secret=SECRET, **changes):
        claims = {name: value for name, value in (CLAIMS | changes).items() if value is not None}
        signed = ".".join(encode(json.dumps(part).encode()) for part in ({"alg": algorithm}, claims))
        return f"{signed}.{encode(self._sign(algorithm, secret, signed))}"

    def _sign(self, algorithm, secret, signed):
        if algorithm not in ("RS256", "ES256"):
            return hmac.digest(secret.encode(), signed.encode(), "sha256") if algorithm == "HS256" else b""
        (self.directory / "signed").write_text(signed)
        key = (self.rsa if algorithm == "RS256" else self.elliptic).key
        signature = openssl("dgst", "-sha256", "-sign", key, self.directory / "signed")
        if algorithm == "RS256":
            return signature
        # OpenSSL writes a sequence of two integers, and a token has them side by side.
        first, second = signature[4 : 4 + signature[3]], signature[6 + signature[3] :]
        return b"".join(int.from_bytes(number).to_bytes(32) for number in (first, second))


@pytest.fixture(scope="module")
def signer(tmp_path_factory):
    return Signer(tmp_path_factory.mktemp("signer"))


@pytest.fixture(scope="module")
def token_broker(signer):
    (signer.directory / "trunkline.toml").write_text(signer.configuration())
    with contextlib.closing(Broker(signer.directory, ["--config", "trunkline.toml"])) as broker:
        broker.start()
        yield broker
    shutil.rmtree(broker.data)


@pytest.fixture
def site(token_broker, cleanup):
    return Secured(token_broker, cleanup)


@pytest.mark.parametrize("algorithm", ["HS256", "RS256", "ES256"])
def test_a_token_gives_a_name_and_groups(site, signer, protocol, algorithm):
    ann = site.login("bob", protocol, signer.token(algorithm))
    ann.put("topic://ann", "own")
    with pytest.raises(Denied):
        ann.listen("topic://bob")


def test_the_command_line_takes_a_token(site, signer):
    site.login("any", password=signer.token()).put("topic://ann", "makes it")
    assert [topic["name"] for topic in Cli(site.broker, "--token", signer.token()).json("topic", "ls")] == ["ann"]
    assert "error" in Cli(site.broker, "--token", signer.token(exp=1e9)).fails("topic", "ls")
    assert trunkline("send", "topic://ann", "x", "--url", site.broker.url, "--token", signer.token()).returncode == 0
    assert "a token" in trunkline("send", "topic://ann", "x", "--url", site.broker.url).stderr


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exp": 1e9}, "the token has expired"),
        ({"exp": None}, "the token has no time of expiry"),
        ({"nbf": 3.9e9}, "the token is not valid yet"),
        ({"iss": "other"}, "the token has another issuer"),
        ({"iss": None}, "the token has another issuer"),
        ({"aud": "other"}, "the token is for another audience"),
        ({"aud": None}, "the token is for another audience"),
        ({"sub": ""}, "the token names no user"),
        ({"algorithm": "none"}, "no key has signed the token"),
        ({"secret": SECRET.upper()}, "no key has signed the token"),
    ],
)
def test_a_bad_token_is_refused_and_not_logged(site, signer, name, changes, reason):
    token = signer.token(**changes)
    with pytest.raises(NotAdmitted):
        site.login(name, password=token)
    site.audited(user=name, outcome="refused", reason=reason)
    assert token.split(".")[1] not in json.dumps(site.audit()) + site.broker.output()


def test_a_public_key_is_not_taken_for_a_secret(site, signer):
    with pytest.raises(NotAdmitted):
        site.login("any", password=signer.token(secret=signer.public_key.read_text()))


def test_a_connection_ends_with_its_token(site, signer):
    # On a slow machine a short token may end before the login, and a longer one is tried.
    for seconds in (0.5, 5, 30):
        with contextlib.suppress(NotAdmitted):
            ann = site.login("any", password=signer.token(exp=time.time() + seconds))
            break
    with pytest.raises(Denied, match="expired"):
        ann.get()


def test_a_replaced_key_ends_the_connections_that_relied_on_it(site, signer, cleanup):
    by_key, by_secret = (site.login("any", password=signer.token(algorithm)) for algorithm in ("ES256", "HS256"))
    cleanup.callback(signer.publish, signer.elliptic)
    signer.publish(make_identity(signer.directory, "next"))
    with pytest.raises(Denied):
        by_key.get()
    by_secret.put("topic://ann", "still here")
