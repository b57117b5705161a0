"""The job handler that the Python clients share. ../doc.go has the rules."""

import sys
import time

URL, *JOBS = sys.argv[1:]
DELAY_SECONDS = 2


class TryAgain(Exception):
    pass


def work(job, attempt, queued):
    if job == "flaky" and attempt < 3:
        raise TryAgain
    if job == "crash":
        print("crash", flush=True)
        input()
    print("done", job, attempt, round((time.time() - queued) * 1000), flush=True)
    return job
