"""The routes for bulk jobs, and for reading stored evaluations."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from sightwise.core.errors import InputError
from sightwise.core.question import Question
from sightwise.core.settings import Detail
from sightwise.evals.stored import StoredRun, find_run, list_runs
from sightwise.media.loading import load_media
from sightwise.media.pictures import small_jpeg
from sightwise.server import limits
from sightwise.server.errors import RefusedError
from sightwise.server.events import json_response
from sightwise.server.inputs import Body, Choices, DataUrl, Text, url_bytes
from sightwise.server.jobs import Job, Jobs
from sightwise.server.native import BYTES_BODY, JPEG_REPLY
from sightwise.tables.writing import table_bytes

Name = Annotated[str, Field(min_length=1, max_length=1000)]
Offset = Annotated[int, Query(ge=0)]
Limit = Annotated[int, Query(ge=1, le=1000)]

_THUMBNAIL_EDGE = 640
_COLUMNS = ["image", "question", "choices", "answer", "prediction", "status", "confidence", "error"]

router = APIRouter(prefix="/v1", tags=["Jobs and runs"])


class NewJob(Body):
    questions: list[Text] = Field(min_length=1, max_length=limits.MAX_JOB_QUESTIONS)
    choices: Choices = Field([])
    method: str = Field("default", max_length=200)
    detail: Detail | None = None
    images: dict[Name, DataUrl] = Field(
        {}, description="By name. With any, the job starts at once."
    )


class Correction(Body):
    answer: str = Field(max_length=limits.MAX_CLAIM_CHARACTERS, description="Empty takes it back.")


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.state.jobs
    return jobs


AllJobs = Annotated[Jobs, Depends(_jobs)]


async def _job(id: str, jobs: AllJobs) -> AsyncIterator[Job]:
    with jobs.open(id) as job:
        yield job


OneJob = Annotated[Job, Depends(_job)]


@router.post("/jobs")
async def create_job(body: NewJob, jobs: AllJobs) -> Response:
    """Each question is asked of each image. Upload them one by one, then start the job."""
    for text in body.questions:
        Question((), text, tuple(body.choices))  # It refuses what can't be asked.
    id = jobs.create(
        body.model_dump(exclude={"images"}) | {"questions": [*dict.fromkeys(body.questions)]}
    )
    try:
        with jobs.open(id) as job:
            for name, url in body.images.items():
                await job.add_image(name, url_bytes(url, name))
            if body.images:
                jobs.start(job)
            return json_response(jobs.summary(job))
    except BaseException:
        await jobs.delete(id)
        raise


@router.get("/jobs")
async def list_jobs(jobs: AllJobs) -> Response:
    found = []
    for id in jobs.ids():
        with suppress(RefusedError), jobs.open(id) as job:
            found.append(jobs.summary(job))
    return json_response({"jobs": sorted(found, key=lambda one: one["created"], reverse=True)})


@router.put("/jobs/{id}/images", openapi_extra=BYTES_BODY, status_code=204)
async def upload_image(job: OneJob, name: Annotated[Name, Query()], request: Request) -> None:
    await job.add_image(name, await request.body())


@router.post("/jobs/{id}/start")
async def start_job(job: OneJob, jobs: AllJobs) -> Response:
    jobs.start(job)
    return json_response(jobs.summary(job))


@router.get("/jobs/{id}")
async def get_job(job: OneJob, jobs: AllJobs) -> Response:
    return json_response(jobs.summary(job))


@router.delete("/jobs/{id}", status_code=204)
async def delete_job(id: str, jobs: AllJobs) -> None:
    await jobs.delete(id)


@router.get("/jobs/{id}/rows")
async def job_rows(job: OneJob, offset: Offset = 0, limit: Limit = 100) -> Response:
    """The finished rows, least sure first."""
    return _page([record for record in job.records() if record["status"]], offset, limit)


@router.put("/jobs/{id}/rows/{row}", status_code=204)
async def correct_row(job: OneJob, row: int, body: Correction) -> None:
    job.row(row)
    job.journal.set_facts(**{f"answer {row}": body.answer.strip() or None})


@router.get("/jobs/{id}/rows/{row}/image", responses=JPEG_REPLY, response_class=Response)
async def job_image(job: OneJob, row: int) -> Response:
    return await _thumbnail(job.row(row).images[0])


@router.get(
    "/jobs/{id}/table",
    responses={200: {"content": {"application/octet-stream": {}}}},
    response_class=Response,
)
async def job_table(job: OneJob, format: Literal["xlsx", "csv", "jsonl"] = "xlsx") -> Response:
    data = await asyncio.to_thread(table_bytes, f".{format}", _COLUMNS, job.records())
    headers = {"Content-Disposition": f'attachment; filename="answers.{format}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)


@router.get("/runs")
async def stored_runs() -> Response:
    return json_response({"runs": [*map(vars, await asyncio.to_thread(list_runs))][::-1]})


@router.get("/runs/{id}/rows")
def run_rows(id: str, offset: Offset = 0, limit: Limit = 100) -> Response:
    """Least sure first."""
    fields = ("question", "prediction", "status", "confidence", "error", "answers", "score")
    records = [
        {"row": n, "image": Path(item.images[0]).name if item.images else None}
        | {name: getattr(item, name) for name in fields}
        for n, item in enumerate(_stored(id).items)
    ]
    return _page(records, offset, limit)


@router.get("/runs/{id}/rows/{row}/image", responses=JPEG_REPLY, response_class=Response)
async def run_image(id: str, row: int) -> Response:
    items = await asyncio.to_thread(lambda: _stored(id).items)
    if not (0 <= row < len(items) and items[row].images):
        raise RefusedError(404, f"the run has no image in row {row}")
    return await _thumbnail(Path(items[row].images[0]))


def _stored(id: str) -> StoredRun:
    """By its whole id alone: `find_run` also takes a part of one, or a path."""
    with suppress(InputError):
        if re.fullmatch(r"[^/\\]+(?<!\.sqlite)", id) and (run := find_run(id)).result.run == id:
            return run
    raise RefusedError(404, "there is no such run")


def _page(records: list[dict[str, Any]], offset: int, limit: int) -> Response:
    records.sort(key=lambda one: (one["status"] == "answered", one["confidence"] or 0))
    return json_response({"total": len(records), "rows": records[offset : offset + limit]})


async def _thumbnail(path: Path) -> Response:
    data, _ = await asyncio.to_thread(lambda: small_jpeg(load_media(path), _THUMBNAIL_EDGE))
    return Response(data, media_type="image/jpeg")
