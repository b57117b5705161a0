"""Celery with the server as broker, result backend and control channel."""

import subprocess
import sys
import time

from celery import Celery
from trial import DELAY_SECONDS, JOBS, URL, TryAgain, work

app = Celery("with_celery", broker=URL, backend=URL)
app.conf.update(
    result_backend_always_retry=True,
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
)


@app.task(name="run", bind=True, autoretry_for=[TryAgain], default_retry_delay=0.1)
def run(task, job, queued):
    return work(job, task.request.retries + 1, queued)


if __name__ == "__main__":
    results = [run.apply_async((JOBS[0], time.time()), countdown=DELAY_SECONDS)]
    results += [run.delay(job, time.time()) for job in JOBS[1:]]
    start = "from with_celery import app; app.Worker(pool_cls='solo', concurrency=1, without_mingle=True, quiet=True).start()"
    with subprocess.Popen([sys.executable, "-Bc", start, *sys.argv[1:]], cwd=sys.path[0]) as worker:
        try:
            # Polled, since get() takes a second for each announcement that a crash made it miss.
            while not all(result.ready() for result in results):
                time.sleep(0.05)
            assert [result.get() for result in results] == JOBS
            assert run.delay(JOBS[-1], 0).get() == JOBS[-1]
            assert app.control.ping(timeout=60, limit=1)
        finally:
            worker.kill()
