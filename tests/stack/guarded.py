"""A server with a policy, whose users log in with tokens. `root` is its administrator."""

from contextlib import contextmanager
from functools import cache

from tests.stack.floegate import running_server
from tests.stack.issuer import Issuer

BUILT_IN = "[policy.built_in]\n"


class User:
    """Runs statements in one schema of `iceberg`."""

    def __init__(self, client, **options):
        self.client = client
        self.options = {"catalog": "iceberg", **options}

    def but(self, **options):
        return User(self.client, **(self.options | options))

    def __call__(self, *statements):
        """The rows of the last."""
        return [self.client.rows(sql, **self.options) for sql in statements][-1]

    def error(self, sql):
        error = self.client.error(sql, **self.options)
        return f"{error['errorName']}: {error['message']}"

    def outcome(self, sql):
        """The rows, or the name of the error."""
        answer = self.client.run(sql, **self.options)
        return answer.error["errorName"] if answer.error else answer.rows


@contextmanager
def guarded_server(directory, policy):
    """`server.user(name, *roles)` gives a User."""
    configuration = f'{policy}\n[auth]\nadmins = ["root"]\n'
    with Issuer() as issuer, running_server(directory, configuration + issuer.configuration) as server:
        server.user = cache(lambda name, *roles: User(server, token=issuer.token(name, roles=roles)))
        server.issuer = issuer
        yield server
