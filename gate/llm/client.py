"""One try of one call, through the openai client. Importing this is slow, so only a run that calls does."""

import asyncio
import json
import os
import ssl
from functools import cache

import aiohttp
import httpx2
import openai

from gate.errors import MeasureError
from gate.llm.failure import Failure
from gate.llm.reply import Reply
from gate.llm.request import ChatCall
from gate.llm.response import read_response
from gate.llm.settings import TIMEOUT_VARIABLE, Access

_CONNECT_SECONDS = 10
# The pace bounds the calls. To aiohttp 0 is no bound, and None would be 100.
_POOL = httpx2.Limits(max_connections=0, keepalive_expiry=4)


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Without those that the SDK takes from `OPENAI_*` variables, which are not meant for every endpoint."""
        agent = f"kappa-gate AsyncOpenAI/Python {openai.__version__}"
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": agent}


class Endpoint:
    """Belongs to the event loop that first sends through it."""

    def __init__(self, access: Access) -> None:
        self._access = access
        address, mark, query = access.url.partition("?")
        # Joined once: the SDK would join it for each call, and would put the path after the query.
        self._url = f"{address.rstrip('/')}/chat/completions{mark}{query}"
        try:
            connections = openai.DefaultAioHttpClient(verify=_certificates(), follow_redirects=False, limits=_POOL)
            self._client = _Client(
                api_key=access.key or "none",
                admin_api_key="",
                base_url=address,
                max_retries=0,
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                http_client=connections,
            )
        except (OSError, ValueError, httpx2.InvalidURL) as error:
            raise MeasureError(
                f"No connection to the endpoint `{access.name}` could be set up ({type(error).__name__}). "
                f"Check {access.url_variable}, and SSL_CERT_FILE and the proxy variables if they are set."
            ) from None

    async def send(self, call: ChatCall) -> Reply | Failure:
        # Plain bytes both ways: the SDK's typed method rejects unknown parameters and costs more CPU.
        content = json.dumps(call.body(), separators=(",", ":")).encode()
        try:
            async with asyncio.timeout(self._access.timeout):
                response = await self._client.post(self._url, cast_to=httpx2.Response, content=content)
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            return self._lost(error)
        except TimeoutError:
            return Failure(
                "timeout",
                f"The endpoint `{self._access.name}` gave no reply within {self._access.timeout:g} seconds. "
                f"For a slow model, set {TIMEOUT_VARIABLE} to more seconds.",
            )
        return read_response(response.status_code, response.headers, response.content, self._access, call)

    async def close(self) -> None:
        await self._client.close()

    def _lost(self, error: BaseException) -> Failure:
        while error.__cause__ and not isinstance(error, aiohttp.ClientError):
            error = error.__cause__
        endpoint, variable = f"the endpoint `{self._access.name}`", self._access.url_variable
        if isinstance(error, aiohttp.ClientSSLError):
            return Failure(
                "unreachable",
                f"No secure connection to {endpoint} could be made. Check whether {variable} should start with "
                "`http` or `https`. For a private certificate authority, set SSL_CERT_FILE.",
            )
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            number = error.errno or 0
            reason = os.strerror(number) if number > 0 else "its host was not found or did not answer"
            return Failure("unreachable", f"Could not connect to {endpoint}: {reason}. Check {variable}.")
        return Failure("passing", f"The connection to {endpoint} broke ({type(error).__name__}).")


@cache
def _certificates() -> ssl.SSLContext:
    """Shared, since loading them costs more than all the rest of a client."""
    return httpx2.create_ssl_context()
