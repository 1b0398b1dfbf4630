"""Wait for a store that has answered, and then goes out of reach.

botocore spends all its attempts within seconds, and Spark hands a failed task straight back to the worker that has
just become idle. So a short outage of one worker's link would use up a task's attempts, and end the job.
"""

import random
import time
from typing import Any

from botocore import exceptions as boto

OUTAGE_SECONDS = 120
_GATEWAY_ERRORS = (502, 503, 504)  # from a load balancer whose servers are away


class Outages:
    """Has a client go on trying. A store that has never answered is not waited for, since its address may be wrong."""

    def __init__(self, client: Any) -> None:
        self._client, self._has_answered = client, False

    def register(self) -> None:
        # Last, so that botocore's own short delays come first.
        self._client.meta.events.register_last("needs-retry.s3", self._retry_if_away)

    def _retry_if_away(
        self, response: Any, caught_exception: Exception | None, request_dict: dict[str, Any], **_: Any
    ) -> float | None:
        """Give botocore the seconds to wait before it sends the request again, or None to leave it be."""
        if response is None:
            if not isinstance(caught_exception, boto.ConnectionError | boto.HTTPClientError):
                return None
        elif response[0].status_code not in _GATEWAY_ERRORS:
            self._has_answered = True
            return None
        deadline = request_dict["context"].setdefault("decontam_deadline", time.monotonic() + OUTAGE_SECONDS)
        if time.monotonic() >= deadline:
            self._has_answered = False  # or each request that tidies up after the failure would wait as long again
        return random.uniform(1, 5) if self._has_answered else None
