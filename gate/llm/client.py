"""Sends single requests through the openai client. This is slow to import, so only a run that makes calls does."""

import asyncio
import json
import os
import ssl
from functools import cache

import aiohttp
import httpx2
import openai

from gate.errors import MeasureError
from gate.llm.endpoint import TIMEOUT_VARIABLE, Endpoint
from gate.llm.request import ChatCall, Failure, Reply
from gate.llm.response import read_response

_CONNECT_SECONDS = 10
# The limiter bounds the calls. To aiohttp 0 is no bound, and None would be 100.
_POOL = httpx2.Limits(max_connections=0, keepalive_expiry=4)


class Client:
    """A pool of connections to one endpoint. It belongs to the event loop that first sends through it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        address, mark, query = endpoint.url.partition("?")
        # Joined once: the SDK would join it for each call, and would put the path after the query.
        self._url = f"{address.rstrip('/')}/chat/completions{mark}{query}"
        try:
            connections = openai.DefaultAioHttpClient(verify=_certificates(), follow_redirects=False, limits=_POOL)
            self._client = _OpenAI(
                api_key=endpoint.key or "none",
                admin_api_key="",
                base_url=address,
                max_retries=0,
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                http_client=connections,
            )
        except (OSError, ValueError, httpx2.InvalidURL) as error:
            raise MeasureError(
                f"No connection to the endpoint `{endpoint.name}` could be set up ({type(error).__name__}). "
                f"Check {endpoint.url_variable}, and SSL_CERT_FILE and the proxy variables if they are set.",
                code="bad_url",
            ) from None
        self._client.endpoint_headers = endpoint.headers

    async def send(self, call: ChatCall) -> Reply | Failure:
        """Sends the call once, with no retry."""
        # Plain bytes both ways: the SDK's typed method rejects unknown parameters and costs more CPU.
        content = json.dumps(call.body(), separators=(",", ":")).encode()
        try:
            async with asyncio.timeout(self._endpoint.timeout):
                response = await self._client.post(self._url, cast_to=httpx2.Response, content=content)
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            return self._connection_failure(error)
        except TimeoutError:
            return Failure(
                "timeout",
                f"The endpoint `{self._endpoint.name}` gave no reply within {self._endpoint.timeout:g} seconds. "
                f"For a slow model, set {TIMEOUT_VARIABLE} to more seconds.",
            )
        return read_response(response.status_code, response.headers, response.content, self._endpoint, call)

    async def aclose(self) -> None:
        await self._client.close()

    def _connection_failure(self, error: BaseException) -> Failure:
        while error.__cause__ and not isinstance(error, aiohttp.ClientError):
            error = error.__cause__
        where = f"the endpoint `{self._endpoint.name}`"
        variable = self._endpoint.url_variable
        if isinstance(error, aiohttp.ClientSSLError):
            return Failure(
                "unreachable",
                f"No secure connection to {where} could be made. Check whether {variable} should start with "
                "`http` or `https`. For a private certificate authority, set SSL_CERT_FILE.",
            )
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            number = error.errno or 0
            reason = os.strerror(number) if number > 0 else "its host was not found or did not answer"
            return Failure("unreachable", f"Could not connect to {where}: {reason}. Check {variable}.")
        return Failure("connection_lost", f"The connection to {where} broke ({type(error).__name__}).")


class _OpenAI(openai.AsyncOpenAI):
    """The SDK's client, with our own headers."""

    endpoint_headers: tuple[tuple[str, str], ...] = ()

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Replaces the SDK's headers. It takes some from `OPENAI_*` variables, which are not for every endpoint."""
        agent = f"kappa-gate AsyncOpenAI/Python {openai.__version__}"
        usual = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": agent}
        return {**usual, **dict(self.endpoint_headers)}


@cache
def _certificates() -> ssl.SSLContext:
    """Loads the trusted certificates once, since that costs more than all the rest of a client."""
    return httpx2.create_ssl_context()
