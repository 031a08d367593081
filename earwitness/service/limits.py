"""How much the service takes."""

from dataclasses import dataclass


class TooLargeError(Exception):
    """Answered with 413."""


@dataclass(frozen=True)
class ServiceLimits:
    megabytes: int = 16_000  # of an upload. Three hours of video at 10 Mbit/s is 13,500.
    hours: float = 6  # of a recording
    queue: int = 200  # uploads, requests, dictations and jobs that are not over

    @property
    def seconds(self) -> float:
        return 3600 * self.hours
