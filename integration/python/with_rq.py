"""RQ with its forking worker and its scheduler."""

import time
from datetime import timedelta

import redis
from rq import Queue, Retry, Worker, get_current_job
from trial import DELAY_SECONDS, JOBS, URL, work

RETRIES = 2


def run(job, queued):
    return work(job, 1 + RETRIES - get_current_job().retries_left, queued)


if __name__ == "__main__":
    # RQ's scheduler ends for good if it polls while the server is down.
    patient = redis.retry.Retry(redis.backoff.ConstantBackoff(0.1), 600)
    queue = Queue(connection=redis.from_url(URL, retry=patient))
    # RQ rounds a due time down to the second.
    delay = timedelta(seconds=DELAY_SECONDS + 1)
    jobs = [queue.enqueue_in(delay, "with_rq.run", JOBS[0], time.time(), retry=Retry(RETRIES))]
    jobs += [queue.enqueue("with_rq.run", job, time.time(), retry=Retry(RETRIES)) for job in JOBS[1:]]

    Worker([queue], connection=queue.connection).work(
        with_scheduler=True, max_jobs=len(JOBS) + RETRIES, logging_level="WARNING"
    )
    assert [job.return_value() for job in jobs] == JOBS
    assert queue.finished_job_registry.count == len(JOBS)
