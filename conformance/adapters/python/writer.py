"""The requests that write."""

from __future__ import annotations

from buffers import Buffers
from library import Library
from teams import MpiJob, Solo, Team
from wire import Handler, Json


class Writer:
    """Turns each request into the calls of its ranks."""

    def __init__(self, library: Library, buffers: Buffers) -> None:
        self.library, self.buffers = library, buffers
        self.jobs: dict[int, MpiJob] = {}
        self.team: Team = Solo(library, buffers)

    def requests(self) -> dict[str, Handler]:
        return {"open-writer": self.open, "write-step": self.step, "close-writer": self.close}

    def open(self, request: Json) -> None:
        size = request["ranks"]
        self.team = Solo(self.library, self.buffers) if size == 1 else self.job(size)
        self.team.call("open", request)

    def job(self, size: int) -> MpiJob:
        """Starting ranks takes longer than most cases, so each job serves many."""
        if size not in self.jobs or not self.jobs[size].ranks:
            self.jobs[size] = MpiJob(self.library, self.buffers, size)
        return self.jobs[size]

    def step(self, request: Json) -> None:
        self.team.call("begin_step")
        self.define(request["attributes"])
        for put in request["puts"]:
            self.team.call("put", put, rank=put["rank"])
            if put["flush"]:
                self.team.call("flush")
        self.team.call("end_step")

    def close(self, request: Json) -> None:
        self.define(request["attributes"])
        self.team.call("close")

    def define(self, attributes: list[Json]) -> None:
        for attribute in attributes:
            self.team.call("attribute", attribute, rank=attribute["rank"])

    def stop_ranks(self) -> None:
        for job in self.jobs.values():
            job.stop()
