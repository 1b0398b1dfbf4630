"""A model behind an OpenAI-compatible server, such as vLLM."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import urllib3

from decontam_spark.audits.contract import Options, Scored
from decontam_spark.errors import DecontamError, InputError, one_line

T = TypeVar("T")
RETRIES = urllib3.Retry(5, allowed_methods=None, status_forcelist=(408, 429, 500, 502, 503, 504), backoff_factor=0.5)
_TOO_LONG = re.compile(r"context (length|size|window)|max_model_len|too long|maximum model length", re.I)


class ServerModel:
    def __init__(self, options: Options) -> None:
        address = urllib3.util.parse_url(options.server)
        if address.scheme not in ("http", "https") or address.auth or address.query:
            raise InputError("--server must look like http://host:8000/v1. Put any key in OPENAI_API_KEY.")
        self._url = options.server.rstrip("/") + "/v1" * ((address.path or "/") == "/")
        self._name, self._workers, self._key = options.model, options.batch_size, os.environ.get("OPENAI_API_KEY", "")
        self._pool = urllib3.PoolManager(maxsize=self._workers, retries=RETRIES, timeout=urllib3.Timeout(10, 600))
        served = {each["id"]: each for each in (self._ask(f"{self._url}/models", optional=True) or {}).get("data", ())}
        if served and self._name not in served:
            raise InputError(
                f"{self._url} does not serve {self._name}. Set --model to one of: {', '.join(served)[:300]}."
            )
        self.identity, self.chats = self._name, options.chat == "yes"
        self.context_length: int | None = served.get(self._name, {}).get("max_model_len")

    def _ask(self, url: str, body: dict[str, Any] | None = None, optional: bool = False) -> Any:
        """None for a prompt that is too long, or an `optional` address that is not there."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            reply = self._pool.request(
                "POST" if body else "GET",
                url,
                json=body and {"model": self._name, **body},
                headers=headers,
                redirect=False,
            )
            if reply.status == 200:
                return reply.json()
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            cause = one_line(getattr(error, "reason", None) or error, 150)
            raise DecontamError(
                f"{url} does not answer properly ({cause}). Check it, then repeat the command."
            ) from None
        text = reply.data.decode(errors="replace")
        if reply.status in (401, 403):
            raise InputError(f"{url} refused the key. Set OPENAI_API_KEY.")
        if (optional and reply.status in (404, 405)) or (reply.status in (400, 413) and _TOO_LONG.search(text)):
            return None
        said = one_line(text.replace(self._key or "\0", "…"), 200)
        raise InputError(f"{url} answered {reply.status}: {said}. Check --server, --model and --chat.")

    def _each(self, function: Callable[[Any], T], inputs: Sequence[Any]) -> list[T]:
        with ThreadPoolExecutor(self._workers) as pool:
            try:
                return list(pool.map(function, inputs))
            except (KeyError, IndexError, TypeError):
                raise DecontamError(f"{self._url} does not answer as OpenAI's API does. Check --server.") from None

    def count(self, text: str) -> int:
        body = {"prompt": text, "add_special_tokens": False}
        reply = self._ask(f"{self._url.removesuffix('/v1')}/tokenize", body, optional=True) or {}
        if "count" not in reply:
            raise InputError(f"{self._url} cannot count tokens, as vLLM's /tokenize does. Use another server, or none.")
        return int(reply["count"])

    def _score(self, pair: tuple[str, str]) -> Scored | None:
        prompt = "".join(pair)
        body = {"prompt": prompt, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
        if (reply := self._ask(f"{self._url}/completions", body)) is None:
            return None
        found, usage = reply["choices"][0].get("logprobs") or {}, reply.get("usage") or {}
        logprobs = found.get("token_logprobs") or []
        logprobs = logprobs[: len(logprobs) - usage.get("completion_tokens", 1)]
        if not logprobs or len(logprobs) < usage.get("prompt_tokens", 0) - 1:
            raise InputError(
                f"{self._url} returns no log-probabilities for the prompt, which this audit needs. "
                "Use a server that supports echo with logprobs, such as vLLM, or run the model here."
            )
        # From the end, since a server may or may not show a token that opens the text.
        sizes = accumulate(len(token) for token in reversed(found["tokens"][: len(logprobs)]))
        count = (
            next((at + 1 for at, size in enumerate(sizes) if size >= len(pair[1])), len(logprobs))
            if pair[0]
            else len(logprobs)
        )
        return Scored(np.array([value for value in logprobs[-count:] if value is not None], np.float64))

    def score(self, pairs: Sequence[tuple[str, str]], moments: bool = False) -> list[Scored | None]:
        return self._each(self._score, pairs)

    def generate(self, prompts: Sequence[str], max_tokens: int) -> list[str | None]:
        def one(prompt: str) -> str | None:
            body: dict[str, Any] = (
                {"messages": [{"role": "user", "content": prompt}]} if self.chats else {"prompt": prompt}
            )
            reply = self._ask(
                f"{self._url}{'/chat' * self.chats}/completions", body | {"max_tokens": max_tokens, "temperature": 0}
            )
            if reply is None:
                return None
            return str((reply["choices"][0]["message"]["content"] if self.chats else reply["choices"][0]["text"]) or "")

        return self._each(one, prompts)
