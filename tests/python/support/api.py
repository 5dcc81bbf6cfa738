"""A client of the HTTP listener. It checks each answer of the JSON API against the broker's OpenAPI description."""

import base64
import http.client
import json
import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import jsonschema

from support.waiting import PATIENCE_SECONDS, wait_until

HTTP_PORT = 8161
PREFIX = "/api/v1"
_ROUTES = {}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


class Failed(Exception):
    """The API answered with an error."""

    def __init__(self, answer):
        self.status, self.problem = answer.status, answer.json()
        super().__init__(f"{self.status} {self.problem['code']}: {self.problem['error']}; {self.problem['hint']}")


def at(collection, name, *rest):
    """The path of a thing with any name."""
    return "/".join(["", collection, *(quote(str(part), safe="") for part in (name, *rest))])


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Api:
    def __init__(self, broker, headers=None, port=HTTP_PORT, tls=None):
        self.broker, self.headers, self.port, self.tls = broker, headers or {}, port, tls

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(self.broker.host, self.port, timeout=PATIENCE_SECONDS, context=self.tls)
        return http.client.HTTPConnection(self.broker.host, self.port, timeout=PATIENCE_SECONDS)

    def request(self, method, target, body=None, headers=None):
        connection = self.connect()
        try:
            connection.request(method, target, body, self.headers | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def description(self):
        return self.request("GET", f"{PREFIX}/openapi.json").json()

    def _describe(self, path):
        """Brokers differ in their routes, as a cluster's nodes do, so one that no earlier broker had is asked for."""

        def find():
            return next((it for pattern, it in _ROUTES.items() if re.fullmatch(pattern, PREFIX + path)), None)

        if not find():
            description = self.description()
            for route, methods in description["paths"].items():
                _ROUTES[re.sub(r"\{\w+\}", "[^/]+", route)] = methods, description["components"]
        return find()

    def call(self, method, path, query=None, body=None):
        target = PREFIX + path + (f"?{urlencode(query)}" if query else "")
        answer = self.request(method, target, None if body is None else json.dumps(body))
        if answer.status != 200:
            raise Failed(answer)
        methods, components = self._describe(path)
        content = methods[method.lower()]["responses"]["200"]["content"]
        schema = content["application/json"]["schema"] | {"components": components}
        jsonschema.Draft202012Validator(schema).validate(answer.json())
        return answer.json()

    def get(self, path, **query):
        return self.call("GET", path, query)

    def put(self, path):
        return self.call("PUT", path)

    def post(self, path, **body):
        return self.call("POST", path, body=body)

    def delete(self, path):
        return self.call("DELETE", path)

    def send(self, queue, text, **fields):
        return self.post(at("queues", queue, "messages"), text=text, **fields)["id"]

    def browse(self, queue, **query):
        return self.get(at("queues", queue, "messages"), **query)["items"]

    def texts(self, queue, **query):
        return [message["body"]["text"] for message in self.browse(queue, **query)]

    def await_counts(self, path, **expected):
        """Waits until a thing's fields have these values."""
        seen = {}

        def has_them():
            found = self.get(path)
            seen.update({name: found[name] for name in expected})
            return seen == expected

        try:
            wait_until(has_them, path)
        except TimeoutError:
            assert seen == expected, f"{path} has {seen}"
